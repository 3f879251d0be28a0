import type { ByteCounter } from '../byte-counter';
import { returnArray, takeArray } from './array-pool';
import { END_CELLS, Ends } from './ends';
import { MOMENT_CELLS, Moments } from './moments';
import { Sketch } from './sketch';

export const FOLDED_CELLS = MOMENT_CELLS + END_CELLS;
const SKETCH_OVERHEAD_BYTES = 400;

const moments = new Moments();
const ends = new Ends();

/** What is left of values that are no longer kept: for each column its moments, its ends and perhaps a sketch. */
export class FoldedColumns {
  /** `FOLDED_CELLS` for each column. */
  cells: Float64Array;
  readonly sketches: Sketch[] | undefined;

  constructor(
    public width: number,
    hasSketches: boolean,
    private readonly counter: ByteCounter,
  ) {
    this.cells = takeArray(Math.max(1, width * FOLDED_CELLS), counter).fill(0);
    this.sketches = hasSketches ? [] : undefined;
    this.addSketches();
  }

  widen(width: number): void {
    if (width <= this.width) return;
    if (width * FOLDED_CELLS > this.cells.length) {
      const wider = takeArray(width * FOLDED_CELLS, this.counter).fill(0);
      wider.set(this.cells);
      returnArray(this.cells, this.counter);
      this.cells = wider;
    }
    this.width = width;
    this.addSketches();
  }

  mergeMoments(column: number, into: Moments): void {
    if (column < this.width) into.merge(this.cells, column * FOLDED_CELLS);
  }

  offerEnds(column: number, to: Ends): void {
    const at = column * FOLDED_CELLS;
    if (column < this.width && this.cells[at] > 0) to.merge(this.cells, at + MOMENT_CELLS);
  }

  /** Takes in later values of the same columns. It must be at least as wide. */
  absorb(other: FoldedColumns): void {
    for (let column = 0; column < other.width; column++) {
      moments.count = 0;
      ends.reset();
      for (const part of [this, other]) {
        part.mergeMoments(column, moments);
        part.offerEnds(column, ends);
      }
      if (moments.count === 0) continue;
      moments.store(this.cells, column * FOLDED_CELLS);
      ends.store(this.cells, column * FOLDED_CELLS + MOMENT_CELLS);
      if (other.sketches) this.sketches?.[column].absorb(other.sketches[column]);
    }
  }

  release(): void {
    returnArray(this.cells, this.counter);
    if (this.sketches) for (const sketch of this.sketches) sketch.release();
  }

  private addSketches(): void {
    if (!this.sketches) return;
    this.counter.charge((this.width - this.sketches.length) * SKETCH_OVERHEAD_BYTES);
    while (this.sketches.length < this.width) this.sketches.push(new Sketch(this.counter));
  }
}
