import type { AvroField } from '../traffic/payload';
import { PAYLOADS } from '../traffic/payloads';
import { groupFieldsOf } from '../traffic/source';
import { weightOf } from '../traffic/turns';
import { isOfCounters, type Workload } from '../workloads';

const RELATIVE_ERROR = 1e-9;
/** Of the values' size. The deviation of a constant column is nothing but rounding. */
const ROUNDING_ERROR = 1e-13;
const ROUGH_DEVIATION_ERROR = 1e-6;
const SKETCH_RANK_ERROR = 0.01;
/** Past this many values in a row, only evenly spaced columns are computed again. */
const MOST_VALUES_PER_ROW = 4e6;
const QUARTERS: Readonly<Record<string, number | undefined>> = { q1: 1, median: 2, q3: 3 };

/** Where an engine can't give the worker's numbers, and is held to its own definition. */
export interface Allowances {
  /** Its quartiles are SQL's `PERCENTILE_CONT`, and not those of Python's `statistics.quantiles`. */
  readonly hasInclusiveQuartiles?: boolean;
  /** Its deviation comes from a sum of squares, which loses half of the digits. */
  readonly hasRoughDeviation?: boolean;
}

export function countOf({ shape, windowMs }: Workload, group: number): number {
  return (windowMs / shape.periodMs) * weightOf(shape, group);
}

/** The fields that every engine's rows must have. */
export function outputFieldsOf({ shape, operations }: Workload): AvroField[] {
  const { fieldNames, arrayLength } = PAYLOADS[shape.payload];
  const type = arrayLength === undefined ? 'double' : { type: 'array', items: 'double' };
  return [
    { name: 'time', type: 'double' },
    { name: 'window_size', type: 'double' },
    { name: 'count', type: 'long' },
    ...groupFieldsOf(shape),
    ...fieldNames.flatMap((field) => operations.map((operation) => ({ name: `${operation}_${field}`, type }))),
  ];
}

/** By the textbook, sharing no code with any engine. */
function statisticOf(operation: string, sorted: Float64Array, { hasInclusiveQuartiles }: Allowances): number {
  const { length } = sorted;
  const quarter = QUARTERS[operation];
  if (length === 1 || operation === 'min') return sorted[0];
  if (operation === 'max') return sorted[length - 1];
  if (quarter !== undefined) {
    const rank = hasInclusiveQuartiles ? 1 + (quarter * (length - 1)) / 4 : (quarter * (length + 1)) / 4;
    const below = Math.min(Math.max(Math.floor(rank), 1), length - 1);
    return sorted[below - 1] + (rank - below) * (sorted[below] - sorted[below - 1]);
  }
  const mean = sorted.reduce((total, value) => total + value) / length;
  if (operation === 'mean') return mean;
  return Math.sqrt(sorted.reduce((total, value) => total + (value - mean) ** 2, 0) / (length - 1));
}

/** `readings` begin with the last one of the window before, if there is one. */
function counterStatisticOf(operation: string, readings: Float64Array, periodMs: number): number {
  const pairs = Array.from(readings.subarray(1), (value, index) => [readings[index], value]);
  if (operation === 'resets') return pairs.filter(([before, value]) => value < before).length;
  const increase = pairs.reduce((total, [before, value]) => total + (value < before ? value : value - before), 0);
  return operation === 'rate' ? increase / ((pairs.length * periodMs) / 1000) : increase;
}

/** The least and the most that a statistic may be. */
function boundsOf(workload: Workload, operation: string, values: Float64Array, allowances: Allowances): number[] {
  const quarter = QUARTERS[operation];
  if (workload.isSketched && quarter !== undefined) {
    const at = (fraction: number): number => values[Math.round(fraction * (values.length - 1))];
    return [at(quarter / 4 - SKETCH_RANK_ERROR), at(quarter / 4 + SKETCH_RANK_ERROR)];
  }
  const expected = isOfCounters(workload)
    ? counterStatisticOf(operation, values, workload.shape.periodMs)
    : statisticOf(operation, values, allowances);
  const rounding = allowances.hasRoughDeviation ? ROUGH_DEVIATION_ERROR : ROUNDING_ERROR;
  const error = RELATIVE_ERROR * Math.abs(expected) + (operation === 'stdev' ? rounding * Math.abs(values[0]) : 0);
  return [expected - error, expected + error];
}

/** A counter's readings in the order of time, or a gauge's valid values in the order of size. */
function valuesOf(workload: Workload, series: number, window: number, column: number): Float64Array {
  const { valueOf } = PAYLOADS[workload.shape.payload];
  const count = countOf(workload, series % workload.shape.groups);
  const carried = isOfCounters(workload) && window > 0 ? 1 : 0;
  const first = window * count - carried;
  const values = new Float64Array(count + carried).map((_, index) => valueOf(series, first + index, column));
  return isOfCounters(workload) ? values : values.filter((value) => !Number.isNaN(value)).sort();
}

/** Throws unless the row's statistics are those of the series' messages in that window. */
export function checkStatistics(
  workload: Workload,
  series: number,
  window: number,
  row: Readonly<Record<string, unknown>>,
  allowances: Allowances,
): void {
  const { fieldNames, arrayLength } = PAYLOADS[workload.shape.payload];
  const width = arrayLength ?? 1;
  const columns = fieldNames.length * width;
  const stride = Math.ceil((columns * countOf(workload, 0)) / MOST_VALUES_PER_ROW);
  for (let column = 0; column < columns; column += stride) {
    const values = valuesOf(workload, series, window, column);
    for (const operation of workload.operations) {
      const name = `${operation}_${fieldNames[Math.floor(column / width)]}`;
      const field = row[name];
      const actual: unknown = Array.isArray(field) && field.length === arrayLength ? field[column % width] : field;
      const [least, most] = boundsOf(workload, operation, values, allowances);
      if (typeof actual === 'number' && actual >= least && actual <= most) continue;
      const expected = (least + most) / 2;
      throw new Error(`${name} of series ${series}, window ${window} is ${String(actual)} and should be ${expected}`);
    }
  }
}
