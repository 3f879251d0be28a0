import type { Fault } from '../../../core/fault';
import type { TimeUnit } from '../../../core/output-spec';
import type { ColumnStore } from '../column-store';
import { numberToMs, textToMs } from '../event-time';
import type { FieldCatalog } from '../../fields/field-catalog';
import type { SourceSchema } from '../input-format';
import { type GroupValue, integerValue, textOfBytes } from '../groups/group-value';
import { type MarkedFields, newTag } from '../../fields/marked-fields';
import type { SourceField } from '../../fields/output-fields';
import { FieldLearner } from './field-learner';
import { KeyTree } from './key-tree';
import { ObjectReader } from './object-reader';
import { quotedNumber } from './quoted-number';
import type { JsonScanner } from './scanner';

const FURTHER_KEYS = '(further keys)';

/** The JSON objects of one topic, under one version of its subject or without one. */
export class JsonSource implements MarkedFields {
  readonly tag = newTag();
  private readonly tree: KeyTree;
  private readonly reader: ObjectReader;
  private readonly learner: FieldLearner;

  constructor(
    private readonly catalog: FieldCatalog,
    private readonly scanner: JsonScanner,
    readonly schema: SourceSchema | undefined,
  ) {
    catalog.forgetMessageNotes();
    this.tree = new KeyTree(catalog, schema?.root);
    this.reader = new ObjectReader(this.tree, scanner);
    this.learner = new FieldLearner(catalog, this.tree, schema !== undefined);
  }

  /** The last record showed something new, which `learn` takes in. */
  get hasNews(): boolean {
    return this.reader.sightings.length > 0;
  }

  /** The last record had a number that the subject doesn't declare. */
  get hasUndeclaredNumber(): boolean {
    return this.reader.hasUndeclaredNumber;
  }

  /** In the last record. */
  get valuesRejected(): number {
    return this.reader.valuesRejected;
  }

  get clash(): Fault | undefined {
    return this.learner.clash;
  }

  undeclaredFields(): SourceField[] {
    return this.tree.undeclaredFields();
  }

  /**
   * Reads the object at the scanner into the store's current row. Throws `Malformed`, and then has changed nothing.
   * A value that doesn't fit the subject is missing if the record `wasDecoded` by an earlier run.
   */
  read(store: ColumnStore, wasDecoded: boolean): void {
    try {
      this.reader.read(store, this.schema !== undefined && !wasDecoded);
    } catch (error) {
      this.tree.forgetNewKeys();
      throw error;
    }
    this.tree.keepNewKeys();
    if (this.reader.hasUnlistedNumber) {
      this.catalog.noteFromMessage(FURTHER_KEYS, { reason: 'the keys are too many or too long', unread: 'always' });
    }
  }

  /** Says whether there was a new number among the news. Without a subject, that gives it a slot. */
  learn(): boolean {
    let hasNewNumber = false;
    for (const sighting of this.reader.sightings)
      if (this.learner.learn(sighting, this.scanner.bytes)) hasNewNumber = true;
    return hasNewNumber;
  }

  timeMsAt(start: number, end: number, markedIndex: number, givenUnit: TimeUnit): number {
    const { scanner } = this;
    const unit = this.tree.marked[markedIndex].leaf?.clockUnit ?? givenUnit;
    if (unit === 'none') return NaN;
    scanner.begin(scanner.bytes, start, end);
    const kind = scanner.peekKind();
    if (kind === 'string') return textToMs(scanner.readString(), unit);
    if (kind !== 'number') return NaN;
    scanner.readNumber(true);
    if (Math.abs(scanner.number) <= Number.MAX_SAFE_INTEGER) return numberToMs(scanner.number, unit);
    return textToMs(scanner.bytes.toString('latin1', start, end), unit);
  }

  /** As the Avro record of the same meaning would give it. */
  groupValueAt(start: number, end: number, markedIndex: number): GroupValue {
    const { scanner } = this;
    const { leaf } = this.tree.marked[markedIndex];
    const declared = leaf?.groupType?.branches.map((branch) => branch.kind) ?? [];
    const isOnly = (...kinds: string[]): boolean => declared.length > 0 && declared.every((one) => kinds.includes(one));
    scanner.begin(scanner.bytes, start, end);
    const kind = scanner.peekKind();
    if (kind === 'null') return null;
    const text = kind === 'string' ? scanner.readString() : scanner.bytes.toString('latin1', start, end);
    if (isOnly('bytes')) return Buffer.from(text, 'latin1');
    const isText = isOnly('string') || (kind === 'string' && !isOnly('int', 'long', 'float', 'double'));
    if (!isText && kind === 'boolean') return text === 'true';
    const number = isText ? undefined : quotedNumber(text);
    if (number === undefined) {
      const spelt = scanner.bytes.subarray(start + 1, end - 1);
      return textOfBytes(kind === 'string' && !spelt.includes('\\') ? spelt : Buffer.from(text));
    }
    if (text.trim() === '') return null;
    if (isOnly('float')) return Math.fround(number);
    if (isOnly('double') || !/^-?\d{16,}$/.test(text)) return number;
    // Beyond a long, only text keeps every digit.
    const isLong = text.length <= 20 && BigInt.asIntN(64, BigInt(text)) === BigInt(text);
    return isLong ? integerValue(BigInt(text)) : text;
  }
}
