import type { Fault } from '../../../core/fault';
import type { ColumnStore } from '../column-store';
import type { Body } from '../frame';
import type { PlainValue } from '../plain-value';
import type { Run } from '../runs/run';
import type { TimeReader } from '../time/time-reader';
import type { FieldCatalog } from '../../fields/field-catalog';
import type { RecordReader, RunReader, SourceSchema } from '../input-format';
import { type GroupValue, integerValue, textOfBytes } from '../groups/group-value';
import { newTag } from '../../fields/marked-fields';
import type { SourceField } from '../../fields/output-fields';
import { base64Decimal } from './base64-decimal';
import { FieldLearner } from './field-learner';
import { JsonTemplate } from './json-template';
import { KeyTree } from './key-tree';
import { ObjectReader } from './object-reader';
import { plainJsonOf } from './plain-json';
import { quotedNumber } from './quoted-number';
import { JsonScanner } from './scanner';

const FURTHER_KEYS = '(further keys)';

const scanner = new JsonScanner();
const template = new JsonTemplate();

/** The JSON objects of one topic, under one schema or without any. */
export class JsonSource implements RecordReader {
  readonly tag = newTag();
  readonly certainScalars = 0;
  private readonly tree: KeyTree;
  private readonly reader: ObjectReader;
  private readonly learner: FieldLearner;

  constructor(
    private readonly catalog: FieldCatalog,
    readonly schema: SourceSchema | undefined,
  ) {
    if (schema) catalog.forgetMessageNotes(schema.fields.map(({ name }) => name));
    this.tree = new KeyTree(catalog, schema?.root);
    this.reader = new ObjectReader(this.tree, scanner, template);
    this.learner = new FieldLearner(catalog, this.tree, schema !== undefined);
  }

  /** The last record showed something new, which `learn` takes in. */
  get hasNews(): boolean {
    return this.reader.values.sightings.length > 0;
  }

  /** The last record had a number that the subject doesn't declare. */
  get hasUndeclaredNumber(): boolean {
    return this.reader.values.undeclaredNumbers > 0;
  }

  /** In the last record. */
  get valuesRejected(): number {
    return this.reader.values.valuesRejected;
  }

  get clash(): Fault | undefined {
    return this.learner.clash;
  }

  runReader(): RunReader | undefined {
    const isPlain = this.valuesRejected === 0 && !this.hasNews && this.catalog.requests.explode === undefined;
    return isPlain ? { read: (run: Run): void => template.read(run, this.schema !== undefined) } : undefined;
  }

  undeclaredFields(): SourceField[] {
    return this.tree.undeclaredFields();
  }

  /** If it throws, it has learnt nothing. A value that doesn't fit the schema is missing if the record `wasDecoded`. */
  read({ bytes, start, end }: Body, store: ColumnStore, wasDecoded: boolean): void {
    scanner.begin(bytes, start, end);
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
    for (const sighting of this.reader.values.sightings)
      if (this.learner.learn(sighting, scanner.bytes)) hasNewNumber = true;
    return hasNewNumber;
  }

  /** Throws `Malformed`. */
  toPlain(body: Body): PlainValue {
    return plainJsonOf(body, this.tree.root);
  }

  timeMsAt(start: number, end: number, markedIndex: number, reader: TimeReader): number {
    const { decimal, clockType } = this.tree.marked[markedIndex];
    const { bytes } = scanner;
    scanner.begin(bytes, start, end);
    if (decimal && base64Decimal.read(scanner, decimal, 0)) return reader.ofNumber(base64Decimal.number);
    if (!clockType && reader.field.pattern === undefined && scanner.takesShortNumber())
      return reader.ofNumber(scanner.number);
    const kind = scanner.peekKind();
    if (clockType?.unit === 'none' || (kind !== 'string' && kind !== 'number')) return reader.ofOther();
    if (kind === 'string') {
      if (scanner.hasEscapes(start, end)) return reader.ofString(scanner.readString(), clockType);
      return reader.ofText(bytes, start + 1, end - 1, clockType);
    }
    scanner.readNumber(true);
    const isExact = !(Math.abs(scanner.number) > Number.MAX_SAFE_INTEGER) && reader.field.pattern === undefined;
    return isExact ? reader.ofNumber(scanner.number, clockType) : reader.ofText(bytes, start, end, clockType);
  }

  /** As the Avro record of the same meaning would give it. */
  groupValueAt(start: number, end: number, markedIndex: number): GroupValue {
    const { leaf, decimal } = this.tree.marked[markedIndex];
    const declared = leaf?.groupType?.branches.map((branch) => branch.kind) ?? [];
    const isOnly = (...kinds: string[]): boolean => declared.length > 0 && declared.every((one) => kinds.includes(one));
    scanner.begin(scanner.bytes, start, end);
    const kind = scanner.peekKind();
    if (kind === 'null') return null;
    if (decimal && base64Decimal.read(scanner, decimal, 0)) return base64Decimal.groupValue;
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
