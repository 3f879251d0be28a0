import { DECODED, firstRowOf, timesOf } from '../columns';
import type { OutputSpec, TimeField } from '../output-spec';
import type { WindowStore } from '../windows/window-store';
import type { PartitionState } from './partition-state';
import { filterOf } from './progress';
import type { Slice } from './refusals';
import { newestRowOf } from './sample-admission';

export interface ReplayOptions {
  readonly spec: OutputSpec;
  /** What the columns' `timesMs` are of. */
  readonly timeFields: readonly TimeField[];
  /** A replay found more or fewer records than the checkpoint had pending. */
  readonly onReplayMismatch?: (partition: number, pendingCount: number, foundCount: number) => void;
}

/** Puts records that were read before back into the windows that were open at the checkpoint. It decides nothing anew. */
export class Replay {
  constructor(
    private readonly options: ReplayOptions,
    private readonly store: WindowStore,
    /** No record from this time on was taken. */
    private readonly toMs: number,
  ) {}

  /** Takes the records before `endRecord`. */
  refill(state: PartitionState, slice: Slice, endRecord: number): void {
    const { batch, from, columns, timesMs, groups } = slice;
    const { restored, floorMs, replayLog, replayFromOffset } = state;
    const { spec, timeFields } = this.options;
    const { store } = this;
    const { series } = store;
    const hasEras = restored.eras.length > 0;
    for (let record = 0; record < endRecord; record++) {
      const offset = batch.offsets[from + record];
      if (offset < replayFromOffset) continue;
      const eraMs = hasEras ? timesOf(replayLog.timeFieldAt(offset, spec.timeField), timeFields, columns) : timesMs;
      const beforeMs = Math.min(this.toMs, replayLog.futureFromMs(offset));
      const bookedRow = columns.firstRows ? newestRowOf(slice, eraMs, record, beforeMs) : record;
      for (let row = firstRowOf(columns, record); row < firstRowOf(columns, record + 1); row++) {
        const timeMs = eraMs ? eraMs[row] : batch.timestampsMs[from + record];
        if (columns.statuses[row] !== DECODED || !(timeMs >= 0 && timeMs >= floorMs && timeMs < beforeMs)) continue;
        if (series?.hasOwnTimes && timeMs < (series.find(groups?.[row])?.closedToMs ?? -Infinity)) continue;
        if (timeMs > state.replayedMs) state.replayedMs = timeMs;
        replayLog.noteAccepted(offset, timeMs, store.add(timeMs, batch.partition, groups?.[row], columns, row));
        if (row !== bookedRow) store.markExtra();
      }
    }
  }

  /**
   * Pending records that the replay didn't find are lost. If it found too many, some record has two fates, and the
   * ledger is left out of balance to show that.
   */
  finish(state: PartitionState, partition: number): void {
    const { ledger, restored } = state;
    const foundCount = this.store.pendingCountOf(partition);
    state.isReplaying = false;
    const toMs = restored.newestMs ?? restored.timeMs;
    // Under another `where` or `explode` the open windows hold other records, and may lack those from before the replay.
    if (restored.filter !== filterOf(this.options.spec)) {
      ledger.filtered = Math.max(0, ledger.filtered + ledger.pending - foundCount);
      if (toMs !== undefined) state.addGap({ fromMs: -Infinity, toMs, openAfter: undefined });
      return;
    }
    if (foundCount < ledger.pending) {
      ledger.dropped.lost += ledger.pending - foundCount;
      if (toMs !== undefined) state.addGap({ fromMs: -Infinity, toMs, openAfter: undefined });
    }
    if (foundCount !== ledger.pending) this.options.onReplayMismatch?.(partition, ledger.pending, foundCount);
  }
}
