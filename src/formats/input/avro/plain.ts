import type { AvroType } from '../../avro/types';
import { textOfBytes } from '../groups/group-value';
import type { PlainValue } from '../plain-value';
import type { ByteCursor } from './byte-cursor';
import { passBytes, readNumber } from './values';

/** The value at the cursor, which has been checked. Unions give their branch's value. */
export function readPlain(cursor: ByteCursor, type: AvroType): PlainValue {
  switch (type.kind) {
    case 'null':
      return null;
    case 'boolean':
      return cursor.bytes[cursor.advance(1)] !== 0;
    case 'int':
    case 'long':
      return cursor.readExactLong();
    case 'float':
    case 'double':
      return readNumber(cursor, type);
    case 'enum':
      return type.symbols[cursor.readIndex(type.symbols.length)];
    case 'string':
    case 'bytes':
    case 'fixed':
      if (type.decimal && type.kind !== 'string') return readNumber(cursor, type);
      return textOfBytes(cursor.bytes.subarray(passBytes(cursor, type), cursor.position));
    case 'union':
      return readPlain(cursor, type.branches[cursor.readIndex(type.branches.length)]);
    case 'record':
      if (type.isDecimal) return readNumber(cursor, type);
      return Object.fromEntries(type.fields.map((field) => [field.name, readPlain(cursor, field.type)]));
    case 'array':
      return readBlocks(cursor, () => readPlain(cursor, type.items));
    case 'map':
      return Object.fromEntries(readBlocks(cursor, () => [cursor.readText(), readPlain(cursor, type.items)] as const));
  }
}

function readBlocks<Item>(cursor: ByteCursor, readItem: () => Item): Item[] {
  const items: Item[] = [];
  for (let count = cursor.readBlockCount(); count > 0; count = cursor.readBlockCount()) {
    for (let index = 0; index < count; index++) items.push(readItem());
  }
  return items;
}
