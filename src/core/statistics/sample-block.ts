import type { ByteCounter } from '../byte-counter';
import { returnArray, takeArray } from './array-pool';
import { Ends } from './ends';
import { FOLDED_CELLS, FoldedColumns } from './folded-columns';
import { MOMENT_CELLS, Moments } from './moments';
import { STRIP_COLUMNS, table } from './simd/table';

/** What is kept of the values: all of them, a sketch and running numbers, or only the running numbers. */
export type SampleStorage = 'samples' | 'sketch' | 'moments';

export const BLOCK_OVERHEAD_BYTES = 160;
/** Where only running numbers are kept, values are folded into them at most this many rows at a time. */
export const ROWS_PER_FOLD = 64;
const CELLS_PER_CHUNK = 1 << 15;
/** A row is padded to the width of those before it only while that is cheaper than a chunk of its own. */
const MOST_PADDING_CELLS = 64;

/** Rows of `width` values, of which NaN are missing. Their times are at the array's end, the first row's last. */
export interface Chunk {
  readonly cells: Float64Array;
  readonly rows: number;
  readonly width: number;
}

const moments = new Moments();
const ends = new Ends();
const foldValues = new Float64Array(ROWS_PER_FOLD);

/** Unrolled, and in 32-bit arithmetic, which spares V8 its checks for overflow. */
export function copyCells(source: Float64Array, from: number, target: Float64Array, to: number, count: number): void {
  const end = (to + count) | 0;
  for (; ((to + 4) | 0) <= end; from = (from + 4) | 0, to = (to + 4) | 0) {
    target[to] = source[from];
    target[(to + 1) | 0] = source[(from + 1) | 0];
    target[(to + 2) | 0] = source[(from + 2) | 0];
    target[(to + 3) | 0] = source[(from + 3) | 0];
  }
  while (to < end) target[to++] = source[from++];
}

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
  /** Of the kept rows, those that a snapshot has. */
  savedRows = 0;
  /** The width of the widest row that it has had. */
  columnCount: number;
  folded: FoldedColumns | undefined = undefined;
  /** How many more fit before `makeRoom`. */
  private freeRows = 0;
  private latestMs = -Infinity;
  private isInTimeOrder = true;
  private fullChunks: Chunk[] | undefined = undefined;

  constructor(
    public width: number,
    expectedRows: number,
    readonly storage: SampleStorage,
    private readonly counter: ByteCounter,
  ) {
    counter.charge(BLOCK_OVERHEAD_BYTES);
    this.columnCount = width;
    const rows = Math.min(expectedRows, ROWS_PER_FOLD);
    this.cells = takeArray(Math.max(width + 1, Math.min(rows * (width + 1), CELLS_PER_CHUNK)), counter);
    this.countFreeRows();
  }

  /** Adds a row and gives where in `cells` its `width` values are to be written. The columns beyond are missing. */
  addRow(timeMs: number, width: number): number {
    if (width !== this.width) this.fitWidth(width);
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

  /**
   * As `addRow` for `total` rows that are as wide as this block. They begin at `values[valuesAt]`, and their times at
   * `timesMs[timesAt]`. Only every `step`th is taken.
   */
  addRows(
    values: Float64Array,
    valuesAt: number,
    timesMs: Float64Array,
    timesAt: number,
    total: number,
    step = 1,
  ): void {
    const { width } = this;
    for (let left = total; left > 0;) {
      if (this.freeRows <= 0) this.makeRoom();
      const { cells, rows } = this;
      const count = Math.min(left, this.freeRows);
      if (step === 1) cells.set(values.subarray(valuesAt, valuesAt + count * width), rows * width);
      else
        for (let index = 0; index < count; index++)
          copyCells(values, valuesAt + index * step * width, cells, (rows + index) * width, width);
      let { latestMs } = this;
      for (let index = 0; index < count; index++) {
        const timeMs = timesMs[timesAt + index * step];
        if (timeMs < latestMs) this.isInTimeOrder = false;
        cells[cells.length - 1 - rows - index] = latestMs = timeMs;
      }
      this.latestMs = latestMs;
      this.rows += count;
      this.keptRows += count;
      this.freeRows -= count;
      left -= count;
      valuesAt += count * step * width;
      timesAt += count * step;
    }
  }

  /** Adds the rows of a chunk, as they are. */
  addChunk({ cells, rows, width }: Chunk): void {
    for (let row = 0; row < rows; row++) {
      const at = this.addRow(cells[cells.length - 1 - row], width);
      for (let column = 0; column < width; column++) this.cells[at + column] = cells[row * width + column];
    }
  }

  /** Takes in all of a block of later values. */
  absorb(other: SampleBlock): void {
    if (other.folded) this.foldedColumns(other.folded.width).absorb(other.folded);
    for (const chunk of other.chunks) this.addChunk(chunk);
  }

  /** The kept rows, oldest first. */
  get chunks(): readonly Chunk[] {
    return this.fullChunks ? [...this.fullChunks, this] : [this];
  }

  /** Makes `folded` at least this wide. */
  foldedColumns(width: number): FoldedColumns {
    this.columnCount = Math.max(this.columnCount, width);
    this.folded ??= new FoldedColumns(width, this.storage === 'sketch', this.counter);
    this.folded.widen(width);
    return this.folded;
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

  offerEnds(column: number, to: Ends): void {
    this.folded?.offerEnds(column, to);
    if (this.fullChunks) for (const chunk of this.fullChunks) offerChunk(chunk, column, to, this.isInTimeOrder);
    offerChunk(this, column, to, this.isInTimeOrder);
  }

  /** Hands the arrays back. The rest of the charge goes when the counter is cleared. */
  release(): void {
    returnArray(this.cells, this.counter);
    if (this.fullChunks) for (const chunk of this.fullChunks) returnArray(chunk.cells, this.counter);
    this.folded?.release();
  }

  /** It depends on the rows alone, and not on the room that they happen to have, so a restart folds at the same rows. */
  private get rowsUntilFold(): number {
    if (this.storage === 'samples') return Infinity;
    const rows = ROWS_PER_FOLD - this.keptRows;
    // A sketch takes more room than the rows that it replaces, so it is not made sooner for wide ones.
    if (this.storage === 'sketch') return rows;
    let cells = this.rows * (this.width + 1);
    if (this.fullChunks) for (const chunk of this.fullChunks) cells += chunk.rows * (chunk.width + 1);
    return Math.min(
      rows,
      Math.max(this.keptRows === 0 ? 1 : 0, Math.floor((CELLS_PER_CHUNK - cells) / (this.width + 1))),
    );
  }

  private countFreeRows(): void {
    this.freeRows = Math.min(Math.floor(this.cells.length / (this.width + 1)) - this.rows, this.rowsUntilFold);
  }

  private makeRoom(): void {
    if (this.rowsUntilFold <= 0) this.fold();
    else if (this.cells.length >= CELLS_PER_CHUNK) this.startChunk(this.cells.length);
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

  private fitWidth(width: number): void {
    if (width < this.width && this.width - width <= Math.max(width, MOST_PADDING_CELLS)) return;
    this.startChunk(width + 1);
    this.width = width;
    this.columnCount = Math.max(this.columnCount, width);
    this.countFreeRows();
  }

  private startChunk(length: number): void {
    if (this.rows > 0) (this.fullChunks ??= []).push({ cells: this.cells, rows: this.rows, width: this.width });
    else returnArray(this.cells, this.counter);
    this.cells = takeArray(length, this.counter);
    this.rows = 0;
  }

  private fold(): void {
    let width = this.rows > 0 ? this.width : 0;
    if (this.fullChunks) for (const chunk of this.fullChunks) width = Math.max(width, chunk.width);
    const { cells: folded, sketches } = this.foldedColumns(width);
    const isInTable = table.begin(width) && this.copyToTable();
    for (let column = 0; column < width; column++) {
      if (isInTable && column % STRIP_COLUMNS === 0) table.measureStrip(column);
      const isMeasured = isInTable && moments.adopt(table.cells, table.momentsAt(column));
      const sketch = sketches?.[column];
      const count = isMeasured && !sketch ? moments.count : this.gather(column, foldValues, 0);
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
    if (this.fullChunks) for (const chunk of this.fullChunks) returnArray(chunk.cells, this.counter);
    this.fullChunks = undefined;
    this.rows = this.keptRows = 0;
  }
}
