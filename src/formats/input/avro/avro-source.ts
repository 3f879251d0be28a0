import type { TimeUnit } from '../../../core/output-spec';
import { type ClockUnit, numberToMs, splitIntegerToMs, textToMs } from '../event-time';
import { isExactAsDouble } from '../groups/group-type';
import { type GroupValue, integerValue, textOfBytes } from '../groups/group-value';
import { type MarkedFields, newTag } from '../../fields/marked-fields';
import type { ByteCursor } from './byte-cursor';
import { FixedLayout } from './fixed-layout';
import type { Program } from './program';
import type { AvroType } from '../../avro/types';
import { decimalText, passBytes, readNumber } from './values';

/** The unit that a logical type brings with it. A time of day is no point in time, and gives `none`. */
export function clockUnitOf(logicalType: string | undefined): ClockUnit | 'none' | undefined {
  switch (logicalType) {
    case 'timestamp-millis':
    case 'local-timestamp-millis':
      return 'ms';
    case 'timestamp-micros':
    case 'local-timestamp-micros':
      return 'us';
    case 'timestamp-nanos':
    case 'local-timestamp-nanos':
      return 'ns';
    case 'date':
      return 'days';
    case 'time-millis':
    case 'time-micros':
      return 'none';
    default:
      return undefined;
  }
}

/** One writer schema of one topic. */
export class AvroSource implements MarkedFields {
  readonly tag = newTag();
  readonly fixedLayout: FixedLayout | undefined;

  constructor(
    readonly program: Program,
    private readonly cursor: ByteCursor,
  ) {
    this.fixedLayout = FixedLayout.of(program);
  }

  timeMsAt(start: number, end: number, typeIndex: number, givenUnit: TimeUnit): number {
    const { cursor } = this;
    const type = this.enter(start, end, typeIndex);
    switch (type.kind) {
      case 'double':
      case 'float':
        return numberToMs(readNumber(cursor, type), givenUnit);
      case 'int':
      case 'long': {
        const unit = clockUnitOf(type.logicalType) ?? givenUnit;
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
    const { cursor } = this;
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
    this.cursor.position = start;
    this.cursor.end = end;
    const type = this.program.types[typeIndex];
    return type.kind === 'union' ? type.branches[this.cursor.readIndex(type.branches.length)] : type;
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
