import type { GroupLabel } from '../columns';
import type { OutputSpec } from '../output-spec';
import type { GroupState, SeriesTable } from '../signals/series-table';
import { closesByGroup } from '../signals/signal-settings';
import type { WindowGrid } from '../time/window-grid';
import { Accumulator } from '../windows/accumulator';
import type { WindowStore } from '../windows/window-store';
import type { PartitionState } from './partition-state';
import type { RowSink, WindowWriter } from './window-writer';

/** Closes each group's windows by its own time. What has closed that way stays closed under other settings too. */
export class GroupCloser {
  private readonly isOn: boolean;

  constructor(
    private readonly spec: OutputSpec,
    private readonly grid: WindowGrid,
    private readonly store: WindowStore,
    private readonly table: SeriesTable,
    private readonly partitions: readonly PartitionState[],
    /** No window that ends after this is wanted. */
    private readonly toMs: number,
    private readonly writer: WindowWriter,
    private readonly sink: RowSink,
  ) {
    this.isOn = closesByGroup(spec);
  }

  get hasDue(): boolean {
    return this.table.due.size > 0;
  }

  /** Whether a new record is too late for its group. */
  isLate(group: GroupLabel | undefined, timeMs: number): boolean {
    const state = this.table.hasOwnTimes ? this.table.find(group) : undefined;
    if (!state) return false;
    // Which of its windows it counts in must not depend on whether their rows had to wait for room.
    const isWaiting = state.closedToMs < state.dueBeforeMs;
    if (isWaiting && this.grid.firstWindowMs(timeMs) < state.dueBeforeMs) this.close(state, false);
    return timeMs < state.dueBeforeMs;
  }

  /** A record of the group has been read. Gives whether that made windows due. */
  noteTime(group: GroupLabel | undefined, partition: number, timeMs: number): boolean {
    if (!this.isOn) return false;
    const dueBeforeMs = this.grid.firstWindowMs(Math.min(timeMs - this.spec.windowExpiresMs, this.toMs));
    if (dueBeforeMs <= this.store.nextStartMs) return false;
    if (dueBeforeMs <= (this.table.find(group)?.dueBeforeMs ?? -Infinity)) return false;
    const state = this.table.touch(group, partition);
    state.partition = partition;
    state.dueBeforeMs = dueBeforeMs;
    this.table.due.add(state);
    return true;
  }

  /** Closes what is due as far as there is room for the rows, and gives whether it did anything. */
  closeDue(): boolean {
    const { revision } = this.table;
    for (const state of this.table.due) if (!this.close(state, true)) break;
    return this.table.revision !== revision;
  }

  /** Gives whether it got through. */
  private close(state: GroupState, mayWait: boolean): boolean {
    const { grid, store, table, writer } = this;
    const { group, partition, dueBeforeMs } = state;
    const id = group?.id ?? '';
    while (state.closedToMs < dueBeforeMs) {
      let startMs = Math.max(state.closedToMs, store.nextStartMs);
      if (!table.fills(startMs, state.lastMs)) {
        const paneMs = store.firstPaneMsOf(id, startMs, grid.isTumbling ? dueBeforeMs : grid.windowEndMs(dueBeforeMs));
        startMs = Math.max(startMs, grid.firstWindowMs(paneMs));
      }
      if (startMs < dueBeforeMs) {
        if (mayWait && this.sink.isFull()) return false;
        const parts = store.partsOf(id, startMs);
        if (parts.length === 0) parts.push(Accumulator.empty(group, partition));
        const sources = parts.map((part) => this.partitions[part.partition]);
        writer.beginWindow(startMs, sources);
        if (writer.hasStatistics) writer.write(startMs, parts);
        store.closeGroup(id, startMs, writer.retire);
      }
      table.touch(group, partition).closedToMs = Math.min(dueBeforeMs, grid.paneEndMs(startMs));
    }
    table.due.delete(state);
    return true;
  }
}
