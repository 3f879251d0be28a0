import type { WindowRow } from '../columns';
import type { Evidence } from './evidence';
import type { OutputSpec } from '../output-spec';
import { Summariser } from '../statistics/summariser';
import type { PartitionState } from './partition-state';
import { buildRow } from '../windows/row-builder';
import type { Accumulator } from '../windows/accumulator';
import type { WindowGrid } from '../time/window-grid';
import type { WindowSink, WindowStore } from '../windows/window-store';

export interface RowSink {
  readonly onRow: (row: WindowRow) => void;
  /** While this holds, windows that are due wait for `closeDue`: one record can close thousands of hopping ones. */
  readonly isFull: () => boolean;
}

/** Closes one output's windows as time passes: writes their rows, and books their records in the ledger. */
export class WindowCloser implements WindowSink {
  /** Whether the topic has anything to aggregate. */
  hasStatistics = false;
  /** The time of the oldest record that is new to an added output. It begins with that record's first window. */
  firstNewMs = Infinity;
  /** The highest of the watermarks at which windows were closed. */
  reachedMs = -Infinity;
  /** The windows that start before this are due to close. */
  private dueBeforeMs = -Infinity;
  private readonly summariser: Summariser;
  // These are of the window that is being closed.
  private isIncomplete = false;
  private isWithheld = false;

  constructor(
    private readonly spec: OutputSpec,
    private readonly grid: WindowGrid,
    private readonly store: WindowStore,
    /** By partition, with holes for those of other tasks. */
    private readonly partitions: readonly PartitionState[],
    /** No window that ends after this is wanted. */
    private readonly toMs: number,
    private readonly sink: RowSink,
    private readonly evidence: Evidence,
  ) {
    this.summariser = new Summariser(spec);
  }

  /** Whether every window of the range has closed. */
  get isComplete(): boolean {
    return this.grid.windowEndMs(this.store.nextStartMs) > this.toMs;
  }

  /** The watermark at which the oldest open window closes. */
  get nextCloseMs(): number {
    return this.grid.windowEndMs(this.store.nextStartMs) + this.spec.windowExpiresMs;
  }

  /** The watermark has reached `timeMs`. No window that starts at `capMs` or later closes. */
  closeAt(timeMs: number, capMs = Infinity): void {
    const openMs = this.grid.firstWindowMs(Math.min(timeMs - this.spec.windowExpiresMs, this.toMs));
    if (Math.min(openMs, capMs) > this.dueBeforeMs) {
      this.dueBeforeMs = Math.min(openMs, capMs);
      this.reachedMs = timeMs;
    }
    this.closeDue();
  }

  /** Closes the windows that are due, as far as there is room for their rows. Gives whether any closed. */
  closeDue(): boolean {
    const { store } = this;
    const before = store.nextStartMs;
    if (this.dueBeforeMs <= before || this.partitions.some((state) => state.isReplaying)) return false;
    store.closeBefore(this.dueBeforeMs, this);
    // What is left of a range's hopping windows has been in all the rows that are wanted.
    if (this.isComplete) store.clear(this.toMs, this);
    this.partitions.forEach((state) => state.replayLog.forgetBefore(store.nextStartMs));
    return store.nextStartMs !== before;
  }

  beginWindow(startMs: number): boolean {
    if (this.sink.isFull()) return false;
    const endMs = this.grid.windowEndMs(startMs);
    let [isBeginning, hasGap, isShared] = [false, false, false];
    this.partitions.forEach((state) => {
      // A partition that has been quiet since the topic's start casts doubt on the first row only.
      if (state.gap?.openAfter === 'start') state.endGapAt(startMs + 1);
      hasGap ||= state.gap !== undefined && startMs <= state.gap.toMs && endMs > state.gap.fromMs;
      // After a change of window settings, a window may begin among records that earlier rows have counted.
      const floorPaneMs = this.grid.paneStartMs(state.floorMs);
      isShared ||= floorPaneMs < state.floorMs && startMs <= floorPaneMs && endMs > floorPaneMs;
      isBeginning ||= state.addedAtOffset !== undefined;
    });
    this.isIncomplete = hasGap || isShared;
    this.isWithheld = isBeginning && (hasGap || endMs <= this.firstNewMs);
    if (isBeginning && !this.isWithheld) this.partitions.forEach((state) => (state.addedAtOffset = undefined));
    return true;
  }

  onGroup(startMs: number, all: readonly Accumulator[]): void {
    if (!this.hasStatistics) return;
    const isPlain = this.grid.isTumbling && !this.isWithheld;
    const parts = isPlain ? all : all.filter(({ partition }) => this.isOpenFor(this.partitions[partition], startMs));
    if (parts.length === 0) return;
    const { minSampleAction, minSampleSize, operations } = this.spec;
    const { evidence } = this;
    const { group, partition } = parts[0];
    let count = 0;
    let otherPartition = partition;
    for (const part of parts) {
      count += part.count;
      if (part.partition !== partition) otherPartition = part.partition;
    }
    evidence.rowCount++;
    if (count < minSampleSize) evidence.smallRowCount++;
    if (group && otherPartition !== partition && evidence.spreadRowCount++ % 1024 === 0) {
      evidence.spreadGroup = { group, partitions: [partition, otherPartition] };
    }
    if (minSampleAction === 'skip' && count < minSampleSize) return;
    this.sink.onRow(buildRow(startMs, this.isIncomplete, parts, this.store.layout, this.summariser, operations.length));
  }

  onRetired(partition: number, records: number): void {
    const { ledger, addedAtOffset } = this.partitions[partition];
    // The windows before an added output's first are no part of it, like those before a backfill's range.
    if (addedAtOffset !== undefined) ledger.read -= records;
    else if (this.hasStatistics) ledger.aggregated += records;
    else ledger.skipped += records;
  }

  /** It is not, if an earlier owner of the partition has written its share of the window. */
  private isOpenFor({ floorMs, addedAtOffset }: PartitionState, startMs: number): boolean {
    return addedAtOffset === undefined && startMs >= this.grid.paneStartMs(floorMs);
  }
}
