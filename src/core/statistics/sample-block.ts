import type { ByteCounter } from '../byte-counter';
import { returnArray, takeArray } from './array-pool';
import { END_CELLS, Ends } from './ends';
import { MOMENT_CELLS, Moments } from './moments';
import { STRIP_COLUMNS, table } from './simd/table';
import { Sketch } from './sketch';

/** What is kept of the values: all of them, a sketch and running numbers, or only the running numbers. */
export type SampleStorage = 'samples' | 'sketch' | 'moments';

export const BLOCK_OVERHEAD_BYTES = 110;
export const FOLDED_CELLS = MOMENT_CELLS + END_CELLS;
/** Where only running numbers are kept, values are folded into them at most this many rows at a time. */
export const ROWS_PER_FOLD = 64;
const SKETCH_OVERHEAD_BYTES = 400;
const CELLS_PER_CHUNK = 1 << 15;

/** Rows of `width` values, of which NaN are missing. Their times are at the array's end, the first row's last. */
interface Chunk {
  readonly cells: Float64Array;
  readonly rows: number;
  readonly width: number;
}

const moments = new Moments();
const ends = new Ends();
const foldValues = new Float64Array(ROWS_PER_FOLD);

function gatherChunk({ cells, rows, width }: Chunk, column: number, into: Float64Array, count: number): number {
  if (column >= width) return count;
  for (let at = column, end = rows * width; at < end; at += width) {
    const value = cells[at];
    if (value === value) into[count++] = value;
  }
  return count;
}

function offerChunk({ cells, rows, width }: Chunk, column: number, to: Ends, isInTimeOrder: boolean): void {
  if (column >= width) return;
  for (let row = 0; row < rows; row++) {
    const value = cells[row * width + column];
    if (value !== value) continue;
    to.offer(value, cells[cells.length - 1 - row]);
    if (!isInTimeOrder) continue;
    let last = rows - 1;
    while (Number.isNaN(cells[last * width + column])) last--;
    return to.offer(cells[last * width + column], cells[cells.length - 1 - last]);
  }
}

/**
 * The values of some columns, from one partition, in offset order. Adding a row is only a copy; all arithmetic is done
 * later, column by column. Partitions are kept apart so that no result depends on how they were interleaved.
 */
export class SampleBlock implements Chunk {
  cells: Float64Array;
  rows = 0;
  /** Rows in `cells` and in the full chunks. */
  keptRows = 0;
  /** How many more fit before `makeRoom`. */
  private freeRows = 0;
  private latestMs = -Infinity;
  private isInTimeOrder = true;
  private fullChunks: Chunk[] | undefined = undefined;
  private folded: Float64Array | undefined = undefined;
  private foldedWidth = 0;
  private sketches: Sketch[] | undefined = undefined;

  constructor(
    public width: number,
    expectedRows: number,
    private readonly storage: SampleStorage,
    private readonly counter: ByteCounter,
  ) {
    counter.charge(BLOCK_OVERHEAD_BYTES);
    const rows = Math.min(expectedRows, ROWS_PER_FOLD);
    this.cells = takeArray(Math.max(width + 1, Math.min(rows * (width + 1), CELLS_PER_CHUNK)), counter);
    this.countFreeRows();
  }

  /** Adds a row and gives where in `cells` its `width` values are to be written. The columns beyond are missing. */
  addRow(timeMs: number, width: number): number {
    if (width > this.width) this.widen(width);
    if (this.freeRows <= 0) this.makeRoom();
    const { cells } = this;
    const at = this.rows * this.width;
    if (timeMs < this.latestMs) this.isInTimeOrder = false;
    this.latestMs = timeMs;
    cells[cells.length - 1 - this.rows] = timeMs;
    this.rows++;
    this.keptRows++;
    this.freeRows--;
    if (width < this.width) cells.fill(NaN, at + width, at + this.width);
    return at;
  }

  /** As `addRow` for each of the rows `from` up to `to` of `values`, which are as wide as this block. */
  addRows(values: Float64Array, timesMs: Float64Array, timesAt: number, from: number, to: number): void {
    const { width } = this;
    while (from < to) {
      if (this.freeRows <= 0) this.makeRoom();
      const { cells, rows } = this;
      const count = Math.min(to - from, this.freeRows);
      cells.set(values.subarray(from * width, (from + count) * width), rows * width);
      let { latestMs } = this;
      for (let index = 0; index < count; index++) {
        const timeMs = timesMs[timesAt + from + index];
        if (timeMs < latestMs) this.isInTimeOrder = false;
        cells[cells.length - 1 - rows - index] = latestMs = timeMs;
      }
      this.latestMs = latestMs;
      this.rows += count;
      this.keptRows += count;
      this.freeRows -= count;
      from += count;
    }
  }

  /** Appends the kept rows to the table, and gives whether it took them all. */
  copyToTable(): boolean {
    const isTaken = this.fullChunks?.every(({ cells, rows, width }) => table.append(cells, rows, width)) ?? true;
    return isTaken && table.append(this.cells, this.rows, this.width);
  }

  /** Appends the column's kept values to `into[0..count)`, and gives the new count. */
  gather(column: number, into: Float64Array, count: number): number {
    if (this.fullChunks) for (const chunk of this.fullChunks) count = gatherChunk(chunk, column, into, count);
    return gatherChunk(this, column, into, count);
  }

  /** Adds what `gather` no longer has. */
  mergeFolded(column: number, into: Moments): void {
    if (this.folded && column < this.foldedWidth) into.merge(this.folded, column * FOLDED_CELLS);
  }

  /** The sketch of what `gather` no longer has. */
  sketchOf(column: number): Sketch | undefined {
    return this.sketches?.[column];
  }

  offerEnds(column: number, to: Ends): void {
    const at = column * FOLDED_CELLS;
    if (this.folded && column < this.foldedWidth && this.folded[at] > 0) to.merge(this.folded, at + MOMENT_CELLS);
    if (this.fullChunks) for (const chunk of this.fullChunks) offerChunk(chunk, column, to, this.isInTimeOrder);
    offerChunk(this, column, to, this.isInTimeOrder);
  }

  /** Hands the arrays back. The rest of the charge goes when the counter is cleared. */
  release(): void {
    returnArray(this.cells, this.counter);
    if (this.fullChunks) for (const chunk of this.fullChunks) returnArray(chunk.cells, this.counter);
    if (this.folded) returnArray(this.folded, this.counter);
    if (this.sketches) for (const sketch of this.sketches) sketch.release();
  }

  private countFreeRows(): void {
    const fitting = Math.floor(this.cells.length / (this.width + 1));
    this.freeRows = (this.storage === 'samples' ? fitting : Math.min(fitting, ROWS_PER_FOLD)) - this.rows;
  }

  private makeRoom(): void {
    const isLarge = this.cells.length >= CELLS_PER_CHUNK;
    if (this.storage !== 'samples' && (isLarge || this.rows === ROWS_PER_FOLD)) this.fold();
    else if (isLarge) this.startChunk(this.cells.length);
    else this.grow();
    this.countFreeRows();
  }

  private grow(): void {
    const { cells, rows } = this;
    const larger = takeArray(2 * cells.length, this.counter);
    larger.set(cells);
    larger.copyWithin(larger.length - rows, cells.length - rows, cells.length);
    returnArray(cells, this.counter);
    this.cells = larger;
  }

  private widen(width: number): void {
    if (this.storage !== 'samples') this.fold();
    this.startChunk(width + 1);
    this.width = width;
    this.countFreeRows();
  }

  private startChunk(length: number): void {
    if (this.rows > 0) (this.fullChunks ??= []).push({ cells: this.cells, rows: this.rows, width: this.width });
    else returnArray(this.cells, this.counter);
    this.cells = takeArray(length, this.counter);
    this.rows = 0;
  }

  private fold(): void {
    const folded = this.foldedCells();
    const isInTable = table.begin(this.width) && this.copyToTable();
    for (let column = 0; column < this.width; column++) {
      if (isInTable && column % STRIP_COLUMNS === 0) table.measureStrip(column);
      const isMeasured = isInTable && moments.adopt(table.cells, table.momentsAt(column));
      const sketch = this.sketches?.[column];
      const count = isMeasured && !sketch ? moments.count : gatherChunk(this, column, foldValues, 0);
      if (count === 0) continue;
      const at = column * FOLDED_CELLS;
      ends.reset();
      this.offerEnds(column, ends);
      ends.store(folded, at + MOMENT_CELLS);
      if (!isMeasured) moments.measure(foldValues, count);
      moments.merge(folded, at);
      moments.store(folded, at);
      if (sketch) for (let index = 0; index < count; index++) sketch.add(foldValues[index]);
    }
    this.rows = this.keptRows = 0;
  }

  private foldedCells(): Float64Array {
    if (this.folded && this.foldedWidth === this.width) return this.folded;
    const wider = takeArray(Math.max(1, this.width * FOLDED_CELLS), this.counter).fill(0);
    if (this.folded) {
      wider.set(this.folded.subarray(0, this.foldedWidth * FOLDED_CELLS));
      returnArray(this.folded, this.counter);
    }
    if (this.storage === 'sketch') {
      this.sketches ??= [];
      this.counter.charge((this.width - this.foldedWidth) * SKETCH_OVERHEAD_BYTES);
      while (this.sketches.length < this.width) this.sketches.push(new Sketch(this.counter));
    }
    this.foldedWidth = this.width;
    return (this.folded = wider);
  }
}
