import { ByteCounter } from '../byte-counter';
import type { GroupLabel } from '../columns';
import type { OutputSpec } from '../output-spec';
import type { WindowGrid } from '../time/window-grid';
import { GROUP_BYTES_PER_CHARACTER, GROUP_OVERHEAD_BYTES } from '../windows/pane';
import { closesByGroup, closingDelayMsOf, lookBackMsOf, maxGapMsOf } from './signal-settings';
import { SAMPLE_CELLS } from './timeline';
import type { Track, TrackedField } from './track';

export const SERIES_BYTES = 260;
export const CARRY_BYTES = 80;

const lastSample = new Float64Array(SAMPLE_CELLS);

/** What outlives one group's windows. */
export class GroupState {
  /** The time of its last record in a pane that has closed. */
  lastMs = -Infinity;
  /** Under `close_by: group`, its windows that start before these have closed, and are due to. */
  closedToMs = -Infinity;
  dueBeforeMs = -Infinity;
  /** By the table's key: for each element, its last sample in a pane that has closed. */
  carries: (number[] | undefined)[] | undefined = undefined;
  bytes = 0;

  constructor(
    readonly group: GroupLabel | undefined,
    public partition: number,
  ) {}
}

/** One output's state per series. No replay can rebuild it, so it is committed with the rows. */
export class SeriesTable {
  readonly groups = new Map<string, GroupState>();
  /** Those that differ from what the snapshot topic has. */
  readonly changed = new Set<GroupState>();
  /** Those with windows that are due. */
  readonly due = new Set<GroupState>();
  /** Of the tracked fields, in this run or an earlier one. */
  readonly keys: string[] = [];
  /** Whether any group may have closed windows that the topic has not. */
  hasOwnTimes: boolean;
  latestMs = -Infinity;
  /** Grows with each change. */
  revision = 0;
  /** Empty windows get rows for this long after a record. */
  readonly fillsForMs: number;
  private readonly counter: ByteCounter;
  private readonly keepMs: number;
  private fields: readonly TrackedField[] = [];
  private keyIndexes: number[] = [];
  private sweepAtMs = -Infinity;

  constructor(
    private readonly spec: OutputSpec,
    private readonly grid: WindowGrid,
    parent: ByteCounter,
  ) {
    this.counter = new ByteCounter(parent);
    this.keepMs = lookBackMsOf(spec);
    this.hasOwnTimes = closesByGroup(spec);
    this.fillsForMs = spec.signals?.emptyWindows ? maxGapMsOf(spec) : -Infinity;
  }

  setFields(fields: readonly TrackedField[]): void {
    this.fields = fields;
    this.keyIndexes = fields.map(({ key, isCarried }) => (isCarried ? this.indexOf(key) : -1));
  }

  indexOf(key: string): number {
    const index = this.keys.indexOf(key);
    return index < 0 ? this.keys.push(key) - 1 : index;
  }

  find(group: GroupLabel | undefined): GroupState | undefined {
    return this.groups.get(group === undefined ? '' : group.id);
  }

  /** The group's state, which the caller is about to change. */
  touch(group: GroupLabel | undefined, partition: number): GroupState {
    let state = this.find(group);
    if (!state) {
      const id = group?.id ?? '';
      state = new GroupState(group, partition);
      this.charge(state, SERIES_BYTES + GROUP_OVERHEAD_BYTES + GROUP_BYTES_PER_CHARACTER * id.length);
      this.groups.set(id, state);
    }
    this.changed.add(state);
    this.revision++;
    return state;
  }

  carriesOf(state: GroupState | undefined, trackedIndex: number): readonly number[] | undefined {
    const index = this.keyIndexes[trackedIndex];
    return index < 0 ? undefined : state?.carries?.[index];
  }

  /** Whether the window, if it is empty, gets a row for a group whose last record was then. */
  fills(startMs: number, lastMs = this.latestMs): boolean {
    return startMs - this.grid.shiftMs - lastMs < this.fillsForMs && lastMs > -Infinity && startMs > -Infinity;
  }

  /** The start of the first window from `fromMs` on that some group would have filled, or infinity. */
  firstFillMs(fromMs: number): number {
    if (!this.hasOwnTimes || this.fillsForMs < 0) return this.fills(fromMs) ? fromMs : Infinity;
    // Groups may be any way ahead of the topic.
    let firstMs = Infinity;
    for (const { closedToMs, lastMs } of this.groups.values()) {
      const startMs = Math.max(fromMs, closedToMs);
      if (startMs < firstMs && this.fills(startMs, lastMs)) firstMs = startMs;
    }
    return firstMs;
  }

  /** Takes the last samples of a track that lies before every window which the group has open. */
  carryOn(group: GroupLabel | undefined, track: Track): void {
    if (this.keepMs === 0) return;
    const state = this.touch(group, track.partition);
    if (track.lastMs >= state.lastMs) [state.lastMs, state.partition] = [track.lastMs, track.partition];
    this.latestMs = Math.max(this.latestMs, track.lastMs);
    for (let index = 0; index < this.fields.length; index++) {
      const keyIndex = this.keyIndexes[index];
      for (let element = 0; keyIndex >= 0 && element < track.elementCountOf(index); element++) {
        if (track.copyLast(index, element, lastSample)) this.carry(state, keyIndex, element, lastSample, 0);
      }
    }
  }

  /** Takes the sample at `samples[at]`, unless a later one is known. */
  carry(state: GroupState, keyIndex: number, element: number, samples: ArrayLike<number>, at: number): void {
    const to = element * SAMPLE_CELLS;
    const known = state.carries?.[keyIndex]?.length ?? 0;
    if (known <= to) this.charge(state, (CARRY_BYTES * (to - known + SAMPLE_CELLS)) / SAMPLE_CELLS);
    state.carries ??= new Array<undefined>(this.keys.length);
    const carries = (state.carries[keyIndex] ??= [-Infinity, 0, NaN]);
    while (carries.length <= to) carries.push(-Infinity, 0, NaN);
    if ((samples[at] - carries[to] || samples[at + 1] - carries[to + 1]) < 0) return;
    for (let cell = 0; cell < SAMPLE_CELLS; cell++) carries[to + cell] = samples[at + cell];
  }

  /** Now and then it forgets the groups that can shape no window from `nextStartMs` on. */
  expire(nextStartMs: number): void {
    if (nextStartMs < this.sweepAtMs) return;
    this.sweepAtMs = nextStartMs + Math.max(this.keepMs, closingDelayMsOf(this.spec)) / 8;
    for (const state of this.groups.values()) {
      const isOfUse = state.lastMs + this.keepMs >= nextStartMs - this.grid.shiftMs;
      if (!isOfUse && state.dueBeforeMs <= nextStartMs) this.remove(state);
    }
  }

  remove(state: GroupState): void {
    this.counter.charge(-state.bytes);
    this.groups.delete(state.group?.id ?? '');
    this.changed.delete(state);
    this.due.delete(state);
    this.revision++;
  }

  release(): void {
    for (const collection of [this.groups, this.changed, this.due]) collection.clear();
    this.counter.clear();
  }

  private charge(state: GroupState, bytes: number): void {
    this.counter.charge(bytes);
    state.bytes += bytes;
  }
}
