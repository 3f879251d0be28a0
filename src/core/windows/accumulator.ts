import type { Columns, GroupLabel } from '../columns';
import { ByteCounter } from '../byte-counter';
import type { Track } from '../signals/track';
import { SampleBlock, type SampleStorage } from '../statistics/sample-block';
import type { FieldLayout } from './field-layout';

export const ACCUMULATOR_OVERHEAD_BYTES = 210;
/** For fewer, setting up one copy costs more than it saves. */
const FEWEST_COPIED_ROWS = 4;

/** It stands in for the scalars' block until there is a value for it, and is never written to. */
const NO_SCALARS = new SampleBlock(0, 1, 'moments', new ByteCounter());

/** Unrolled, and in 32-bit arithmetic, which spares V8 its checks for overflow. */
function copyCells(source: Float64Array, from: number, target: Float64Array, to: number, count: number): void {
  const end = (to + count) | 0;
  for (; ((to + 4) | 0) <= end; from = (from + 4) | 0, to = (to + 4) | 0) {
    target[to] = source[from];
    target[(to + 1) | 0] = source[(from + 1) | 0];
    target[(to + 2) | 0] = source[(from + 2) | 0];
    target[(to + 3) | 0] = source[(from + 3) | 0];
  }
  while (to < end) target[to++] = source[from++];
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
    if (layout.arrayFields.length > 0) this.addArrays(timeMs, columns, row, layout);
    if (slots.length === 0) return;
    const block = this.scalars === NO_SCALARS ? this.blockAt(0, slots.length) : this.scalars;
    const at = block.addRow(timeMs, slots.length);
    const { cells } = block;
    const source = columns.scalars;
    const base = row * columns.scalarSlots;
    if (layout.isInSlotOrder) copyCells(source, base, cells, at, slots.length);
    else for (let index = 0; index < slots.length; index++) cells[at + index] = source[base + slots[index]];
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
    if (!isCopyable || width === 0 || to - from < FEWEST_COPIED_ROWS) {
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

  private addArrays(timeMs: number, columns: Columns, row: number, { arrayFields, arrayStorages }: FieldLayout): void {
    const arrays = (this.arrays ??= []);
    const { elements } = columns;
    for (let index = 0; index < arrayFields.length; index++) {
      const { slot, shape } = arrayFields[index];
      const storage = arrayStorages[index];
      if (shape === 'scalar') {
        const block = (arrays[index] ??= new SampleBlock(1, this.expectedRows, storage, this.counter));
        const at = block.addRow(timeMs, 1);
        block.cells[at] = columns.scalars[row * columns.scalarSlots + slot];
        continue;
      }
      const start = columns.arrayStarts[row * columns.arraySlots + slot];
      const length = columns.arrayLengths[row * columns.arraySlots + slot];
      if (length === 0) continue;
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
        else for (let element = 0; element < length; element++) block.cells[at + element] = elements[start + element];
      }
    }
  }
}
