import { ByteCounter } from '../byte-counter';
import type { GroupLabel } from '../columns';
import type { SampleStorage } from '../statistics/sample-block';
import { Accumulator } from './accumulator';

export const PANE_OVERHEAD_BYTES = 560;
/** A label with its key, and its entry in the pane. */
export const GROUP_OVERHEAD_BYTES = 440;
/** Its text is held in the values, in the id and in the key. */
export const GROUP_BYTES_PER_CHARACTER = 5;

/** The records of a stretch of time. A tumbling window is one pane; hopping windows share theirs. */
export class Pane {
  readonly counter: ByteCounter;
  /** By group id, the accumulator of the group's lowest partition. */
  readonly groups = new Map<string, Accumulator>();
  readonly accumulators: Accumulator[] = [];

  constructor(
    readonly startMs: number,
    readonly endMs: number,
    private readonly storage: SampleStorage,
    parent: ByteCounter,
    /** Then each accumulator counts its own bytes. */
    private readonly closesByGroup = false,
  ) {
    this.counter = new ByteCounter(parent);
    this.counter.charge(PANE_OVERHEAD_BYTES);
  }

  /** With thousands of groups, a look-up by id misses the processor's cache several times over. */
  hintedAccumulatorOf(group: GroupLabel | undefined, partition: number): Accumulator | undefined {
    const hint = group?.indexHint;
    const hinted = hint !== undefined && hint < this.accumulators.length ? this.accumulators[hint] : undefined;
    return hinted !== undefined && hinted.group === group && hinted.partition === partition ? hinted : undefined;
  }

  /** The last two arguments count only if the accumulator is new. */
  accumulatorOf(group: GroupLabel | undefined, partition: number, width: number, expectedRows: number): Accumulator {
    const id = group === undefined ? '' : group.id;
    let before: Accumulator | undefined;
    let after = this.groups.get(id);
    const sibling = after?.group;
    for (; after !== undefined && after.partition < partition; after = after.next) before = after;
    if (after?.partition === partition) {
      if (group) group.indexHint = after.index;
      return after;
    }
    const counter = this.closesByGroup ? new ByteCounter(this.counter) : this.counter;
    if (group !== undefined && group !== sibling) {
      counter.charge(GROUP_OVERHEAD_BYTES + GROUP_BYTES_PER_CHARACTER * id.length);
    }
    const accumulator = new Accumulator(group, partition, width, expectedRows, this.storage, counter);
    accumulator.index = this.accumulators.push(accumulator) - 1;
    if (group) group.indexHint = accumulator.index;
    accumulator.track = (before ?? after)?.track;
    accumulator.next = after;
    if (before) before.next = accumulator;
    else this.groups.set(id, accumulator);
    return accumulator;
  }

  /** Lets go of one group, and gives its accumulators. */
  remove(id: string): Accumulator[] {
    const { accumulators } = this;
    const first = this.groups.get(id);
    const parts = first ? withPartitions([], first) : [];
    this.groups.delete(id);
    for (const part of parts) {
      const moved = (accumulators[part.index] = accumulators[accumulators.length - 1]);
      moved.index = part.index;
      if (moved.group) moved.group.indexHint = part.index;
      accumulators.pop();
      part.release();
      if (this.closesByGroup) part.counter.clear();
    }
    return parts;
  }

  discard(): void {
    this.groups.clear();
    this.accumulators.length = 0;
  }

  release(): void {
    for (const accumulator of this.accumulators) accumulator.release();
    this.counter.clear();
  }
}

/** The index of the first of the ordered panes that starts at `startMs` or later. */
export function indexOfPaneFrom(panes: readonly Pane[], startMs: number): number {
  let [low, high] = [0, panes.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (panes[middle].startMs < startMs) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Appends a group's accumulators in one pane, from the first on, to `parts`. */
export function withPartitions(parts: Accumulator[], first: Accumulator): Accumulator[] {
  for (let part: Accumulator | undefined = first; part; part = part.next) parts.push(part);
  return parts;
}
