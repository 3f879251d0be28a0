import type { ByteCounter } from '../byte-counter';
import { returnArray, takeArray } from './array-pool';
import { sortShort } from './selection';

export const FIRST_LEVEL_LENGTH = 512;
const HALVINGS_PER_LENGTH = 8;

/** Sorted values, each of which stands for `weight` values of the sample. */
export interface SortedLevel {
  readonly values: Float64Array;
  readonly weight: number;
}

/**
 * A quantile sketch without randomness, after Munro and Paterson. Each level holds at most one sorted list. Two lists of
 * a level merge into one of the next, keeping the odd values one time and the even ones the next.
 *
 * With lists of k values that costs a level at most n / 4k in rank. After every eight halvings a merge keeps all, which
 * doubles k, so the levels together cost under 2 × 8 / (4 × 512) = 0.78%, and their unpaired halvings 0.1% more.
 */
export class Sketch {
  /** The newest values, unsorted and of weight 1. */
  recent: Float64Array;
  recentCount = 0;
  readonly levels: (SortedLevel | undefined)[] = [];
  /** A bit per level: whether its next halving keeps the odd values. */
  turns = 0;

  constructor(private readonly counter: ByteCounter) {
    this.recent = takeArray(FIRST_LEVEL_LENGTH, counter);
  }

  add(value: number): void {
    this.recent[this.recentCount++] = value;
    if (this.recentCount < FIRST_LEVEL_LENGTH) return;
    this.carry({ values: sortShort(this.recent), weight: 1 }, 0);
    this.recent = takeArray(FIRST_LEVEL_LENGTH, this.counter);
    this.recentCount = 0;
  }

  /** Takes a copy of another sketch's list of that level. */
  addLevel({ values, weight }: SortedLevel, level: number): void {
    const copy = takeArray(values.length, this.counter);
    copy.set(values);
    this.carry({ values: copy, weight }, level);
  }

  /** Each round of merging adds the unpaired halvings of the merged sketches to the error. */
  absorb(other: Sketch): void {
    other.levels.forEach((sorted, level) => sorted && this.addLevel(sorted, level));
    for (let index = 0; index < other.recentCount; index++) this.add(other.recent[index]);
  }

  release(): void {
    returnArray(this.recent, this.counter);
    for (const sorted of this.levels) if (sorted) returnArray(sorted.values, this.counter);
  }

  private carry(sorted: SortedLevel, level: number): void {
    for (let held = this.levels[level]; held; held = this.levels[++level]) {
      sorted = this.merge(held, sorted, level);
      this.levels[level] = undefined;
    }
    this.levels[level] = sorted;
  }

  private merge(older: SortedLevel, newer: SortedLevel, level: number): SortedLevel {
    const stride = level % (HALVINGS_PER_LENGTH + 1) === HALVINGS_PER_LENGTH ? 1 : 2;
    const kept = stride === 1 ? 0 : (this.turns >>> level) & 1;
    this.turns ^= 1 << level;
    const [a, b] = [older.values, newer.values];
    const { length } = a;
    const merged = takeArray((2 * length) / stride, this.counter);
    for (let inA = 0, inB = 0, written = 0; inA + inB < 2 * length;) {
      const isKept = ((inA + inB) & (stride - 1)) === kept;
      const value = inB === length || (inA < length && a[inA] <= b[inB]) ? a[inA++] : b[inB++];
      if (isKept) merged[written++] = value;
    }
    returnArray(a, this.counter);
    returnArray(b, this.counter);
    return { values: merged, weight: older.weight * stride };
  }
}

/** The value that would be at `rank` if each value of the levels were repeated by its weight and all were sorted. */
export function valueAtRank(levels: readonly SortedLevel[], rank: number): number {
  let best = Infinity;
  for (const { values } of levels) {
    const index = firstIndex(values, (value) => value >= best || weightUpTo(levels, value) > rank);
    if (index < values.length && values[index] < best) best = values[index];
  }
  return best;
}

function weightUpTo(levels: readonly SortedLevel[], limit: number): number {
  return levels.reduce((sum, sorted) => sum + sorted.weight * firstIndex(sorted.values, (value) => value > limit), 0);
}

function firstIndex(sorted: Float64Array, holds: (value: number) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(sorted[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}
