import type { Columns, GroupLabel, MeasuredField } from '../columns';
import { Fault } from '../fault';
import { ByteCounter } from '../byte-counter';
import type { OutputSpec } from '../output-spec';
import type { SampleStorage } from '../statistics/sample-block';
import { storageFor } from '../statistics/summariser';
import { FieldLayout } from './field-layout';
import { Accumulator } from './accumulator';
import type { SeriesTable } from '../signals/series-table';
import { closesByGroup } from '../signals/signal-settings';
import { Track, type Tracking } from '../signals/track';
import { MergedPanes } from './merged-panes';
import { indexOfPaneFrom, Pane, withPartitions } from './pane';
import type { WindowGrid } from '../time/window-grid';

/** Is told of records that have been in the last of their windows. */
export type OnRetired = (partition: number, records: number) => void;

const LONGEST_PERIOD_ROWS = 32;

/** How many different groups take strict turns in these rows, or 0 if they don't. */
function periodOf(groups: readonly GroupLabel[], from: number, to: number): number {
  let period = 1;
  while (from + period < to && period <= LONGEST_PERIOD_ROWS && groups[from + period] !== groups[from]) period++;
  if (period > LONGEST_PERIOD_ROWS || from + period === to) return 0;
  for (let row = from + period; row < to; row++) if (groups[row] !== groups[row - period]) return 0;
  // Labels of different schemas can be of one group.
  for (let row = from + 1; row < from + period; row++) {
    for (let other = from; other < row; other++) if (groups[other].id === groups[row].id) return 0;
  }
  return period;
}

/** The open windows of one output. */
export class WindowStore {
  layout = new FieldLayout([], 'moments');
  readonly counter: ByteCounter;
  readonly storage: SampleStorage;
  /** Oldest first. */
  readonly panes: Pane[] = [];
  /** By partition, the samples in the panes, and those of them that stand for no message. */
  private readonly heldCounts: number[] = [];
  private readonly extraCounts: number[] = [];
  private readonly merged: MergedPanes | undefined;
  private lastPane: Pane | undefined = undefined;
  private lastAccumulator: Accumulator | undefined = undefined;
  private expectedRows = 1;

  /** The windows that start before `nextStartMs`, a multiple of the step, have closed. */
  constructor(
    private readonly spec: OutputSpec,
    private readonly grid: WindowGrid,
    public nextStartMs: number,
    parent: ByteCounter,
    /** Each is absent where the settings don't call for it. */
    readonly tracking?: Tracking,
    readonly series?: SeriesTable,
  ) {
    this.counter = new ByteCounter(parent);
    this.storage = storageFor(spec);
    this.merged =
      !tracking && !series && MergedPanes.suit(this.storage, spec.windowSizeMs / spec.windowStepMs)
        ? new MergedPanes(spec.windowStepMs, this.panes, this.storage, this.counter)
        : undefined;
  }

  setFields(fields: readonly MeasuredField[]): void {
    this.layout = new FieldLayout(fields, this.storage);
    this.tracking?.setFields(this.layout.tracked);
    this.series?.setFields(this.layout.tracked);
  }

  /** The start of the first window that holds data, or is to be filled. */
  get firstStartMs(): number | undefined {
    const oldestMs = Math.max(this.nextStartMs, this.grid.firstWindowMs(this.panes.at(0)?.startMs ?? Infinity));
    const startMs = Math.min(oldestMs, this.series?.firstFillMs(this.nextStartMs) ?? Infinity);
    return startMs === Infinity ? undefined : startMs;
  }

  /** The start of the last window that holds data. */
  get lastStartMs(): number | undefined {
    return this.panes.at(-1)?.startMs;
  }

  /** Whether `addStreak` can go on from the last `add`. */
  get takesStreak(): boolean {
    return this.lastAccumulator !== undefined && this.tracking === undefined && this.series === undefined;
  }

  heldCountOf(partition: number): number {
    return this.heldCounts[partition] ?? 0;
  }

  /** In messages. */
  pendingCountOf(partition: number): number {
    return this.heldCountOf(partition) - (this.extraCounts[partition] ?? 0);
  }

  /** The bytes in panes that begin after `timeMs`. */
  bytesAfter(timeMs: number): number {
    let bytes = 0;
    for (let index = this.panes.length - 1; index >= 0 && this.panes[index].startMs > timeMs; index--) {
      bytes += this.panes[index].counter.bytes;
    }
    return bytes;
  }

  /** Gives the start of the record's last window. `timeMs` is not before `nextStartMs`. */
  add(timeMs: number, partition: number, group: GroupLabel | undefined, columns: Columns, row: number): number {
    let pane = this.lastPane;
    let accumulator = this.lastAccumulator;
    if (pane === undefined || timeMs < pane.startMs || timeMs >= pane.endMs) {
      pane = this.lastPane = this.paneAt(this.grid.paneStartMs(timeMs));
      accumulator = undefined;
    }
    if (accumulator === undefined || accumulator.partition !== partition || accumulator.group !== group) {
      accumulator = this.lastAccumulator = this.accumulatorIn(pane, group, partition, this.layout.scalarSlots.length);
    }
    accumulator.add(timeMs, columns, row, this.layout);
    accumulator.track?.add(timeMs, partition, columns, row);
    this.heldCounts[partition]++;
    return pane.startMs;
  }

  /** The sample of the last `add` stands for no message in the ledger. */
  markExtra(): void {
    if (!this.lastAccumulator) throw new Error('No sample has been added');
    this.lastAccumulator.extraCount++;
    this.extraCounts[this.lastAccumulator.partition]++;
  }

  /** Takes a record from before the first window, for the values that it carries into that. */
  addEarlier(timeMs: number, partition: number, group: GroupLabel | undefined, columns: Columns, row: number): void {
    if (!this.tracking || !this.series) return;
    const track = new Track(this.tracking, new ByteCounter());
    track.add(timeMs, partition, columns, row);
    this.series.carryOn(group, track);
    track.release();
  }

  /**
   * Adds rows to the pane and partition of the last `add`. The time of row `r` is `timesMs[timesAt + r]`. If they
   * `areExtra`, they stand for no message in the ledger.
   */
  addStreak(
    timesMs: Float64Array,
    timesAt: number,
    columns: Columns,
    groups: readonly GroupLabel[] | undefined,
    from: number,
    to: number,
    areExtra = false,
  ): void {
    const { lastPane: pane, lastAccumulator, layout } = this;
    if (!pane || !lastAccumulator) throw new Error('A streak must follow a record of an open window');
    if (from >= to) return;
    const { partition } = lastAccumulator;
    const width = layout.scalarSlots.length;
    const period = groups ? periodOf(groups, from, to) : 1;
    const step = period || to - from;
    for (let row = from; row < from + step; row++) {
      const accumulator = groups ? this.accumulatorIn(pane, groups[row], partition, width) : lastAccumulator;
      const countBefore = accumulator.count;
      if (period === 0) accumulator.add(timesMs[timesAt + row], columns, row, layout);
      else accumulator.addStreak(timesMs, timesAt, columns, row, to, period, layout);
      if (areExtra) accumulator.extraCount += accumulator.count - countBefore;
    }
    this.heldCounts[partition] += to - from;
    if (areExtra) this.extraCounts[partition] += to - from;
  }

  /** The accumulator that a snapshot is to fill, which then holds `count` records. */
  restore(
    paneStartMs: number,
    partition: number,
    group: GroupLabel | undefined,
    { count, extraCount }: Pick<Accumulator, 'count' | 'extraCount'>,
    width: number,
  ): Accumulator {
    const accumulator = this.accumulatorIn(this.paneAt(paneStartMs), group, partition, width);
    this.heldCounts[partition] += count - accumulator.count;
    this.extraCounts[partition] += extraCount - accumulator.extraCount;
    accumulator.count = count;
    accumulator.extraCount = extraCount;
    return accumulator;
  }

  /** The panes of the first window that holds data, oldest first. Some may stand for several. */
  panesOf(startMs: number): Pane[] {
    const endMs = this.grid.windowEndMs(startMs);
    if (!this.merged) return this.panes.slice(0, indexOfPaneFrom(this.panes, endMs));
    // The next record has to pass `paneAt`, which knows that its pane is merged.
    this.lastPane = this.lastAccumulator = undefined;
    return this.merged.cover(startMs, endMs);
  }

  /** The accumulators of each group of a window, in the order of time, then partition. */
  groupsIn(panes: readonly Pane[]): Accumulator[][] {
    if (panes.length === 1)
      return [...panes[0].groups.values()].map((first) => (first.next ? withPartitions([], first) : [first]));
    const groups = new Map<string, Accumulator[]>();
    for (const pane of panes) {
      for (const [id, first] of pane.groups) groups.set(id, withPartitions(groups.get(id) ?? [], first));
    }
    this.checkGroupCount(groups.size);
    return [...groups.values()];
  }

  /** An empty accumulator for each group that is to get a row although it is in none of the window's panes. */
  fillersIn(startMs: number, panes: readonly Pane[]): Accumulator[][] {
    const { series } = this;
    const fillers: Accumulator[][] = [];
    for (const [id, { lastMs, group, partition }] of series?.fills(startMs) ? series.groups : []) {
      if (series?.fills(startMs, lastMs) && !panes.some((pane) => pane.groups.has(id)))
        fillers.push([Accumulator.empty(group, partition)]);
    }
    return fillers;
  }

  /** The start of one group's first pane from `fromMs` up to `toMs`. */
  firstPaneMsOf(id: string, fromMs: number, toMs: number): number {
    const { panes } = this;
    for (let index = indexOfPaneFrom(panes, fromMs); index < panes.length && panes[index].startMs < toMs; index++) {
      if (panes[index].groups.has(id)) return panes[index].startMs;
    }
    return Infinity;
  }

  /** One group's accumulators in a window, in the order of time, then partition. */
  partsOf(id: string, startMs: number): Accumulator[] {
    const { panes } = this;
    const endMs = this.grid.windowEndMs(startMs);
    const parts: Accumulator[] = [];
    for (let index = indexOfPaneFrom(panes, startMs); index < panes.length && panes[index].startMs < endMs; index++) {
      const first = panes[index].groups.get(id);
      if (first) withPartitions(parts, first);
    }
    return parts;
  }

  /** One group has had its row of that window. */
  closeGroup(id: string, startMs: number, onRetired: OnRetired): void {
    const index = indexOfPaneFrom(this.panes, startMs);
    const pane = this.panes.at(index);
    const first = pane?.startMs === startMs ? pane.groups.get(id) : undefined;
    if (!pane || !first) return;
    if (first.track) this.series?.carryOn(first.group, first.track);
    for (const accumulator of pane.remove(id)) this.retire(accumulator, onRetired);
    this.lastPane = this.lastAccumulator = undefined;
    if (pane.groups.size === 0) this.panes.splice(index, 1)[0].release();
  }

  /** The first window that holds data has had its rows. */
  closeFirst(startMs: number, onRetired: OnRetired): void {
    if (this.panes.at(0)?.startMs === startMs) this.retireOldest(onRetired);
    this.nextStartMs = this.grid.paneEndMs(startMs);
  }

  /** Retires every pane, none of which starts at `limitMs` or later, writing nothing more. */
  clear(limitMs: number, onRetired: OnRetired): void {
    while (this.panes.length > 0) this.retireOldest(onRetired);
    this.nextStartMs = limitMs;
  }

  /** Lets go of everything. No array is used again, since a refused charge may have left a block half changed. */
  discard(): void {
    // The stack trace of a fault keeps the pane alive in which it arose.
    for (const pane of this.panes.splice(0)) pane.discard();
    this.heldCounts.fill(0);
    this.extraCounts.fill(0);
    this.lastPane = this.lastAccumulator = undefined;
    this.merged?.discard();
    if (this.tracking) this.tracking.timelineCount = 0;
    this.counter.clear();
  }

  private paneAt(startMs: number): Pane {
    const { panes } = this;
    this.merged?.forget(startMs);
    const index = indexOfPaneFrom(panes, startMs);
    if (index < panes.length && panes[index].startMs === startMs) return panes[index];
    const pane = new Pane(startMs, this.grid.paneEndMs(startMs), this.storage, this.counter, closesByGroup(this.spec));
    if (index === panes.length) panes.push(pane);
    else panes.splice(index, 0, pane);
    return pane;
  }

  private accumulatorIn(pane: Pane, group: GroupLabel | undefined, partition: number, width: number): Accumulator {
    return pane.hintedAccumulatorOf(group, partition) ?? this.findAccumulator(pane, group, partition, width);
  }

  private findAccumulator(pane: Pane, group: GroupLabel | undefined, partition: number, width: number): Accumulator {
    const accumulator = pane.accumulatorOf(group, partition, width, this.expectedRows);
    if (accumulator.count > 0) return accumulator;
    this.checkGroupCount(pane.groups.size);
    if (this.tracking) accumulator.track ??= new Track(this.tracking, accumulator.counter);
    while (this.heldCounts.length <= partition) this.extraCounts[this.heldCounts.push(0) - 1] = 0;
    return accumulator;
  }

  private retire({ partition, count, extraCount }: Accumulator, onRetired: OnRetired): void {
    onRetired(partition, count - extraCount);
    this.heldCounts[partition] -= count;
    this.extraCounts[partition] -= extraCount;
  }

  private retireOldest(onRetired: OnRetired): void {
    const pane = this.panes.shift();
    if (!pane) return;
    let fewestRows = Infinity;
    for (const accumulator of pane.accumulators) {
      this.retire(accumulator, onRetired);
      fewestRows = Math.min(fewestRows, accumulator.count);
    }
    this.expectedRows = fewestRows;
    if (this.series) for (const { group, track } of pane.groups.values()) if (track) this.series.carryOn(group, track);
    this.merged?.forget(pane.startMs);
    pane.release();
    if (pane === this.lastPane) this.lastPane = this.lastAccumulator = undefined;
  }

  private checkGroupCount(groups: number): void {
    const { maxGroups, ruleName, sourceTopic, groupBy } = this.spec;
    if (groups <= maxGroups) return;
    throw new Fault(
      'over_max_groups',
      `A window of ${sourceTopic}${ruleName ? ` under ${ruleName}` : ''} has more than max_groups (${maxGroups}) groups ` +
        `of ${groupBy.join(', ')}. Raise max_groups, or take the field with too many values out of group_by.`,
    );
  }
}
