import type { RecordBatch } from '../../../../core/record-batch';
import { MAX_BATCH_RECORDS, MAX_KAFKA_BATCH_BYTES } from '../limits';
import { Arena } from './arena';
import { BadBatch, tooLarge } from './bad-batch';
import { unpack } from './codecs';
import { crc32c } from './crc32c';
import {
  ATTRIBUTES_AT,
  BASE_TIMESTAMP_AT,
  CODEC_MASK,
  CRC_AT,
  HAS_LOG_APPEND_TIME,
  int64At,
  IS_CONTROL,
  IS_TRANSACTIONAL,
  LAST_OFFSET_DELTA_AT,
  LEADER_EPOCH_AT,
  LENGTH_AT,
  MAGIC,
  MAGIC_AT,
  MAX_TIMESTAMP_AT,
  PRODUCER_ID_AT,
  RECORD_COUNT_AT,
  RECORDS_AT,
} from './layout';
import type { RecordSet } from './record-set';
import { malformed, Varints } from './varints';
import { WalkedBatch } from './walked-batch';

/** Once the arena holds this much, it is handed over before more is unpacked. */
const ARENA_FULL_BYTES = 1024 * 1024;
const ABORT_MARKER = 0;

/**
 * Finds the committed records in a record set, where they lie. Many of Kafka's batches merge into one of ours, and a
 * large one is split. Nothing is allocated for a record, nor for a small uncompressed batch.
 */
export class RecordWalk {
  /** Why the walk ended before the set did. Every record before the trouble has been given. */
  problem: BadBatch | undefined;
  private readonly batch = new WalkedBatch();
  private readonly arena = new Arena();
  private readonly input = new Varints();
  private readonly abortingProducers = new Set<number>();
  private abortedSeen = 0;
  private set!: RecordSet;
  private nextBatchAt = 0;
  private nextOffset = 0;
  /** All that follows a compressed batch goes into the arena too, since a batch of ours has only one buffer. */
  private isInArena = false;

  // The Kafka batch being read.
  private recordsLeft = 0;
  private recordsEnd = 0;
  private epoch = -1;
  private baseOffset = 0;
  private lastOffset = -1;
  private previousOffset = -1;
  private baseTimestampMs = 0;
  private hasOwnTimestamps = true;

  begin(set: RecordSet, partition: number, fromOffset: number): void {
    this.set = set;
    this.batch.partition = partition;
    this.nextBatchAt = set.start;
    this.nextOffset = fromOffset;
    this.problem = undefined;
    this.isInArena = false;
    this.recordsLeft = this.abortedSeen = 0;
    this.lastOffset = -1;
    if (this.abortingProducers.size > 0) this.abortingProducers.clear();
  }

  /** Gives the next batch, which is valid until the next call. There is none once the walk gets no further. */
  next(): RecordBatch | undefined {
    if (this.problem) return undefined;
    const { batch } = this;
    const fromOffset = this.nextOffset;
    batch.count = 0;
    batch.hasHeaders = false;
    try {
      while (batch.count < MAX_BATCH_RECORDS && (this.recordsLeft > 0 || this.enterBatch())) this.readRecords();
    } catch (error) {
      if (!(error instanceof BadBatch)) throw error;
      this.problem = error;
      if (batch.count > 0) this.nextOffset = Math.max(this.nextOffset, batch.offsets[batch.count - 1] + 1);
    }
    const home = this.isInArena ? this.arena : this.set;
    batch.bytes = home.bytes;
    batch.view = home.view;
    batch.nextOffset = this.nextOffset;
    batch.leaderEpoch = this.epoch < 0 ? undefined : this.epoch;
    return this.nextOffset > fromOffset ? batch : undefined;
  }

  /** Gives false at the end of the set, or when what has been found must be handed over first. */
  private enterBatch(): boolean {
    const { bytes, view, highWatermark } = this.set;
    const at = this.nextBatchAt;
    const end = this.endOfBatch(at);
    if (end < 0) return false;
    const attributes = view.getInt16(at + ATTRIBUTES_AT);
    const codec = attributes & CODEC_MASK;
    if (this.batch.count > 0 && (this.isInArena ? this.arena.length >= ARENA_FULL_BYTES : codec !== 0)) return false;
    const epoch = view.getInt32(at + LEADER_EPOCH_AT);
    // A batch of ours stays within one epoch, so that its epoch holds for every position in it.
    if (this.batch.count > 0 && epoch !== this.epoch) return false;
    if (crc32c(bytes, view, at + ATTRIBUTES_AT, end) !== view.getInt32(at + CRC_AT)) {
      throw new BadBatch('a record batch fails its CRC check');
    }
    const baseOffset = int64At(view, at);
    const lastOffset = baseOffset + view.getInt32(at + LAST_OFFSET_DELTA_AT);
    const recordCount = view.getInt32(at + RECORD_COUNT_AT);
    // The CRC doesn't cover the base offset. A broker notes its high watermark before it reads, so what was
    // appended meanwhile lies beyond it, but with no gap.
    const highestBaseOffset = Math.max(highWatermark, this.nextOffset);
    if (baseOffset <= this.lastOffset || lastOffset < baseOffset || baseOffset > highestBaseOffset) {
      throw new BadBatch('a record batch has impossible offsets');
    }
    if (recordCount < 0) throw malformed();
    this.epoch = epoch;
    this.baseOffset = baseOffset;
    this.lastOffset = lastOffset;
    this.nextBatchAt = end;
    const isHidden = (attributes & (IS_TRANSACTIONAL | IS_CONTROL)) !== 0 && this.isHidden(at, attributes, recordCount);
    if (isHidden || recordCount === 0 || lastOffset < this.nextOffset) return true;

    this.hasOwnTimestamps = (attributes & HAS_LOG_APPEND_TIME) === 0;
    this.baseTimestampMs = int64At(view, at + (this.hasOwnTimestamps ? BASE_TIMESTAMP_AT : MAX_TIMESTAMP_AT));
    this.previousOffset = baseOffset - 1;
    this.locateRecords(codec, at + RECORDS_AT, end);
    this.recordsLeft = recordCount;
    return true;
  }

  /** Gives -1 if the batch is not all there, because brokers cut a response at its size limit. */
  private endOfBatch(at: number): number {
    const { view, end } = this.set;
    if (end - at <= MAGIC_AT) return -1;
    const magic = view.getInt8(at + MAGIC_AT);
    if (magic === 0 || magic === 1) {
      throw new BadBatch('it is stored in a message format from before Kafka 0.11', 'Set READER=librdkafka.');
    }
    const size = LEADER_EPOCH_AT + view.getInt32(at + LENGTH_AT);
    if (magic !== MAGIC || size < RECORDS_AT) throw malformed();
    if (size > MAX_KAFKA_BATCH_BYTES) throw tooLarge();
    return size > end - at ? -1 : at + size;
  }

  /** Markers are hidden, and so is what a producer wrote from the start of an aborted transaction to its marker. */
  private isHidden(at: number, attributes: number, recordCount: number): boolean {
    const { view, aborted } = this.set;
    while (this.abortedSeen < aborted.length && aborted[this.abortedSeen].firstOffset <= this.lastOffset) {
      this.abortingProducers.add(aborted[this.abortedSeen++].producerId);
    }
    const producerId = int64At(view, at + PRODUCER_ID_AT);
    const isAborting = this.abortingProducers.has(producerId);
    if ((attributes & IS_CONTROL) === 0) return isAborting;
    // Compaction may have left the marker's batch empty.
    if (isAborting && recordCount > 0 && this.markerType(at) === ABORT_MARKER)
      this.abortingProducers.delete(producerId);
    return true;
  }

  /** A marker's key is a version and a type, of two bytes each. */
  private markerType(at: number): number {
    const { input } = this;
    input.bytes = this.set.bytes;
    input.at = at + RECORDS_AT;
    input.next(); // length
    input.at++; // attributes
    input.next(); // timestamp
    input.next(); // offset
    if (input.next() < 4 || input.at + 4 > this.nextBatchAt) throw malformed();
    return this.set.view.getInt16(input.at + 2);
  }

  private locateRecords(codec: number, start: number, end: number): void {
    const { input, arena } = this;
    this.isInArena ||= codec !== 0;
    if (!this.isInArena) {
      input.bytes = this.set.bytes;
      input.at = start;
      this.recordsEnd = end;
      return;
    }
    if (this.batch.count === 0) arena.clear();
    input.at = arena.length;
    unpack(codec, this.set.bytes, start, end, arena);
    input.bytes = arena.bytes;
    this.recordsEnd = arena.length;
  }

  private readRecords(): void {
    const { input, batch, baseOffset, lastOffset, baseTimestampMs, hasOwnTimestamps, recordsEnd, nextOffset } = this;
    const { offsets, timestampsMs, keyStarts, keyLengths, valueStarts, valueLengths, recordEnds } = batch;
    let { recordsLeft, previousOffset } = this;
    let { count } = batch;
    for (; recordsLeft > 0 && count < MAX_BATCH_RECORDS; recordsLeft--) {
      const length = input.nextInt();
      const end = input.at + length;
      input.at++; // attributes, unused
      const timestampDeltaMs = input.next();
      const offset = baseOffset + input.nextInt();
      const keyLength = input.nextInt();
      const keyStart = input.at;
      if (keyLength > 0) input.at += keyLength;
      const valueLength = input.nextInt();
      const valueStart = input.at;
      const headersAt = valueLength > 0 ? valueStart + valueLength : valueStart;
      const isLast = recordsLeft === 1;
      const fits = headersAt < end && (isLast ? end === recordsEnd : end < recordsEnd);
      if (!fits || keyLength < -1 || valueLength < -1 || offset <= previousOffset || offset > lastOffset) {
        throw malformed();
      }
      input.at = end;
      previousOffset = offset;
      // A batch is served whole, even if it begins before the offset that was asked for.
      if (offset < nextOffset) continue;
      offsets[count] = offset;
      timestampsMs[count] = hasOwnTimestamps ? baseTimestampMs + timestampDeltaMs : baseTimestampMs;
      keyStarts[count] = keyStart;
      keyLengths[count] = keyLength;
      valueStarts[count] = valueStart;
      valueLengths[count] = valueLength;
      recordEnds[count] = end;
      // Their count alone takes one byte.
      if (end - headersAt > 1) batch.hasHeaders = true;
      batch.count = ++count;
    }
    this.recordsLeft = recordsLeft;
    this.previousOffset = previousOffset;
    // Compaction keeps a batch's last offset, even when it removes the record there.
    this.nextOffset = Math.max(nextOffset, (recordsLeft > 0 ? previousOffset : lastOffset) + 1);
  }
}
