import { DECODED, timesOf } from '../columns';
import type { OutputSpec, TimeField } from '../output-spec';
import type { WindowStore } from '../windows/window-store';
import type { Slice } from './admission';
import type { PartitionState } from './partition-state';
import { filterOf } from './progress';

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

  /** Takes the rows before `endRow`. */
  refill(state: PartitionState, { batch, from, columns, timesMs, groups }: Slice, endRow: number): void {
    const { restored, floorMs, replayLog, replayFromOffset } = state;
    const { spec, timeFields } = this.options;
    const { series } = this.store;
    const hasEras = restored.eras.length > 0;
    for (let row = 0; row < endRow; row++) {
      const offset = batch.offsets[from + row];
      if (offset < replayFromOffset || columns.statuses[row] !== DECODED) continue;
      const eraMs = hasEras ? timesOf(replayLog.timeFieldAt(offset, spec.timeField), timeFields, columns) : timesMs;
      const timeMs = eraMs ? eraMs[row] : batch.timestampsMs[from + row];
      const isOpen = timeMs >= 0 && timeMs >= floorMs && timeMs < this.toMs;
      if (!isOpen || replayLog.wasFuture(offset, timeMs)) continue;
      if (series?.hasOwnTimes && timeMs < (series.find(groups?.[row])?.closedToMs ?? -Infinity)) continue;
      if (timeMs > state.replayedMs) state.replayedMs = timeMs;
      replayLog.noteAccepted(offset, timeMs, this.store.add(timeMs, batch.partition, groups?.[row], columns, row));
    }
  }

  /**
   * Pending records that the replay didn't find are lost. If it found too many, some record has two fates, and the
   * ledger is left out of balance to show that.
   */
  finish(state: PartitionState, partition: number): void {
    const { ledger, restored } = state;
    const foundCount = this.store.heldCountOf(partition);
    state.isReplaying = false;
    const toMs = restored.newestMs ?? restored.timeMs;
    // Under another `where` the open windows hold other records, and may lack those from before the replay.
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
