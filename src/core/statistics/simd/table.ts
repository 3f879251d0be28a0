import { instantiate } from '../../wasm/assembler';
import { pair, quad } from '../../wasm/instructions';
import { MOMENT_CELLS } from '../moments';
import { exchangeRoutine, MEASURE, NARROW, PAIR_BYTES } from './routines';

/** A network's work grows faster than selection's, which catches up at about this many rows. */
const MAX_ROWS = 1024;
const MAX_CELLS = 1 << 18;
/** Columns are worked on in strips of this many, which keeps a strip in the processor's first cache. */
export const STRIP_COLUMNS = 16;

// The memory, in doubles: the strip's copy, that as floats, its moments, then the table and the spare cell that an odd width reads.
const FLOATS_AT = MAX_ROWS * STRIP_COLUMNS;
const MOMENTS_AT = 1.5 * FLOATS_AT;
const TABLE_AT = MOMENTS_AT + STRIP_COLUMNS * MOMENT_CELLS;
const MEMORY_BYTES = 8 * (TABLE_AT + MAX_CELLS + 1);

/** For fewer, turning doubles into floats costs more than it saves. */
const FEWEST_NARROWED_ROWS = 24;

/** By the vectors in a row of a strip: first those of doubles, and then those of floats. */
const exchangeRoutines = [
  ...Array.from({ length: STRIP_COLUMNS / 2 }, (_, index) => exchangeRoutine(index + 1, pair)),
  ...Array.from({ length: STRIP_COLUMNS / 4 }, (_, index) => exchangeRoutine(index + 1, quad)),
];
/** Without it the table takes no rows, and the plain code gives the same bits. */
const instance = instantiate<string>(
  { measure: MEASURE, narrow: NARROW, ...Object.fromEntries(exchangeRoutines.entries()) },
  MEMORY_BYTES,
);
const hasSimd = instance !== undefined;
const { calls = {}, memory = new ArrayBuffer(0) } = instance ?? {};
const { measure: measurePair, narrow } = calls;
const exchanges = exchangeRoutines.map((_, index) => calls[index]);
const floats = new Float32Array(memory);

/**
 * Rows of equal width, measured and sorted two columns at a time with SIMD instructions and no branch on a value.
 * There is one in a process, and it is valid until the next `begin`.
 */
class Table {
  /** Holds the moments and the sorted values of the present strip. */
  readonly cells = new Float64Array(memory);
  /** Between two ranks of a column. */
  private rankStride = 0;
  /** The strip has been sorted as floats. */
  private isNarrow = false;
  private rows = 0;
  private width = 0;

  /** Starts an empty table. Gives whether it can be used. */
  begin(width: number): boolean {
    this.rows = 0;
    this.width = width;
    return hasSimd;
  }

  /** False if the rows are of another width, or there is no room. */
  append(cells: Float64Array, rows: number, width: number): boolean {
    if (rows === 0) return true;
    const [used, length] = [this.rows * width, rows * width];
    if (width !== this.width || this.rows + rows > MAX_ROWS || used + length > MAX_CELLS) return false;
    // Copying a short array's unused end is quicker than making a view without it.
    const isWhole = cells.length - length < 512 && used + cells.length <= MAX_CELLS;
    this.cells.set(isWhole ? cells : cells.subarray(0, length), TABLE_AT + used);
    this.rows += rows;
    return true;
  }

  /** Makes the strip that begins at `firstColumn` the present one. */
  measureStrip(firstColumn: number): void {
    const { rows, width } = this;
    const pairs = (Math.min(STRIP_COLUMNS, width - firstColumn) + 1) >> 1;
    this.rankStride = 2 * pairs;
    this.isNarrow = false;
    for (let index = 0; index < pairs; index++) {
      const start = 8 * (TABLE_AT + firstColumn + 2 * index);
      const cellsAt = 8 * this.momentsAt(2 * index);
      measurePair(start, start + 8 * rows * width, 8 * width, cellsAt, index * PAIR_BYTES, pairs * PAIR_BYTES);
    }
  }

  /** Batcher's merge exchange. Missing values come last. */
  sortStrip(): void {
    const { rows } = this;
    if (rows < 2) return;
    const pairs = this.rankStride >> 1;
    const quads = (pairs + 1) >> 1;
    const mayNarrow = pairs > 1 && rows >= FEWEST_NARROWED_ROWS;
    this.isNarrow =
      mayNarrow && narrow(rows * pairs * PAIR_BYTES, pairs * PAIR_BYTES, 8 * FLOATS_AT, quads * PAIR_BYTES) === 1;
    if (this.isNarrow) this.rankStride = 4 * quads;
    const start = this.isNarrow ? 8 * FLOATS_AT : 0;
    const exchange = exchanges[(this.isNarrow ? STRIP_COLUMNS / 2 + quads : pairs) - 1];
    const highestBit = 1 << (31 - Math.clz32(rows - 1));
    for (let bit = highestBit; bit > 0; bit >>= 1) {
      exchange(start, rows - bit, bit, bit, 0);
      for (let span = highestBit; span > bit; span >>= 1) exchange(start, rows - (span - bit), span - bit, bit, bit);
    }
  }

  momentsAt(column: number): number {
    return MOMENTS_AT + (column % STRIP_COLUMNS) * MOMENT_CELLS;
  }

  /** In a sorted strip. */
  valueAt(column: number, rank: number): number {
    const at = (column % STRIP_COLUMNS) + rank * this.rankStride;
    return this.isNarrow ? floats[2 * FLOATS_AT + at] : this.cells[at];
  }
}

export const table = new Table();
