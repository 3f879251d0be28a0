import type { Column } from './table';

/** The value that this share of the values don't exceed. */
export function quantileOf(values: ArrayLike<number>, share: number): number {
  const sorted = Float64Array.from(values).sort();
  return sorted.length === 0 ? NaN : sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))];
}

export function meanOf(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function extentOf(values: Iterable<number>): [number, number] {
  let [lowest, highest] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < lowest) lowest = value;
    if (value > highest) highest = value;
  }
  return [lowest, highest];
}

/** The rows of a table, parted into series and put in the order of their times. */
export class Series {
  private constructor(
    readonly timesMs: Float64Array,
    /** The rows that have a time. */
    readonly order: readonly number[],
    /** By row, its series. */
    readonly ids: Int32Array,
    readonly count: number,
  ) {}

  /** All rows as one series. */
  static of(timesMs: Float64Array): Series {
    const order = [...timesMs.keys()].filter((row) => !Number.isNaN(timesMs[row]));
    order.sort((a, b) => timesMs[a] - timesMs[b]);
    return new Series(timesMs, order, new Int32Array(timesMs.length), 1);
  }

  /** `labels` has a number below the count of rows, or equal to it, for each row. */
  splitBy(labels: Int32Array): Series {
    const known = new Map<number, number>();
    const ids = this.ids.map((id, row) => {
      const pair = id * (labels.length + 1) + labels[row];
      return known.get(pair) ?? known.set(pair, known.size).size - 1;
    });
    return new Series(this.timesMs, this.order, ids, known.size);
  }

  get meanLength(): number {
    return this.ids.length / this.count;
  }

  /** Visits each two successive values of a series. `byRow` has NaN where there is none. */
  forEachStep(byRow: ArrayLike<number>, visit: (from: number, to: number, series: number) => void): void {
    const lasts = new Float64Array(this.count).fill(NaN);
    for (const row of this.order) {
      const value = byRow[row];
      if (Number.isNaN(value)) continue;
      if (!Number.isNaN(lasts[this.ids[row]])) visit(lasts[this.ids[row]], value, this.ids[row]);
      lasts[this.ids[row]] = value;
    }
  }

  /** The mean over all steps, or NaN without one. */
  meanOfSteps(byRow: ArrayLike<number>, measure: (from: number, to: number) => number | boolean): number {
    let [sum, count] = [0, 0];
    this.forEachStep(byRow, (from, to) => {
      sum += Number(measure(from, to));
      count++;
    });
    return sum / count;
  }

  numbersOf(column: Column, missing: readonly number[] = []): Float64Array {
    const byRow = new Float64Array(this.ids.length).fill(NaN);
    column.numbers.forEach((value, index) => {
      if (Number.isFinite(value) && !missing.includes(value)) byRow[column.rows[index]] = value;
    });
    return byRow;
  }

  /** Numbers the values from 1. A row without one has 0. */
  labelsOf({ rows, values }: Column): { labels: Int32Array; count: number } {
    const known = new Map<unknown, number>();
    const labels = new Int32Array(this.ids.length);
    values.forEach((value, index) => (labels[rows[index]] = known.get(value) ?? known.set(value, known.size + 1).size));
    return { labels, count: known.size };
  }
}
