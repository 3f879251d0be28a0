import { type Columns, DECODED, TOMBSTONE, UNDECODABLE } from '../../core/columns';
import type { OutputSpec, TimeField } from '../../core/output-spec';
import type { RecordBatch } from '../../core/record-batch';
import { FieldCatalog } from '../fields/field-catalog';
import { validName } from '../fields/field-names';
import type { MarkedFields } from '../fields/marked-fields';
import type { OutputFields, SourceField } from '../fields/output-fields';
import { outputFormatOf } from '../output/output-formats';
import type { RegisteredSchema } from '../registered-schema';
import { ColumnStore, MARK_SIZE } from './column-store';
import { FRAME_BYTES } from './framing';
import { Labeller } from './groups/labeller';
import type { RecordReader } from './input-format';
import { sourceSchemaOf } from './input-formats';
import { JsonInput } from './json/json-input';
import type { JsonSource } from './json/json-source';
import { JsonScanner, OPEN_OBJECT } from './json/scanner';
import { MAX_MESSAGE_BYTES, Malformed, TOO_LARGE, misfitIn } from './limits';
import type { PlainValue } from './plain-value';
import type { RecordFates } from './record-fates';
import { RecordFilter } from './record-filter';
import { SchemaReaders } from './schema-readers';

/** `wasDecoded`: an earlier run has put the record in a window. */
export type DecodeNeed = { kind: 'schema'; id: number; wasDecoded?: boolean } | { kind: 'json_subject' };

/** What a record is, where it has no schema id. */
const JSON_OBJECT = -1;
const UNREADABLE = -2;
const JSON_SUBJECT: DecodeNeed = { kind: 'json_subject' };

const store = new ColumnStore();
/** For reading a record while the columns are in use. */
const spareStore = new ColumnStore();
const scanner = new JsonScanner();

/** A schema id, `JSON_OBJECT` or `UNREADABLE`. Leaves the scanner at the start of a JSON object. */
function enterRecord(batch: RecordBatch, index: number): number {
  const start = batch.valueStarts[index];
  const length = batch.valueLengths[index];
  if (length <= 0 || length > MAX_MESSAGE_BYTES) return UNREADABLE;
  if (batch.bytes[start] !== 0) {
    scanner.begin(batch.bytes, start, start + length);
    return scanner.peek() === OPEN_OBJECT ? JSON_OBJECT : UNREADABLE;
  }
  const id = length < FRAME_BYTES ? UNREADABLE : batch.view.getInt32(start + 1);
  return id < 0 ? UNREADABLE : id;
}

function bodyAt({ bytes, valueStarts, valueLengths }: RecordBatch, index: number): Buffer {
  return bytes.subarray(valueStarts[index] + FRAME_BYTES, valueStarts[index] + valueLengths[index]);
}

/** Turns the records of one topic into columns, for all its outputs at once. */
export class TopicDecoder {
  private readonly run: { -readonly [Key in keyof Columns]: Columns[Key] };
  readonly catalog: FieldCatalog;
  private readonly times: readonly (TimeField & { mark: number; column: Float64Array; oversized: number })[];
  private readonly labellers: Labeller[] = [];
  private readonly filters: readonly RecordFilter[];
  private readonly readers: SchemaReaders;
  private readonly json: JsonInput;
  private boundAliasRevision = 0;
  /** The rows of the last `decode` that had values rejected, replayed ones aside. */
  private rejections: { readonly row: number; readonly count: number }[] = [];

  /** `columns.timesMs` follows `timeFields`, and `columns.groups` follows `outputs`. */
  constructor(
    private readonly topic: string,
    outputs: readonly OutputSpec[],
    timeFields: readonly TimeField[],
  ) {
    const catalog = (this.catalog = new FieldCatalog(outputs, timeFields));
    this.readers = new SchemaReaders(topic, catalog);
    this.json = new JsonInput(catalog, scanner);
    this.times = timeFields.map(({ name, unit }, index) => ({
      name: validName(name),
      mark: catalog.markOf(validName(name)),
      unit,
      oversized: 0,
      column: store.timeColumn(index),
    }));
    const lists: string[] = [];
    const groups = catalog.selections.map(({ groupNames }) => {
      if (groupNames.length === 0) return undefined;
      if (!lists.includes(groupNames.join())) {
        const index = lists.push(groupNames.join()) - 1;
        this.labellers.push(new Labeller(index, groupNames, catalog, store.labelColumn(index)));
      }
      return this.labellers[lists.indexOf(groupNames.join())].column;
    });
    const filters = outputs.map(
      ({ signals }, index) => signals?.where && new RecordFilter(signals.where, catalog, store.passColumn(index)),
    );
    this.filters = filters.filter((filter) => filter !== undefined);
    const passes = filters.map((filter) => filter?.column);
    const { statuses, scalars, arrayStarts, arrayLengths, elements } = store;
    const timesMs = this.times.map((time) => time.column);
    const sizes = { count: 0, scalarSlots: 0, arraySlots: 0 };
    this.run = { ...sizes, statuses, scalars, arrayStarts, arrayLengths, elements, timesMs, groups, passes };
  }

  /** Valid until the next `decode` of any decoder. */
  get columns(): Columns {
    return this.run;
  }

  /** In the rows of `columns`. */
  get valuesRejected(): number {
    return this.rejections.reduce((sum, { row, count }) => (row < this.run.count ? sum + count : sum), 0);
  }

  /** Leaves only the first rows in `columns`. */
  keepRows(count: number): void {
    this.run.count = count;
  }

  /** Whether this run has read the topic's subject, or a record by its schema id. */
  get hasSource(): boolean {
    return this.json.source !== undefined || !this.readers.isEmpty;
  }

  /** Whether its fields are whatever keys its JSON messages have. */
  get isLearning(): boolean {
    return this.json.source !== undefined && this.json.source.schema === undefined;
  }

  /** Grows whenever `fieldsOf` changes for any output, which `decode` can cause too. */
  get revision(): number {
    return this.catalog.revision;
  }

  fieldsOf(outputIndex: number): OutputFields {
    return this.catalog.fieldsOf(outputIndex);
  }

  /** Every field that the topic has shown, numeric or not. */
  sourceFields(): SourceField[] {
    return this.catalog.sourceFields(this.json.source?.undeclaredFields() ?? []);
  }

  /** The last number in that field that was too large for a date, rounded down to millions. */
  oversizedTimeOf({ name, unit }: TimeField): number | undefined {
    return this.times.find((time) => time.name === validName(name) && time.unit === unit)?.oversized || undefined;
  }

  /** Takes the schema of an id that records carry. It counts once one of them fits it. Throws a `Fault`. */
  addSchema(schema: RegisteredSchema): void {
    this.readers.offer(schema);
  }

  hasSchema(id: number): boolean {
    return this.readers.isFetched(id);
  }

  /** Takes the fields of a schema that is known to be the topic's own. Throws a `Fault`. */
  declareSchema(schema: RegisteredSchema): void {
    this.readers.accept(schema.id, sourceSchemaOf(schema, this.topic));
  }

  /** Takes only the aliases of a schema, so that settings apply to records older than it. Throws a `Fault`. */
  addAliasesOf(schema: RegisteredSchema): void {
    this.catalog.addAliases(sourceSchemaOf(schema, this.topic).fields);
  }

  /** Takes an output's registered schema, before any record, so that fields keep their names and shapes. */
  recallOutput(spec: OutputSpec, outputSchemaText: string): void {
    for (const field of outputFormatOf(spec).writtenFieldsOf(spec, outputSchemaText)) {
      this.json.written.push(field);
      this.catalog.slots.noteWritten(field.name, field.shape, field.aliases);
    }
  }

  /** Takes the latest version of `<topic>-value`. A subject that has gone stays in force. Throws a `Fault`. */
  setJsonSubject(schema: RegisteredSchema | undefined, nowMs: number): void {
    this.json.setSubject(schema && { id: schema.id, schema: sourceSchemaOf(schema, this.topic) }, nowMs);
  }

  /** Decodes from `from` up to `to`, or until the columns are full, or up to a record that needs what is returned. */
  decode(batch: RecordBatch, from: number, to: number, fates: RecordFates, nowMs: number): DecodeNeed | undefined {
    if (this.boundAliasRevision !== this.catalog.slots.aliases.revision) this.bindAgain();
    if (this.rejections.length > 0) this.rejections = [];
    const { scalarSlots, arraySlots } = this.catalog.slots;
    const { markCount } = this.catalog;
    const { statuses } = store;
    const { unknownIds, knownBeforeOffset } = fates;
    const rows = store.begin(to - from, scalarSlots, arraySlots, markCount);
    const hasMarkedFields = this.times.length + this.labellers.length + this.filters.length > 0;
    const isPlain = !hasMarkedFields && arraySlots === 0;
    let need: DecodeNeed | undefined;
    const json = this.json.source;
    let reader: RecordReader | undefined;
    let readerId = UNREADABLE;
    let row = 0;
    for (; row < rows && !store.isFull; row++) {
      const index = from + row;
      const isReplay = knownBeforeOffset > 0 && batch.offsets[index] < knownBeforeOffset;
      const wasDecoded = isReplay ? fates.wasDecoded(batch.offsets[index]) : undefined;
      const id = wasDecoded === false ? UNREADABLE : enterRecord(batch, index);
      if (id === UNREADABLE || (unknownIds.size > 0 && batch.offsets[index] < (unknownIds.get(id) ?? -Infinity))) {
        statuses[row] = batch.valueLengths[index] < 0 ? TOMBSTONE : UNDECODABLE;
        continue;
      }
      if (id !== readerId) reader = this.readers.get((readerId = id));
      const source = id === JSON_OBJECT ? json : reader;
      if (!source) {
        const outcome = id === JSON_OBJECT ? 'ask' : this.readers.tryRecord(id, bodyAt(batch, index));
        if (outcome === 'proven') return this.decode(batch, from, to, fates, nowMs);
        if (outcome === 'ask') {
          need = id === JSON_OBJECT ? JSON_SUBJECT : { kind: 'schema', id, wasDecoded };
          break;
        }
        statuses[row] = UNDECODABLE;
        continue;
      }
      if (isPlain && !isReplay && reader?.fixedLayout && reader.certainScalars === scalarSlots) {
        const end = reader.fixedLayout.endOfRun(batch, index, from + rows, id);
        if (end > index) {
          reader.fixedLayout.read(batch, index, end, store.scalars, row * scalarSlots, scalarSlots);
          statuses.fill(DECODED, row, end - from);
          row = end - from - 1;
          continue;
        }
      }
      const firstElement = store.elementCount;
      store.scalarBase = row * scalarSlots;
      store.arrayBase = row * arraySlots;
      store.clearArraysAndMarks(arraySlots, markCount);
      if (!reader || reader.certainScalars < scalarSlots) store.clearScalars(scalarSlots);
      try {
        if (reader) {
          reader.read(batch, index, store);
        } else if (json) {
          const outcome = this.json.read(json, store, wasDecoded === true, nowMs);
          if (outcome === 'new_slots') {
            this.learnAhead(json, batch, index + 1, batch.count, fates);
            return this.decode(batch, from, to, fates, nowMs);
          }
          if (outcome === 'ask') {
            need = JSON_SUBJECT;
            break;
          }
          if (!isReplay && json.valuesRejected > 0) this.rejections.push({ row, count: json.valuesRejected });
        }
        if (hasMarkedFields) this.readMarkedFields(source, batch, index, row);
        statuses[row] = DECODED;
      } catch (error) {
        if (!(error instanceof Malformed)) throw error;
        store.elementCount = firstElement;
        statuses[row] = UNDECODABLE;
      }
    }
    this.publish(row, scalarSlots, arraySlots);
    return need;
  }

  /** Why that record is undecodable. Slow, and leaves the columns alone. */
  problemAt(batch: RecordBatch, index: number): string {
    const length = batch.valueLengths[index];
    if (length > MAX_MESSAGE_BYTES) return TOO_LARGE.message;
    if (length <= 0) return length < 0 ? 'it is a tombstone' : 'it is empty';
    const id = enterRecord(batch, index);
    if (id === UNREADABLE) return 'it is neither Avro in Confluent framing nor a JSON object';
    const reader = this.readers.get(id);
    this.beginSpareRow();
    let misfit: Malformed | undefined;
    if (id === JSON_OBJECT) misfit = misfitIn(() => this.json.source?.read(spareStore, false));
    else if (reader) misfit = misfitIn(() => reader.read(batch, index, spareStore));
    else misfit = this.readers.misfitOf(id, bodyAt(batch, index));
    if (misfit) return id === JSON_OBJECT ? misfit.message : `${misfit.message} (schema ${id})`;
    return id === JSON_OBJECT
      ? "it did not fit the topic's fields"
      : `the source registry did not know its schema id ${id} (check SCHEMA_REGISTRY_URL)`;
  }

  /** Whether that record is valid JSON, or fits a schema that has been fetched. It changes nothing. */
  isReadable(batch: RecordBatch, index: number): boolean {
    const id = enterRecord(batch, index);
    if (id !== JSON_OBJECT) return this.readers.isFetched(id) && !this.readers.misfitOf(id, bodyAt(batch, index));
    return !misfitIn(() => {
      scanner.skipValue(0);
      scanner.expectEnd();
    });
  }

  /** The objects in a record that has been decoded: one, or those of a JSON array or of JSON lines. Slow. */
  plainValuesAt(batch: RecordBatch, index: number): PlainValue[] {
    const id = enterRecord(batch, index);
    if (id !== JSON_OBJECT) return this.readers.plainValuesOf(id, bodyAt(batch, index));
    try {
      return [
        JSON.parse(
          batch.bytes.toString('utf8', scanner.position, batch.valueStarts[index] + batch.valueLengths[index]),
        ) as PlainValue,
      ];
    } catch {
      return [];
    }
  }

  private bindAgain(): void {
    this.boundAliasRevision = this.catalog.slots.aliases.revision;
    this.readers.compileAgain();
    this.json.bindAgain();
    for (const time of this.times) time.mark = this.catalog.markOf(time.name);
    for (const labeller of this.labellers) labeller.bind();
    for (const filter of this.filters) filter.bind();
  }

  /** New slots mean decoding the run again and a new output schema, so once does for the whole batch. */
  private learnAhead(json: JsonSource, batch: RecordBatch, from: number, to: number, fates: RecordFates): void {
    for (let index = from; index < to; index++) {
      const offset = batch.offsets[index];
      if (offset < fates.knownBeforeOffset && fates.wasDecoded(offset) === false) continue;
      if (enterRecord(batch, index) !== JSON_OBJECT) continue;
      this.beginSpareRow();
      if (!misfitIn(() => json.read(spareStore, false))) json.learn();
    }
  }

  private beginSpareRow(): void {
    spareStore.begin(1, this.catalog.slots.scalarSlots, this.catalog.slots.arraySlots, this.catalog.markCount);
  }

  private readMarkedFields(source: MarkedFields, batch: RecordBatch, index: number, row: number): void {
    const { marks } = store;
    for (const time of this.times) {
      const { mark, column } = time;
      const unit = time.unit === 'auto' ? 's' : time.unit;
      const at = mark * MARK_SIZE;
      column[row] = marks[at] < 0 ? NaN : source.timeMsAt(marks[at], marks[at + 1], marks[at + 2], unit);
      if (marks[at] < 0 || !Number.isNaN(column[row])) continue;
      time.oversized = source.timeMsAt(marks[at], marks[at + 1], marks[at + 2], 'ns') * 1e6 || time.oversized;
    }
    for (const labeller of this.labellers) labeller.column[row] = labeller.labelOf(batch, index, source, marks);
    for (const filter of this.filters) filter.column[row] = Number(filter.passes(source, marks));
  }

  private publish(count: number, scalarSlots: number, arraySlots: number): void {
    const { run } = this;
    run.count = count;
    run.scalarSlots = scalarSlots;
    run.arraySlots = arraySlots;
    run.scalars = store.scalars;
    run.arrayStarts = store.arrayStarts;
    run.arrayLengths = store.arrayLengths;
    run.elements = store.elements;
  }
}
