import type { StateNames } from '../../../core/signals/state-names';
import { type ColumnStore, MARK_SIZE } from '../column-store';
import { copyDoubles, copyFloats } from '../copy-numbers';
import type { EntryKeys } from '../entry-keys';
import type { ByteCursor } from './byte-cursor';
import type { AvroType } from '../../avro/types';
import { readMixed, readNumber, readState, skipValue } from './values';

/** A step is three integers: one of these and its two operands. */
export const enum Step {
  End,
  /** First slot, count. */
  Doubles,
  Floats,
  /** As those two, each in a union that begins with null. */
  NullOrDoubles,
  NullOrFloats,
  /** Slot. */
  Long,
  /** Slot, type. */
  Number,
  /** Slot, type of the items. */
  Array,
  /** Byte count. */
  SkipBytes,
  SkipLong,
  SkipSized,
  /** Type, depth. */
  SkipValue,
  /** Branch count. One target per branch follows the step. */
  Union,
  /** Target. */
  Jump,
  /** Mark, type. */
  MarkStart,
  /** Mark. */
  MarkEnd,
  /** As `Number` and `Array`, for booleans, symbols and text. */
  State,
  States,
  /** As `Array`, for a union of numbers and other types. */
  MixedArray,
  /** Target, values in each. The steps of one element follow, up to an `End`. */
  Samples,
  /** Target, which of the program's `maps`. The steps of its entries follow, each up to an `End`. */
  Entries,
}

/** A map of which some entries are read. */
export interface MapEntries {
  readonly keys: EntryKeys;
  /** By key, its first step. */
  readonly starts: readonly number[];
  readonly items: AvroType;
  readonly depth: number;
}

/** A table of numbers rather than generated code: 3,000 schemas then share one optimised loop. */
export interface Program {
  readonly steps: Int32Array;
  readonly types: readonly AvroType[];
  /** How many scalar slots every record fills. */
  readonly certainScalars: number;
  readonly stateNames: StateNames;
  readonly maps: readonly MapEntries[];
}

/** Reads from the cursor into the store's current row, up to the next `End`. Throws `Malformed`. */
export function runProgram(program: Program, firstStep: number, cursor: ByteCursor, store: ColumnStore): void {
  const { steps, types } = program;
  const { scalarBase, markBase } = store;
  const { view } = cursor;
  let { scalars } = store;
  for (let next = firstStep; ;) {
    const step: Step = steps[next];
    const first = steps[next + 1];
    const second = steps[next + 2];
    next += 3;
    switch (step) {
      case Step.End:
        return;
      case Step.Doubles:
        if (second === 1) scalars[scalarBase + first] = view.getFloat64(cursor.advance(8), true);
        else copyDoubles(view, cursor.advance(8 * second), scalars, scalarBase + first, second);
        break;
      case Step.Floats:
        copyFloats(view, cursor.advance(4 * second), scalars, scalarBase + first, second);
        break;
      case Step.NullOrDoubles:
      case Step.NullOrFloats:
        copyNullable(cursor, step === Step.NullOrDoubles ? 8 : 4, scalars, scalarBase + first, second);
        break;
      case Step.Long:
        scalars[scalarBase + first] = cursor.readLong();
        break;
      case Step.Number:
        scalars[scalarBase + first] = readNumber(cursor, types[second]);
        break;
      case Step.Array:
        readArray(cursor, types[second], store, first);
        break;
      case Step.SkipBytes:
        cursor.advance(first);
        break;
      case Step.SkipLong:
        cursor.readLong();
        break;
      case Step.SkipSized:
        cursor.advance(cursor.readLength());
        break;
      case Step.SkipValue:
        skipValue(cursor, types[first], second);
        break;
      case Step.Union:
        next = steps[next + cursor.readIndex(first)];
        break;
      case Step.Jump:
        next = first;
        break;
      case Step.MarkStart:
        store.marks[markBase + first * MARK_SIZE] = cursor.position;
        store.marks[markBase + first * MARK_SIZE + 2] = second;
        break;
      case Step.MarkEnd:
        store.marks[markBase + first * MARK_SIZE + 1] = cursor.position;
        break;
      case Step.State:
        scalars[scalarBase + first] = readState(cursor, types[second], program.stateNames);
        break;
      case Step.States:
        readArray(cursor, types[second], store, first, program.stateNames);
        break;
      case Step.MixedArray:
        readMixedArray(cursor, types[second], store, first);
        break;
      case Step.Samples:
        readSamples(program, next, second, cursor, store);
        scalars = store.scalars;
        next = first;
        break;
      case Step.Entries:
        readEntries(program, program.maps[second], cursor, store);
        scalars = store.scalars;
        next = first;
        break;
    }
  }
}

function copyNullable(cursor: ByteCursor, width: 4 | 8, target: Float64Array, at: number, count: number): void {
  const { view } = cursor;
  for (let index = at; index < at + count; index++) {
    if (cursor.readIndex(2) === 0) target[index] = NaN;
    else if (width === 4) target[index] = view.getFloat32(cursor.advance(4), true);
    else target[index] = view.getFloat64(cursor.advance(8), true);
  }
}

function readSamples(
  program: Program,
  firstStep: number,
  valueCount: number,
  cursor: ByteCursor,
  store: ColumnStore,
): void {
  for (let count = cursor.readBlockCount(); count > 0; count = cursor.readBlockCount()) {
    cursor.countValues(count * valueCount);
    for (let index = 0; index < count; index++) {
      store.enterSample();
      runProgram(program, firstStep, cursor, store);
    }
  }
  store.leaveSample();
}

function readEntries(program: Program, map: MapEntries, cursor: ByteCursor, store: ColumnStore): void {
  for (let count = cursor.readBlockCount(); count > 0; count = cursor.readBlockCount()) {
    for (let index = 0; index < count; index++) {
      const found = map.keys.indexAt(cursor.bytes, cursor.advance(cursor.readLength()), cursor.position);
      if (found < 0) skipValue(cursor, map.items, map.depth);
      else runProgram(program, map.starts[found], cursor, store);
    }
  }
}

function readMixedArray(cursor: ByteCursor, items: AvroType, store: ColumnStore, slot: number): void {
  const start = store.elementCount;
  for (let count = cursor.readBlockCount(); count > 0; count = cursor.readBlockCount()) {
    const elements = store.roomForElements(count);
    for (let index = 0; index < count; index++) elements[store.elementCount++] = readMixed(cursor, items, 1);
  }
  store.endArray(slot, start);
}

function readArray(cursor: ByteCursor, items: AvroType, store: ColumnStore, slot: number, names?: StateNames): void {
  const start = store.elementCount;
  for (let count = cursor.readBlockCount(); count > 0; count = cursor.readBlockCount()) {
    const elements = store.roomForElements(count);
    const at = store.elementCount;
    if (names) for (let index = 0; index < count; index++) elements[at + index] = readState(cursor, items, names);
    else if (items.kind === 'float') copyFloats(cursor.view, cursor.advance(4 * count), elements, at, count);
    else if (items.kind === 'double') copyDoubles(cursor.view, cursor.advance(8 * count), elements, at, count);
    else if (items.kind === 'union') copyUnions(cursor, items.branches, elements, at, count);
    else for (let index = 0; index < count; index++) elements[at + index] = readNumber(cursor, items);
    store.elementCount += count;
  }
  store.endArray(slot, start);
}

/** Floats and doubles are read here, since a call that returns one would put it on the heap. */
function copyUnions(
  cursor: ByteCursor,
  branches: readonly AvroType[],
  target: Float64Array,
  at: number,
  count: number,
): void {
  const { view } = cursor;
  for (let index = at; index < at + count; index++) {
    const type = branches[cursor.readIndex(branches.length)];
    if (type.kind === 'float') target[index] = view.getFloat32(cursor.advance(4), true);
    else if (type.kind === 'double') target[index] = view.getFloat64(cursor.advance(8), true);
    else target[index] = readNumber(cursor, type);
  }
}
