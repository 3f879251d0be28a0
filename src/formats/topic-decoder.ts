import { type Columns, DECODED, TOMBSTONE, UNDECODABLE } from '../core/columns';
import { type Fault, messageOf } from '../core/fault';
import type { OutputSpec, TimeField, TimeUnit } from '../core/output-spec';
import type { RecordBatch } from '../core/record-batch';
import type { AvroSource } from './avro/avro-source';
import { AvroSources } from './avro/avro-sources';
import { ByteCursor } from './avro/byte-cursor';
import { runProgram } from './avro/program';
import { flatSchemaOf } from './avro/source-schema';
import { ColumnStore, MARK_SIZE } from './column-store';
import { FieldCatalog } from './field-catalog';
import { validName } from './field-names';
import { FRAME_BYTES } from './framing';
import { Labeller } from './groups/labeller';
import { JsonSource } from './json/json-source';
import { JsonScanner, OPEN_OBJECT } from './json/scanner';
import { SubjectChecks } from './json/subject-checks';
import { MAX_MESSAGE_BYTES, Malformed, TOO_LARGE } from './limits';
import type { MarkedFields } from './marked-fields';
import type { OutputFields, SourceField } from './output-fields';
import { writtenShapesOf } from './output-schema';
import type { RecordFates } from './record-fates';
import type { RegisteredSchema } from './registered-schema';

export type { OutputFields } from './output-fields';
export type DecodeNeed = { kind: 'avro_schema'; id: number } | { kind: 'json_subject' };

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
  private readonly times: readonly { mark: number; unit: TimeUnit; column: Float64Array }[];
  private readonly labellers: Labeller[] = [];
  private readonly avroSources: AvroSources;
  private readonly subjectChecks = new SubjectChecks();
  private json: JsonSource | undefined;
  private subjectId: number | undefined;
  /** Found in a message, where nothing may be thrown. It is thrown if the registry has no schema that settles it. */
  private jsonClash: Fault | undefined;

  /** `columns.timesMs` follows `timeFields`, and `columns.groups` follows `outputs`. */
  constructor(
    private readonly topic: string,
    outputs: readonly OutputSpec[],
    timeFields: readonly TimeField[],
  ) {
    const catalog = (this.catalog = new FieldCatalog(outputs, timeFields));
    this.avroSources = new AvroSources(topic, catalog, cursor);
    this.times = timeFields.map(({ name, unit }, index) => ({
      mark: catalog.markOf(validName(name)),
      unit,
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

  /** In the decoded records of the last `decode`. */
  get valuesRejected(): number {
    return 0;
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
    return this.catalog.sourceFields();
  }

  /** Throws a `Fault`, and then has changed nothing. */
  addAvroSchema(schema: RegisteredSchema): void {
    this.avroSources.add(schema);
  }

  /** Has JSON without a subject keep to the shapes of an output's registered schema. */
  expectShapesOf(spec: OutputSpec, outputSchemaText: string): void {
    for (const [name, shape] of writtenShapesOf(spec, outputSchemaText)) this.catalog.writtenShapes.set(name, shape);
  }

  /** Takes the latest version of `<topic>-value`. Throws a `Fault`, and then has changed nothing. */
  setJsonSubject(schema: RegisteredSchema | undefined, nowMs: number): void {
    if (!schema && this.jsonClash) throw this.jsonClash;
    if (!this.json || schema?.id !== this.subjectId) {
      const flat = schema && flatSchemaOf(schema, this.topic);
      if (schema && flat) this.catalog.addSchema(schema.id, flat.leaves);
      this.json = new JsonSource(this.catalog, scanner, flat);
      this.subjectId = schema?.id;
      this.jsonClash = undefined;
    }
    this.subjectChecks.noteAnswer(nowMs);
  }

  /**
   * Decodes the records from `from` up to `to`, or fewer: when the columns are full, or before a record that needs what
   * is returned.
   */
  decode(batch: RecordBatch, from: number, to: number, fates: RecordFates, nowMs: number): DecodeNeed | undefined {
    const { scalarSlots, arraySlots, markCount } = this.catalog;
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
      const wasDecoded = batch.offsets[index] < knownBeforeOffset ? fates.wasDecoded(batch.offsets[index]) : undefined;
      const id = wasDecoded === false ? UNREADABLE : enterRecord(batch, index);
      if (id === UNREADABLE || (unknownIds.size > 0 && batch.offsets[index] < (unknownIds.get(id) ?? -Infinity))) {
        statuses[row] = batch.valueLengths[index] < 0 ? TOMBSTONE : UNDECODABLE;
        continue;
      }
      if (id !== avroId) avro = this.avroSources.get((avroId = id));
      const source = id === JSON_OBJECT ? this.json : avro;
      if (!source) {
        need = this.needOf(id);
        if (need) break;
        statuses[row] = UNDECODABLE;
        continue;
      }
      if (
        isPlain &&
        batch.offsets[index] >= knownBeforeOffset &&
        avro?.fixedLayout &&
        avro.program.certainScalars === scalarSlots
      ) {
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
          const outcome = this.readJson(this.json, nowMs);
          if (outcome === 'new_slots') {
            this.learnAhead(this.json, batch, index + 1, to);
            return this.decode(batch, from, to, fates, nowMs);
          }
          if (outcome === 'ask') {
            need = JSON_SUBJECT;
            break;
          }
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
      if (id === JSON_OBJECT) this.json?.read(spareStore);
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

  /** For a record that has no source yet. Undefined if it is known to be undecodable. */
  private needOf(id: number): DecodeNeed | undefined {
    if (id === JSON_OBJECT) return JSON_SUBJECT;
    if (this.avroSources.misfitOf(id)) return undefined;
    this.avroSources.noteWaiting(id);
    return { kind: 'avro_schema', id };
  }

  private readJson(json: JsonSource, nowMs: number): 'read' | 'ask' | 'new_slots' {
    json.read(store);
    if (json.hasNews && json.learn()) {
      if (!json.hasSubject) return 'new_slots';
      this.subjectChecks.noteNewNumber();
    }
    const { clash } = json;
    this.jsonClash ??= clash;
    const isInDoubt = !json.hasSubject || json.hasUndeclaredNumber;
    return clash || this.subjectChecks.mustAsk(isInDoubt, nowMs) ? 'ask' : 'read';
  }

  /** New slots mean decoding the run again and a new output schema, so once does for the whole batch. */
  private learnAhead(json: JsonSource, batch: RecordBatch, from: number, to: number): void {
    for (let index = from; index < to; index++) {
      if (enterRecord(batch, index) !== JSON_OBJECT) continue;
      this.beginSpareRow();
      try {
        json.read(spareStore);
        json.learn();
      } catch (error) {
        if (!(error instanceof Malformed)) throw error;
      }
    }
  }

  private beginSpareRow(): void {
    spareStore.begin(1, this.catalog.scalarSlots, this.catalog.arraySlots, this.catalog.markCount);
  }

  private readMarkedFields(source: MarkedFields, batch: RecordBatch, index: number, row: number): void {
    const { marks } = store;
    for (const { mark, unit, column } of this.times) {
      const at = mark * MARK_SIZE;
      column[row] = marks[at] < 0 ? NaN : source.timeMsAt(marks[at], marks[at + 1], marks[at + 2], unit);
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
