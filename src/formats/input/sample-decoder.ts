import { type Columns, DECODED, TOMBSTONE, UNDECODABLE } from '../../core/columns';
import type { OutputSpec, TimeField } from '../../core/output-spec';
import { copyHeader, type RecordBatch } from '../../core/record-batch';
import { FieldCatalog } from '../fields/field-catalog';
import type { SchemaId } from '../registered-schema';
import { ColumnStore } from './column-store';
import { Frame, UNFRAMED, UNREADABLE, VALUE_HEADER } from './frame';
import type { KeyReader } from './groups/key-reader';
import type { RecordReader } from './input-format';
import { JsonInput } from './json/json-input';
import { JsonSource } from './json/json-source';
import { beginsLikeJson } from './json/plain-json';
import { Malformed, misfitIn } from './limits';
import { MarkedColumns } from './marked-columns';
import { keyIdTextOf, type RecordFates } from './record-fates';
import { SchemaReaders } from './schema-readers';

export interface SchemaNeed {
  readonly kind: 'schema' | 'key_schema';
  readonly id: SchemaId;
  /** An earlier run has put the record in a window. */
  readonly wasDecoded?: boolean;
}

export type DecodeNeed = SchemaNeed | { readonly kind: 'json_subject' };

/** What `RecordFates.unknownIds` must have for the record to be passed. */
export function unknownIdOf(need: SchemaNeed): SchemaId {
  return need.kind === 'schema' ? need.id : keyIdTextOf(need.id);
}

const JSON_SUBJECT: DecodeNeed = { kind: 'json_subject' };
const NO_FORMAT = new Malformed("it is neither JSON objects nor in a registry's framing");

/** The record has changed the slots, so the run must begin again. */
const AGAIN = 'again';

/** A topic's decoders each have their own, which they share with those of other topics. */
const stores: ColumnStore[] = [];
/** For reading a record while the columns are in use. */
const spareStore = new ColumnStore();
const frame = new Frame();

/** Turns the records of one topic into columns, for those of its outputs that have one `explode`. */
export class SampleDecoder {
  readonly catalog: FieldCatalog;
  readonly readers: SchemaReaders;
  readonly json: JsonInput;
  readonly marked: MarkedColumns;
  /** By record, `DECODED`, `UNDECODABLE` or `TOMBSTONE`. */
  readonly recordStatuses: Uint8Array;
  private readonly store: ColumnStore;
  private readonly run: { -readonly [Key in keyof Columns]: Columns[Key] };
  private boundAliasRevision = 0;
  /** The records of the last `decode` that had values rejected, replayed ones aside. */
  private rejections: { readonly record: number; readonly count: number }[] = [];

  /** `place` is its index among the topic's decoders. */
  constructor(
    topic: string,
    outputs: readonly OutputSpec[],
    explode: string | undefined,
    timeFields: readonly TimeField[],
    private readonly keys: KeyReader,
    place: number,
  ) {
    const catalog = (this.catalog = new FieldCatalog(outputs, explode, timeFields));
    this.readers = new SchemaReaders(topic, catalog);
    this.json = new JsonInput(topic, catalog);
    const own = outputs.map((_, index) => catalog.selectionOf(index)?.spec);
    this.marked = new MarkedColumns(catalog, own, timeFields, keys);
    this.store = stores[place] ??= new ColumnStore();
    this.recordStatuses = this.store.recordStatuses;
    const { statuses, scalars, arrayStarts, arrayLengths, elements } = this.store;
    const { timesMs, groups, passes } = this.marked;
    const sizes = { count: 0, recordCount: 0, firstRows: undefined, scalarSlots: 0, arraySlots: 0 };
    this.run = { ...sizes, statuses, scalars, arrayStarts, arrayLengths, elements, timesMs, groups, passes };
  }

  get columns(): Columns {
    return this.run;
  }

  get valuesRejected(): number {
    return this.rejections.reduce((sum, { record, count }) => (record < this.run.recordCount ? sum + count : sum), 0);
  }

  keepRecords(count: number): void {
    this.run.recordCount = count;
    this.run.count = this.run.firstRows?.[count] ?? count;
  }

  /** Another decoder of the topic has found the record undecodable. */
  refuse(record: number): void {
    const { firstRows, statuses } = this.run;
    this.recordStatuses[record] = UNDECODABLE;
    statuses.fill(UNDECODABLE, firstRows?.[record] ?? record, firstRows?.[record + 1] ?? record + 1);
  }

  decode(batch: RecordBatch, from: number, to: number, fates: RecordFates, nowMs: number): DecodeNeed | undefined {
    if (this.boundAliasRevision !== this.catalog.slots.aliases.revision) this.bindAgain();
    if (this.rejections.length > 0) this.rejections = [];
    const { store, recordStatuses } = this;
    const { scalarSlots, arraySlots } = this.catalog.slots;
    const rows = store.begin(scalarSlots, arraySlots, this.catalog.markCount);
    let need: DecodeNeed | undefined;
    let record = 0;
    while (from + record < to && store.rowCount < rows && !store.isFull) {
      const firstRow = (store.firstRows[record] = store.rowCount);
      const firstElement = store.elementCount;
      try {
        const outcome = this.take(
          batch,
          from + record,
          Math.min(to, from + record + rows - firstRow),
          record,
          fates,
          nowMs,
        );
        if (typeof outcome === 'number') {
          record += outcome;
          continue;
        }
        if (outcome === AGAIN) return this.decode(batch, from, to, fates, nowMs);
        need = outcome;
        store.rowCount = firstRow;
        break;
      } catch (error) {
        if (!(error instanceof Malformed)) throw error;
        if (this.hasNewSlots) return this.decode(batch, from, to, fates, nowMs);
        store.elementCount = firstElement;
        store.rowCount = firstRow + 1;
        recordStatuses[record++] = store.statuses[firstRow] = UNDECODABLE;
      }
    }
    this.publish(record, scalarSlots, arraySlots);
    return need;
  }

  /** Why the record in the frame is undecodable, if its schema is at hand. It leaves the columns alone. */
  misfitAt(batch: RecordBatch, index: number): Malformed | undefined {
    return misfitIn(() => {
      if (frame.enterValue(batch, index) === UNREADABLE) throw NO_FORMAT;
      const message = frame.id === UNFRAMED ? undefined : this.readers.messageOf(frame);
      const reader =
        message && !message.isOpen ? this.readers.readerOf(message) : this.jsonSourceOf(message !== undefined);
      if (!reader) return message?.check(frame);
      this.readAside(reader);
      // A key without its schema must leave no label in the cache.
      if (this.missingKeyIdAt(batch, index) === undefined) this.marked.read(reader, batch, index, spareStore, 0);
    });
  }

  missingKeyIdAt(batch: RecordBatch, index: number): SchemaId | undefined {
    return this.marked.usesKey ? this.keys.missingIdAt(batch, index) : undefined;
  }

  private get hasNewSlots(): boolean {
    return !this.store.hasSlots(this.catalog.slots.scalarSlots, this.catalog.slots.arraySlots);
  }

  /** Takes the record at `index`, or a run of them up to `to`, and gives how many. Throws `Malformed`. */
  private take(
    batch: RecordBatch,
    index: number,
    to: number,
    record: number,
    fates: RecordFates,
    nowMs: number,
  ): number | DecodeNeed | typeof AGAIN {
    const { store, readers, marked } = this;
    const offset = batch.offsets[index];
    const isReplay = offset < fates.knownBeforeOffset;
    const wasDecoded = isReplay ? fates.wasDecoded(offset) : undefined;
    const id = wasDecoded === false ? UNREADABLE : frame.enterValue(batch, index);
    if (id === UNREADABLE || isGivenUp(fates, id, offset)) return this.pass(record, batch.valueLengths[index] < 0);
    if (id === UNFRAMED && !beginsLikeJson(frame)) return this.pass(record, false);
    const message = id === UNFRAMED ? undefined : readers.messageOf(frame);
    let reader: RecordReader | undefined;
    if (id === UNFRAMED || message?.isOpen) {
      reader = this.json.sourceOf(frame);
      if (!reader) return JSON_SUBJECT;
      if (this.hasNewSlots) return AGAIN;
      if (isNull(frame)) return this.pass(record, true);
    } else if (!message) {
      readers.awaitSchema(frame);
      return { kind: 'schema', id, wasDecoded };
    } else if (!(reader = readers.readerOf(message))) {
      return readers.tryRecord(message, frame) === 'proven' ? AGAIN : { kind: 'schema', id, wasDecoded };
    }
    const keyId = this.missingKeyIdAt(batch, index);
    if (keyId !== undefined) {
      return isGivenUp(fates, keyIdTextOf(keyId), offset)
        ? this.pass(record, false)
        : { kind: 'key_schema', id: keyId, wasDecoded };
    }
    const runLength =
      reader.fixedLayout && marked.isEmpty && !isReplay ? this.takeRun(reader, batch, index, to, record) : 0;
    if (runLength > 0) return runLength;
    const firstRow = store.rowCount;
    store.beginRecord(reader.certainScalars);
    reader.read(frame, store, wasDecoded === true);
    store.endObject();
    if (reader instanceof JsonSource) {
      const outcome = this.json.settle(reader, nowMs);
      if (outcome === 'ask') return JSON_SUBJECT;
      if (outcome === 'new_slots') return this.learnAhead(reader, batch, index + 1, fates);
      if (!isReplay && reader.valuesRejected > 0) this.rejections.push({ record, count: reader.valuesRejected });
    }
    if (!marked.isEmpty) marked.read(reader, batch, index, store, firstRow);
    this.recordStatuses[record] = DECODED;
    return 1;
  }

  private pass(record: number, isTombstone: boolean): number {
    this.recordStatuses[record] = this.store.statuses[this.store.rowCount++] = isTombstone ? TOMBSTONE : UNDECODABLE;
    return 1;
  }

  private takeRun(
    { fixedLayout, certainScalars }: RecordReader,
    batch: RecordBatch,
    index: number,
    to: number,
    record: number,
  ): number {
    const { store } = this;
    const { scalarSlots, arraySlots } = this.catalog.slots;
    const { id } = frame;
    if (
      !fixedLayout ||
      arraySlots > 0 ||
      certainScalars < scalarSlots ||
      typeof id !== 'number' ||
      frame.headerLength >= 0
    )
      return 0;
    let end = fixedLayout.endOfRun(batch, index, to, id);
    for (let at = index + 1; batch.hasHeaders !== false && at < end; at++) {
      if (copyHeader(batch, at, VALUE_HEADER, frame.header) >= 0) end = at;
    }
    const count = end - index;
    const firstRow = store.rowCount;
    fixedLayout.read(batch, index, end, store.scalars, firstRow * scalarSlots, scalarSlots);
    store.statuses.fill(DECODED, firstRow, (store.rowCount += count));
    this.recordStatuses.fill(DECODED, record, record + count);
    for (let at = 1; at < count; at++) store.firstRows[record + at] = firstRow + at;
    return count;
  }

  private jsonSourceOf(isFramed: boolean): JsonSource | undefined {
    if (frame.id !== UNFRAMED && !isFramed) return undefined;
    if (!isFramed && !beginsLikeJson(frame)) throw NO_FORMAT;
    return this.json.sourceOf(frame);
  }

  private bindAgain(): void {
    this.boundAliasRevision = this.catalog.slots.aliases.revision;
    this.readers.compileAgain();
    this.json.bindAgain();
    this.marked.bind();
  }

  /** New slots mean decoding the run again and a new output schema, so once does for the whole batch. */
  private learnAhead(json: JsonSource, batch: RecordBatch, from: number, fates: RecordFates): typeof AGAIN {
    for (let index = from; index < batch.count; index++) {
      const offset = batch.offsets[index];
      if (offset < fates.knownBeforeOffset && fates.wasDecoded(offset) === false) continue;
      if (frame.enterValue(batch, index) !== UNFRAMED) continue;
      misfitIn(() => {
        if (this.jsonSourceOf(false) !== json) return;
        this.readAside(json);
        json.learn();
      });
    }
    return AGAIN;
  }

  private readAside(reader: RecordReader): void {
    spareStore.begin(this.catalog.slots.scalarSlots, this.catalog.slots.arraySlots, this.catalog.markCount);
    spareStore.beginRecord(0);
    reader.read(frame, spareStore, false);
    spareStore.endObject();
  }

  private publish(recordCount: number, scalarSlots: number, arraySlots: number): void {
    const { run, store } = this;
    store.firstRows[recordCount] = run.count = store.rowCount;
    run.recordCount = recordCount;
    run.firstRows = store.rowCount === recordCount ? undefined : store.firstRows;
    run.scalarSlots = scalarSlots;
    run.arraySlots = arraySlots;
    run.statuses = store.statuses;
    run.scalars = store.scalars;
    run.arrayStarts = store.arrayStarts;
    run.arrayLengths = store.arrayLengths;
    run.elements = store.elements;
    this.marked.publish(store);
  }
}

function isGivenUp({ unknownIds }: RecordFates, id: SchemaId, offset: number): boolean {
  return unknownIds.size > 0 && offset < (unknownIds.get(id) ?? -Infinity);
}

/** An envelope without a payload is how some converters write a tombstone. */
function isNull({ bytes, start, end }: Frame): boolean {
  return end - start === 4 && bytes[start] === 0x6e;
}
