import type { TimeUnit } from '../../core/output-spec';
import { DAY_MS } from '../../core/time/calendar';

/** `days` is the unit of Avro's `date`. */
export type ClockUnit = TimeUnit | 'days';

/** What a type says of its numbers. A time of day is no point in time, and has the unit `none`. */
export interface ClockType {
  readonly unit: ClockUnit | 'none';
  /** They count by a local clock, as if that were UTC. */
  readonly isLocal: boolean;
}

const UNITS = { millis: 'ms', micros: 'us', nanos: 'ns' } as const;

/** By Avro's logical type. */
export const CLOCK_TYPES = new Map<string | undefined, ClockType>([
  ['date', { unit: 'days', isLocal: true }],
  ...Object.entries(UNITS).flatMap(([name, unit]): [string, ClockType][] => [
    [`timestamp-${name}`, { unit, isLocal: false }],
    [`local-timestamp-${name}`, { unit, isLocal: true }],
    [`time-${name}`, { unit: 'none', isLocal: true }],
  ]),
]);

const MAX_DATE_MS = 8.64e15;
const DECIMAL_NUMBER = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

export function isDecimalNumber(text: string): boolean {
  return DECIMAL_NUMBER.test(text);
}

function withinDates(timeMs: number): number {
  // Adding zero turns -0 into 0.
  return Math.abs(timeMs) <= MAX_DATE_MS ? timeMs + 0 : NaN;
}

/** Each unit's times from 1973 to 5138 lie apart from those of the others. */
export function unitBySize(time: number): TimeUnit {
  const size = Math.abs(time);
  return size < 1e11 ? 's' : size < 1e14 ? 'ms' : size < 1e17 ? 'us' : 'ns';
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
