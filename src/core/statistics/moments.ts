/** How many numbers `store` writes. */
export const MOMENT_CELLS = 9;

const HUGE = 1e140;
const TINY = 1e-140;
const SCALE_UP = 2 ** 600;
const SCALE_DOWN = 2 ** -600;

/** A power of two that keeps sums and squares from overflowing or vanishing. */
function scaleFor(min: number, max: number): number {
  const magnitude = -min > max ? -min : max;
  if (magnitude > HUGE) return SCALE_DOWN;
  return magnitude < TINY ? SCALE_UP : 1;
}

/** Whether moments that were measured without scaling need none, and have no infinity. */
export function isOfUsualSize(min: number, max: number): boolean {
  return scaleFor(min, max) === 1 || (min === 0 && max === 0);
}

/** Count, extremes, sum and variance of a sample, which can be merged with those of another. */
export class Moments {
  count = 0;
  min = Infinity;
  max = -Infinity;
  // All below is multiplied by `scale`.
  private scale = 1;
  private total = 0;
  /** What rounding has taken from `total`. */
  private totalError = 0;
  // The mean is kept in two parts: one double near 1.7e9 can't tell apart the means of samples a millisecond apart.
  private centre = 0;
  private centreError = 0;
  private squares = 0;

  /** Becomes the moments of `values[0..count)`, none of which is NaN. */
  measure(values: Float64Array, count: number): void {
    let min = Infinity;
    let max = -Infinity;
    let total = 0;
    let error = 0;
    for (let index = 0; index < count; index++) {
      const value = values[index];
      if (value < min) min = value;
      if (value > max) max = value;
      const next = total + value;
      const taken = next - total;
      error += total - (next - taken) + (value - taken);
      total = next;
    }
    const scale = scaleFor(min, max);
    this.count = count;
    this.min = min;
    this.max = max;
    this.scale = scale;
    this.total = total;
    this.totalError = error;
    if (scale !== 1) {
      this.total = this.totalError = 0;
      for (let index = 0; index < count; index++) this.addToTotal(values[index] * scale);
    }

    const centre = min === max ? min * scale : (this.total + this.totalError) / count;
    let deviations = 0;
    let squares = 0;
    for (let index = 0; index < count; index++) {
      const deviation = values[index] * scale - centre;
      deviations += deviation;
      squares += deviation * deviation;
    }
    this.centre = centre;
    this.centreError = deviations / count;
    this.squares = squares - deviations * this.centreError;
  }

  /** Becomes moments that were measured without scaling. False if these values need it, and so `measure`. */
  adopt(cells: Float64Array, at: number): boolean {
    this.load(cells, at);
    this.scale = scaleFor(this.min, this.max);
    return this.count === 0 || isOfUsualSize(this.min, this.max);
  }

  /** Takes in the moments stored at `cells[at]`, by Chan's formula. */
  merge(cells: Float64Array, at: number): void {
    const otherCount = cells[at];
    if (otherCount === 0) return;
    if (this.count === 0) return this.load(cells, at);
    this.min = Math.min(this.min, cells[at + 1]);
    this.max = Math.max(this.max, cells[at + 2]);
    const scale = scaleFor(this.min, this.max);
    // A sample of zeros fits any scale, and its ratio could be infinite.
    const mine = Math.min(scale / this.scale, SCALE_UP);
    const theirs = Math.min(scale / cells[at + 3], SCALE_UP);
    const count = this.count + otherCount;
    this.scale = scale;
    this.total *= mine;
    this.totalError = this.totalError * mine + cells[at + 5] * theirs;
    this.addToTotal(cells[at + 4] * theirs);
    const centre = this.centre * mine;
    const distance = cells[at + 6] * theirs - centre + (cells[at + 7] * theirs - this.centreError * mine);
    const shift = this.centreError * mine + (distance * otherCount) / count;
    this.centre = centre + shift;
    this.centreError = shift - (this.centre - centre);
    this.squares =
      this.squares * mine * mine +
      cells[at + 8] * theirs * theirs +
      distance * distance * ((this.count * otherCount) / count);
    this.count = count;
  }

  store(cells: Float64Array, at: number): void {
    cells[at] = this.count;
    cells[at + 1] = this.min;
    cells[at + 2] = this.max;
    cells[at + 3] = this.scale;
    cells[at + 4] = this.total;
    cells[at + 5] = this.totalError;
    cells[at + 6] = this.centre;
    cells[at + 7] = this.centreError;
    cells[at + 8] = this.squares;
  }

  get sum(): number {
    return this.hasInfinity ? this.min + this.max : (this.total + this.totalError) / this.scale;
  }

  get mean(): number {
    if (this.hasInfinity) return this.min + this.max;
    // Rounding must not put the mean of equal values outside them.
    const mean = (this.total + this.totalError) / this.count / this.scale;
    return mean < this.min ? this.min : mean > this.max ? this.max : mean;
  }

  get variance(): number {
    return this.scaledVariance / this.scale / this.scale;
  }

  get deviation(): number {
    return Math.sqrt(this.scaledVariance) / this.scale;
  }

  private get hasInfinity(): boolean {
    return this.min === -Infinity || this.max === Infinity;
  }

  private get scaledVariance(): number {
    if (this.count < 2 || this.hasInfinity) return NaN;
    return this.squares > 0 ? this.squares / (this.count - 1) : 0;
  }

  private addToTotal(value: number): void {
    const next = this.total + value;
    const taken = next - this.total;
    this.totalError += this.total - (next - taken) + (value - taken);
    this.total = next;
  }

  private load(cells: Float64Array, at: number): void {
    this.count = cells[at];
    this.min = cells[at + 1];
    this.max = cells[at + 2];
    this.scale = cells[at + 3];
    this.total = cells[at + 4];
    this.totalError = cells[at + 5];
    this.centre = cells[at + 6];
    this.centreError = cells[at + 7];
    this.squares = cells[at + 8];
  }
}
