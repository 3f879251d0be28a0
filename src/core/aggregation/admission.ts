import { DECODED, FILTERED } from '../columns';
import { exampleAt, type Evidence } from './evidence';
import type { OutputSpec } from '../output-spec';
import type { Refusals, Slice } from './refusals';
import type { PartitionState } from './partition-state';
import { RecordStreak } from './record-streak';
import { NO_TIME, type Watermark } from '../time/watermark';
import type { WindowCloser } from './window-closer';
import type { TimeRange, WindowGrid } from '../time/window-grid';
import type { WindowStore } from '../windows/window-store';

const streak = new RecordStreak();

/** Decides what becomes of each record of one sample that an output takes for the first time, and moves its partition's time. */
export class Admission {
  constructor(
    private readonly spec: OutputSpec,
    private readonly grid: WindowGrid,
    private readonly range: TimeRange,
    private readonly watermark: Watermark,
    private readonly store: WindowStore,
    private readonly closer: WindowCloser,
    private readonly evidence: Evidence,
    private readonly refusals: Refusals,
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
    const { store, closer, refusals } = this;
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
      if (!isDecoded || !isTimely) {
        if (isDecoded && timeMs >= 0) replayLog.noteFuture(offsets[index], timeMs);
        refusals.book(state, index, refusals.ofUnusable(state, batch, index, statuses[row], timeMs));
      } else if (
        timeMs >= store.nextStartMs &&
        timeMs >= floorMs &&
        timeMs < toMs &&
        !groupCloser?.isLate(group, timeMs)
      ) {
        paneStartMs = store.add(timeMs, partition, group, columns, row);
        replayLog.noteAccepted(offsets[index], timeMs, paneStartMs);
      } else refusals.book(state, index, refusals.ofClosed(state, slice, index, row, timeMs, nowMs));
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
        state.ledger.read -= count - row - 1;
        this.evidence.recordCount -= count - row - 1;
        return row + 1;
      }
      // The records that follow in the same pane, and can close nothing, are taken in one step.
      if (!(paneStartMs >= store.nextStartMs) || !store.takesStreak) continue;
      const harmlessBeforeMs = othersMs < closingMs || othersMs === NO_TIME ? Infinity : closingMs;
      const beforeMs = Math.min(this.grid.paneEndMs(paneStartMs), harmlessBeforeMs, nowMs);
      if (!streak.find(batch, from, columns, timesMs, row + 1, Math.max(paneStartMs, floorMs), beforeMs)) continue;
      store.addStreak(timesMs ?? timestampsMs, timesMs ? 0 : from, columns, groups, row + 1, streak.end);
      replayLog.noteAccepted(offsets[index], streak.latestMs, paneStartMs);
      own.timeMs = Math.max(own.timeMs, streak.latestMs);
      row = streak.end - 1;
    }
    return count;
  }
}
