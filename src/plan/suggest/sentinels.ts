import { extentOf } from './series';
import type { Column } from './table';

/** Codes for "no reading" that hardly ever are one. */
const SURE_CODES = [-999, -999.9, -999.99, -999.25, -9999, -9999.9, -9999.99, -99999, -999999, -32768, -(2 ** 31)];
/** Codes that are also ordinary readings: nines, the ends of integer types, and those in tenths and hundredths. */
const LIKELY_CODES = [
  ...[
    -1, -99, -99.9, -99.99, -127, -128, -32767, -3276.8, -327.68, -273.15, 255, 999, 999.9, 9999, 9999.9, 99999, 999999,
  ],
  ...[32767, 3276.7, 327.67, 65535, 6553.5, 655.35, 2 ** 31 - 1, 2 ** 32 - 1],
];
/** The largest float and netCDF's fill value are beyond this. */
const HUGE = 1e30;
const LEAST_DISTINCT_READINGS = 5;

function withFloats(codes: readonly number[]): Map<number, number> {
  return new Map(codes.flatMap((code) => [[Math.fround(code), code] as const, [code, code] as const]));
}

const SURE = withFloats(SURE_CODES);
const CODES = withFloats([...SURE_CODES, ...LIKELY_CODES]);

export interface Sentinels {
  /** As the messages hold them. */
  readonly values: readonly number[];
  /** As a setting should give them. */
  readonly written: readonly number[];
  readonly why: string;
  readonly isSure: boolean;
}

function roughly(value: number): number {
  return Number(value.toPrecision(4));
}

/** Well-known codes that lie far from all other values of the field. */
export function sentinelsOf(column: Column): Sentinels | undefined {
  const all = column.arrays.length > 0 ? column.arrays.flat() : column.numbers;
  const isCode = (value: number): boolean => CODES.has(value) || (Math.abs(value) >= HUGE && Number.isFinite(value));
  if (!all.some(isCode)) return undefined;
  const readings = all.filter((value) => Number.isFinite(value) && !isCode(value));
  const [lowest, highest] = extentOf(readings);
  const isVaried = new Set(readings).size >= LEAST_DISTINCT_READINGS;
  const distanceOf = (code: number): number => Math.max(lowest - code, code - highest) / (highest - lowest);
  const codes = [...new Set(all.filter(isCode))].sort((a, b) => a - b);
  const sure = codes.filter((code) => {
    if (readings.length === 0) return SURE.has(code) && codes.length === 1;
    if (SURE.has(code) || Math.abs(code) >= HUGE) return distanceOf(code) > 0.5;
    return isVaried && distanceOf(code) > (Math.abs(code) > 255 ? 1.5 : 3);
  });
  const values = sure.length > 0 ? sure : codes.filter((code) => isVaried && distanceOf(code) > 0.5);
  if (values.length === 0 || values.length > 4) return undefined;
  // A float field is compared as a float, so the short spelling serves.
  const written = values.map((value) => (column.declared?.isFloat ? (CODES.get(value) ?? value) : value));
  const others =
    readings.length > 0 ? `far from its other values, ${roughly(lowest)} to ${roughly(highest)}` : 'all that it holds';
  const claim = sure.length > 0 ? 'a usual code for no reading' : 'perhaps a code for no reading';
  return { values, written, why: `${written.join(' and ')}: ${claim}, and ${others}`, isSure: sure.length > 0 };
}
