import { type GroupValue, textOfBytes } from '../groups/group-value';
import { isPlainObject, type PlainObject, type PlainValue } from '../plain-value';
import { Kind, type ProtoMessage, type ProtoType, type Wire } from './proto-types';
import { isPacked, readExact, readNumber, zeroOf } from './proto-values';
import type { WireCursor } from './wire-cursor';

function plainOf(value: GroupValue): PlainValue {
  return Buffer.isBuffer(value) ? textOfBytes(value) : value;
}

function readValue(cursor: WireCursor, type: ProtoType, isSparse: boolean): PlainValue {
  if (type.kind === Kind.Decimal) return readNumber(cursor, type);
  if (type.kind !== Kind.Message || !type.message) return plainOf(readExact(cursor, type));
  const outerEnd = cursor.enterMessage(type.wire, 0);
  const value = readPlainMessage(cursor, type.message, isSparse);
  cursor.leaveMessage(type.wire, outerEnd);
  return value;
}

/** The message up to the cursor's end, which has been checked. Absent fields are null if they have presence, or if it `isSparse`. */
export function readPlainMessage(
  cursor: WireCursor,
  { fields, fieldsByNumber }: ProtoMessage,
  isSparse = false,
): PlainObject {
  const found = new Map<number, PlainValue[]>();
  while (cursor.position < cursor.end) {
    const tag = cursor.readTag();
    const wire: Wire = tag & 7;
    const field = fieldsByNumber.get(tag >>> 3);
    const values = found.get(tag >>> 3) ?? [];
    if (!field) cursor.skip(wire, 0);
    else if (isPacked(field, wire)) {
      const outerEnd = cursor.enterMessage(wire, 0);
      while (cursor.position < cursor.end) values.push(readValue(cursor, field.type, isSparse));
      cursor.leaveMessage(wire, outerEnd);
    } else values.push(readValue(cursor, field.type, isSparse && field.label !== 'map'));
    if (field) found.set(field.number, values);
  }
  return Object.fromEntries(
    fields.map(({ name, number, type, label }): [string, PlainValue] => {
      const values = found.get(number) ?? [];
      if (isSparse && values.length === 0) return [name, null];
      if (label === 'repeated') return [name, values];
      if (label === 'map')
        return [name, Object.fromEntries(values.filter(isPlainObject).map(({ key, value }) => [String(key), value]))];
      return [
        name,
        values.at(-1) ?? (label === 'implicit' && type.kind !== Kind.Message ? plainOf(zeroOf(type)) : null),
      ];
    }),
  );
}
