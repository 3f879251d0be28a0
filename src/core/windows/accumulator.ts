import type { Columns, GroupLabel } from '../columns';
import type { ByteCounter } from '../byte-counter';
import { SampleBlock, type SampleStorage } from '../statistics/sample-block';
import type { FieldLayout } from './field-layout';

export const ACCUMULATOR_OVERHEAD_BYTES = 210;
/** For fewer, setting up one copy costs more than it saves. */
const FEWEST_COPIED_ROWS = 4;

/** The records of one group from one partition within one pane. */
export class Accumulator {
  count = 0;
  /** Of its records, those that a snapshot has. */
  savedCount = 0;
  scalars: SampleBlock;
  /** In the order of the layout's array fields, with a gap for each that has had no element. */
  arrays: (SampleBlock | undefined)[] | undefined = undefined;
  /** The same group's accumulator of the next higher partition. */
  next: Accumulator | undefined = undefined;

  constructor(
    readonly group: GroupLabel | undefined,
    readonly partition: number,
    scalarWidth: number,
    private readonly expectedRows: number,
    private readonly storage: SampleStorage,
    private readonly counter: ByteCounter,
  ) {
    counter.charge(ACCUMULATOR_OVERHEAD_BYTES);
    this.scalars = new SampleBlock(scalarWidth, expectedRows, storage, counter);
  }

  /** The scalars' block, and then those of `arrays`. */
  get blocks(): readonly (SampleBlock | undefined)[] {
    return this.arrays ? [this.scalars, ...this.arrays] : [this.scalars];
  }

  /** The block of that place in `blocks`, which is made this wide if it is new. */
  blockAt(index: number, width: number): SampleBlock {
    if (index === 0) return this.scalars;
    return ((this.arrays ??= [])[index - 1] ??= new SampleBlock(width, 1, this.storage, this.counter));
  }

  /** Takes in all of an accumulator of a later pane. */
  absorb(other: Accumulator): void {
    this.count += other.count;
    other.blocks.forEach((block, index) => block && this.blockAt(index, block.chunks[0].width).absorb(block));
  }

  add(timeMs: number, columns: Columns, row: number, layout: FieldLayout): void {
    this.count++;
    const slots = layout.scalarSlots;
    const at = this.scalars.addRow(timeMs, slots.length);
    const { cells } = this.scalars;
    const source = columns.scalars;
    const base = row * columns.scalarSlots;
    for (let index = 0; index < slots.length; index++) cells[at + index] = source[base + slots[index]];
    if (layout.arrayFields.length > 0) this.addArrays(timeMs, columns, row, layout);
  }

  /** As `add` for the rows `from` up to `to`. The time of row `r` is `timesMs[timesAt + r]`. */
  addStreak(
    timesMs: Float64Array,
    timesAt: number,
    columns: Columns,
    from: number,
    to: number,
    layout: FieldLayout,
  ): void {
    const { width } = this.scalars;
    const isCopyable = layout.isInSlotOrder && layout.scalarSlots.length === width && columns.scalarSlots === width;
    if (!isCopyable || to - from < FEWEST_COPIED_ROWS) {
      for (let row = from; row < to; row++) this.add(timesMs[timesAt + row], columns, row, layout);
      return;
    }
    this.count += to - from;
    this.scalars.addRows(columns.scalars, timesMs, timesAt, from, to);
    if (layout.arrayFields.length === 0) return;
    for (let row = from; row < to; row++) this.addArrays(timesMs[timesAt + row], columns, row, layout);
  }

  /** Lets go of its values, for a snapshot that has them anew. */
  empty(scalarWidth: number): void {
    this.release();
    this.scalars = new SampleBlock(scalarWidth, 1, this.storage, this.counter);
    this.arrays = undefined;
  }

  release(): void {
    this.scalars.release();
    if (this.arrays) for (const block of this.arrays) block?.release();
  }

  private addArrays(timeMs: number, columns: Columns, row: number, { arrayFields }: FieldLayout): void {
    const arrays = (this.arrays ??= []);
    const { elements } = columns;
    for (let index = 0; index < arrayFields.length; index++) {
      const { slot, shape } = arrayFields[index];
      const start = columns.arrayStarts[row * columns.arraySlots + slot];
      const length = columns.arrayLengths[row * columns.arraySlots + slot];
      if (length === 0) continue;
      if (shape === 'pooled') {
        const block = (arrays[index] ??= new SampleBlock(1, length, this.storage, this.counter));
        for (let element = start; element < start + length; element++) {
          const at = block.addRow(timeMs, 1);
          block.cells[at] = elements[element];
        }
      } else {
        const block = (arrays[index] ??= new SampleBlock(length, this.expectedRows, this.storage, this.counter));
        const at = block.addRow(timeMs, length);
        if (length > 48) block.cells.set(elements.subarray(start, start + length), at);
        else for (let element = 0; element < length; element++) block.cells[at + element] = elements[start + element];
      }
    }
  }
}
