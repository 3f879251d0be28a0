import type { OffsetRange } from '../../storage/checkpoints/checkpoint';

/**
 * Which records of a partition were undecodable. Whether a record fits depends on the subject and the settings, so a
 * replay looks its fate up here instead of deciding again.
 */
export class UndecodableOffsets {
  private ranges: OffsetRange[];

  constructor(
    ranges: readonly OffsetRange[],
    /** Nothing is known of the records before this. */
    public fromOffset: number,
    private readonly maxRanges: number,
  ) {
    this.ranges = [...ranges];
  }

  /** Offsets are added in ascending order. */
  add(offset: number): void {
    const { ranges } = this;
    const last = ranges.at(-1);
    if (last?.[1] === offset - 1) ranges[ranges.length - 1] = [last[0], offset];
    else ranges.push([offset, offset]);
    if (ranges.length > 2 * this.maxRanges) this.forgetFirst(this.maxRanges);
  }

  /** Undefined where it isn't known. */
  has(offset: number): boolean | undefined {
    if (offset < this.fromOffset) return undefined;
    const index = this.indexOfFirstFrom(offset);
    return index < this.ranges.length && this.ranges[index][0] <= offset;
  }

  rewind(offset: number): void {
    this.fromOffset = Math.min(this.fromOffset, offset);
    this.ranges = this.ranges
      .filter(([first]) => first < offset)
      .map(([first, last]) => [first, Math.min(last, offset - 1)]);
  }

  /** The ranges that a replay from `offset` needs. Past the bound it decides again, and the ledger checks the result. */
  keepFrom(offset: number): OffsetRange[] {
    this.forgetFirst(Math.max(this.indexOfFirstFrom(offset), this.ranges.length - this.maxRanges));
    return [...this.ranges];
  }

  private forgetFirst(count: number): void {
    if (count > 0) this.fromOffset = this.ranges.splice(0, count)[count - 1][1] + 1;
  }

  /** The first range that doesn't end before the offset. */
  private indexOfFirstFrom(offset: number): number {
    let [low, high] = [0, this.ranges.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.ranges[middle][1] < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
