import type { WindowRow } from '../columns';
import { ByteCounter } from '../byte-counter';
import type { Evidence } from './evidence';
import type { OutputSpec } from '../output-spec';
import { Summariser } from '../statistics/summariser';
import type { PartitionState } from './partition-state';
import { windowingOf } from './progress';
import type { Pane } from '../windows/pane';
import { RowBuilder } from '../windows/row-builder';
import type { Accumulator } from '../windows/accumulator';
import type { WindowGrid } from '../time/window-grid';
import type { WindowStore } from '../windows/window-store';

export interface RowSink {
  readonly onRow: (row: WindowRow) => void;
  /** While this holds, windows that are due wait for `closeDue`: one record can close thousands of hopping ones. */
  readonly isFull: () => boolean;
  /** A window whose samples and rows may come to more than this is closed in steps. */
  readonly largeWindowBytes: number;
}

const ROW_OVERHEAD_BYTES = 200;

function idOf(parts: readonly Accumulator[]): string {
  return parts[0].group?.id ?? '';
}

/** The shortest text that sorts after `last`, and not after `next`. Ids can be long, and this goes into a checkpoint. */
function boundaryBetween(last: string, next: string): string {
  let length = 0;
  while (length < last.length && last[length] === next[length]) length++;
  return next.slice(0, length + 1);
}

/** Closes one output's windows as time passes: writes their rows, and books their records in the ledger. */
export class WindowCloser {
  /** Whether the topic has anything to aggregate. */
  hasStatistics = false;
  /** The time of the oldest record that is new to an added output. It begins with that record's first window. */
  firstNewMs = Infinity;
  /** The highest of the watermarks at which windows were closed. */
  reachedMs = -Infinity;
  /** A snapshot is being taken, so nothing may change. */
  isSuspended = false;
  /** The windows that start before this are due to close. */
  private dueBeforeMs = -Infinity;
  private readonly builder: RowBuilder;
  // These are of the window that is being closed.
  private isIncomplete = false;
  private isWithheld = false;
  private isPartlyWritten = false;
  private steps: Generator<void> | undefined = undefined;
  private lastWritten: { readonly startMs: number; readonly id: string; readonly nextId: string } | undefined =
    undefined;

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
    this.builder = new RowBuilder(new Summariser(spec), spec.operations.length);
  }

  /** Whether windows are due, and wait only for room or time. */
  get isOverdue(): boolean {
    return this.dueBeforeMs > this.store.nextStartMs && !this.partitions.some((state) => state.isReplaying);
  }

  /** A record that came into a window whose rows have begun might be left out of them. */
  takesRecordsOf(partition: number): boolean {
    return this.steps === undefined && this.partitions[partition].partlyClosed === undefined;
  }

  /** Whether some of a window's rows are out, and the rest are not. */
  get isMidWindow(): boolean {
    return this.steps !== undefined || this.partitions.some((state) => state.partlyClosed !== undefined);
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
    this.closeDue(false);
  }

  /** No window closes any more, except one whose rows have begun. */
  stop(): void {
    const { firstStartMs, nextStartMs } = this.store;
    const isBegun = this.isMidWindow && firstStartMs !== undefined;
    this.dueBeforeMs = Math.min(this.dueBeforeMs, isBegun ? this.grid.paneEndMs(firstStartMs) : nextStartMs);
  }

  /**
   * Closes the windows that are due, as far as there is room for their rows, and gives whether it did anything. Only a
   * caller that takes no record until `isMidWindow` has passed may let it `takeSteps`.
   */
  closeDue(takeSteps: boolean): boolean {
    const { store, sink } = this;
    if (!this.isOverdue || this.isSuspended) return false;
    const before = store.nextStartMs;
    let hasStepped = false;
    for (;;) {
      const startMs = store.firstStartMs;
      if (startMs === undefined || startMs >= this.dueBeforeMs) {
        store.nextStartMs = Math.max(store.nextStartMs, this.dueBeforeMs);
        break;
      }
      if (sink.isFull()) break;
      if (!this.steps) {
        const panes = store.panesOf(startMs);
        const isLarge = this.mostBytesFor(panes) > sink.largeWindowBytes;
        if (isLarge && !takeSteps) break;
        this.beginWindow(startMs);
        const groups = this.hasStatistics ? store.groupsIn(panes) : [];
        if (isLarge) this.steps = this.writeInSteps(startMs, groups);
        else for (const parts of groups) this.write(startMs, this.partsOfRow(startMs, parts));
      }
      if (this.steps && !takeSteps) break;
      hasStepped ||= takeSteps;
      if (this.steps?.next().done === false) continue;
      this.steps = this.lastWritten = undefined;
      store.closeFirst(startMs, this.retire);
    }
    // What is left of a range's hopping windows has been in all the rows that are wanted.
    if (this.isComplete) store.clear(this.toMs, this.retire);
    this.partitions.forEach((state) => this.noteClosed(state));
    return hasStepped || store.nextStartMs !== before;
  }

  private noteClosed(state: PartitionState): void {
    const { nextStartMs } = this.store;
    state.replayLog.forgetBefore(nextStartMs);
    if (state.partlyClosed && state.partlyClosed.startMs < nextStartMs) state.partlyClosed = undefined;
    if (!this.lastWritten) return;
    const { startMs, id, nextId } = this.lastWritten;
    const [known, beforeGroup] = [state.partlyClosed, boundaryBetween(id, nextId)];
    if (known && (known.startMs > startMs || known.beforeGroup > beforeGroup)) return;
    state.partlyClosed = { startMs, beforeGroup, windowing: windowingOf(this.spec) };
  }

  /** An array's row has no more columns than its samples have values. */
  private mostBytesFor(panes: readonly Pane[]): number {
    const { scalarSlots, arrayFields } = this.store.layout;
    const operationCount = this.spec.operations.length;
    const rowBytes = ROW_OVERHEAD_BYTES + 8 * operationCount * scalarSlots.length;
    const copies = arrayFields.length > 0 ? 1 + operationCount : 1;
    let bytes = 0;
    for (const pane of panes) bytes += copies * pane.counter.bytes + pane.groups.size * rowBytes;
    return bytes;
  }

  /** The order of ids is the same in every run, so a checkpoint can say how far the rows have come. */
  private *writeInSteps(startMs: number, groups: Accumulator[][]): Generator<void> {
    const { builder, store } = this;
    const sorted = groups.map((parts) => ({ id: idOf(parts), parts })).sort((a, b) => (a.id < b.id ? -1 : 1));
    const counter = new ByteCounter(store.counter);
    for (const [index, { id, parts: all }] of sorted.entries()) {
      const parts = this.partsOfRow(startMs, all);
      if (parts && builder.needsSteps(parts)) {
        this.sink.onRow(yield* builder.buildInSteps(startMs, this.isIncomplete, parts, store.layout, counter));
        counter.clear();
      } else this.write(startMs, parts);
      if (index + 1 === sorted.length) return;
      this.lastWritten = { startMs, id, nextId: sorted[index + 1].id };
      yield;
    }
  }

  private write(startMs: number, parts: readonly Accumulator[] | undefined): void {
    if (parts) this.sink.onRow(this.builder.build(startMs, this.isIncomplete, parts, this.store.layout));
  }

  private beginWindow(startMs: number): void {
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
    this.isPartlyWritten = this.partitions.some((state) => state.partlyClosed?.startMs === startMs);
    this.isIncomplete = hasGap || isShared;
    this.isWithheld = isBeginning && (hasGap || endMs <= this.firstNewMs);
    if (isBeginning && !this.isWithheld) this.partitions.forEach((state) => (state.addedAtOffset = undefined));
  }

  /** Those of a group's accumulators that go into its row. Absent if it gets none. */
  private partsOfRow(startMs: number, all: readonly Accumulator[]): readonly Accumulator[] | undefined {
    const isPlain = this.grid.isTumbling && !this.isWithheld && !this.isPartlyWritten;
    const parts = isPlain ? all : all.filter((part) => this.isUnwritten(part, startMs));
    if (parts.length === 0) return undefined;
    const { minSampleAction, minSampleSize } = this.spec;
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
    return minSampleAction === 'skip' && count < minSampleSize ? undefined : parts;
  }

  private readonly retire = (partition: number, records: number): void => {
    const { ledger, addedAtOffset } = this.partitions[partition];
    // The windows before an added output's first are no part of it, like those before a backfill's range.
    if (addedAtOffset !== undefined) ledger.read -= records;
    else if (this.hasStatistics) ledger.aggregated += records;
    else ledger.skipped += records;
  };

  /** It is not, if an earlier owner of the partition has written its share of the window. */
  private isUnwritten({ partition, group }: Accumulator, startMs: number): boolean {
    const { floorMs, addedAtOffset, partlyClosed } = this.partitions[partition];
    if (partlyClosed?.startMs === startMs && (group?.id ?? '') < partlyClosed.beforeGroup) return false;
    return addedAtOffset === undefined && startMs >= this.grid.paneStartMs(floorMs);
  }
}
