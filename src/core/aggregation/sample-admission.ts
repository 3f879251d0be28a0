import { DECODED, FILTERED, firstRowOf } from '../columns';
import { DROP_REASONS, type DropReason } from '../ledger';
import type { OutputSpec } from '../output-spec';
import { NO_TIME, type Watermark } from '../time/watermark';
import type { OnRetired, WindowStore } from '../windows/window-store';
import { exampleAt, type Evidence } from './evidence';
import type { PartitionState } from './partition-state';
import { isDrop, type Refusal, type Refusals, type Slice } from './refusals';
import type { WindowCloser } from './window-closer';

export interface SampleSink {
  readonly spec: OutputSpec;
  /** Samples were dropped from a record that is otherwise used. `index` is its place in its batch. */
  readonly onSampleDrop?: (index: number, reason: DropReason, count: number) => void;
}

/** Of the current record, by `DROP_REASONS`. */
const dropCounts = new Int32Array(DROP_REASONS.length);
const sameTimesMs = new Float64Array(4096);

/**
 * As `Admission`, for records of several samples. Time moves only after a whole record, so none of its samples makes
 * another late. The ledger counts records: each is pending with its newest usable sample, which a replay can find again.
 */
export class SampleAdmission {
  // These are of the current record's samples that have a usable time.
  private earliestMs = Infinity;
  private latestMs = -Infinity;

  constructor(
    private readonly sink: SampleSink,
    /** No sample from this time on is taken. */
    private readonly toMs: number,
    private readonly watermark: Watermark,
    private readonly store: WindowStore,
    private readonly closer: WindowCloser,
    private readonly evidence: Evidence,
    private readonly refusals: Refusals,
    private readonly retire: OnRetired,
  ) {}

  /** Takes the records from `firstRecord` on, and gives the one after the last that it took. */
  admit(state: PartitionState, slice: Slice, firstRecord: number, nowMs: number, mayStop: boolean): number {
    const { batch, from, columns, timesMs } = slice;
    const { watermark, closer, evidence } = this;
    const { watermark: own } = state;
    const isBoundByStamp = timesMs !== undefined && !this.sink.spec.ignoresKafkaTimestamp;
    let othersMs: number | undefined;
    evidence.hasSamples = true;
    for (let record = firstRecord; record < columns.recordCount; record++) {
      const stampMs = batch.timestampsMs[from + record];
      const boundMs = isBoundByStamp && stampMs >= 0 && stampMs < nowMs ? stampMs : nowMs;
      state.ledger.read++;
      const limitMs = boundMs + this.sink.spec.maxFutureSkewMs;
      if (!this.takesWhole(state, slice, record, limitMs)) this.take(state, slice, record, limitMs, nowMs);
      if (this.latestMs < 0) continue;
      if (othersMs === undefined) {
        watermark.hear(own, nowMs);
        othersMs = Math.min(watermark.lowestMs(nowMs, own), watermark.quietLimitMs(nowMs));
        state.endGapAt(this.earliestMs);
        evidence.lastTimed = exampleAt(batch, from + record, this.latestMs);
      }
      let hasClosed = closer.groups !== undefined && this.moveGroups(slice, record, boundMs);
      own.timeMs = Math.max(own.timeMs, Math.min(this.latestMs, boundMs));
      const watermarkMs = Math.min(own.timeMs, othersMs);
      if (watermarkMs !== NO_TIME && watermarkMs >= closer.nextCloseMs) {
        closer.closeAt(watermarkMs);
        hasClosed = true;
      }
      if (hasClosed && mayStop && closer.isOverdue) return record + 1;
    }
    return columns.recordCount;
  }

  /** The short way of `take`, for a record whose samples are all usable and have one time. Gives whether it is one. */
  private takesWhole(state: PartitionState, slice: Slice, record: number, limitMs: number): boolean {
    const { batch, columns, timesMs, groups } = slice;
    const { store } = this;
    const index = slice.from + record;
    const firstRow = firstRowOf(columns, record);
    const endRow = firstRowOf(columns, record + 1);
    const timeMs = timesMs ? timesMs[firstRow] : batch.timestampsMs[index];
    const isOpen = timeMs >= store.nextStartMs && timeMs >= state.floorMs && timeMs < this.toMs;
    if (!store.takesStreak || !isOpen || !(timeMs >= 0 && timeMs <= limitMs) || endRow - firstRow > sameTimesMs.length)
      return false;
    for (let row = firstRow; row < endRow; row++) {
      if (columns.statuses[row] !== DECODED || (timesMs && timesMs[row] !== timeMs)) return false;
      sameTimesMs[row - firstRow] = timeMs;
    }
    const paneStartMs = store.add(timeMs, batch.partition, groups?.[firstRow], columns, firstRow);
    store.addStreak(sameTimesMs, -firstRow, columns, groups, firstRow + 1, endRow, true);
    state.replayLog.noteAccepted(batch.offsets[index], timeMs, paneStartMs);
    this.evidence.recordCount += endRow - firstRow;
    this.earliestMs = this.latestMs = timeMs;
    return true;
  }

  /** A sample beyond `limitMs` is `future`. */
  private take(state: PartitionState, slice: Slice, record: number, limitMs: number, nowMs: number): void {
    const { batch, columns, timesMs, groups } = slice;
    const { store, refusals, toMs } = this;
    const index = slice.from + record;
    const [offset, stampMs] = [batch.offsets[index], batch.timestampsMs[index]];
    const endRow = firstRowOf(columns, record + 1);
    const firstRow = firstRowOf(columns, record);
    const bookedRow = newestRowOf(slice, timesMs, record, Math.min(limitMs + 1, toMs));
    let isUsed = false;
    let isPending = false;
    let fate: Refusal = 'outside';
    let futureMs = Infinity;
    this.earliestMs = Infinity;
    this.latestMs = -Infinity;
    this.evidence.recordCount += endRow - firstRow;
    for (let row = firstRow; row < endRow; row++) {
      const status = columns.statuses[row];
      const timeMs = timesMs === undefined ? stampMs : status === DECODED || status === FILTERED ? timesMs[row] : NaN;
      const isTimely = timeMs >= 0 && timeMs <= limitMs;
      if (isTimely && timeMs < this.earliestMs) this.earliestMs = timeMs;
      if (isTimely && timeMs > this.latestMs) this.latestMs = timeMs;
      const isUsable = isTimely && status === DECODED;
      const group = groups?.[row];
      const isOpen = timeMs >= store.nextStartMs && timeMs >= state.floorMs && timeMs < toMs;
      if (isUsable && isOpen && !this.closer.groups?.isLate(group, timeMs)) {
        state.replayLog.noteAccepted(offset, timeMs, store.add(timeMs, batch.partition, group, columns, row));
        isUsed = true;
        if (row === bookedRow) isPending = true;
        else store.markExtra();
        continue;
      }
      if (status === DECODED && timeMs > limitMs) futureMs = Math.min(futureMs, timeMs);
      const refusal = isUsable
        ? refusals.ofClosed(state, slice, index, row, timeMs, nowMs)
        : refusals.ofUnusable(state, batch, index, status, timeMs);
      if (isDrop(refusal)) dropCounts[DROP_REASONS.indexOf(refusal)]++;
      if (refusal !== 'outside' && !isDrop(fate)) fate = refusal;
    }
    // Only now, since the log must know all the accepted samples to keep them out of the span.
    if (futureMs < Infinity) state.replayLog.noteFuture(offset, futureMs);
    if (isDrop(fate)) this.reportDrops(index, isUsed);
    if (!isUsed) refusals.book(state, index, fate);
    // Its newest sample was late for a group that closes by its own time.
    else if (!isPending) this.retire(batch.partition, 1);
  }

  private reportDrops(index: number, isUsed: boolean): void {
    DROP_REASONS.forEach((reason, at) => {
      if (isUsed && dropCounts[at] > 0) this.sink.onSampleDrop?.(index, reason, dropCounts[at]);
    });
    dropCounts.fill(0);
  }

  /** Gives whether that made windows due. */
  private moveGroups({ batch, from, columns, timesMs, groups }: Slice, record: number, boundMs: number): boolean {
    const { closer } = this;
    let isDue = false;
    for (let row = firstRowOf(columns, record); row < firstRowOf(columns, record + 1); row++) {
      const timeMs = timesMs ? timesMs[row] : batch.timestampsMs[from + record];
      const isRead = columns.statuses[row] === DECODED || columns.statuses[row] === FILTERED;
      if (!isRead || !(timeMs >= 0 && timeMs <= this.latestMs)) continue;
      if (closer.groups?.noteTime(groups?.[row], batch.partition, Math.min(timeMs, boundMs))) isDue = true;
    }
    if (isDue) closer.closeDue(false);
    return isDue;
  }
}

/** The first of a record's decoded samples with the highest time before `beforeMs`, or -1. */
export function newestRowOf(slice: Slice, timesMs: Float64Array | undefined, record: number, beforeMs: number): number {
  const { columns } = slice;
  const endRow = firstRowOf(columns, record + 1);
  let newestRow = -1;
  let newestMs = -1;
  for (let row = firstRowOf(columns, record); row < endRow; row++) {
    if (columns.statuses[row] !== DECODED) continue;
    if (!timesMs) return row;
    if (!(timesMs[row] > newestMs && timesMs[row] < beforeMs)) continue;
    newestRow = row;
    newestMs = timesMs[row];
  }
  return newestRow;
}
