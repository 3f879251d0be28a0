import { type Columns, DECODED, TOMBSTONE, UNDECODABLE } from '../../core/columns';
import type { OutputSpec, TimeField } from '../../core/output-spec';
import type { RecordBatch } from '../../core/record-batch';
import { FieldCatalog } from '../fields/field-catalog';
import type { SchemaId } from '../registered-schema';
import { ColumnStore } from './column-store';
import { Frame, UNFRAMED, UNREADABLE } from './frame';
import type { KeyReader } from './groups/key-reader';
import type { RecordReader } from './input-format';
import { JsonInput } from './json/json-input';
import { JsonSource } from './json/json-source';
import { beginsLikeJson } from './json/plain-json';
import { Malformed, misfitIn } from './limits';
import { MarkedColumns } from './marked-columns';
import { keyIdTextOf, type RecordFates } from './record-fates';
import { RunDecoder } from './runs/run-decoder';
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

/** The record has changed the slots, so decoding must begin again. */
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
  private readonly runs: RunDecoder;
  private readonly published: { -readonly [Key in keyof Columns]: Columns[Key] };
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
    this.runs = new RunDecoder(this.store, this.marked, keys);
    this.recordStatuses = this.store.recordStatuses;
    const { statuses, scalars, arrayStarts, arrayLengths, elements } = this.store;
    const { timesMs, groups, passes } = this.marked;
    // No spread: V8 would give each topic's columns a hidden class of their own.
    this.published = {
      count: 0,
      recordCount: 0,
      firstRows: undefined,
      scalarSlots: 0,
      arraySlots: 0,
      statuses,
      scalars,
      arrayStarts,
      arrayLengths,
      elements,
      timesMs,
      groups,
      passes,
    };
  }

  get columns(): Columns {
    return this.published;
  }

  get valuesRejected(): number {
    return this.rejections.reduce(
      (sum, { record, count }) => (record < this.published.recordCount ? sum + count : sum),
      0,
    );
  }

  keepRecords(count: number): void {
    this.published.recordCount = count;
    this.published.count = this.published.firstRows?.[count] ?? count;
  }

  /** Another decoder of the topic has found the record undecodable. */
  refuse(record: number): void {
    const { firstRows, statuses } = this.published;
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

  /** Takes the record at `index`, and perhaps a run of those up to `to`, and gives how many. Throws `Malformed`. */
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
    const hasOneSample = store.rowCount === firstRow + 1 && store.statuses[firstRow] === DECODED;
    const count = 1 + (hasOneSample ? this.runs.decode(reader, frame, batch, index, to, fates) : 0);
    for (let at = 0; at < count; at++) {
      this.recordStatuses[record + at] = DECODED;
      store.firstRows[record + at] = firstRow + at;
    }
    return count;
  }

  private pass(record: number, isTombstone: boolean): number {
    this.recordStatuses[record] = this.store.statuses[this.store.rowCount++] = isTombstone ? TOMBSTONE : UNDECODABLE;
    return 1;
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

  /** New slots mean decoding the slice again and a new output schema, so once does for the whole batch. */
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
    const { published: columns, store } = this;
    store.firstRows[recordCount] = columns.count = store.rowCount;
    columns.recordCount = recordCount;
    columns.firstRows = store.rowCount === recordCount ? undefined : store.firstRows;
    columns.scalarSlots = scalarSlots;
    columns.arraySlots = arraySlots;
    columns.statuses = store.statuses;
    columns.scalars = store.scalars;
    columns.arrayStarts = store.arrayStarts;
    columns.arrayLengths = store.arrayLengths;
    columns.elements = store.elements;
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
