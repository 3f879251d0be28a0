import { type Columns, UNDECODABLE } from '../../core/columns';
import type { TimeFailures } from '../../core/notices/record-checks';
import type { OutputSpec, TimeField } from '../../core/output-spec';
import type { RecordBatch } from '../../core/record-batch';
import type { DeclaredField } from '../fields/declared-field';
import type { FieldCatalog } from '../fields/field-catalog';
import { explodedNameOf } from '../fields/field-names';
import type { OutputFields, SourceField } from '../fields/output-fields';
import { outputFormatOf } from '../output/output-formats';
import type { RegisteredSchema, SchemaId } from '../registered-schema';
import { Frame, isSchemaId, UNFRAMED } from './frame';
import { KeyReader } from './groups/key-reader';
import { sourceSchemaOf } from './input-formats';
import { JsonSource } from './json/json-source';
import { beginsLikeJson, checkJson, plainJsonOf } from './json/plain-json';
import { MAX_MESSAGE_BYTES, TOO_LARGE, misfitIn } from './limits';
import { isPlainObject, type PlainValue } from './plain-value';
import type { RecordFates } from './record-fates';
import { type DecodeNeed, SampleDecoder } from './sample-decoder';

export type { DecodeNeed };

const frame = new Frame();

/** Turns the records of one topic into columns, for all its outputs at once. */
export class TopicDecoder {
  readonly keys: KeyReader;
  /** One for each `explode` among the outputs, which is nearly always one. */
  private readonly decoders: readonly SampleDecoder[];
  private readonly decodersByOutput: readonly SampleDecoder[];
  private readonly first: SampleDecoder;

  /** The columns' `timesMs` follow `timeFields`, and their `groups` follow `outputs`. */
  constructor(
    private readonly topic: string,
    private readonly outputs: readonly OutputSpec[],
    timeFields: readonly TimeField[],
  ) {
    const names = [...new Set(outputs.map(explodedNameOf))];
    this.keys = new KeyReader(topic);
    this.decoders = names.map((name, place) => new SampleDecoder(topic, outputs, name, timeFields, this.keys, place));
    this.decodersByOutput = outputs.map((spec) => this.decoders[names.indexOf(explodedNameOf(spec))]);
    this.first = this.decoders[0];
  }

  /** Valid until the next `decode` of any decoder. */
  columnsOf(outputIndex: number): Columns {
    return this.decodersByOutput[outputIndex].columns;
  }

  /** Of the records in the columns: `DECODED`, `UNDECODABLE` or `TOMBSTONE`. */
  get statuses(): Uint8Array {
    return this.first.recordStatuses.subarray(0, this.recordCount);
  }

  get recordCount(): number {
    return this.first.columns.recordCount;
  }

  /** In the records of the columns. */
  get valuesRejected(): number {
    return this.decoders.reduce((most, decoder) => Math.max(most, decoder.valuesRejected), 0);
  }

  /** Leaves only the first records in the columns. */
  keepRecords(count: number): void {
    for (const decoder of this.decoders) decoder.keepRecords(count);
  }

  /** Whether this run has read the topic's subject, or a record by its schema id. */
  get hasSource(): boolean {
    return this.first.json.source !== undefined || !this.first.readers.isEmpty;
  }

  /** Whether its fields are whatever keys its JSON messages have. */
  get isLearning(): boolean {
    const { source } = this.first.json;
    return source !== undefined && source.schema === undefined;
  }

  /** Grows whenever `fieldsOf` changes for any output, which `decode` can cause too. */
  get revision(): number {
    return this.decoders.reduce((sum, { catalog }) => sum + catalog.revision, 0);
  }

  catalogOf(outputIndex: number): FieldCatalog {
    return this.decodersByOutput[outputIndex].catalog;
  }

  fieldsOf(outputIndex: number): OutputFields {
    return this.catalogOf(outputIndex).fieldsOf(outputIndex);
  }

  /** Every field that the topic has shown, numeric or not. */
  sourceFields(): SourceField[] {
    const all = this.decoders.flatMap(({ catalog, json }) =>
      catalog.sourceFields(json.source?.undeclaredFields() ?? []),
    );
    return this.decoders.length === 1 ? all : [...new Map(all.map((field) => [field.name, field])).values()];
  }

  /** Those of all the schemas that have counted. */
  declaredFields(): DeclaredField[] {
    return this.decoders.flatMap(({ catalog }) => catalog.slots.schemas.flat());
  }

  timeFailuresOf(spec: OutputSpec): TimeFailures {
    return spec.timeField ? this.decoderOf(spec).marked.timeFailuresOf(spec.timeField) : {};
  }

  /** Takes the schema of an id that records carry. It counts once one of them fits it. Throws a `Fault`. */
  addSchema(schema: RegisteredSchema): void {
    for (const { readers } of this.decoders) readers.offer(schema);
  }

  hasSchema(id: SchemaId): boolean {
    return this.first.readers.isFetched(id);
  }

  /** Takes the fields of a schema that is known to be the topic's own. Throws a `Fault`. */
  declareSchema(schema: RegisteredSchema): void {
    const source = sourceSchemaOf(schema, this.topic);
    if (!source.isOpen) for (const { readers } of this.decoders) readers.accept(schema.id, source);
  }

  /** Takes only the aliases of a schema, so that settings apply to records older than it. Throws a `Fault`. */
  addAliasesOf(schema: RegisteredSchema): void {
    const source = sourceSchemaOf(schema, this.topic);
    for (const { catalog, readers } of this.decoders) catalog.addAliases(readers.shaped(schema.id, source).fields);
  }

  /** Takes an output's registered schema, before any record, so that fields keep their names and shapes. */
  recallOutput(spec: OutputSpec, outputSchemaText: string): void {
    const { json, catalog } = this.decoderOf(spec);
    for (const field of outputFormatOf(spec).writtenFieldsOf(spec, outputSchemaText)) {
      json.written.push(field);
      catalog.slots.noteWritten(field.name, field.shape, field.aliases);
    }
  }

  /** Takes the latest version of `<topic>-value`. A subject that has gone stays in force. Throws a `Fault`. */
  setJsonSubject(schema: RegisteredSchema | undefined, nowMs: number): void {
    for (const { json, readers } of this.decoders) {
      json.setSubject(
        schema && { id: schema.id, schema: readers.shaped(schema.id, sourceSchemaOf(schema, this.topic)) },
        nowMs,
      );
    }
  }

  /** Decodes from `from` up to `to`, or until the columns are full, or up to a record that needs what is returned. */
  decode(batch: RecordBatch, from: number, to: number, fates: RecordFates, nowMs: number): DecodeNeed | undefined {
    const { decoders, first } = this;
    let need = first.decode(batch, from, to, fates, nowMs);
    if (decoders.length === 1) return need;
    let count = first.columns.recordCount;
    for (const other of decoders.slice(1)) {
      const ownNeed = other.decode(batch, from, from + count, fates, nowMs);
      if (other.columns.recordCount < count) [need, count] = [ownNeed, other.columns.recordCount];
    }
    this.keepRecords(count);
    // A record has one fate for all outputs.
    for (let record = 0; record < count; record++) {
      if (decoders.some(({ recordStatuses }) => recordStatuses[record] === UNDECODABLE))
        decoders.forEach((one) => one.refuse(record));
    }
    return need;
  }

  /** Why that record is undecodable. Slow, and leaves the columns alone. */
  problemAt(batch: RecordBatch, index: number): string {
    const length = batch.valueLengths[index];
    if (length > MAX_MESSAGE_BYTES) return TOO_LARGE.message;
    const id = frame.enterValue(batch, index);
    if (length < 0 || (length === 0 && id === UNFRAMED)) return length < 0 ? 'it is a tombstone' : 'it is empty';
    const misfit = this.decoders.map((decoder) => decoder.misfitAt(batch, index)).find((one) => one);
    if (misfit) return isSchemaId(id) ? `${misfit.message} (schema ${id})` : misfit.message;
    const keyId = this.decoders.map((decoder) => decoder.missingKeyIdAt(batch, index)).find((one) => one !== undefined);
    const unknown =
      isSchemaId(id) && !this.hasSchema(id)
        ? `its schema id ${id}`
        : keyId !== undefined && `the schema id ${keyId} of its key`;
    return unknown
      ? `the source registry did not know ${unknown} (check SCHEMA_REGISTRY_URL)`
      : "it did not fit the topic's fields";
  }

  /** Whether that record is valid JSON, or fits a schema that has been fetched. It changes nothing. */
  isReadable(batch: RecordBatch, index: number): boolean {
    const id = frame.enterValue(batch, index);
    if (id === UNFRAMED) return beginsLikeJson(frame) && !misfitIn(() => checkJson(frame));
    return this.hasSchema(id) && !misfitIn(() => this.first.readers.messageOf(frame)?.check(frame));
  }

  /** The objects in a record whose schema is at hand: one, or those of a JSON array or of JSON lines. Slow. */
  plainValuesAt(batch: RecordBatch, index: number): PlainValue[] {
    const { readers, json } = this.first;
    let values: PlainValue[] = [];
    misfitIn(() => {
      const id = frame.enterValue(batch, index);
      const message = isSchemaId(id) ? readers.messageOf(frame) : undefined;
      if (!message && !(id === UNFRAMED && beginsLikeJson(frame))) return;
      const reader = message && !message.isOpen ? readers.readerOf(message) : json.sourceOf(frame);
      message?.check(frame);
      const value =
        reader instanceof JsonSource ? reader.toPlain(frame) : (message?.toPlain(frame) ?? plainJsonOf(frame));
      const isList = (!message || reader instanceof JsonSource) && Array.isArray(value) && value.some(isPlainObject);
      values = isList ? value.filter(isPlainObject) : [value];
    });
    return values;
  }

  /** An object for a JSON object or a framed record whose schema is at hand, and otherwise text. Slow. */
  plainKeyAt(batch: RecordBatch, index: number): PlainValue {
    const key = this.keys.read(batch, index);
    return key ? (isPlainObject(key.value) ? key.value : key.text) : null;
  }

  private decoderOf({ outputTopic }: OutputSpec): SampleDecoder {
    return this.decodersByOutput[this.outputs.findIndex((spec) => spec.outputTopic === outputTopic)] ?? this.first;
  }
}
