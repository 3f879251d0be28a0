import type { TimeUnit } from '../../../core/output-spec';
import type { RecordBatch } from '../../../core/record-batch';
import { parseSchema } from '../../avro/parse-schema';
import type { AvroType } from '../../avro/types';
import { newTag } from '../../fields/marked-fields';
import type { RegisteredSchema } from '../../registered-schema';
import type { ColumnStore } from '../column-store';
import { numberToMs, splitIntegerToMs, textToMs } from '../event-time';
import { FRAME_BYTES } from '../framing';
import { isExactAsDouble } from '../groups/group-type';
import { type GroupValue, integerValue, textOfBytes } from '../groups/group-value';
import type { RecordReader, SourceSchema } from '../input-format';
import { ByteCursor } from './byte-cursor';
import { compile } from './compile';
import { FixedLayout } from './fixed-layout';
import { CLOCK_UNITS, flatten } from './flatten';
import { readPlain } from './plain';
import { type Program, runProgram } from './program';
import { checkRecord, decimalText, passBytes, readNumber } from './values';

const cursor = new ByteCursor();

export function parseAvro({ text, references }: RegisteredSchema): SourceSchema {
  const type = parseSchema(text, references);
  const { root, fields } = flatten(type);
  return {
    root,
    fields,
    compile: (bindings) => new AvroReader(compile(root, bindings)),
    check(body) {
      cursor.enter(body);
      checkRecord(cursor, type);
    },
    toPlain(body) {
      cursor.enter(body);
      return readPlain(cursor, type);
    },
  };
}

class AvroReader implements RecordReader {
  readonly tag = newTag();
  readonly certainScalars: number;
  readonly fixedLayout: FixedLayout | undefined;

  constructor(private readonly program: Program) {
    this.certainScalars = program.certainScalars;
    this.fixedLayout = FixedLayout.of(program);
  }

  read(batch: RecordBatch, index: number, store: ColumnStore): void {
    cursor.bytes = batch.bytes;
    cursor.view = batch.view;
    cursor.position = batch.valueStarts[index] + FRAME_BYTES;
    cursor.end = batch.valueStarts[index] + batch.valueLengths[index];
    runProgram(this.program, cursor, store);
  }

  timeMsAt(start: number, end: number, typeIndex: number, givenUnit: TimeUnit): number {
    const type = this.enter(start, end, typeIndex);
    switch (type.kind) {
      case 'double':
      case 'float':
        return numberToMs(readNumber(cursor, type), givenUnit);
      case 'int':
      case 'long': {
        const unit = CLOCK_UNITS.get(type.logicalType) ?? givenUnit;
        if (unit === 'none') return NaN;
        const time = cursor.readLong();
        return Number.isSafeInteger(time) ? numberToMs(time, unit) : splitIntegerToMs(cursor.high, cursor.low, unit);
      }
      case 'string':
        return textToMs(cursor.bytes.toString('latin1', passBytes(cursor, type), end), givenUnit);
      case 'bytes':
      case 'fixed':
        return type.decimal ? numberToMs(readNumber(cursor, type), givenUnit) : NaN;
      default:
        return NaN;
    }
  }

  groupValueAt(start: number, end: number, typeIndex: number): GroupValue {
    const type = this.enter(start, end, typeIndex);
    switch (type.kind) {
      case 'boolean':
        return cursor.bytes[cursor.position] !== 0;
      case 'int':
      case 'long': {
        const value = cursor.readLong();
        return Number.isSafeInteger(value) ? value : integerValue((BigInt(cursor.high) << 27n) + BigInt(cursor.low));
      }
      case 'float':
      case 'double':
        return readNumber(cursor, type);
      case 'enum':
        return type.symbols[cursor.readIndex(type.symbols.length)];
      case 'string':
        return textOfBytes(cursor.bytes.subarray(passBytes(cursor, type), end));
      case 'bytes':
      case 'fixed':
        if (!type.decimal) return Buffer.from(cursor.bytes.subarray(passBytes(cursor, type), end));
        if (isExactAsDouble(type.decimal)) return readNumber(cursor, type);
        return plainDecimal(decimalText(cursor.bytes, passBytes(cursor, type), end, type.decimal.scale));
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

/** `-1250e-2` becomes `-12.5`, whatever the scale. */
function plainDecimal(text: string): string {
  const [unscaled, scaleText] = text.split('e-');
  const scale = Number(scaleText);
  if (scale > 1000) return text;
  const digits = unscaled.replace('-', '').padStart(scale + 1, '0');
  const fraction = digits.slice(digits.length - scale).replace(/0+$/, '');
  return `${unscaled.startsWith('-') ? '-' : ''}${digits.slice(0, digits.length - scale)}${fraction && `.${fraction}`}`;
}
