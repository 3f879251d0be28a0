import { parseSchema } from '../../avro/parse-schema';
import type { AvroType } from '../../avro/types';
import type { FieldBindings } from '../../fields/field-catalog';
import { newTag } from '../../fields/marked-fields';
import type { RegisteredSchema } from '../../registered-schema';
import type { ColumnStore } from '../column-store';
import { decimalGroupValue } from '../decimals';
import { CLOCK_TYPES } from '../event-time';
import type { Body } from '../frame';
import { type GroupValue, textOfBytes } from '../groups/group-value';
import type { RecordReader, SourceSchema } from '../input-format';
import { FlatReader } from '../runs/flat-reader';
import type { TimeReader } from '../time/time-reader';
import { typedSchema } from '../typed-schema';
import { isNumber } from './avro-field';
import { ByteCursor } from './byte-cursor';
import { compile } from './compile';
import { flatFieldsOf } from './flat-fields';
import type { Part } from './flatten';
import { readPlain } from './plain';
import { type Program, runProgram } from './program';
import { checkRecord, passBytes, readNumber } from './values';

const cursor = new ByteCursor();

export function parseAvro({ text, references }: RegisteredSchema): SourceSchema {
  const type = parseSchema(text, references);
  return typedSchema(type, {
    hasWrappers: true,
    compile: ({ root, exploded }, catalog) => new AvroReader(root, exploded !== undefined, catalog),
    check(body) {
      cursor.enter(body);
      checkRecord(cursor, type);
    },
    toPlain(body) {
      cursor.enter(body);
      return readPlain(cursor, type);
    },
  });
}

class AvroReader implements RecordReader {
  readonly tag = newTag();
  readonly certainScalars: number;
  private readonly program: Program;
  /** It is made when first asked for, since most topics of a fleet never have a run. Null if there can be none. */
  private flatReader: FlatReader | null | undefined = undefined;

  constructor(
    private readonly root: Part,
    private readonly hasList: boolean,
    private readonly bindings: FieldBindings,
  ) {
    this.program = compile(root, bindings);
    this.certainScalars = this.program.certainScalars;
  }

  runReader(): FlatReader | undefined {
    if (this.flatReader === undefined) {
      const fields = flatFieldsOf(this.root, this.program, this.bindings, cursor);
      this.flatReader = fields ? new FlatReader(fields, cursor) : null;
    }
    return this.flatReader ?? undefined;
  }

  read(body: Body, store: ColumnStore): void {
    cursor.enter(body);
    store.hasList = this.hasList;
    runProgram(this.program, 0, cursor, store);
    cursor.expectEnd();
  }

  timeMsAt(start: number, end: number, typeIndex: number, reader: TimeReader): number {
    const type = this.enter(start, end, typeIndex);
    if (type.kind === 'string') return reader.ofText(cursor.bytes, passBytes(cursor, type), end);
    if (type.kind !== 'int' && type.kind !== 'long') {
      return isNumber(type) ? reader.ofNumber(readNumber(cursor, type)) : reader.ofOther();
    }
    const clockType = type.logicalType === undefined ? undefined : CLOCK_TYPES.get(type.logicalType);
    const time = cursor.readLong();
    return Number.isSafeInteger(time)
      ? reader.ofNumber(time, clockType)
      : reader.ofLong(cursor.high, cursor.low, clockType);
  }

  groupValueAt(start: number, end: number, typeIndex: number): GroupValue {
    const type = this.enter(start, end, typeIndex);
    switch (type.kind) {
      case 'boolean':
        return cursor.bytes[cursor.position] !== 0;
      case 'int':
      case 'long':
        return cursor.readExactLong();
      case 'float':
      case 'double':
        return readNumber(cursor, type);
      case 'enum':
        return type.symbols[cursor.readIndex(type.symbols.length)];
      case 'string':
        return textOfBytes(cursor.bytes.subarray(passBytes(cursor, type), end));
      case 'bytes':
      case 'fixed':
        if (type.decimal) return decimalGroupValue(cursor.bytes, passBytes(cursor, type), end, type.decimal);
        return Buffer.from(cursor.bytes.subarray(passBytes(cursor, type), end));
      case 'record': {
        if (!type.isDecimal) return null;
        const decimal = { scale: cursor.readLong(), precision: Infinity };
        return decimalGroupValue(cursor.bytes, cursor.advance(cursor.readLength()), end, decimal);
      }
      default:
        return null;
    }
  }

  private enter(start: number, end: number, typeIndex: number): AvroType {
    cursor.position = start;
    cursor.end = end;
    const type = this.program.types[typeIndex];
    return type.kind === 'union' ? type.branches[cursor.readIndex(type.branches.length)] : type;
  }
}
