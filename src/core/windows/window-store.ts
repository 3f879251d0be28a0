import type { Columns, GroupLabel } from '../columns';
import { Fault } from '../fault';
import { ByteCounter } from '../byte-counter';
import type { OutputSpec } from '../output-spec';
import type { SampleStorage } from '../statistics/sample-block';
import { storageFor } from '../statistics/summariser';
import { FieldLayout } from './field-layout';
import { Accumulator } from './accumulator';
import type { WindowGrid } from '../time/window-grid';

export const PANE_OVERHEAD_BYTES = 330;

/** One step of time. A tumbling window is one pane; hopping windows share theirs, so a record is stored once. */
interface Pane {
  readonly startMs: number;
  readonly endMs: number;
  readonly counter: ByteCounter;
  /** By group id, the accumulator of the group's lowest partition. */
  readonly groups: Map<string, Accumulator>;
  readonly accumulators: Accumulator[];
}

export interface WindowSink {
  /** Gives false if it can take no further window for now. */
  beginWindow(startMs: number): boolean;
  /** One group of the window, in the order of time, then partition. */
  onGroup(startMs: number, parts: readonly Accumulator[]): void;
  /** These records have been in the last of their windows. */
  onRetired(partition: number, records: number): void;
}

/** The open windows of one output. */
export class WindowStore {
  layout = new FieldLayout([]);
  private readonly counter: ByteCounter;
  private readonly storage: SampleStorage;
  /** By partition, the records in the panes. */
  private readonly heldCounts: number[] = [];
  /** Oldest first. */
  private readonly panes: Pane[] = [];
  private lastPane: Pane | undefined = undefined;
  private lastAccumulator: Accumulator | undefined = undefined;
  private expectedRows = 1;

  /** The windows that start before `nextStartMs`, a multiple of the step, have closed. */
  constructor(
    private readonly spec: OutputSpec,
    private readonly grid: WindowGrid,
    public nextStartMs: number,
    parent: ByteCounter,
  ) {
    this.counter = new ByteCounter(parent);
    this.storage = storageFor(spec);
  }

  get paneCount(): number {
    return this.panes.length;
  }

  /** The start of the last window that holds data. */
  get lastStartMs(): number | undefined {
    return this.panes.at(-1)?.startMs;
  }

  heldCountOf(partition: number): number {
    return this.heldCounts[partition] ?? 0;
  }

  /** The bytes in panes that begin after `timeMs`. */
  bytesAfter(timeMs: number): number {
    let { bytes } = this.counter;
    for (const pane of this.panes) {
      if (pane.startMs > timeMs) break;
      bytes -= pane.counter.bytes;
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
      accumulator = this.lastAccumulator = this.accumulatorIn(pane, group, partition);
    }
    accumulator.add(timeMs, columns, row, this.layout);
    this.heldCounts[partition]++;
    return pane.startMs;
  }

  /** Adds rows to the pane and accumulator of the last `add`. The time of row `r` is `timesMs[timesAt + r]`. */
  addStreak(timesMs: Float64Array, timesAt: number, columns: Columns, from: number, to: number): void {
    if (!this.lastAccumulator) throw new Error('A streak must follow a record of an open window');
    this.lastAccumulator.addStreak(timesMs, timesAt, columns, from, to, this.layout);
    this.heldCounts[this.lastAccumulator.partition] += to - from;
  }

  /** Closes the windows that start before `limitMs`, a multiple of the step, in order, until the sink is full. */
  closeBefore(limitMs: number, sink: WindowSink): void {
    const { grid } = this;
    while (this.panes.length > 0) {
      const [oldest] = this.panes;
      const startMs = Math.max(this.nextStartMs, grid.firstWindowMs(oldest.startMs));
      if (startMs >= limitMs) break;
      if (!sink.beginWindow(startMs)) return;
      if (grid.isTumbling) this.emitPane(oldest, sink);
      else this.emitHoppingWindow(startMs, sink);
      if (oldest.startMs === startMs) this.retireOldest(sink);
      this.nextStartMs = grid.paneEndMs(startMs);
    }
    this.nextStartMs = Math.max(this.nextStartMs, limitMs);
  }

  /** Lets go of every pane, none of which starts at `limitMs` or later, writing nothing more. */
  clear(limitMs: number, sink?: WindowSink): void {
    while (this.panes.length > 0) this.retireOldest(sink);
    this.nextStartMs = limitMs;
  }

  private paneAt(startMs: number): Pane {
    const { panes } = this;
    let low = 0;
    let high = panes.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (panes[middle].startMs < startMs) low = middle + 1;
      else high = middle;
    }
    if (low < panes.length && panes[low].startMs === startMs) return panes[low];
    const pane: Pane = {
      startMs,
      endMs: this.grid.paneEndMs(startMs),
      counter: new ByteCounter(this.counter),
      groups: new Map(),
      accumulators: [],
    };
    pane.counter.charge(PANE_OVERHEAD_BYTES);
    if (low === panes.length) panes.push(pane);
    else panes.splice(low, 0, pane);
    return pane;
  }

  private accumulatorIn(pane: Pane, group: GroupLabel | undefined, partition: number): Accumulator {
    // With thousands of groups, a look-up by id misses the processor's cache several times over.
    const hint = group?.indexHint;
    const hinted = hint !== undefined && hint < pane.accumulators.length ? pane.accumulators[hint] : undefined;
    if (hinted !== undefined && hinted.group === group && hinted.partition === partition) return hinted;
    const id = group === undefined ? '' : group.id;
    let before: Accumulator | undefined;
    let after = pane.groups.get(id);
    if (after === undefined) {
      this.checkGroupCount(pane.groups.size + 1);
      pane.counter.charge(2 * id.length);
    }
    for (; after !== undefined && after.partition < partition; after = after.next) before = after;
    if (after?.partition === partition) return after;
    const accumulator = new Accumulator(group, partition, this.layout, this.expectedRows, this.storage, pane.counter);
    while (this.heldCounts.length <= partition) this.heldCounts.push(0);
    const index = pane.accumulators.push(accumulator) - 1;
    if (group) group.indexHint = index;
    accumulator.next = after;
    if (before) before.next = accumulator;
    else pane.groups.set(id, accumulator);
    return accumulator;
  }

  private emitPane(pane: Pane, sink: WindowSink): void {
    for (const first of pane.groups.values()) {
      const parts: Accumulator[] = [];
      for (let accumulator: Accumulator | undefined = first; accumulator; accumulator = accumulator.next)
        parts.push(accumulator);
      sink.onGroup(pane.startMs, parts);
    }
  }

  private emitHoppingWindow(startMs: number, sink: WindowSink): void {
    const endMs = this.grid.windowEndMs(startMs);
    const groups = new Map<string, Accumulator[]>();
    for (const pane of this.panes) {
      if (pane.startMs >= endMs) break;
      for (const [id, first] of pane.groups) {
        const parts = groups.get(id) ?? [];
        for (let accumulator: Accumulator | undefined = first; accumulator; accumulator = accumulator.next)
          parts.push(accumulator);
        groups.set(id, parts);
      }
    }
    this.checkGroupCount(groups.size);
    for (const parts of groups.values()) sink.onGroup(startMs, parts);
  }

  private retireOldest(sink: WindowSink | undefined): void {
    const pane = this.panes.shift();
    if (!pane) return;
    let fewestRows = Infinity;
    for (const accumulator of pane.accumulators) {
      sink?.onRetired(accumulator.partition, accumulator.count);
      this.heldCounts[accumulator.partition] -= accumulator.count;
      fewestRows = Math.min(fewestRows, accumulator.count);
      accumulator.release();
    }
    this.expectedRows = fewestRows;
    pane.counter.clear();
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
