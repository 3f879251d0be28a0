import { type Columns, DECODED, TOMBSTONE, UNDECODABLE } from '../../core/columns';
import { messageOf } from '../../core/fault';
import type { OutputSpec, TimeField } from '../../core/output-spec';
import type { RecordBatch } from '../../core/record-batch';
import type { AvroSource } from './avro/avro-source';
import { AvroSources } from './avro/avro-sources';
import { ByteCursor } from './avro/byte-cursor';
import { runProgram } from './avro/program';
import { flatSchemaOf } from './avro/source-schema';
import { ColumnStore, MARK_SIZE } from './column-store';
import { FieldCatalog } from '../fields/field-catalog';
import { validName } from '../fields/field-names';
import { Evidence } from '../fields/field-slots';
import { FRAME_BYTES } from './framing';
import { Labeller } from './groups/labeller';
import { JsonSource } from './json/json-source';
import { JsonScanner, OPEN_OBJECT } from './json/scanner';
import { SubjectChecks } from './json/subject-checks';
import { MAX_MESSAGE_BYTES, Malformed, TOO_LARGE, isWellFormed } from './limits';
import type { MarkedFields } from '../fields/marked-fields';
import type { OutputFields, SourceField } from '../fields/output-fields';
import type { RecordFates } from './record-fates';
import type { RegisteredSchema } from '../registered-schema';
import { type WrittenField, writtenFieldsOf } from '../fields/written-fields';

export type { OutputFields } from '../fields/output-fields';
/** `wasDecoded`: an earlier run has put the record in a window. */
export type DecodeNeed = { kind: 'avro_schema'; id: number; wasDecoded?: boolean } | { kind: 'json_subject' };

/** What a record is, where it has no schema id. */
const JSON_OBJECT = -1;
const UNREADABLE = -2;
const JSON_SUBJECT: DecodeNeed = { kind: 'json_subject' };

const store = new ColumnStore();
/** For reading a record while the columns are in use. */
const spareStore = new ColumnStore();
const cursor = new ByteCursor();
const scanner = new JsonScanner();

/** A schema id, `JSON_OBJECT` or `UNREADABLE`. Leaves the cursor or the scanner at the record's content. */
function enterRecord(batch: RecordBatch, index: number): number {
  const start = batch.valueStarts[index];
  const length = batch.valueLengths[index];
  if (length <= 0 || length > MAX_MESSAGE_BYTES) return UNREADABLE;
  if (batch.bytes[start] !== 0) {
    scanner.begin(batch.bytes, start, start + length);
    return scanner.peek() === OPEN_OBJECT ? JSON_OBJECT : UNREADABLE;
  }
  const id = length < FRAME_BYTES ? UNREADABLE : batch.view.getInt32(start + 1);
  cursor.position = start + FRAME_BYTES;
  cursor.end = start + length;
  return id < 0 ? UNREADABLE : id;
}

/** Turns the records of one topic into columns, for all its outputs at once. */
export class TopicDecoder {
  private readonly run: { -readonly [Key in keyof Columns]: Columns[Key] };
  private readonly catalog: FieldCatalog;
  private readonly times: readonly (TimeField & { mark: number; column: Float64Array; oversized: number })[];
  private readonly labellers: Labeller[] = [];
  private readonly avroSources: AvroSources;
  private readonly subjectChecks = new SubjectChecks();
  private json: JsonSource | undefined;
  private subjectId: number | undefined;
  private readonly written: WrittenField[] = [];
  private boundAliasRevision = 0;
  /** In the decoded records of the last `decode`, replayed ones aside. */
  valuesRejected = 0;

  /** `columns.timesMs` follows `timeFields`, and `columns.groups` follows `outputs`. */
  constructor(
    private readonly topic: string,
    outputs: readonly OutputSpec[],
    timeFields: readonly TimeField[],
  ) {
    const catalog = (this.catalog = new FieldCatalog(outputs, timeFields));
    this.avroSources = new AvroSources(topic, catalog, cursor);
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
    const { statuses, scalars, arrayStarts, arrayLengths, elements } = store;
    const timesMs = this.times.map((time) => time.column);
    const sizes = { count: 0, scalarSlots: 0, arraySlots: 0 };
    this.run = { ...sizes, statuses, scalars, arrayStarts, arrayLengths, elements, timesMs, groups };
  }

  /** Valid until the next `decode` of any decoder. */
  get columns(): Columns {
    return this.run;
  }

  /** Whether this run has read the topic's subject, or a record by its schema id. */
  get hasSource(): boolean {
    return this.json !== undefined || !this.avroSources.isEmpty;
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
    return this.catalog.sourceFields(this.json?.undeclaredFields() ?? []);
  }

  /** The last number in that field that was too large for a date, rounded down to millions. */
  oversizedTimeOf({ name, unit }: TimeField): number | undefined {
    return this.times.find((time) => time.name === validName(name) && time.unit === unit)?.oversized || undefined;
  }

  /** Takes the schema of an id that records carry. It counts once one of them fits it. Throws a `Fault`. */
  addAvroSchema(schema: RegisteredSchema): void {
    this.avroSources.offer(schema);
  }

  hasAvroSchema(id: number): boolean {
    return this.avroSources.isFetched(id);
  }

  /** Takes the fields of a schema that is known to be the topic's own. Throws a `Fault`. */
  declareAvroSchema(schema: RegisteredSchema): void {
    this.avroSources.accept(schema.id, flatSchemaOf(schema, this.topic));
  }

  /** Takes only the aliases of a schema, so that settings apply to records older than it. Throws a `Fault`. */
  addAliasesOf(schema: RegisteredSchema): void {
    this.catalog.addAliases(flatSchemaOf(schema, this.topic).leaves);
  }

  /** Takes an output's registered schema, before any record, so that fields keep their names and shapes. */
  recallOutput(spec: OutputSpec, outputSchemaText: string): void {
    for (const field of writtenFieldsOf(spec, outputSchemaText)) {
      this.written.push(field);
      this.catalog.slots.noteWritten(field.name, field.shape, field.aliases);
    }
  }

  /** Takes the latest version of `<topic>-value`. A subject that has gone stays in force. Throws a `Fault`. */
  setJsonSubject(schema: RegisteredSchema | undefined, nowMs: number): void {
    if (schema && schema.id !== this.subjectId) {
      const flat = flatSchemaOf(schema, this.topic);
      this.catalog.addSchema(schema.id, flat.leaves);
      this.json = new JsonSource(this.catalog, scanner, flat);
      this.subjectId = schema.id;
    } else if (!this.json) {
      for (const { name, shape, isNumeric } of this.written) {
        this.catalog.addNumeric(name, shape ?? 'array', shape ? Evidence.Certain : Evidence.Guess, isNumeric);
      }
      this.json = new JsonSource(this.catalog, scanner, undefined);
    }
    if (this.json.clash) throw this.json.clash;
    this.subjectChecks.noteAnswer(nowMs);
  }

  /** Decodes from `from` up to `to`, or until the columns are full, or up to a record that needs what is returned. */
  decode(batch: RecordBatch, from: number, to: number, fates: RecordFates, nowMs: number): DecodeNeed | undefined {
    if (this.boundAliasRevision !== this.catalog.slots.aliases.revision) this.bindAgain();
    this.valuesRejected = 0;
    const { scalarSlots, arraySlots } = this.catalog.slots;
    const { markCount } = this.catalog;
    const { statuses } = store;
    const { unknownIds, knownBeforeOffset } = fates;
    const rows = store.begin(to - from, scalarSlots, arraySlots, markCount);
    const hasMarkedFields = this.times.length + this.labellers.length > 0;
    const isPlain = !hasMarkedFields && arraySlots === 0;
    cursor.bytes = batch.bytes;
    cursor.view = batch.view;
    let need: DecodeNeed | undefined;
    let avro: AvroSource | undefined;
    let avroId = UNREADABLE;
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
      if (id !== avroId) avro = this.avroSources.get((avroId = id));
      const source = id === JSON_OBJECT ? this.json : avro;
      if (!source) {
        const outcome = id === JSON_OBJECT ? 'ask' : this.avroSources.tryRecord(id);
        if (outcome === 'proven') return this.decode(batch, from, to, fates, nowMs);
        if (outcome === 'ask') {
          need = id === JSON_OBJECT ? JSON_SUBJECT : { kind: 'avro_schema', id, wasDecoded };
          break;
        }
        statuses[row] = UNDECODABLE;
        continue;
      }
      if (isPlain && !isReplay && avro?.fixedLayout && avro.program.certainScalars === scalarSlots) {
        const end = avro.fixedLayout.endOfRun(batch, index, from + rows, id);
        if (end > index) {
          avro.fixedLayout.read(batch, index, end, store.scalars, row * scalarSlots, scalarSlots);
          statuses.fill(DECODED, row, end - from);
          row = end - from - 1;
          continue;
        }
      }
      const firstElement = store.elementCount;
      store.scalarBase = row * scalarSlots;
      store.arrayBase = row * arraySlots;
      store.clearArraysAndMarks(arraySlots, markCount);
      if (!avro || avro.program.certainScalars < scalarSlots) store.clearScalars(scalarSlots);
      try {
        if (avro) {
          runProgram(avro.program, cursor, store);
        } else if (this.json) {
          const outcome = this.readJson(this.json, wasDecoded === true, nowMs);
          if (outcome === 'new_slots') {
            this.learnAhead(this.json, batch, index + 1, to, fates);
            return this.decode(batch, from, to, fates, nowMs);
          }
          if (outcome === 'ask') {
            need = JSON_SUBJECT;
            break;
          }
          if (!isReplay) this.valuesRejected += this.json.valuesRejected;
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
    cursor.bytes = batch.bytes;
    cursor.view = batch.view;
    const id = enterRecord(batch, index);
    if (id === UNREADABLE) return 'it is neither Avro in Confluent framing nor a JSON object';
    const avro = this.avroSources.get(id);
    this.beginSpareRow();
    let misfit: unknown;
    try {
      if (id === JSON_OBJECT) this.json?.read(spareStore, false);
      else if (avro) runProgram(avro.program, cursor, spareStore);
      else misfit = this.avroSources.misfitOf(id);
    } catch (error) {
      misfit = error;
    }
    if (misfit) return id === JSON_OBJECT ? messageOf(misfit) : `${messageOf(misfit)} (schema ${id})`;
    return id === JSON_OBJECT
      ? "it did not fit the topic's fields"
      : `the source registry did not know its schema id ${id} (check SCHEMA_REGISTRY_URL)`;
  }

  /** Whether that record is valid JSON, or fits a schema that has been fetched. It changes nothing. */
  isReadable(batch: RecordBatch, index: number): boolean {
    cursor.bytes = batch.bytes;
    const id = enterRecord(batch, index);
    if (id !== JSON_OBJECT) return this.avroSources.isFetched(id) && !this.avroSources.misfitOf(id);
    return isWellFormed(() => {
      scanner.skipValue(0);
      scanner.expectEnd();
    });
  }

  private bindAgain(): void {
    this.boundAliasRevision = this.catalog.slots.aliases.revision;
    this.avroSources.compileAgain();
    if (this.json) this.json = new JsonSource(this.catalog, scanner, this.json.schema);
    for (const time of this.times) time.mark = this.catalog.markOf(time.name);
    for (const labeller of this.labellers) labeller.bind();
  }

  private readJson(json: JsonSource, wasDecoded: boolean, nowMs: number): 'read' | 'ask' | 'new_slots' {
    json.read(store, wasDecoded);
    if (json.hasNews && json.learn()) {
      if (!json.schema) return 'new_slots';
      this.subjectChecks.noteNewNumber();
    }
    // A subject may settle a clash. If none does, `setJsonSubject` throws it.
    return json.clash || this.subjectChecks.mustAsk(!json.schema || json.hasUndeclaredNumber, nowMs) ? 'ask' : 'read';
  }

  /** New slots mean decoding the run again and a new output schema, so once does for the whole batch. */
  private learnAhead(json: JsonSource, batch: RecordBatch, from: number, to: number, fates: RecordFates): void {
    for (let index = from; index < to; index++) {
      const offset = batch.offsets[index];
      if (offset < fates.knownBeforeOffset && fates.wasDecoded(offset) === false) continue;
      if (enterRecord(batch, index) !== JSON_OBJECT) continue;
      this.beginSpareRow();
      if (isWellFormed(() => json.read(spareStore, false))) json.learn();
    }
  }

  private beginSpareRow(): void {
    spareStore.begin(1, this.catalog.slots.scalarSlots, this.catalog.slots.arraySlots, this.catalog.markCount);
  }

  private readMarkedFields(source: MarkedFields, batch: RecordBatch, index: number, row: number): void {
    const { marks } = store;
    for (const time of this.times) {
      const { mark, unit, column } = time;
      const at = mark * MARK_SIZE;
      column[row] = marks[at] < 0 ? NaN : source.timeMsAt(marks[at], marks[at + 1], marks[at + 2], unit);
      if (marks[at] < 0 || !Number.isNaN(column[row])) continue;
      time.oversized = source.timeMsAt(marks[at], marks[at + 1], marks[at + 2], 'ns') * 1e6 || time.oversized;
    }
    for (const labeller of this.labellers) labeller.column[row] = labeller.labelOf(batch, index, source, marks);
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
