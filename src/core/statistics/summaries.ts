import type { Ends } from './ends';
import type { Moments } from './moments';
import { STRIP_COLUMNS } from './simd/table';

const strip = (): Float64Array => new Float64Array(STRIP_COLUMNS);

/** What is known of the samples of some neighbouring columns, by column. Without a valid value all but `count` is NaN. */
export class Summaries {
  columnCount = 0;
  readonly count = strip();
  readonly min = strip();
  readonly max = strip();
  readonly sum = strip();
  readonly mean = strip();
  readonly variance = strip();
  readonly deviation = strip();
  /** These two are known only if some operation needs the ends. */
  readonly first = strip();
  readonly last = strip();
  /** For an operation to compute its values into. */
  readonly scratch = strip();

  /** As `add`, from the stored moments of values of usual size. The ends are known only of a single value. */
  addStored(cells: Float64Array, at: number): void {
    const column = this.columnCount++;
    const count = cells[at];
    const min = cells[at + 1];
    const max = cells[at + 2];
    const sum = cells[at + 4] + cells[at + 5];
    const mean = sum / count;
    const variance = count < 2 ? NaN : cells[at + 8] > 0 ? cells[at + 8] / (count - 1) : 0;
    this.count[column] = count;
    this.first[column] = this.last[column] = this.min[column] = min;
    this.max[column] = max;
    this.sum[column] = sum;
    this.mean[column] = mean < min ? min : mean > max ? max : mean;
    this.variance[column] = variance;
    this.deviation[column] = Math.sqrt(variance);
  }

  add(moments: Moments, ends: Ends): void {
    const column = this.columnCount++;
    const isEmpty = moments.count === 0;
    this.count[column] = moments.count;
    this.min[column] = isEmpty ? NaN : moments.min;
    this.max[column] = isEmpty ? NaN : moments.max;
    this.sum[column] = isEmpty ? NaN : moments.sum;
    this.mean[column] = isEmpty ? NaN : moments.mean;
    this.variance[column] = moments.variance;
    this.deviation[column] = moments.deviation;
    this.first[column] = isEmpty ? NaN : ends.first;
    this.last[column] = isEmpty ? NaN : ends.last;
  }
}
