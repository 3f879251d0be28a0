import { DECODED, type Columns, type MeasuredField } from '../columns';
import { Evidence, type Laggard } from './evidence';
import type { DropReason } from '../ledger';
import type { ByteCounter } from '../byte-counter';
import { isSameTimeField, type OutputSpec, type TimeField } from '../output-spec';
import { freshProgress, type OutputProgress } from './progress';
import type { RecordBatch } from '../record-batch';
import { Admission, type Slice } from './admission';
import { FieldLayout } from '../windows/field-layout';
import { PartitionState } from './partition-state';
import { NO_TIME, Watermark } from '../time/watermark';
import { WindowCloser, type RowSink } from './window-closer';
import { gridOf, nextWindowMs, type TimeRange, type WindowGrid } from '../time/window-grid';
import { WindowStore } from '../windows/window-store';

export type { TimeRange };

export interface AggregationOptions extends RowSink {
  readonly spec: OutputSpec;
  /** Which of the columns' `groups` are this output's. */
  readonly outputIndex: number;
  /** What the columns' `timesMs` are of. */
  readonly timeFields: readonly TimeField[];
  readonly progress: ReadonlyMap<number, OutputProgress>;
  readonly range: TimeRange | undefined;
  readonly counter: ByteCounter;
  /** `index` is the record's place in its batch. */
  readonly onDrop: (index: number, reason: DropReason) => void;
  /** A replay found more or fewer records than the checkpoint had pending. */
  readonly onReplayMismatch?: (partition: number, pendingCount: number, foundCount: number) => void;
}

/** One output of one partition group. It joins the topic's time, the open windows, and what goes in and out of them. */
export class Aggregation {
  readonly evidence = new Evidence();
  private readonly grid: WindowGrid;
  private readonly range: TimeRange;
  private readonly clock: Watermark;
  private readonly store: WindowStore;
  private readonly closer: WindowCloser;
  private readonly admission: Admission;
  /** By partition, with holes for those of other partition groups. */
  private readonly partitions: PartitionState[] = [];

  constructor(private readonly options: AggregationOptions) {
    const { spec, progress, range, counter } = options;
    const grid = (this.grid = gridOf(spec));
    const fromMs = nextWindowMs(grid, range?.fromMs ?? -Infinity);
    const toMs = grid.paneStartMs(range?.toMs ?? Infinity);
    const openFromMs = Math.min(...[...progress.values()].map((entry) => entry.openFromMs ?? fromMs));
    // In a range, a partition that has been read through has the highest time there is, and the others are no laggards.
    const maxPartitionDelayMs = range ? Infinity : (spec.maxPartitionDelayMs ?? Infinity);
    this.range = { fromMs, toMs };
    this.clock = new Watermark(spec.idleTimeoutMs, spec.windowExpiresMs, maxPartitionDelayMs);
    this.store = new WindowStore(spec, grid, grid.paneStartMs(openFromMs), counter);
    const { clock, store, evidence } = this;
    this.closer = new WindowCloser(spec, grid, store, this.partitions, toMs, options, evidence);
    this.admission = new Admission(spec, grid, this.range, clock, store, this.closer, evidence, options.onDrop);
    for (const [partition, entry] of progress) this.addPartition(partition, entry);
  }

  get openWindows(): number {
    return this.store.paneCount;
  }

  /** It changes whenever a window has closed, with or without data. */
  get nextStartMs(): number {
    return this.store.nextStartMs;
  }

  /** Whether every window of the range has closed. */
  get isComplete(): boolean {
    return this.closer.isComplete;
  }

  /** Whether its open windows are still being rebuilt. */
  get isReplaying(): boolean {
    return this.partitions.some((state) => state.isReplaying);
  }

  /** Without statistics there are no rows, and the records of the windows that close are `skipped`. */
  setFields(fields: readonly MeasuredField[], hasStatistics = fields.length > 0): void {
    this.store.layout = new FieldLayout(fields);
    this.closer.hasStatistics = hasStatistics;
  }

  /** A partition that the topic has gained, to be read from its start. What has closed stays closed for it too. */
  addNewPartition(partition: number): void {
    const floorMs = this.partitions.reduce((highestMs, state) => Math.max(highestMs, state.floorMs), -Infinity);
    const isBeginning = this.partitions.some((state) => state.addedAtOffset !== undefined);
    const progress = freshProgress(0, floorMs === -Infinity ? undefined : floorMs);
    this.addPartition(partition, { ...progress, addedAtOffset: isBeginning ? 0 : undefined });
  }

  /** Takes decoded records. Those below the output's position only refill the windows that were open there. */
  consume(batch: RecordBatch, from: number, columns: Columns, nowMs: number): void {
    const state = this.partitions[batch.partition];
    const timesMs = this.timesOf(this.options.spec.timeField, columns);
    const slice = { batch, from, columns, timesMs, groups: columns.groups[this.options.outputIndex] };
    let firstNewRow = 0;
    while (firstNewRow < columns.count && batch.offsets[from + firstNewRow] < state.position) firstNewRow++;
    if (state.addedAtOffset !== undefined) this.findBeginning(slice, state.addedAtOffset, state.floorMs);
    if (state.isReplaying) this.replay(state, slice, firstNewRow);
    if (firstNewRow === columns.count) return;
    this.advance(batch.partition, batch.offsets[from + firstNewRow]);
    this.admission.admit(state, slice, firstNewRow, nowMs);
    state.position = batch.offsets[from + columns.count - 1] + 1;
  }

  /** Every record of the partition below `nextOffset` has been offered. Gives whether the output's position moved. */
  advance(partition: number, nextOffset: number): boolean {
    const state = this.partitions[partition];
    if (nextOffset < state.position) return false;
    if (state.isReplaying) {
      const [pendingCount, foundCount] = [state.ledger.pending, this.store.heldCountOf(partition)];
      state.finishReplay(foundCount);
      if (foundCount !== pendingCount) this.options.onReplayMismatch?.(partition, pendingCount, foundCount);
    }
    const hasMoved = nextOffset > state.position;
    state.position = nextOffset;
    return hasMoved;
  }

  /** The records below `offset` are gone. Gives how many offsets the output misses, which leave a gap in its rows. */
  skipTo(partition: number, offset: number, nowMs: number): number {
    const state = this.partitions[partition];
    const missed = offset - Math.max(state.position, state.addedAtOffset ?? 0);
    if (!this.advance(partition, offset)) return 0;
    // Records come out of order, so the lost ones may be older than the last one read.
    state.addGap({ fromMs: state.clock.timeMs - this.options.spec.windowExpiresMs, toMs: nowMs, openAfter: 'loss' });
    return missed;
  }

  /** The broker has said whether the partition is read to its end. */
  confirm(partition: number, isAtEnd: boolean, nowMs: number): void {
    const { clock, closer } = this;
    clock.confirm(this.partitions[partition].clock, isAtEnd, nowMs);
    const lowestMs = clock.lowestMs(nowMs);
    if (lowestMs !== Infinity) return closer.closeAt(Math.min(lowestMs, clock.quietLimitMs(nowMs)));
    // Stopping at the last window with data keeps the records of a mirror that resumes after an outage on time.
    const { lastStartMs } = this.store;
    if (lastStartMs !== undefined) closer.closeAt(clock.runningOnMs, this.grid.paneEndMs(lastStartMs));
  }

  /** Closes the windows that are due, as far as there is room for their rows. Gives whether any closed. */
  closeOverdue(): boolean {
    return this.closer.closeDue();
  }

  pause(partition: number): void {
    this.clock.pause(this.partitions[partition].clock);
  }

  interrupt(partition: number): void {
    this.clock.interrupt(this.partitions[partition].clock);
  }

  /** Nothing more will come from this partition for the range, so it holds nothing back. */
  exhaust(partition: number, nowMs: number): void {
    this.partitions[partition].clock.timeMs = Number.MAX_SAFE_INTEGER;
    this.closer.closeAt(Math.min(this.clock.lowestMs(nowMs), Number.MAX_SAFE_INTEGER));
  }

  /** The partition's log was cut back or replaced: from `offset` on it holds other records than those read. */
  rewind(partition: number, offset: number): void {
    this.partitions[partition].rewind(offset);
  }

  /** Absent while no window waits for it, or some partition has yet to give it. */
  timeMs(nowMs: number): number | undefined {
    if (this.store.paneCount === 0) return undefined;
    const lowestMs = this.clock.lowestMs(nowMs);
    const timeMs = lowestMs === Infinity ? this.clock.runningOnMs : lowestMs;
    return timeMs === NO_TIME ? undefined : timeMs;
  }

  laggard(nowMs: number): Laggard | undefined {
    return this.clock.laggard(nowMs);
  }

  /** Whether reading on in this partition could close no window. */
  isAhead(partition: number, nowMs: number): boolean {
    const { clock } = this.partitions[partition];
    return clock.timeMs > this.clock.lowestMs(nowMs, clock);
  }

  /** The bytes held for windows that the topic's time has not reached. */
  bytesAhead(nowMs: number): number {
    return this.store.bytesAfter(this.clock.lowestMs(nowMs));
  }

  progressOf(partition: number): OutputProgress {
    return this.partitions[partition].progress(this.store.nextStartMs, this.store.heldCountOf(partition));
  }

  release(): void {
    this.store.clear(Infinity);
  }

  /** Puts the rows before `endRow` back into the windows that were open at the checkpoint. */
  private replay(state: PartitionState, { batch, from, columns, timesMs, groups }: Slice, endRow: number): void {
    const { restored, floorMs, replayLog } = state;
    const { timeField } = this.options.spec;
    for (let row = 0; row < endRow; row++) {
      const offset = batch.offsets[from + row];
      if (offset < restored.replayOffset || columns.statuses[row] !== DECODED) continue;
      const eraMs =
        restored.eras.length > 0 ? this.timesOf(replayLog.timeFieldAt(offset, timeField), columns) : timesMs;
      const timeMs = eraMs ? eraMs[row] : batch.timestampsMs[from + row];
      const isOpen = timeMs >= 0 && timeMs >= floorMs && timeMs < this.range.toMs;
      if (!isOpen || replayLog.wasFuture(offset, timeMs)) continue;
      replayLog.noteAccepted(offset, timeMs, this.store.add(timeMs, batch.partition, groups?.[row], columns, row));
    }
  }

  private findBeginning({ batch, from, columns, timesMs }: Slice, addedAtOffset: number, floorMs: number): void {
    const openFromMs = Math.max(0, floorMs, this.store.nextStartMs);
    for (let row = 0; row < columns.count; row++) {
      if (batch.offsets[from + row] < addedAtOffset || columns.statuses[row] !== DECODED) continue;
      const timeMs = timesMs ? timesMs[row] : batch.timestampsMs[from + row];
      if (timeMs >= openFromMs && timeMs < this.closer.firstNewMs) this.closer.firstNewMs = timeMs;
    }
  }

  private addPartition(partition: number, restored: OutputProgress): void {
    const floorMs = restored.openFromMs ?? this.range.fromMs;
    const watermark = this.clock.addPartition(partition, restored.timeMs ?? NO_TIME);
    this.partitions[partition] = new PartitionState(restored, watermark, floorMs);
  }

  private timesOf(field: TimeField | undefined, columns: Columns): Float64Array | undefined {
    return field && columns.timesMs[this.options.timeFields.findIndex((other) => isSameTimeField(other, field))];
  }
}
