import { DECODED, EMPTY, type GroupLabel } from '../../core/columns';
import { MAX_VALUES, Malformed } from './limits';

const MAX_RECORDS = 4096;
/** A slice ends at about this many numbers, so that it is still in the processor's cache when the windows read it. */
const SLICE_SCALARS = 32_768;
const SLICE_ELEMENTS = 65_536;
/** Each sample has a cell for every field of its topic, whichever of them it has. */
const MAX_CELLS = 2 ** 22;
/** A sample's time, group and tested fields are read for it anew, so long ones count as several values. */
const BYTES_PER_VALUE = 64;
const TOO_MANY_CELLS = new Malformed("its samples times the topic's fields are over the limit of four million");
const TOO_MANY_COPIES = new Malformed(
  'its samples, each with its other fields, are over the limit of a million values',
);
const [NO_TIMES, NO_PASSES] = [new Float64Array(0), new Uint8Array(0)];
const NO_LABEL: GroupLabel = { id: '' };

/** Where a time or group field lies in a sample: its start (-1 if absent), its end, and which type it has. */
export const MARK_SIZE = 3;

interface Growable<Self> {
  readonly length: number;
  set(values: Self): void;
}

function atLeast<List extends Growable<List>>(list: List, length: number, Type: new (length: number) => List): List {
  if (list.length >= length) return list;
  const larger = new Type(length);
  larger.set(list);
  return larger;
}

/** The buffers behind `Columns`, and the place in them where the current sample goes. */
export class ColumnStore {
  readonly firstRows = new Int32Array(MAX_RECORDS + 1);
  readonly recordStatuses = new Uint8Array(MAX_RECORDS);
  statuses = new Uint8Array(0);
  scalars = new Float64Array(0);
  arrayStarts = new Int32Array(0);
  arrayLengths = new Int32Array(0);
  elements = new Float64Array(0);
  marks = new Int32Array(0);
  scalarBase = 0;
  arrayBase = 0;
  markBase = 0;
  elementCount = 0;
  rowCount = 0;
  /** The current object stands for the samples that are entered, even if there are none. */
  hasList = false;
  scalarSlots = 0;
  arraySlots = 0;
  markCount = 0;
  private capacity = 0;
  private isOversized = false;
  private recordRow = 0;
  private objectRow = 0;
  private copiedValues = 0;
  private readonly presentSlots: number[] = [];
  private times: Float64Array[] = [];
  private passes: Uint8Array[] = [];
  private labels: GroupLabel[][] = [];

  /** Gives the number of rows after which no further record should begin. */
  begin(scalarSlots: number, arraySlots: number, markCount: number): number {
    if (this.isOversized) this.release();
    const fitting = Math.max(1, Math.floor(SLICE_SCALARS / Math.max(1, scalarSlots, arraySlots)));
    this.scalarSlots = scalarSlots;
    this.arraySlots = arraySlots;
    this.markCount = markCount;
    this.elementCount = this.rowCount = 0;
    this.reserve(Math.min(MAX_RECORDS, fitting));
    return this.capacity;
  }

  hasSlots(scalarSlots: number, arraySlots: number): boolean {
    return scalarSlots === this.scalarSlots && arraySlots === this.arraySlots;
  }

  get isFull(): boolean {
    return this.elementCount >= SLICE_ELEMENTS;
  }

  /** Begins a record. Its row need not be cleared if the reader fills every scalar slot. */
  beginRecord(certainScalars: number): void {
    this.recordRow = this.rowCount;
    this.copiedValues = 0;
    this.beginObject(certainScalars);
  }

  /** These two fill the rows after the last, without adding them. There must be room. */
  fillRows(count: number, scalars: Float64Array): void {
    this.statuses.fill(DECODED, this.rowCount, this.rowCount + count);
    this.scalars.set(scalars, this.rowCount * this.scalarSlots);
  }

  fillArrays(starts: Int32Array, lengths: Int32Array, elements: Float64Array): void {
    this.arrayStarts.set(starts, this.rowCount * this.arraySlots);
    this.arrayLengths.set(lengths, this.rowCount * this.arraySlots);
    this.roomForElements(elements.length).set(elements, this.elementCount);
    this.elementCount += elements.length;
  }

  /** A record is one object, or in JSON several. */
  beginObject(certainScalars = 0): void {
    this.hasList = false;
    this.objectRow = this.rowCount;
    this.addRow(certainScalars);
  }

  /** Until `leaveSample`, values go to a row of their own. The arrays may have been replaced. */
  enterSample(): void {
    this.hasList = true;
    this.addRow(0);
  }

  leaveSample(): void {
    this.moveTo(this.objectRow);
  }

  /** If the object has a list, its samples take its place, each with the object's own values. Throws `Malformed`. */
  endObject(): void {
    if (!this.hasList) return;
    const { objectRow, scalarSlots, arraySlots } = this;
    this.hasList = false;
    if (this.rowCount === objectRow + 1) return void (this.statuses[objectRow] = EMPTY);
    this.copyToSamples();
    this.moveUp(this.scalars, scalarSlots);
    this.moveUp(this.marks, this.markCount * MARK_SIZE);
    this.moveUp(this.arrayStarts, arraySlots);
    this.moveUp(this.arrayLengths, arraySlots);
    this.rowCount--;
  }

  /** For an object that has been begun, and gives no values. */
  refuseObject(status: number): void {
    this.statuses[this.objectRow] = status;
  }

  /** Callers have checked `count` against the limit on values, which bounds the growth. */
  roomForElements(count: number): Float64Array {
    const needed = this.elementCount + count;
    if (needed > this.elements.length) {
      this.elements = atLeast(
        this.elements,
        Math.max(2 * SLICE_ELEMENTS, 2 ** Math.ceil(Math.log2(needed))),
        Float64Array,
      );
    }
    return this.elements;
  }

  /** Gives `slot` the elements that were added since `start`. */
  endArray(slot: number, start: number): void {
    this.arrayStarts[this.arrayBase + slot] = start;
    this.arrayLengths[this.arrayBase + slot] = this.elementCount - start;
  }

  setMark(mark: number, start: number, end: number, type: number): void {
    const at = this.markBase + mark * MARK_SIZE;
    this.marks[at] = start;
    this.marks[at + 1] = end;
    this.marks[at + 2] = type;
  }

  /** These three have room for all the rows so far, and may be replaced when there are more. */
  timeColumn(index: number): Float64Array {
    const times = this.times[index] ?? NO_TIMES;
    return times.length >= this.capacity ? times : (this.times[index] = atLeast(times, this.capacity, Float64Array));
  }

  passColumn(index: number): Uint8Array {
    return (this.passes[index] = atLeast(this.passes[index] ?? NO_PASSES, this.capacity, Uint8Array));
  }

  labelColumn(index: number): GroupLabel[] {
    const labels = (this.labels[index] ??= []);
    while (labels.length < this.capacity) labels.push(NO_LABEL);
    return labels;
  }

  private moveTo(row: number): void {
    this.scalarBase = row * this.scalarSlots;
    this.arrayBase = row * this.arraySlots;
    this.markBase = row * this.markCount * MARK_SIZE;
  }

  private moveUp(cells: Float64Array | Int32Array, width: number): void {
    if (width > 0) cells.copyWithin(this.objectRow * width, (this.objectRow + 1) * width, this.rowCount * width);
  }

  private addRow(certainScalars: number): void {
    if (this.rowCount === this.capacity) this.grow();
    this.statuses[this.rowCount] = DECODED;
    this.moveTo(this.rowCount++);
    const { scalars, scalarBase, scalarSlots, arraySlots, markCount } = this;
    if (certainScalars < scalarSlots) for (let slot = 0; slot < scalarSlots; slot++) scalars[scalarBase + slot] = NaN;
    for (let slot = 0; slot < arraySlots; slot++) this.endArray(slot, this.elementCount);
    for (let mark = 0; mark < markCount; mark++) this.marks[this.markBase + mark * MARK_SIZE] = -1;
  }

  private copyToSamples(): void {
    const { objectRow, rowCount, scalars, scalarSlots, arraySlots, marks, presentSlots } = this;
    const markCells = this.markCount * MARK_SIZE;
    const sampleCount = rowCount - objectRow - 1;
    let presentCount = 0;
    for (let slot = 0; slot < scalarSlots; slot++) {
      if (!Number.isNaN(scalars[objectRow * scalarSlots + slot])) presentSlots[presentCount++] = slot;
    }
    this.countCopies(sampleCount * presentCount);
    for (let at = 0; at < presentCount; at++) {
      const slot = presentSlots[at];
      const value = scalars[objectRow * scalarSlots + slot];
      for (let row = objectRow + 1; row < rowCount; row++) scalars[row * scalarSlots + slot] = value;
    }
    for (let from = objectRow * markCells; from < (objectRow + 1) * markCells; from += MARK_SIZE) {
      if (marks[from] < 0) continue;
      this.countCopies(sampleCount * Math.ceil((marks[from + 1] - marks[from]) / BYTES_PER_VALUE));
      for (let to = from + markCells; to < rowCount * markCells; to += markCells) {
        for (let cell = 0; cell < MARK_SIZE; cell++) marks[to + cell] = marks[from + cell];
      }
    }
    for (let slot = 0; slot < arraySlots; slot++) this.copyArray(slot, sampleCount);
  }

  /** Each sample gets elements of its own, since outputs convert them in place. */
  private copyArray(slot: number, sampleCount: number): void {
    const start = this.arrayStarts[this.objectRow * this.arraySlots + slot];
    const length = this.arrayLengths[this.objectRow * this.arraySlots + slot];
    if (length === 0) return;
    this.countCopies(sampleCount * length);
    const elements = this.roomForElements(sampleCount * length);
    for (let row = this.objectRow + 1; row < this.rowCount; row++) {
      this.moveTo(row);
      elements.copyWithin(this.elementCount, start, start + length);
      this.elementCount += length;
      this.endArray(slot, this.elementCount - length);
    }
  }

  private countCopies(count: number): void {
    this.copiedValues += count;
    if (this.copiedValues > MAX_VALUES) throw TOO_MANY_COPIES;
  }

  /** The limit counts from the record's first row, so that no fate depends on the records before. */
  private grow(): void {
    const rowCells = 1 + this.scalarSlots + this.arraySlots + this.markCount * MARK_SIZE;
    const mostRows = this.recordRow + 1 + Math.floor(MAX_CELLS / rowCells);
    if (this.rowCount >= mostRows) throw TOO_MANY_CELLS;
    this.reserve(Math.min(2 * this.capacity, mostRows));
    this.isOversized ||= this.capacity * rowCells > 16 * SLICE_SCALARS;
  }

  private reserve(rows: number): void {
    this.capacity = rows;
    this.statuses = atLeast(this.statuses, rows, Uint8Array);
    this.scalars = atLeast(this.scalars, rows * this.scalarSlots, Float64Array);
    this.arrayStarts = atLeast(this.arrayStarts, rows * this.arraySlots, Int32Array);
    this.arrayLengths = atLeast(this.arrayLengths, rows * this.arraySlots, Int32Array);
    this.marks = atLeast(this.marks, rows * this.markCount * MARK_SIZE, Int32Array);
  }

  private release(): void {
    this.statuses = new Uint8Array(0);
    this.scalars = new Float64Array(0);
    this.arrayStarts = new Int32Array(0);
    this.arrayLengths = new Int32Array(0);
    this.marks = new Int32Array(0);
    [this.times, this.passes, this.labels, this.isOversized] = [[], [], [], false];
  }
}
