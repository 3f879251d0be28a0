import { DECODED, firstRowOf, timesOf, type Columns, type MeasuredField } from '../columns';
import { Evidence, type Laggard } from './evidence';
import type { DropReason } from '../ledger';
import type { ByteCounter } from '../byte-counter';
import { filterOf, freshProgress, type OutputProgress } from './progress';
import type { RecordBatch } from '../record-batch';
import { Admission } from './admission';
import { Refusals, type Slice } from './refusals';
import { SampleAdmission, type SampleSink } from './sample-admission';
import { Conversion } from '../signals/conversion';
import { SeriesTable } from '../signals/series-table';
import { closesByGroup, hasTimelines, lookBackMsOf } from '../signals/signal-settings';
import { TimelineRows } from '../signals/timeline-rows';
import { Tracking } from '../signals/track';
import { RowBuilder } from '../windows/row-builder';
import { WindowWriter, type RowSink } from './window-writer';
import { PartitionState } from './partition-state';
import { Replay, type ReplayOptions } from './replay';
import { NO_TIME, Watermark } from '../time/watermark';
import { WindowCloser } from './window-closer';
import { gridOf, wholeWindowsOf, type TimeRange, type WindowGrid } from '../time/window-grid';
import { WindowState } from '../snapshots/window-state';
import { WindowStore } from '../windows/window-store';

export type { TimeRange };

export interface AggregationOptions extends RowSink, ReplayOptions, SampleSink {
  /** Which of the columns' `groups` are this output's. */
  readonly outputIndex: number;
  readonly progress: ReadonlyMap<number, OutputProgress>;
  readonly range: TimeRange | undefined;
  readonly counter: ByteCounter;
  readonly mostKeptSamples?: number;
  /** `index` is the record's place in its batch. */
  readonly onDrop: (index: number, reason: DropReason) => void;
}

/** One output of one task. It joins the watermark and the open windows with admission, replay and closing. */
export class Aggregation {
  readonly evidence = new Evidence();
  readonly state: WindowState;
  /** Absent where nothing outlives a window. */
  readonly series: SeriesTable | undefined;
  /** In the new records of the last `consume`. */
  rejectedCount = 0;
  private readonly conversion: Conversion;
  private readonly timelines: TimelineRows | undefined;
  private readonly writer: WindowWriter;
  private readonly filter: string | undefined;
  private consumedAtMs = 0;
  private readonly grid: WindowGrid;
  private readonly range: TimeRange;
  private readonly watermark: Watermark;
  private readonly store: WindowStore;
  private readonly closer: WindowCloser;
  private readonly admission: Admission;
  private readonly sampleAdmission: SampleAdmission;
  private readonly replay: Replay;
  /** By partition, with holes for those of other tasks. */
  private readonly partitions: PartitionState[] = [];

  constructor(private readonly options: AggregationOptions) {
    const { spec, progress, range, counter } = options;
    const grid = (this.grid = gridOf(spec));
    const { fromMs, toMs } = wholeWindowsOf(grid, range ?? { fromMs: -Infinity, toMs: Infinity });
    const openFromMs = Math.min(...[...progress.values()].map((entry) => entry.openFromMs ?? fromMs));
    // In a range, a partition that has been read through has the highest time there is, and the others are no laggards.
    const maxPartitionDelayMs = range ? Infinity : (spec.maxPartitionDelayMs ?? Infinity);
    this.range = { fromMs, toMs };
    this.watermark = new Watermark(spec.idleTimeoutMs, spec.windowExpiresMs, maxPartitionDelayMs);
    const hasSeries = lookBackMsOf(spec) > 0 || closesByGroup(spec) || [...progress.values()].some((one) => one.series);
    this.series = hasSeries ? new SeriesTable(spec, grid, counter) : undefined;
    const isTracked = hasTimelines(spec) || spec.signals?.emptyWindows !== undefined;
    const tracking = isTracked
      ? new Tracking((latestMs) => this.foldableBeforeMs(latestMs), options.mostKeptSamples)
      : undefined;
    this.store = new WindowStore(spec, grid, grid.paneStartMs(openFromMs), counter, tracking, this.series);
    this.conversion = new Conversion(options.outputIndex);
    this.filter = filterOf(spec);
    const { watermark, store, evidence } = this;
    this.timelines = tracking && new TimelineRows(grid, this.series, evidence);
    const builder = new RowBuilder(spec, this.timelines);
    this.writer = new WindowWriter(spec, grid, store, this.partitions, builder, options, evidence);
    this.closer = new WindowCloser(spec, grid, store, this.partitions, toMs, options, this.writer);
    const { closer, writer } = this;
    const refusals = new Refusals(grid, this.range, watermark, store, closer, evidence, options.onDrop);
    this.admission = new Admission(spec, grid, this.range, watermark, store, closer, evidence, refusals);
    this.sampleAdmission = new SampleAdmission(
      options,
      toMs,
      watermark,
      store,
      closer,
      evidence,
      refusals,
      writer.retire,
    );
    this.replay = new Replay(options, store, toMs);
    this.state = new WindowState(grid, store, this.partitions, this.closer, this.writer);
    for (const [partition, entry] of progress) this.addPartition(partition, entry);
    watermark.ranOnMs = Math.min(...[...progress.values()].map((entry) => entry.ranOnMs ?? 0));
    if (this.isMidWindow) this.closer.closeAt(watermark.lowestMs(0));
  }

  get openWindows(): number {
    return this.store.panes.length;
  }

  /** Whether windows are due, and wait only for room or time. Records that are taken meanwhile can't be late for them. */
  get isOverdue(): boolean {
    return this.closer.isOverdue;
  }

  /** Whether some of a window's rows are out, and the rest are not. */
  get isMidWindow(): boolean {
    return this.closer.isMidWindow;
  }

  /** For how long windows have been waiting on a silent topic. */
  get idleMs(): number {
    return this.openWindows > 0 || this.fillsLiveToMs > this.nextStartMs ? this.watermark.idleMs : 0;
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
    this.store.setFields(fields);
    this.conversion.setFields(fields);
    this.timelines?.setFields(this.store.layout.tracked);
    this.writer.hasStatistics = hasStatistics;
  }

  /** A partition that the topic has gained, to be read from its start. What has closed stays closed for it too. */
  addNewPartition(partition: number): void {
    const floorMs = this.partitions.reduce((highestMs, state) => Math.max(highestMs, state.floorMs), -Infinity);
    const isBeginning = this.partitions.some((state) => state.addedAtOffset !== undefined);
    const progress = freshProgress(0, floorMs === -Infinity ? undefined : floorMs);
    const partlyClosed = this.partitions.find((state) => state?.partlyClosed)?.partlyClosed;
    this.addPartition(partition, { ...progress, partlyClosed, addedAtOffset: isBeginning ? 0 : undefined });
  }

  /** It must be given no record of the partition from this offset on, for now. */
  endOffsetOf(partition: number): number {
    return this.closer.takesRecordsOf(partition) ? Infinity : this.partitions[partition].position;
  }

  replayFromOffset(partition: number): number {
    return this.partitions[partition].replayFromOffset;
  }

  /**
   * Takes decoded records, and gives how many. Those below the output's position only refill the windows that were open
   * there. If it `mayStop`, it does so once it `isOverdue`.
   */
  consume(batch: RecordBatch, from: number, decoded: Columns, nowMs: number, mayStop = false): number {
    const columns = this.conversion.viewOf(decoded);
    this.consumedAtMs = nowMs;
    this.rejectedCount = 0;
    const state = this.partitions[batch.partition];
    const timesMs = timesOf(this.options.spec.timeField, this.options.timeFields, columns);
    const slice = { batch, from, columns, timesMs, groups: columns.groups[this.options.outputIndex] };
    let firstNew = 0;
    while (firstNew < columns.recordCount && batch.offsets[from + firstNew] < state.position) firstNew++;
    if (state.addedAtOffset !== undefined) this.findBeginning(slice, state.addedAtOffset, state.floorMs);
    if (state.isReplaying) this.replay.refill(state, slice, firstNew);
    if (firstNew === columns.recordCount) return firstNew;
    this.advance(batch.partition, batch.offsets[from + firstNew]);
    const count = (columns.firstRows ? this.sampleAdmission : this.admission).admit(
      state,
      slice,
      firstNew,
      nowMs,
      mayStop,
    );
    state.position = batch.offsets[from + count - 1] + 1;
    this.rejectedCount = this.conversion.rejectedCountIn(firstRowOf(columns, firstNew), firstRowOf(columns, count));
    return count;
  }

  /** Every record of the partition below `nextOffset` has been offered. Gives whether the output's position moved. */
  advance(partition: number, nextOffset: number): boolean {
    const state = this.partitions[partition];
    if (nextOffset < state.position) return false;
    if (state.isReplaying) this.replay.finish(state, partition);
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
    state.addGap({
      fromMs: state.watermark.timeMs - this.options.spec.windowExpiresMs,
      toMs: nowMs,
      openAfter: 'loss',
    });
    return missed;
  }

  /** The broker has said whether the partition is read to its end. */
  confirm(partition: number, isAtEnd: boolean, nowMs: number): void {
    const { watermark, closer } = this;
    watermark.confirm(this.partitions[partition].watermark, isAtEnd, nowMs);
    const lowestMs = watermark.lowestMs(nowMs);
    if (lowestMs !== Infinity) return closer.closeAt(Math.min(lowestMs, watermark.quietLimitMs(nowMs)));
    // Stopping at the last window with data keeps the records of a mirror that resumes after an outage on time.
    const capMs = Math.max(this.grid.paneEndMs(this.store.lastStartMs ?? -Infinity), this.fillsLiveToMs);
    if (capMs > -Infinity) closer.closeAt(watermark.runningOnMs, capMs);
  }

  /** Closes the windows that are due, as far as there is room for their rows. Gives whether it did anything. */
  closeOverdue(): boolean {
    return this.closer.closeDue(true);
  }

  /** It will be given nothing more, and closes only a window whose rows have begun. */
  stop(): void {
    this.closer.stop();
  }

  pause(partition: number): void {
    this.watermark.pause(this.partitions[partition].watermark);
  }

  interrupt(partition: number): void {
    this.watermark.interrupt(this.partitions[partition].watermark);
  }

  /** Nothing more will come from this partition for the range, so it holds nothing back. */
  exhaust(partition: number, nowMs: number): void {
    this.partitions[partition].watermark.timeMs = Number.MAX_SAFE_INTEGER;
    this.closer.closeAt(Math.min(this.watermark.lowestMs(nowMs), Number.MAX_SAFE_INTEGER));
  }

  /** The partition's log was cut back or replaced: from `offset` on it holds other records than those read. */
  rewind(partition: number, offset: number): void {
    this.partitions[partition].rewind(offset);
  }

  /** Absent while no window waits for it, or some partition has yet to give it. */
  timeMs(nowMs: number): number | undefined {
    if (this.openWindows === 0) return undefined;
    const lowestMs = this.watermark.lowestMs(nowMs);
    const timeMs = lowestMs === Infinity ? this.watermark.runningOnMs : lowestMs;
    return timeMs === NO_TIME ? undefined : timeMs;
  }

  laggard(nowMs: number): Laggard | undefined {
    return this.watermark.laggard(nowMs);
  }

  /** Whether reading on in this partition could close no window. */
  isAhead(partition: number, nowMs: number): boolean {
    const { watermark } = this.partitions[partition];
    return watermark.timeMs > this.watermark.lowestMs(nowMs, watermark);
  }

  /** The bytes held for windows that the watermark has not reached. */
  bytesAhead(nowMs: number): number {
    return this.store.bytesAfter(this.watermark.lowestMs(nowMs));
  }

  progressOf(partition: number): OutputProgress {
    const state = this.partitions[partition];
    const progress = state.progress(this.store.nextStartMs, this.store.pendingCountOf(partition));
    if (this.filter !== undefined && !state.isReplaying) progress.filter = this.filter;
    if (this.idleMs === 0) return progress;
    progress.silentMs = state.watermark.silentMs;
    progress.ranOnMs = this.watermark.ranOnMs;
    return progress;
  }

  release(): void {
    this.store.discard();
    this.series?.release();
  }

  /** Under `fill_live`, a quiet topic's windows close up to this. */
  private get fillsLiveToMs(): number {
    const { grid, series, store } = this;
    if (!series || this.options.spec.signals?.emptyWindows !== 'fill_live') return -Infinity;
    const lastMs = Math.max(series.latestMs, grid.paneEndMs(store.lastStartMs ?? -Infinity));
    return grid.paneEndMs(grid.paneStartMs(lastMs + series.fillsForMs));
  }

  /** No partition, whether it is read or replayed, is expected to bring an older sample. */
  private foldableBeforeMs(latestMs: number): number {
    const { spec } = this.options;
    if (closesByGroup(spec)) return latestMs - spec.windowExpiresMs;
    const reachedMs = this.partitions.reduce(
      (lowestMs, state) => (state.isReplaying ? Math.min(lowestMs, state.replayedMs) : lowestMs),
      Math.min(latestMs, this.watermark.lowestMs(this.consumedAtMs)),
    );
    return reachedMs - spec.windowExpiresMs;
  }

  private findBeginning({ batch, from, columns, timesMs }: Slice, addedAtOffset: number, floorMs: number): void {
    const openFromMs = Math.max(0, floorMs, this.store.nextStartMs);
    for (let row = 0, record = 0; row < columns.count; row++) {
      if (row === firstRowOf(columns, record + 1)) record++;
      if (batch.offsets[from + record] < addedAtOffset || columns.statuses[row] !== DECODED) continue;
      const timeMs = timesMs ? timesMs[row] : batch.timestampsMs[from + record];
      if (timeMs >= openFromMs && timeMs < this.writer.firstNewMs) this.writer.firstNewMs = timeMs;
    }
  }

  private addPartition(partition: number, restored: OutputProgress): void {
    const floorMs = restored.openFromMs ?? this.range.fromMs;
    const own = this.watermark.addPartition(partition, restored.timeMs ?? NO_TIME, restored.silentMs);
    // It is not read until its window is finished, so it must not hold that back.
    const closingMs = restored.partlyClosed && this.grid.windowEndMs(restored.partlyClosed.startMs);
    if (closingMs !== undefined) own.timeMs = Math.max(own.timeMs, closingMs + this.closer.delayMs);
    this.partitions[partition] = new PartitionState(restored, own, floorMs);
  }
}
