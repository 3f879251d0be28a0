import type { TimeField } from '../../../core/output-spec';
import { type Zone, zoneNamed } from '../../../core/time/zone';
import {
  type ClockType,
  type ClockUnit,
  isDecimalNumber,
  numberToMs,
  splitIntegerToMs,
  unitBySize,
} from '../event-time';
import { parseTimePattern, spellsNumber, type TimePattern } from '../../../core/time/time-pattern';
import { TimeText } from './time-text';

const MAX_TEXT_BYTES = 128;
const [SPACE, MINUS, ZERO] = [0x20, 0x2d, 0x30];
const DIGITS_BELOW_MS = { us: 3, ns: 6 };
/** Further from 1970, a day's offset could take a time out of the range of dates. */
const MOST_LOCAL_MS = 8e15;

const text = new TimeText();

/** Turns the values of one `timestamp_field` into whole milliseconds, or NaN. `type` is what a schema says of one. */
export class TimeReader {
  /** The Kafka timestamp of the record, which settles a local time that occurs twice. */
  sentMs = -1;
  /** Why the last value gave NaN, as what can follow "which". */
  problem = '';
  /** The last number that was too large for a date. */
  oversized: number | undefined = undefined;
  private readonly zone: Zone | undefined;
  private readonly pattern: TimePattern | undefined;
  private readonly spellsNumbers: boolean;

  constructor(readonly field: TimeField) {
    this.zone = field.zone === undefined ? undefined : zoneNamed(field.zone);
    this.pattern = field.pattern === undefined ? undefined : parseTimePattern(field.pattern);
    this.spellsNumbers = this.pattern !== undefined && spellsNumber(this.pattern);
  }

  ofNumber(time: number, type?: ClockType): number {
    if (this.spellsNumbers && !type) return this.ofString(String(time));
    const unit = this.unitOf(time, type);
    return unit === 'none' ? this.ofOther() : this.checked(numberToMs(time, unit), time, type);
  }

  /** Fills `timesMs` as `ofNumber` would. It leaves NaN wherever that takes more than arithmetic. */
  ofUsualNumbers(times: Float64Array, type: ClockType | undefined, timesMs: Float64Array): void {
    const isUsual = !this.pattern && !(type?.isLocal && this.zone);
    for (let index = 0; index < timesMs.length; index++) {
      const time = times[index];
      const unit = this.unitOf(time, type);
      const isExact = time > 0 && time <= Number.MAX_SAFE_INTEGER;
      timesMs[index] = isUsual && isExact && unit !== 'none' ? numberToMs(time, unit) : NaN;
    }
  }

  /** Exact for the integer `high * 2^27 + low`, which may be too large for a double. */
  ofLong(high: number, low: number, type?: ClockType): number {
    if (this.spellsNumbers && !type) return this.ofString(String((BigInt(high) << 27n) + BigInt(low)));
    const time = high * 2 ** 27 + low;
    const unit = this.unitOf(time, type);
    return unit === 'none' ? this.ofOther() : this.checked(splitIntegerToMs(high, low, unit), time, type);
  }

  ofString(value: string, type?: ClockType): number {
    const bytes = Buffer.from(value);
    return this.ofText(bytes, 0, bytes.length, type);
  }

  /** A number, a time by the pattern, or one in ISO 8601. */
  ofText(bytes: Buffer, start: number, end: number, type?: ClockType): number {
    if (end - start > MAX_TEXT_BYTES) return this.refuse('is too long for a time');
    while (start < end && bytes[start] <= SPACE) start++;
    while (start < end && bytes[end - 1] <= SPACE) end--;
    const isIso = end - start >= 10 && bytes[start + 4] === MINUS && bytes[start + 7] === MINUS;
    text.begin(bytes, start, end);
    if (this.pattern && text.readBy(this.pattern)) return this.ofTimeText();
    if (this.pattern && (text.problem || (this.spellsNumbers && !type && !isIso))) return this.refuseText();
    const timeMs = isIso ? undefined : this.ofNumberText(bytes, start, end, type);
    if (timeMs !== undefined) return timeMs;
    text.begin(bytes, start, end);
    return text.readIso() ? this.ofTimeText() : this.refuseText();
  }

  ofNothing(): number {
    return this.refuse('is what an absent field reads as');
  }

  /** For a value of a type that holds no time. */
  ofOther(): number {
    return this.refuse('is no point in time');
  }

  private ofNumberText(bytes: Buffer, start: number, end: number, type: ClockType | undefined): number | undefined {
    let time = 0;
    let position = start;
    for (; position < end && (bytes[position] - ZERO) >>> 0 <= 9; position++)
      time = 10 * time + (bytes[position] - ZERO);
    if (position === end && end > start) {
      if (time <= Number.MAX_SAFE_INTEGER) return this.ofNumber(time, type);
      const unit = this.unitOf(time, type);
      if (unit !== 'us' && unit !== 'ns') return this.ofNumber(time, type);
      let timeMs = 0;
      for (let at = start; at < end - DIGITS_BELOW_MS[unit]; at++) timeMs = 10 * timeMs + (bytes[at] - ZERO);
      return this.checked(numberToMs(timeMs, 'ms'), time, type);
    }
    const written = bytes.toString('latin1', start, end);
    if (!/^-\d{16,20}$/.test(written))
      return isDecimalNumber(written) ? this.ofNumber(Number(written), type) : undefined;
    return this.ofLong(Number(BigInt(written) >> 27n), Number(BigInt.asUintN(27, BigInt(written))), type);
  }

  private ofTimeText(): number {
    if (!Number.isNaN(text.offsetMs)) return text.localMs - text.offsetMs;
    return (text.zone ?? this.zone)?.instantAt(text.localMs, this.sentMs) ?? text.localMs;
  }

  private unitOf(time: number, type: ClockType | undefined): ClockUnit | 'none' {
    return type?.unit ?? (this.field.picksUnit ? unitBySize(time) : this.field.unit);
  }

  private checked(timeMs: number, time: number, type: ClockType | undefined): number {
    if (Number.isNaN(timeMs)) {
      if (Number.isFinite(time) && !type) this.oversized = time;
      return this.refuse(Number.isNaN(time) ? 'is no number' : 'is beyond any date (check timestamp_unit)');
    }
    return type?.isLocal && this.zone && Math.abs(timeMs) < MOST_LOCAL_MS
      ? this.zone.instantAt(timeMs, this.sentMs)
      : timeMs;
  }

  private refuseText(): number {
    const misfit = this.pattern
      ? 'does not fit timestamp_format'
      : 'is neither a number nor ISO 8601 (set timestamp_format)';
    return this.refuse(text.problem ?? misfit);
  }

  private refuse(problem: string): number {
    this.problem = problem;
    return NaN;
  }
}
