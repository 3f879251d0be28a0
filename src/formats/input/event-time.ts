import type { TimeUnit } from '../../core/output-spec';

/** `days` is the unit of Avro's `date`. */
export type ClockUnit = TimeUnit | 'days';

const MAX_DATE_MS = 8.64e15;
const DAY_MS = 86_400_000;
const DECIMAL_NUMBER = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const ISO_8601 =
  /^(\d{4})-?(\d\d)-?(\d\d)(?:[T ](\d\d)(?::?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)? ?(?:Z|UTC|([+-])(\d\d)(?::?(\d\d))?)?)?$/i;

export function isDecimalNumber(text: string): boolean {
  return DECIMAL_NUMBER.test(text);
}

function withinDates(timeMs: number): number {
  // Adding zero turns -0 into 0.
  return Math.abs(timeMs) <= MAX_DATE_MS ? timeMs + 0 : NaN;
}

/** Ticks in a millisecond, for the units that are not longer than one. */
export function ticksPerMs(unit: 'ms' | 'us' | 'ns'): number {
  return unit === 'ms' ? 1 : unit === 'us' ? 1e3 : 1e6;
}

/**
 * Rounds down to whole milliseconds. No double is 1700000000.001, and the nearest lies just below it, so a number within
 * one step of the doubles from a whole millisecond counts as that millisecond.
 */
export function numberToMs(time: number, unit: ClockUnit): number {
  const isLong = unit === 's' || unit === 'days';
  const factor = isLong ? (unit === 's' ? 1000 : DAY_MS) : ticksPerMs(unit);
  const nearestMs = Math.round(isLong ? time * factor : time / factor);
  const excess = time - (isLong ? nearestMs / factor : nearestMs * factor);
  const tolerance = Number.isSafeInteger(time) ? 0 : Math.abs(time) * Number.EPSILON;
  return withinDates(excess < -tolerance ? nearestMs - 1 : nearestMs);
}

/** Exact for the integer `high * 2^27 + low`, which may be too large for a double. */
export function splitIntegerToMs(high: number, low: number, unit: ClockUnit): number {
  if (unit === 's' || unit === 'days') return numberToMs(high * 2 ** 27 + low, unit);
  const divisor = ticksPerMs(unit);
  const highQuotient = Math.floor(high / divisor);
  const rest = (high - highQuotient * divisor) * 2 ** 27 + low;
  return withinDates(highQuotient * 2 ** 27 + Math.floor(rest / divisor));
}

/** A number in `unit`, or an ISO 8601 time, which is UTC when it names no zone. */
export function textToMs(rawText: string, unit: ClockUnit): number {
  if (rawText.length > 64) return NaN;
  const text = rawText.trim();
  if (/^-?\d{16,20}$/.test(text)) {
    const integer = BigInt(text);
    return splitIntegerToMs(Number(integer >> 27n), Number(BigInt.asUintN(27, integer)), unit);
  }
  return isDecimalNumber(text) ? numberToMs(Number(text), unit) : isoToMs(text);
}

function isoToMs(text: string): number {
  const match = ISO_8601.exec(text);
  if (!match) return NaN;
  const part = (index: number): number => Number(match[index] ?? 0);
  const date = new Date(0);
  date.setUTCFullYear(part(1), part(2) - 1, part(3));
  // A day such as 30 February would roll over into the next month. Second 60 is a leap second.
  if (date.getUTCMonth() !== part(2) - 1 || part(4) > 23 || part(5) > 59 || part(6) > 60) return NaN;
  if (part(9) > 23 || part(10) > 59) return NaN;
  const zoneMinutes = (match[8] === '-' ? -1 : 1) * (part(9) * 60 + part(10));
  const milliseconds = Number((match[7] ?? '').slice(0, 3).padEnd(3, '0'));
  return date.getTime() + ((part(4) * 60 + part(5) - zoneMinutes) * 60 + part(6)) * 1000 + milliseconds;
}
