import { ByteCounter } from '../byte-counter';
import { GroupCloser } from './group-closer';
import type { RowSink, WindowWriter } from './window-writer';
import { closingDelayMsOf } from '../signals/signal-settings';
import type { OutputSpec } from '../output-spec';
import type { PartitionState } from './partition-state';
import { windowingOf } from './progress';
import type { Pane } from '../windows/pane';
import type { Accumulator } from '../windows/accumulator';
import type { WindowGrid } from '../time/window-grid';
import type { WindowStore } from '../windows/window-store';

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

/** Closes one output's windows as the topic's time passes. */
export class WindowCloser {
  readonly groups: GroupCloser | undefined;
  /** How far the topic's time must be past a window's end. */
  readonly delayMs: number;
  /** The highest of the watermarks at which windows were closed. */
  reachedMs = -Infinity;
  /** A snapshot is being taken, so nothing may change. */
  isSuspended = false;
  /** The windows that start before this are due to close. */
  private dueBeforeMs = -Infinity;
  private isStopped = false;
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
    private readonly writer: WindowWriter,
  ) {
    this.delayMs = closingDelayMsOf(spec);
    this.groups = store.series && new GroupCloser(spec, grid, store, store.series, partitions, toMs, writer, sink);
  }

  /** Whether windows are due, and wait only for room or time. */
  get isOverdue(): boolean {
    const isDue = this.dueBeforeMs > this.store.nextStartMs || (this.groups?.hasDue === true && !this.isStopped);
    return isDue && !this.partitions.some((state) => state.isReplaying);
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
    return this.grid.windowEndMs(this.store.nextStartMs) + this.delayMs;
  }

  /** The watermark has reached `timeMs`. No window that starts at `capMs` or later closes. */
  closeAt(timeMs: number, capMs = Infinity): void {
    const openMs = this.grid.firstWindowMs(Math.min(timeMs - this.delayMs, this.toMs));
    if (Math.min(openMs, capMs) > this.dueBeforeMs) {
      this.dueBeforeMs = Math.min(openMs, capMs);
      this.reachedMs = timeMs;
    }
    this.closeDue(false);
  }

  /** No window closes any more, except one whose rows have begun. */
  stop(): void {
    const { firstStartMs, nextStartMs } = this.store;
    this.isStopped = true;
    const isBegun = this.isMidWindow && firstStartMs !== undefined;
    this.dueBeforeMs = Math.min(this.dueBeforeMs, isBegun ? this.grid.paneEndMs(firstStartMs) : nextStartMs);
  }

  /**
   * Closes the windows that are due, as far as there is room for their rows, and gives whether it did anything. Only a
   * caller that takes no record until `isMidWindow` has passed may let it `takeSteps`.
   */
  closeDue(takeSteps: boolean): boolean {
    const { store, sink, writer, groups } = this;
    if (!this.isOverdue || this.isSuspended) return false;
    const before = store.nextStartMs;
    let hasStepped = groups?.closeDue() ?? false;
    while (!groups?.hasDue && store.nextStartMs < this.dueBeforeMs) {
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
        writer.beginWindow(startMs);
        let rows = writer.hasStatistics ? store.groupsIn(panes) : [];
        if (store.series && writer.hasStatistics) rows = rows.concat(store.fillersIn(startMs, panes));
        if (isLarge) this.steps = this.writeInSteps(startMs, rows);
        else for (const parts of rows) writer.write(startMs, parts);
      }
      if (this.steps && !takeSteps) break;
      hasStepped ||= takeSteps;
      if (this.steps?.next().done === false) continue;
      this.steps = this.lastWritten = undefined;
      store.closeFirst(startMs, writer.retire);
    }
    // What is left of a range's hopping windows has been in all the rows that are wanted.
    if (this.isComplete) store.clear(this.toMs, writer.retire);
    store.series?.expire(store.nextStartMs);
    this.partitions.forEach((state) => this.noteClosed(state));
    return hasStepped || store.nextStartMs !== before;
  }

  private noteClosed(state: PartitionState): void {
    const { nextStartMs } = this.store;
    // A group may yet send an older record than any that is open, and only the newest mark would cover that.
    const oldestMs = Math.min(this.store.panes.at(0)?.startMs ?? Infinity, state.replayLog.newestStartMs);
    state.replayLog.forgetBefore(this.groups ? Math.max(nextStartMs, oldestMs) : nextStartMs);
    if (state.partlyClosed && state.partlyClosed.startMs < nextStartMs) state.partlyClosed = undefined;
    if (!this.lastWritten) return;
    const { startMs, id, nextId } = this.lastWritten;
    const [known, beforeGroup] = [state.partlyClosed, boundaryBetween(id, nextId)];
    if (known && (known.startMs > startMs || known.beforeGroup > beforeGroup)) return;
    state.partlyClosed = { startMs, beforeGroup, windowing: windowingOf(this.spec) };
  }

  /** An array's row has no more columns than its samples have values. */
  private mostBytesFor(panes: readonly Pane[]): number {
    const { scalarSlots, arrayFields, tracked } = this.store.layout;
    const { series } = this.store;
    const { operationCount } = this.writer.builder;
    const rowBytes = ROW_OVERHEAD_BYTES + 8 * operationCount * scalarSlots.length + 40 * tracked.length;
    const copies = arrayFields.length > 0 ? 1 + operationCount : 1;
    let bytes = series && series.fillsForMs > 0 ? series.groups.size * rowBytes : 0;
    for (const pane of panes) bytes += copies * pane.counter.bytes + pane.groups.size * rowBytes;
    return bytes;
  }

  /** The order of ids is the same in every run, so a checkpoint can say how far the rows have come. */
  private *writeInSteps(startMs: number, groups: Accumulator[][]): Generator<void> {
    const { writer, store } = this;
    const sorted = groups.map((parts) => ({ id: idOf(parts), parts })).sort((a, b) => (a.id < b.id ? -1 : 1));
    const counter = new ByteCounter(store.counter);
    for (const [index, { id, parts }] of sorted.entries()) {
      if (writer.builder.needsSteps(parts)) yield* writer.writeInSteps(startMs, parts, counter);
      else writer.write(startMs, parts);
      if (index + 1 === sorted.length) return;
      this.lastWritten = { startMs, id, nextId: sorted[index + 1].id };
      yield;
    }
  }
}
