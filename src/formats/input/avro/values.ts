import { FALSE_CODE, TRUE_CODE, type StateNames } from '../../../core/signals/state-names';
import { decimalNumber } from '../decimals';
import { MAX_DEPTH, MAX_SCHEMA_PARTS, MAX_VALUES, TOO_DEEP } from '../limits';
import { isNumber } from './avro-field';
import type { ByteCursor } from './byte-cursor';
import type { AvroType, FixedType, PrimitiveType } from '../../avro/types';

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
      return decimalNumber(cursor.bytes, passBytes(cursor, type), cursor.position, type.decimal?.scale ?? 0);
    case 'record': {
      const scale = cursor.readLong();
      return decimalNumber(cursor.bytes, cursor.advance(cursor.readLength()), cursor.position, scale);
    }
    default:
      return NaN;
  }
}

/** As `readNumber`, where whatever is no number is a missing value. */
export function readMixed(cursor: ByteCursor, type: AvroType, depth: number): number {
  const branch = type.kind === 'union' ? type.branches[cursor.readIndex(type.branches.length)] : type;
  if (isNumber(branch)) return readNumber(cursor, branch);
  skipValue(cursor, branch, depth);
  return NaN;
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
