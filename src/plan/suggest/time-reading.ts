import { DAY_MS } from '../../core/time/calendar';
import type { TimeUnit } from '../../core/output-spec';
import { numberToMs } from '../../formats/input/event-time';
import { TimeReader } from '../../formats/input/time/time-reader';
import { quantileOf } from './series';
import type { Column, Scalar, Table } from './table';

const YEAR_2000_MS = Date.UTC(2000, 0);
const MOST_AHEAD_MS = 366 * DAY_MS;
const UNITS: readonly TimeUnit[] = ['s', 'ms', 'us', 'ns'];
const DATES = [
  '%d/%m/%Y',
  '%m/%d/%Y',
  '%Y/%m/%d',
  '%d.%m.%Y',
  '%d-%m-%Y',
  '%m-%d-%Y',
  '%d %b %Y',
  '%d-%b-%Y',
  '%b %d %Y',
];
const CLOCKS = ['%H:%M:%S', '%H:%M:%S.%f', '%H:%M', '%I:%M:%S %p', '%H:%M:%S %z', '%H:%M:%S%z'];
/** The usual layouts besides ISO 8601. */
const PATTERNS = [
  ...DATES.flatMap((date) => CLOCKS.map((clock) => `${date} ${clock}`)),
  ...['%d/%b/%Y:%H:%M:%S %z', '%a, %d %b %Y %H:%M:%S %z', '%a, %d %b %Y %H:%M:%S GMT', '%a %b %d %H:%M:%S %Y'],
];
const NAMES_ZONE = /(?:Z|UTC|GMT|\]|:\d\d(?:[.,]\d+)? ?[+-]\d\d(?::?\d\d)?)$/i;

/** A field read as times. */
export interface TimeReading {
  /** By row, with NaN where there is none. */
  readonly timesMs: Float64Array;
  readonly example: string;
  /** Each is present where a setting has to give it. */
  readonly unit?: TimeUnit | 'auto';
  readonly pattern?: string;
  readonly lacksZone?: boolean;
  readonly doubt?: string;
}

function isPlausible(timeMs: number, nowMs: number): boolean {
  return timeMs >= YEAR_2000_MS && timeMs <= nowMs + MOST_AHEAD_MS;
}

/** The one unit in which the number is a date of this century. */
export function unitOf(value: number, nowMs: number): { unit: TimeUnit; timeMs: number } | undefined {
  if (!(value >= YEAR_2000_MS / 1000)) return undefined;
  const unit = UNITS.find((each) => isPlausible(numberToMs(value, each), nowMs));
  return unit && { unit, timeMs: numberToMs(value, unit) };
}

function byRow(column: Column, table: Table, read: (value: Scalar, index: number) => number): Float64Array {
  const timesMs = new Float64Array(table.messages.length).fill(NaN);
  column.values.forEach((value, index) => (timesMs[column.rows[index]] = read(value, index)));
  return timesMs;
}

/** The worker's own reader, so that what fits here fits there. */
function textReaderOf(pattern: string | undefined, zone: string | undefined): (text: string) => number {
  const reader = new TimeReader({ name: '', unit: 's', picksUnit: true, pattern, zone });
  return (text) => reader.ofString(text);
}

function readNumbers(column: Column, table: Table, nowMs: number, zone: string | undefined): TimeReading | undefined {
  const declaredUnit = column.declared?.clockUnit;
  if (declaredUnit === 'none' || declaredUnit === 'days') return undefined;
  const readIso = textReaderOf(undefined, zone);
  const units = new Set<TimeUnit>();
  const timesMs = byRow(column, table, (value, index) => {
    if (typeof value === 'string' && Number.isNaN(column.numbers[index])) return readIso(value);
    const reading = unitOf(column.numbers[index], nowMs);
    if (reading) units.add(reading.unit);
    return reading?.timeMs ?? NaN;
  });
  if (units.size === 0) return undefined;
  const example = String(column.numbers.find((value) => unitOf(value, nowMs)));
  return { timesMs, example, unit: declaredUnit ? undefined : units.size > 1 ? 'auto' : [...units][0] };
}

function readText(column: Column, table: Table, nowMs: number, zone: string | undefined): TimeReading | undefined {
  const isDated = (value: Scalar): value is string =>
    typeof value === 'string' && value.length <= 64 && /20\d\d/.test(value) && /\d:\d\d|T\d{4}/.test(value);
  const example = column.values.slice(0, 5).find(isDated);
  if (example === undefined) return undefined;
  const lacksZone = !NAMES_ZONE.test(example.trim());
  const fits = (pattern?: string): boolean => isPlausible(textReaderOf(pattern, zone)(example), nowMs);
  const readings = (fits() ? [undefined] : PATTERNS.filter(fits)).map((pattern) => {
    const read = textReaderOf(pattern, zone);
    const timesMs = byRow(column, table, (value) => read(String(value))).map((timeMs) =>
      isPlausible(timeMs, nowMs) ? timeMs : NaN,
    );
    const distancesMs = column.rows
      .map((row) => Math.abs(timesMs[row] - table.messages[row].stampMs))
      .filter(Number.isFinite);
    return {
      timesMs,
      example,
      pattern,
      lacksZone,
      readCount: distancesMs.length,
      distanceMs: quantileOf(distancesMs, 0.5),
    };
  });
  const best = readings.sort((a, b) => b.readCount - a.readCount || a.distanceMs - b.distanceMs).at(0);
  if (!best?.pattern) return best;
  // On 3 March both orders of day and month give the same date, and only the next day would tell them apart.
  const swapped = best.pattern.replace(/^%([dm])(.)%([dm])/, '%$3$2%$1');
  const rival = readings.find(
    ({ pattern, readCount }) => pattern !== best.pattern && pattern === swapped && readCount === best.readCount,
  );
  const isToldApart = !rival || (best.distanceMs < DAY_MS && rival.distanceMs > DAY_MS);
  return isToldApart ? best : { ...best, doubt: `${example} may have its day or its month first` };
}

export function readTimes(
  column: Column,
  table: Table,
  { nowMs, zone }: { nowMs: number; zone: string | undefined },
): TimeReading | undefined {
  return column.bareCount + column.quotedCount > column.textCount
    ? readNumbers(column, table, nowMs, zone)
    : readText(column, table, nowMs, zone);
}
