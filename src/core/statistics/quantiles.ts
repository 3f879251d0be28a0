import type { Fraction, QuantileOperation } from './operations';

/** A quantile, and where it lies in a sorted sample of the size last given to `locate`. */
export class Quantile {
  /** The lower of the two neighbours. */
  rank = 0;
  /** The weight of the upper one, in parts of the denominator. It lies outside them where `exclusive` extrapolates. */
  private upperParts = 0;

  private readonly isMedian: boolean;
  private readonly isQuartile: boolean;

  private readonly fraction: Fraction;

  constructor(
    { fraction, style }: QuantileOperation,
    private readonly isInclusive: boolean,
  ) {
    this.fraction = fraction;
    this.isMedian = style === 'median';
    this.isQuartile = style === 'quartile';
  }

  /** The arithmetic of Python's `statistics.quantiles`. `count` is at least 2. */
  locate(count: number): void {
    const { numerator, denominator } = this.fraction;
    const parts = this.isInclusive ? numerator * (count - 1) : numerator * (count + 1) - denominator;
    this.rank = Math.min(Math.max(Math.floor(parts / denominator), 0), count - 2);
    this.upperParts = parts - this.rank * denominator;
  }

  between(lower: number, upper: number, min: number, max: number): number {
    const { upperParts, isQuartile } = this;
    const { denominator } = this.fraction;
    if (this.isMedian && upperParts === 0) return lower;
    // Between two infinities Python's quartiles can be NaN, but a percentile has to stay within the values.
    if (lower === upper && (!isQuartile || Number.isFinite(lower))) return lower;
    let value = (lower * (denominator - upperParts) + upper * upperParts) / denominator;
    if (!Number.isFinite(value)) {
      // Near the largest double the products overflow though the result doesn't.
      value = (lower / 4) * (1 - upperParts / denominator) + (upper / 4) * (upperParts / denominator);
      value *= 4;
    }
    return isQuartile ? value : Math.min(Math.max(value, min), max);
  }
}
