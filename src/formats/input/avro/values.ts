import { FALSE_CODE, TRUE_CODE, type StateNames } from '../../../core/signals/state-names';
import { POWERS_OF_TEN } from '../decimal-scaling';
import { MAX_DEPTH, MAX_SCHEMA_PARTS, MAX_VALUES, Malformed, TOO_DEEP } from '../limits';
import type { ByteCursor } from './byte-cursor';
import type { AvroType, FixedType, PrimitiveType } from '../../avro/types';

/** Far beyond any real precision. Turning bytes into digits takes more than linear time. */
const MAX_DECIMAL_BYTES = 1024;
const DECIMAL_TOO_LONG = new Malformed(`it holds a decimal of more than ${MAX_DECIMAL_BYTES} bytes`);

/** The bytes that every value of a simple type takes, or -1. */
export function widthOf(type: AvroType): number {
  switch (type.kind) {
    case 'null':
      return 0;
    case 'boolean':
      return 1;
    case 'float':
      return 4;
    case 'double':
      return 8;
    case 'fixed':
      return type.size;
    default:
      return -1;
  }
}

/** Throws `Malformed` unless the bytes at the cursor are exactly one value of the type. */
export function checkRecord(cursor: ByteCursor, type: AvroType): void {
  // A compiled schema doesn't count the fields that it flattens, and what it would accept must pass here.
  cursor.valuesLeft = MAX_VALUES + MAX_SCHEMA_PARTS;
  skipValue(cursor, type, 0);
  cursor.expectEnd();
}

/** `depth` is the number of records, arrays and maps around the value. */
export function skipValue(cursor: ByteCursor, type: AvroType, depth: number): void {
  switch (type.kind) {
    case 'int':
    case 'long':
      cursor.readLong();
      return;
    case 'string':
    case 'bytes':
      cursor.advance(cursor.readLength());
      return;
    case 'enum':
      cursor.readIndex(type.symbols.length);
      return;
    case 'union':
      return skipValue(cursor, type.branches[cursor.readIndex(type.branches.length)], depth);
    case 'record':
      if (depth >= MAX_DEPTH) throw TOO_DEEP;
      cursor.countValues(type.fields.length);
      for (const field of type.fields) skipValue(cursor, field.type, depth + 1);
      return;
    case 'array':
    case 'map':
      if (depth >= MAX_DEPTH) throw TOO_DEEP;
      return skipBlocks(cursor, type.items, type.kind === 'map', depth + 1);
    default:
      cursor.advance(widthOf(type));
  }
}

function skipBlocks(cursor: ByteCursor, items: AvroType, hasKeys: boolean, depth: number): void {
  const width = hasKeys ? -1 : widthOf(items);
  for (let count = cursor.readBlockCount(); count > 0; count = cursor.readBlockCount()) {
    if (width >= 0) {
      cursor.advance(count * width);
      continue;
    }
    for (let item = 0; item < count; item++) {
      if (hasKeys) cursor.advance(cursor.readLength());
      skipValue(cursor, items, depth);
    }
  }
}

/** A value of a numeric type. Null gives NaN. */
export function readNumber(cursor: ByteCursor, type: AvroType): number {
  switch (type.kind) {
    case 'double':
      return cursor.view.getFloat64(cursor.advance(8), true);
    case 'float':
      return cursor.view.getFloat32(cursor.advance(4), true);
    case 'int':
    case 'long':
      return cursor.readLong();
    case 'union':
      return readNumber(cursor, type.branches[cursor.readIndex(type.branches.length)]);
    case 'bytes':
    case 'fixed':
      return readDecimal(cursor, type);
    default:
      return NaN;
  }
}

/** As `readNumber`, with the code of a boolean, a symbol or text. */
export function readState(cursor: ByteCursor, type: AvroType, names: StateNames): number {
  switch (type.kind) {
    case 'boolean':
      return cursor.bytes[cursor.advance(1)] === 0 ? FALSE_CODE : TRUE_CODE;
    case 'enum':
      return names.codeOf(type.symbols[cursor.readIndex(type.symbols.length)]);
    case 'string':
      return names.codeOf(cursor.bytes.toString('utf8', passBytes(cursor, type), cursor.position));
    case 'union':
      return readState(cursor, type.branches[cursor.readIndex(type.branches.length)], names);
    default:
      return readNumber(cursor, type);
  }
}

/** Moves past bytes or a fixed, and gives where they start. */
export function passBytes(cursor: ByteCursor, type: PrimitiveType | FixedType): number {
  return cursor.advance(type.kind === 'fixed' ? type.size : cursor.readLength());
}

function readDecimal(cursor: ByteCursor, type: PrimitiveType | FixedType): number {
  const start = passBytes(cursor, type);
  const { bytes, position: end } = cursor;
  const scale = type.decimal?.scale ?? 0;
  let unscaled = start < end && bytes[start] >= 0x80 ? -1 : 0;
  let position = start;
  while (position < end && Math.abs(unscaled) < 2 ** 44) unscaled = unscaled * 256 + bytes[position++];
  if (position === end && scale < POWERS_OF_TEN.length) return unscaled / POWERS_OF_TEN[scale];
  return Number(decimalText(bytes, start, end, scale));
}

/** Exact, such as `1250e-2`. */
export function decimalText(bytes: Buffer, start: number, end: number, scale: number): string {
  if (end - start > MAX_DECIMAL_BYTES) throw DECIMAL_TOO_LONG;
  return `${BigInt.asIntN(8 * (end - start), BigInt(`0x0${bytes.toString('hex', start, end)}`))}e-${scale}`;
}
