import { DECODED, FILTERED, TOMBSTONE, type Columns, type GroupLabel } from '../columns';
import type { Evidence, ExampleRecord } from './evidence';
import type { DropReason } from '../ledger';
import type { OutputSpec } from '../output-spec';
import type { RecordBatch } from '../record-batch';
import type { PartitionState } from './partition-state';
import { RecordStreak } from './record-streak';
import { NO_TIME, type Watermark } from '../time/watermark';
import type { WindowCloser } from './window-closer';
import type { TimeRange, WindowGrid } from '../time/window-grid';
import type { WindowStore } from '../windows/window-store';

/** Decoded records as one output sees them. Row `r` of the columns is record `from + r` of the batch. */
export interface Slice {
  readonly batch: RecordBatch;
  readonly from: number;
  readonly columns: Columns;
  /** Absent where the Kafka timestamp is the time. */
  readonly timesMs: Float64Array | undefined;
  readonly groups: readonly GroupLabel[] | undefined;
}

const streak = new RecordStreak();

/** Decides what becomes of each record that an output takes for the first time, and moves its partition's time. */
export class Admission {
  constructor(
    private readonly spec: OutputSpec,
    private readonly grid: WindowGrid,
    private readonly range: TimeRange,
    private readonly watermark: Watermark,
    private readonly store: WindowStore,
    private readonly closer: WindowCloser,
    private readonly evidence: Evidence,
    /** `index` is the record's place in its batch. */
    private readonly onDrop: (index: number, reason: DropReason) => void,
  ) {}

  /**
   * Takes the rows from `firstRow` on, and gives the row after the last that it took. Windows close between records, so
   * batching changes no row. If it `mayStop`, it does so where a window that is due can't be closed at once.
   */
  admit(state: PartitionState, slice: Slice, firstRow: number, nowMs: number, mayStop: boolean): number {
    const { batch, from, columns, timesMs, groups } = slice;
    const { partition, timestampsMs, offsets } = batch;
    const { statuses, count } = columns;
    const { watermark: own, replayLog, floorMs } = state;
    const { store, closer } = this;
    const { groups: groupCloser } = closer;
    const { toMs } = this.range;
    const { maxFutureSkewMs } = this.spec;
    const isBoundByStamp = timesMs !== undefined && !this.spec.ignoresKafkaTimestamp;
    let closingMs = closer.nextCloseMs;
    let othersMs = NO_TIME;
    let isHeard = false;
    // Records are counted as read here, apart from their fates, so that the ledger is a check.
    state.ledger.read += count - firstRow;
    this.evidence.recordCount += count - firstRow;
    for (let row = firstRow; row < count; row++) {
      const index = from + row;
      const stampMs = timestampsMs[index];
      const isDecoded = statuses[row] === DECODED;
      const isRead = isDecoded || statuses[row] === FILTERED;
      const timeMs = timesMs === undefined ? stampMs : isRead ? timesMs[row] : NaN;
      const group = groups === undefined ? undefined : groups[row];
      const boundMs = isBoundByStamp && stampMs >= 0 && stampMs < nowMs ? stampMs : nowMs;
      const isTimely = timeMs >= 0 && timeMs <= boundMs + maxFutureSkewMs;
      let paneStartMs = NaN;
      if (!isDecoded || !isTimely) this.refuseUnusable(state, batch, index, statuses[row], timeMs);
      else if (
        timeMs >= store.nextStartMs &&
        timeMs >= floorMs &&
        timeMs < toMs &&
        !groupCloser?.isLate(group, timeMs)
      ) {
        paneStartMs = store.add(timeMs, partition, group, columns, row);
        replayLog.noteAccepted(offsets[index], timeMs, paneStartMs);
      } else this.refuseClosed(state, slice, row, timeMs, nowMs);
      // A record without a usable time leaves the partition silent, or a stream of them would hold the topic for ever.
      if (!isTimely) continue;
      if (!isHeard) {
        isHeard = true;
        this.watermark.hear(own, nowMs);
        othersMs = Math.min(this.watermark.lowestMs(nowMs, own), this.watermark.quietLimitMs(nowMs));
        state.endGapAt(timeMs);
        if (isDecoded) this.evidence.lastTimed = exampleAt(batch, index, timeMs);
      }
      const movedMs = timeMs < boundMs ? timeMs : boundMs;
      let hasClosed = isRead && groupCloser !== undefined && groupCloser.noteTime(group, partition, movedMs);
      if (hasClosed) closer.closeDue(false);
      if (movedMs > own.timeMs) {
        own.timeMs = movedMs;
        const watermarkMs = movedMs < othersMs ? movedMs : othersMs;
        if (watermarkMs >= closingMs && watermarkMs !== NO_TIME) {
          closer.closeAt(watermarkMs);
          closingMs = closer.nextCloseMs;
          hasClosed = true;
        }
      }
      if (hasClosed && mayStop && closer.isOverdue) {
        this.passOver(state, count - row - 1);
        return row + 1;
      }
      // The records that follow in the same pane and group, and can close nothing, are taken in one step.
      if (!(paneStartMs >= store.nextStartMs) || !store.takesStreak) continue;
      if (groups !== undefined && groups[row + 1] !== groups[row]) continue;
      const harmlessBeforeMs = othersMs < closingMs || othersMs === NO_TIME ? Infinity : closingMs;
      const beforeMs = Math.min(this.grid.paneEndMs(paneStartMs), harmlessBeforeMs, nowMs);
      if (!streak.find(batch, from, columns, timesMs, groups, row + 1, Math.max(paneStartMs, floorMs), beforeMs))
        continue;
      store.addStreak(timesMs ?? timestampsMs, timesMs ? 0 : from, columns, row + 1, streak.end);
      replayLog.noteAccepted(offsets[index], streak.latestMs, paneStartMs);
      own.timeMs = Math.max(own.timeMs, streak.latestMs);
      row = streak.end - 1;
    }
    return count;
  }

  private refuseClosed(state: PartitionState, slice: Slice, row: number, timeMs: number, nowMs: number): void {
    const { batch, columns, groups } = slice;
    const index = slice.from + row;
    const isEarlier = timeMs < this.range.fromMs || (timeMs < state.floorMs && isHistory(state, batch, index));
    if (isEarlier) this.store.addEarlier(timeMs, batch.partition, groups?.[row], columns, row);
    if (isEarlier || timeMs >= this.range.toMs) return this.passOver(state);
    const reachedMs = Math.max(
      this.closer.reachedMs,
      Math.min(state.watermark.timeMs, this.watermark.lowestMs(nowMs, state.watermark)),
    );
    const neededMs = reachedMs - this.grid.windowEndMs(this.grid.paneStartMs(timeMs)) + 1;
    this.evidence.neededExpiresMs = Math.max(this.evidence.neededExpiresMs, neededMs);
    this.drop(state, batch, index, 'late', timeMs);
  }

  private refuseUnusable(
    state: PartitionState,
    batch: RecordBatch,
    index: number,
    status: number,
    timeMs: number,
  ): void {
    const isFuture = status === DECODED && timeMs >= 0;
    if (isFuture) state.replayLog.noteFuture(batch.offsets[index], timeMs);
    const stampMs = batch.timestampsMs[index];
    const placeMs = status === FILTERED && timeMs >= 0 ? timeMs : stampMs;
    if (placeMs < this.range.fromMs || placeMs >= this.range.toMs || isHistory(state, batch, index))
      this.passOver(state);
    else if (status === FILTERED) state.ledger.filtered++;
    else if (status === DECODED) this.drop(state, batch, index, isFuture ? 'future' : 'no_timestamp', timeMs);
    else this.drop(state, batch, index, status === TOMBSTONE ? 'tombstone' : 'undecodable', timeMs);
  }

  /** The records belong to none of the windows that the output is to write, or are left for later. */
  private passOver(state: PartitionState, count = 1): void {
    state.ledger.read -= count;
    this.evidence.recordCount -= count;
  }

  private drop(state: PartitionState, batch: RecordBatch, index: number, reason: DropReason, timeMs: number): void {
    const { dropCounts, lastDrops } = this.evidence;
    state.ledger.dropped[reason]++;
    dropCounts[reason] = (dropCounts[reason] ?? 0) + 1;
    lastDrops[reason] = exampleAt(batch, index, timeMs);
    this.onDrop(index, reason);
  }
}

/** Whether the record is from before the output was added, and is only read to make its first window whole. */
function isHistory({ addedAtOffset }: PartitionState, batch: RecordBatch, index: number): boolean {
  return addedAtOffset !== undefined && batch.offsets[index] < addedAtOffset;
}

function exampleAt(batch: RecordBatch, index: number, timeMs: number): ExampleRecord {
  const { partition, offsets, timestampsMs } = batch;
  return { partition, offset: offsets[index], timeMs, kafkaTimestampMs: timestampsMs[index] };
}
