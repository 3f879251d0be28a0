import type { ByteCounter } from '../byte-counter';
import type { Columns } from '../columns';
import { bytesFor, returnArray, takeArray } from '../statistics/array-pool';
import type { SeriesSummary } from './series-summary';
import type { Signal } from './signal';

/** A row begins with its time and its partition. */
const HEAD_CELLS = 2;
const FIRST_ROWS = 8;

export function trackRowsBytes(rows: number, fieldCount: number): number {
  return bytesFor(Math.max(FIRST_ROWS, Math.ceil(rows)) * (HEAD_CELLS + Math.ceil(fieldCount)));
}

/**
 * The first records of a track, while they come in order and its fields are single values. Most windows of most meters
 * get no further, and one array costs far less than a timeline for each field.
 */
export class TrackRows {
  count = 0;
  private cells: Float64Array;
  private readonly width: number;

  /** `slots` are those of the tracked fields. */
  constructor(
    readonly slots: Int32Array,
    private readonly counter: ByteCounter,
  ) {
    this.width = HEAD_CELLS + slots.length;
    this.cells = takeArray(FIRST_ROWS * this.width, counter);
  }

  /**
   * Gives false if rows are no longer worth keeping. The first must have every field, since each is counted as a
   * timeline, and a later one half of them, since a missing value takes room too.
   */
  add(timeMs: number, partition: number, { scalars, scalarSlots }: Columns, row: number): boolean {
    const { slots, width } = this;
    const at = this.count * width;
    if (at + width > this.cells.length) this.grow();
    const { cells } = this;
    cells[at] = timeMs;
    cells[at + 1] = partition;
    let missingCount = 0;
    for (let index = 0; index < slots.length; index++) {
      const value = (cells[at + HEAD_CELLS + index] = scalars[row * scalarSlots + slots[index]]);
      if (value !== value) missingCount++;
    }
    return missingCount <= (this.count++ === 0 ? 0 : slots.length / 2);
  }

  /** Gives each valid value of a field to `take`, oldest first. */
  forEach(index: number, take: (timeMs: number, partition: number, value: number) => void): void {
    const { cells, width } = this;
    for (let at = 0; at < this.count * width; at += width) {
      const value = cells[at + HEAD_CELLS + index];
      if (value === value) take(cells[at], cells[at + 1], value);
    }
  }

  addTo(summary: SeriesSummary, index: number, signal: Signal): void {
    const { cells, width } = this;
    for (let at = 0; index < this.slots.length && at < this.count * width; at += width) {
      const value = cells[at + HEAD_CELLS + index];
      if (value === value) summary.add(cells[at], value, signal);
    }
  }

  /** Writes the time, partition and value of a field's last valid sample, and gives whether it has one. */
  copyLast(index: number, sample: Float64Array): boolean {
    const { cells, width } = this;
    for (let at = (this.count - 1) * width; index < this.slots.length && at >= 0; at -= width) {
      sample[0] = cells[at];
      sample[1] = cells[at + 1];
      if (!Number.isNaN((sample[2] = cells[at + HEAD_CELLS + index]))) return true;
    }
    return false;
  }

  release(): void {
    returnArray(this.cells, this.counter);
  }

  private grow(): void {
    const larger = takeArray(2 * this.cells.length, this.counter);
    larger.set(this.cells);
    returnArray(this.cells, this.counter);
    this.cells = larger;
  }
}
