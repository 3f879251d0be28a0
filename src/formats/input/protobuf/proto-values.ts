import { decimalGroupValue, decimalNumber } from '../decimals';
import { type GroupValue, integerValue, textOfBytes } from '../groups/group-value';
import { Kind, type ProtoField, type ProtoMessage, type ProtoType, Wire } from './proto-types';
import { type WireCursor, WRONG_WIRE } from './wire-cursor';

/** The fields of the last message that was read as one value. */
export const parts = { seconds: 0, nanos: 0, scale: 0, start: -1, end: -1 };

/** Whether a repeated field with this wire type holds many values in one. Throws if it fits neither form. */
export function isPacked({ type, label }: ProtoField, wire: Wire): boolean {
  if (wire === type.wire) return false;
  if (wire !== Wire.Sized || label !== 'repeated' || type.message) throw WRONG_WIRE;
  return true;
}

/** Passes one occurrence of a field, and checks all that is in it. */
export function skipField(cursor: WireCursor, field: ProtoField | undefined, wire: Wire, depth: number): void {
  if (field && isPacked(field, wire)) {
    const outerEnd = cursor.enterMessage(wire, depth);
    for (; cursor.position < cursor.end; cursor.countValues(1)) cursor.skip(field.type.wire, depth);
    cursor.leaveMessage(wire, outerEnd);
  } else if (field?.type.message) {
    const outerEnd = cursor.enterMessage(wire, depth);
    skipMessage(cursor, field.type.message, depth + 1);
    cursor.leaveMessage(wire, outerEnd);
  } else cursor.skip(wire, depth);
}

export function skipMessage(cursor: WireCursor, message: ProtoMessage, depth: number): void {
  while (cursor.position < cursor.end) {
    const tag = cursor.readTag();
    cursor.countValues(1);
    skipField(cursor, message.fieldsByNumber.get(tag >>> 3), tag & 7, depth);
  }
}

/** Reads a wrapper, timestamp, duration or decimal into `parts`. */
export function readParts(cursor: WireCursor, { wire, message }: ProtoType): void {
  const outerEnd = cursor.enterMessage(wire, 0);
  parts.seconds = parts.nanos = parts.scale = 0;
  parts.start = parts.end = -1;
  while (cursor.position < cursor.end) {
    const tag = cursor.readTag();
    const field = message?.fieldsByNumber.get(tag >>> 3);
    const start = cursor.position;
    cursor.countValues(1);
    if (field && ((tag & 7) as Wire) !== field.type.wire) throw WRONG_WIRE;
    if (field?.name === 'seconds' || field?.name === 'nanos' || field?.name === 'scale')
      parts[field.name] = readNumber(cursor, field.type);
    else cursor.skip(tag & 7, 1);
    if (field?.name !== 'value') continue;
    parts.start = start;
    parts.end = cursor.position;
  }
  cursor.leaveMessage(wire, outerEnd);
}

/** Reads an integer of 64 bits into the cursor's `high` and `low`. */
export function readHalves(cursor: WireCursor, kind: Kind): void {
  if (kind === Kind.Fixed64 || kind === Kind.Sfixed64) {
    const at = cursor.advance(8);
    cursor.low = cursor.view.getInt32(at, true);
    cursor.high = cursor.view.getInt32(at + 4, true);
    return;
  }
  cursor.readVarint();
  if (kind !== Kind.Sint64) return;
  const sign = -(cursor.low & 1);
  cursor.low = ((cursor.low >>> 1) | (cursor.high << 31)) ^ sign;
  cursor.high = (cursor.high >>> 1) ^ sign;
}

export function isLong(kind: Kind): boolean {
  return kind >= Kind.Int64 && kind <= Kind.Sfixed64;
}

export function highOf(cursor: WireCursor, kind: Kind): number {
  return kind === Kind.Uint64 || kind === Kind.Fixed64 ? cursor.high >>> 0 : cursor.high;
}

/** A value of a numeric type, rounded to the nearest double. A boolean or an enum gives its number. */
export function readNumber(cursor: WireCursor, type: ProtoType): number {
  const { kind } = type;
  if (kind === Kind.Double) return cursor.view.getFloat64(cursor.advance(8), true);
  if (kind === Kind.Float) return cursor.view.getFloat32(cursor.advance(4), true);
  if (kind === Kind.Fixed32) return cursor.view.getUint32(cursor.advance(4), true);
  if (kind === Kind.Sfixed32) return cursor.view.getInt32(cursor.advance(4), true);
  if (kind > Kind.Message) return readMessageNumber(cursor, type);
  readHalves(cursor, kind);
  const { low } = cursor;
  // Both terms are exact, so the sum is rounded only once.
  if (isLong(kind)) return highOf(cursor, kind) * 2 ** 32 + (low >>> 0);
  if (kind === Kind.Bool) return low === 0 && cursor.high === 0 ? 0 : 1;
  return kind === Kind.Uint32 ? low >>> 0 : kind === Kind.Sint32 ? (low >>> 1) ^ -(low & 1) : low;
}

function readMessageNumber(cursor: WireCursor, type: ProtoType): number {
  readParts(cursor, type);
  if (type.kind === Kind.Duration) return parts.seconds + parts.nanos / 1e9;
  if (type.kind === Kind.Timestamp) return parts.seconds * 1e6 + Math.floor(parts.nanos / 1e3);
  if (parts.start < 0) return 0;
  const after = cursor.position;
  cursor.position = parts.start;
  const value =
    type.kind === Kind.Wrapper
      ? readNumber(cursor, wrappedTypeOf(type))
      : decimalNumber(cursor.bytes, cursor.advance(cursor.readLength()), parts.end, parts.scale);
  cursor.position = after;
  return value;
}

export function wrappedTypeOf(type: ProtoType): ProtoType {
  return type.kind === Kind.Wrapper && type.message ? type.message.fields[0].type : type;
}

/** What an absent field without presence stands for. */
export function zeroOf(type: ProtoType): GroupValue {
  const { kind, symbols } = wrappedTypeOf(type);
  if (kind === Kind.Enum) return symbols?.get(0) ?? '0';
  if (kind === Kind.String) return '';
  if (kind === Kind.Decimal) return '0';
  return kind === Kind.Bytes ? Buffer.alloc(0) : kind === Kind.Bool ? false : 0;
}

/** Any value but a message, with all its digits. */
export function readExact(cursor: WireCursor, type: ProtoType): GroupValue {
  const { kind } = type;
  if (kind === Kind.Wrapper || kind === Kind.Decimal) {
    readParts(cursor, type);
    if (parts.start < 0) return zeroOf(type);
    const after = cursor.position;
    cursor.position = parts.start;
    const value =
      kind === Kind.Wrapper
        ? readExact(cursor, wrappedTypeOf(type))
        : decimalGroupValue(cursor.bytes, cursor.advance(cursor.readLength()), parts.end, {
            scale: parts.scale,
            precision: Infinity,
          });
    cursor.position = after;
    return value;
  }
  if (kind === Kind.String || kind === Kind.Bytes) {
    const bytes = cursor.bytes.subarray(cursor.advance(cursor.readLength()), cursor.position);
    return kind === Kind.String ? textOfBytes(bytes) : Buffer.from(bytes);
  }
  const number = readNumber(cursor, type);
  if (kind === Kind.Bool) return number !== 0;
  if (kind === Kind.Enum) return type.symbols?.get(number) ?? String(number);
  if (!isLong(kind) || Number.isSafeInteger(number)) return number;
  const integer = (BigInt(highOf(cursor, kind)) << 32n) + BigInt(cursor.low >>> 0);
  // Beyond a long, only text keeps every digit.
  return integer < 2n ** 63n ? integerValue(integer) : String(integer);
}
