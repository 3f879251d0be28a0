import type { GroupLabel } from '../../core/columns';

export const MAX_ROWS = 4096;
/** A run ends at about this many numbers, so that it is still in the processor's cache when the windows read it. */
const RUN_SCALARS = 32_768;
const RUN_ELEMENTS = 65_536;

/** Where a time or group field lies in the current record: its start (-1 if absent), its end, and which type it has. */
export const MARK_SIZE = 3;

/** The buffers behind `Columns`, and the place in them where the current record goes. */
export class ColumnStore {
  readonly statuses = new Uint8Array(MAX_ROWS);
  scalars = new Float64Array(0);
  arrayStarts = new Int32Array(0);
  arrayLengths = new Int32Array(0);
  elements = new Float64Array(0);
  marks = new Int32Array(0);
  scalarBase = 0;
  arrayBase = 0;
  elementCount = 0;
  private readonly times: Float64Array[] = [];
  private readonly passes: Uint8Array[] = [];
  private readonly labels: GroupLabel[][] = [];

  /** Gives the number of rows, at most `wantedRows`, that there is room for. */
  begin(wantedRows: number, scalarSlots: number, arraySlots: number, markCount: number): number {
    const fitting = Math.max(1, Math.floor(RUN_SCALARS / Math.max(1, scalarSlots, arraySlots)));
    const rows = Math.min(wantedRows, MAX_ROWS, fitting);
    if (this.scalars.length < rows * scalarSlots) this.scalars = new Float64Array(Math.max(RUN_SCALARS, scalarSlots));
    if (this.arrayStarts.length < rows * arraySlots) {
      this.arrayStarts = new Int32Array(Math.max(RUN_SCALARS, arraySlots));
      this.arrayLengths = new Int32Array(this.arrayStarts.length);
    }
    if (this.marks.length < markCount * MARK_SIZE) this.marks = new Int32Array(markCount * MARK_SIZE);
    this.scalarBase = this.arrayBase = this.elementCount = 0;
    return rows;
  }

  get isFull(): boolean {
    return this.elementCount >= RUN_ELEMENTS;
  }

  /** Callers have checked `count` against the limit on values, which bounds the growth. */
  roomForElements(count: number): Float64Array {
    const needed = this.elementCount + count;
    if (needed > this.elements.length) {
      const larger = new Float64Array(Math.max(2 * RUN_ELEMENTS, 2 ** Math.ceil(Math.log2(needed))));
      larger.set(this.elements.subarray(0, this.elementCount));
      this.elements = larger;
    }
    return this.elements;
  }

  /** Gives `slot` the elements that were added since `start`. */
  endArray(slot: number, start: number): void {
    this.arrayStarts[this.arrayBase + slot] = start;
    this.arrayLengths[this.arrayBase + slot] = this.elementCount - start;
  }

  clearScalars(slots: number): void {
    const { scalars, scalarBase } = this;
    for (let slot = 0; slot < slots; slot++) scalars[scalarBase + slot] = NaN;
  }

  clearArraysAndMarks(arraySlots: number, markCount: number): void {
    for (let slot = 0; slot < arraySlots; slot++) this.endArray(slot, this.elementCount);
    for (let mark = 0; mark < markCount; mark++) this.marks[mark * MARK_SIZE] = -1;
  }

  timeColumn(index: number): Float64Array {
    return (this.times[index] ??= new Float64Array(MAX_ROWS));
  }

  passColumn(index: number): Uint8Array {
    return (this.passes[index] ??= new Uint8Array(MAX_ROWS));
  }

  labelColumn(index: number): GroupLabel[] {
    return (this.labels[index] ??= new Array<GroupLabel>(MAX_ROWS).fill({ id: '' }));
  }
}
