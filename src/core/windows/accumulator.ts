import type { Columns, GroupLabel } from '../columns';
import { ByteCounter } from '../byte-counter';
import type { Track } from '../signals/track';
import { copyCells, SampleBlock, type SampleStorage } from '../statistics/sample-block';
import type { FieldLayout } from './field-layout';

export const ACCUMULATOR_OVERHEAD_BYTES = 210;
/** For fewer, setting up one copy costs more than it saves. */
const FEWEST_COPIED_ROWS = 4;

/** It stands in for the scalars' block until there is a value for it, and is never written to. */
const NO_SCALARS = new SampleBlock(0, 1, 'moments', new ByteCounter());

/** The first row from `from` on whose array has another length, or doesn't follow that of the row before in the elements. */
function endOfAlikeArrays(length: number, columns: Columns, slot: number, from: number, to: number): number {
  const { arrayStarts, arrayLengths, arraySlots } = columns;
  let row = from;
  for (let start = arrayStarts[from * arraySlots + slot]; row < to; row++, start += length) {
    if (arrayLengths[row * arraySlots + slot] !== length || arrayStarts[row * arraySlots + slot] !== start) break;
  }
  return row;
}

/** The records of one group from one partition within one pane. */
export class Accumulator {
  count = 0;
  /** Of its samples, those whose message is booked with another sample. */
  extraCount = 0;
  /** Of its records, those that a snapshot has. */
  savedCount = 0;
  scalars: SampleBlock;
  /** In the order of the layout's array fields, with a gap for each that has had no element. */
  arrays: (SampleBlock | undefined)[] | undefined = undefined;
  /** The same group's accumulator of the next higher partition. */
  next: Accumulator | undefined = undefined;
  /** The group's accumulators in a pane share it. */
  track: Track | undefined = undefined;
  /** In the pane's list. */
  index = 0;

  constructor(
    readonly group: GroupLabel | undefined,
    readonly partition: number,
    scalarWidth: number,
    private readonly expectedRows: number,
    private readonly storage: SampleStorage,
    readonly counter: ByteCounter,
  ) {
    counter.charge(ACCUMULATOR_OVERHEAD_BYTES);
    this.scalars = scalarWidth === 0 ? NO_SCALARS : new SampleBlock(scalarWidth, expectedRows, storage, counter);
  }

  /** It stands for a group in a window in which that has no record. */
  static empty(group: GroupLabel | undefined, partition: number): Accumulator {
    return new Accumulator(group, partition, 0, 1, 'moments', new ByteCounter());
  }

  /** The scalars' block, and then those of `arrays`. */
  get blocks(): readonly (SampleBlock | undefined)[] {
    return this.arrays ? [this.scalars, ...this.arrays] : [this.scalars];
  }

  /** The block of that place in `blocks`, which is made this wide if it is new. */
  blockAt(index: number, width: number, storage = this.storage): SampleBlock {
    if (index > 0) return ((this.arrays ??= [])[index - 1] ??= new SampleBlock(width, 1, storage, this.counter));
    if (this.scalars === NO_SCALARS) this.scalars = new SampleBlock(width, 1, this.storage, this.counter);
    return this.scalars;
  }

  /** Takes in all of an accumulator of a later pane. */
  absorb(other: Accumulator): void {
    this.count += other.count;
    other.blocks.forEach(
      (block, index) =>
        block && block !== NO_SCALARS && this.blockAt(index, block.chunks[0].width, block.storage).absorb(block),
    );
  }

  add(timeMs: number, columns: Columns, row: number, layout: FieldLayout): void {
    this.count++;
    const slots = layout.scalarSlots;
    for (let index = 0; index < layout.arrayFields.length; index++) this.addArray(timeMs, columns, row, layout, index);
    if (slots.length === 0) return;
    const block = this.scalars === NO_SCALARS ? this.blockAt(0, slots.length) : this.scalars;
    const at = block.addRow(timeMs, slots.length);
    const { cells } = block;
    const source = columns.scalars;
    const base = row * columns.scalarSlots;
    if (layout.isInSlotOrder) copyCells(source, base, cells, at, slots.length);
    else for (let index = 0; index < slots.length; index++) cells[at + index] = source[base + slots[index]];
  }

  /** As `add` for every `step`th of the rows `from` up to `to`. The time of row `r` is `timesMs[timesAt + r]`. */
  addStreak(
    timesMs: Float64Array,
    timesAt: number,
    columns: Columns,
    from: number,
    to: number,
    step: number,
    layout: FieldLayout,
  ): void {
    const { width } = this.scalars;
    const slotCount = layout.scalarSlots.length;
    const count = Math.ceil((to - from) / step);
    const isCopyable =
      slotCount === 0 || (layout.isInSlotOrder && slotCount === width && columns.scalarSlots === width);
    if (!isCopyable || count < FEWEST_COPIED_ROWS) {
      for (let row = from; row < to; row += step) this.add(timesMs[timesAt + row], columns, row, layout);
      return;
    }
    this.count += count;
    if (slotCount > 0) this.scalars.addRows(columns.scalars, from * width, timesMs, timesAt + from, count, step);
    for (let index = 0; index < layout.arrayFields.length; index++) {
      const { slot, shape } = layout.arrayFields[index];
      for (let row = from; row < to;) {
        const block = shape === 'array' ? this.arrays?.[index] : undefined;
        const end = block ? endOfAlikeArrays(block.width, columns, slot, row, to) : row;
        const alikeCount = Math.ceil((end - row) / step);
        if (block && alikeCount > 1) {
          const start = columns.arrayStarts[row * columns.arraySlots + slot];
          block.addRows(columns.elements, start, timesMs, timesAt + row, alikeCount, step);
        } else this.addArray(timesMs[timesAt + row], columns, row, layout, index);
        row += step * Math.max(1, alikeCount);
      }
    }
  }

  /** Lets go of its values, for a snapshot that has them anew. */
  empty(scalarWidth: number): void {
    this.releaseBlocks();
    this.scalars = scalarWidth === 0 ? NO_SCALARS : new SampleBlock(scalarWidth, 1, this.storage, this.counter);
    this.arrays = undefined;
  }

  release(): void {
    this.releaseBlocks();
    this.track?.release();
  }

  private releaseBlocks(): void {
    if (this.scalars !== NO_SCALARS) this.scalars.release();
    if (this.arrays) for (const block of this.arrays) block?.release();
  }

  private addArray(timeMs: number, columns: Columns, row: number, layout: FieldLayout, index: number): void {
    const arrays = (this.arrays ??= []);
    const { elements } = columns;
    const { slot, shape } = layout.arrayFields[index];
    const storage = layout.arrayStorages[index];
    if (shape === 'scalar') {
      const block = (arrays[index] ??= new SampleBlock(1, this.expectedRows, storage, this.counter));
      const at = block.addRow(timeMs, 1);
      block.cells[at] = columns.scalars[row * columns.scalarSlots + slot];
      return;
    }
    const start = columns.arrayStarts[row * columns.arraySlots + slot];
    const length = columns.arrayLengths[row * columns.arraySlots + slot];
    if (length === 0) return;
    if (shape === 'pooled') {
      const block = (arrays[index] ??= new SampleBlock(1, length, storage, this.counter));
      for (let element = start; element < start + length; element++) {
        const at = block.addRow(timeMs, 1);
        block.cells[at] = elements[element];
      }
    } else {
      const block = (arrays[index] ??= new SampleBlock(length, this.expectedRows, storage, this.counter));
      const at = block.addRow(timeMs, length);
      if (length > 48) block.cells.set(elements.subarray(start, start + length), at);
      else copyCells(elements, start, block.cells, at, length);
    }
  }
}
