import type { RecordBatch } from '../../../core/record-batch';
import type { ByteReader } from '../byte-reader';
import { type ColumnStore, MARK_SIZE } from '../column-store';
import type { ClockType } from '../event-time';
import { Malformed } from '../limits';
import type { ArrayEncoding } from './array-routines';
import {
  ABSENT_AT,
  ARRAY_LENGTHS_AT,
  ARRAY_STARTS_AT,
  BYTES_AT,
  ELEMENT_COUNT_AT,
  ELEMENTS_AT,
  ENDS_AT,
  MARKS_AT,
  MAX_RUN_BYTES,
  MAX_RUN_CELLS,
  MAX_RUN_RECORDS,
  NUMBERS_AT,
  PIECE_BYTES,
  POSITIONS_AT,
  ROWS_AT,
  STARTS_AT,
} from './memory-layout';
import type { instance } from './routines';

type Routines = NonNullable<typeof instance>;

/** Where the values of one field go. Either place may be -1. */
export interface RunField {
  readonly slot: number;
  readonly mark: number;
  /** What `MarkedFields` knows the field by. */
  readonly markedIndex: number;
  /** Whether `TimeReader.ofNumber` of its number and `clockType` is its time. */
  readonly holdsTime: boolean;
  readonly clockType: ClockType | undefined;
}

/**
 * Records that follow one which has been read, and are probably laid out like it. WebAssembly routines read them one
 * field at a time, so what a field is gets decided once and not for each record. The run is cut off at the first record
 * with anything unusual. That one is left to the general reader, which alone says what is malformed.
 */
export class Run {
  count = 0;
  /** The batch's. */
  bytes: Buffer = Buffer.alloc(0);
  /** In the batch, of the value that the run follows. */
  templateStart = 0;
  templateEnd = 0;
  /** Where the present field's first number goes, and the bytes up to the next. */
  targetAt = 0;
  stride = 0;
  /** By mark: the field that has been read, and its numbers. */
  readonly markedFields: (RunField | undefined)[] = [];
  readonly markedNumbers: Float64Array[] = [];
  readonly calls: Routines['calls'];
  private readonly memory: Uint8Array;
  private readonly integers: Int32Array;
  private readonly doubles: Float64Array;
  private readonly numbers: Float64Array;
  /** From an address to the position in the batch. */
  private shift = 0;
  private scalarSlots = 0;
  private arraySlots = 0;
  private markCells = 0;
  /** The place in the store of the run's first element. */
  private firstElement = 0;

  constructor({ calls, memory }: Routines) {
    this.calls = calls;
    this.memory = new Uint8Array(memory);
    this.integers = new Int32Array(memory);
    this.doubles = new Float64Array(memory);
    this.numbers = new Float64Array(memory, NUMBERS_AT, MAX_RUN_RECORDS);
  }

  /** Becomes the records after `template`, up to `to`. Their rows need no clearing if the reader fills every slot. */
  begin(batch: RecordBatch, template: number, to: number, store: ColumnStore, certainScalars: number): void {
    const { bytes, valueStarts, valueLengths } = batch;
    const { integers } = this;
    const start = (this.templateStart = valueStarts[template]);
    let end = (this.templateEnd = start + valueLengths[template]);
    const shift = (this.shift = start - BYTES_AT);
    const scalarSlots = (this.scalarSlots = store.scalarSlots);
    const arraySlots = (this.arraySlots = store.arraySlots);
    const markCells = (this.markCells = store.markCount * MARK_SIZE);
    const most = Math.min(
      to - template - 1,
      Math.floor(MAX_RUN_CELLS / Math.max(1, scalarSlots, arraySlots, markCells)),
    );
    let count = 0;
    for (; count < most; count++) {
      const ownStart = valueStarts[template + 1 + count];
      const ownEnd = ownStart + valueLengths[template + 1 + count];
      if (ownStart < end || ownEnd <= ownStart || ownEnd - start > MAX_RUN_BYTES) break;
      integers[(POSITIONS_AT >> 2) + count] = ownStart - shift;
      integers[(ENDS_AT >> 2) + count] = (end = ownEnd) - shift;
    }
    this.count = count;
    this.bytes = bytes;
    this.markedFields.fill(undefined);
    this.firstElement = store.elementCount;
    integers[ELEMENT_COUNT_AT >> 2] = 0;
    if (count === 0) return;
    this.memory[BYTES_AT + bytes.copy(this.memory, BYTES_AT, start, end)] = 0;
    if (certainScalars < scalarSlots) this.doubles.fill(NaN, ROWS_AT >> 3, (ROWS_AT >> 3) + count * scalarSlots);
    if (markCells > 0) integers.fill(-1, MARKS_AT >> 2, (MARKS_AT >> 2) + count * markCells);
    if (arraySlots === 0) return;
    this.cellsAt(ARRAY_STARTS_AT, arraySlots).fill(this.firstElement);
    this.cellsAt(ARRAY_LENGTHS_AT, arraySlots).fill(0);
  }

  /** Each record must go on as the template does from `start` to `end`. */
  expect(start: number, end: number): void {
    for (let at = start; at < end && this.count > 0; at += PIECE_BYTES) {
      const length = Math.min(end - at, PIECE_BYTES);
      this.count = this.calls.expect(0, this.count, 0, 0, at - this.shift, length, (1 << length) - 1);
    }
  }

  readArray(items: ArrayEncoding, slot: number): void {
    this.count = this.calls[items](0, this.count, 4 * slot, 4 * this.arraySlots, this.firstElement);
  }

  beginField({ slot, mark }: RunField, absentValue = NaN): void {
    const isDirect = slot >= 0 && mark < 0;
    this.targetAt = isDirect ? ROWS_AT + 8 * slot : NUMBERS_AT;
    this.stride = isDirect ? 8 * this.scalarSlots : 8;
    this.doubles[ABSENT_AT >> 3] = absentValue;
    if (mark >= 0) this.memory.copyWithin(STARTS_AT, POSITIONS_AT, POSITIONS_AT + 4 * this.count);
  }

  /**
   * For a record at which a routine has stopped. `read` takes the value at the cursor, and gives nothing or throws
   * `Malformed` if it can't. The run then ends there.
   */
  readOne(record: number, cursor: Pick<ByteReader, 'position' | 'end'>, read: () => number | undefined): void {
    const { integers, shift } = this;
    cursor.position = integers[(POSITIONS_AT >> 2) + record] + shift;
    cursor.end = integers[(ENDS_AT >> 2) + record] + shift;
    let value: number | undefined;
    try {
      value = read();
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
    }
    if (value === undefined) return void (this.count = record);
    this.doubles[(this.targetAt + record * this.stride) >> 3] = value;
    integers[(POSITIONS_AT >> 2) + record] = cursor.position - shift;
  }

  /** A mark leaves out the value's first `tagBytes`. That of a value of no bytes begins and ends at `absentAt`. */
  endField(field: RunField, tagBytes = 0, absentAt = 0): void {
    const { slot, mark, markedIndex } = field;
    if (mark < 0) return;
    const { count, doubles, numbers, scalarSlots } = this;
    const marksAt = MARKS_AT + 4 * MARK_SIZE * mark;
    this.calls.mark(0, count, marksAt, 4 * this.markCells, this.shift, tagBytes, absentAt, markedIndex);
    this.markedFields[mark] = field;
    (this.markedNumbers[mark] ??= new Float64Array(MAX_RUN_RECORDS)).set(numbers);
    if (slot < 0) return;
    for (let record = 0; record < count; record++)
      doubles[(ROWS_AT >> 3) + record * scalarSlots + slot] = numbers[record];
  }

  /** Keeps the records that have been read to their ends, and puts their rows after the store's last. */
  finish(store: ColumnStore): void {
    const { integers } = this;
    let count = 0;
    while (count < this.count && integers[(POSITIONS_AT >> 2) + count] === integers[(ENDS_AT >> 2) + count]) count++;
    this.count = count;
    store.fillRows(count, this.doubles.subarray(ROWS_AT >> 3, (ROWS_AT >> 3) + count * this.scalarSlots));
    if (this.markCells > 0) store.marks.set(this.cellsAt(MARKS_AT, this.markCells), store.rowCount * this.markCells);
    if (this.arraySlots === 0 || count === 0) return;
    store.fillArrays(
      this.cellsAt(ARRAY_STARTS_AT, this.arraySlots),
      this.cellsAt(ARRAY_LENGTHS_AT, this.arraySlots),
      this.doubles.subarray(ELEMENTS_AT >> 3, (ELEMENTS_AT >> 3) + integers[ELEMENT_COUNT_AT >> 2]),
    );
  }

  /** The first record from `from` on in which some of these marks has other bytes than `period` records before. */
  endOfRepeats(marks: readonly number[], from: number, period: number): number {
    const stride = 4 * this.markCells;
    return marks.reduce(
      (end, mark) =>
        this.calls.repeats(from, end, MARKS_AT + 4 * MARK_SIZE * mark, stride, this.shift, period * stride),
      this.count,
    );
  }

  private cellsAt(address: number, width: number): Int32Array {
    return this.integers.subarray(address >> 2, (address >> 2) + this.count * width);
  }
}
