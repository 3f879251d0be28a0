import type { Summaries } from './summaries';

/** A quantile as an exact fraction, so that its rank is found without rounding. */
export interface Fraction {
  readonly numerator: number;
  readonly denominator: number;
}

interface Traits {
  /** It counts something, so it is written as a long. */
  readonly isCount?: boolean;
  /** It is not in the unit of its field. */
  readonly losesUnit?: boolean;
  /** `min_sample_action` replaces it where the sample is too small. */
  readonly needsMinSample?: boolean;
}

/** A statistic that follows from a sample's moments, or from its first and last values. */
export interface SummaryOperation extends Traits {
  readonly needs: 'moments' | 'ends';
  /** Its value for each column. It is called for many columns at once, and never for a sample. */
  readonly valuesOf: (summaries: Summaries) => Float64Array;
}

export interface QuantileOperation extends Traits {
  readonly needs: 'ranks';
  readonly fraction: Fraction;
  /** As in Python, the quartiles of a small sample may lie beyond its extremes, and the median is a value or a mean. */
  readonly style: 'quartile' | 'median' | 'percentile';
}

/** A statistic of a series in the order of time, which begins with the value carried into the window. */
export interface SeriesOperation extends Traits {
  readonly needs: 'order';
  /** What is appended to the field's unit. */
  readonly unitSuffix?: string;
}

export type OperationDefinition = SummaryOperation | QuantileOperation | SeriesOperation;

function quantile(numerator: number, denominator: number, style: QuantileOperation['style']): QuantileOperation {
  return { needs: 'ranks', fraction: { numerator, denominator }, style, needsMinSample: true };
}

function standardErrors({ columnCount, deviation, count, scratch }: Summaries): Float64Array {
  for (let column = 0; column < columnCount; column++) scratch[column] = deviation[column] / Math.sqrt(count[column]);
  return scratch;
}

/** A line here is all that the settings, the schemas and the windows need to know of a statistic. */
const OPERATIONS = {
  min: { needs: 'moments', valuesOf: ({ min }) => min, needsMinSample: true },
  q1: quantile(1, 4, 'quartile'),
  mean: { needs: 'moments', valuesOf: ({ mean }) => mean, needsMinSample: true },
  median: quantile(1, 2, 'median'),
  stdev: { needs: 'moments', valuesOf: ({ deviation }) => deviation, needsMinSample: true },
  q3: quantile(3, 4, 'quartile'),
  max: { needs: 'moments', valuesOf: ({ max }) => max, needsMinSample: true },
  sum: { needs: 'moments', valuesOf: ({ sum }) => sum },
  var: { needs: 'moments', valuesOf: ({ variance }) => variance, losesUnit: true },
  sem: { needs: 'moments', valuesOf: standardErrors },
  first: { needs: 'ends', valuesOf: ({ first }) => first },
  last: { needs: 'ends', valuesOf: ({ last }) => last },
  count: { needs: 'moments', valuesOf: ({ count }) => count, isCount: true, losesUnit: true },
  twmean: { needs: 'order' },
  integral: { needs: 'order', unitSuffix: '*s' },
  coverage: { needs: 'order', losesUnit: true },
  changes: { needs: 'order', isCount: true, losesUnit: true },
  delta: { needs: 'order' },
  increase: { needs: 'order' },
  rate: { needs: 'order', unitSuffix: '/s' },
  resets: { needs: 'order', isCount: true, losesUnit: true },
  share: { needs: 'order', losesUnit: true },
  mode: { needs: 'order', losesUnit: true },
} satisfies Record<string, OperationDefinition>;

export type NamedOperation = keyof typeof OPERATIONS;
export const NAMED_OPERATIONS = Object.keys(OPERATIONS) as readonly NamedOperation[];

/** A percentile is spelt `p95` or `p99_9`. */
export type Operation = NamedOperation | `p${string}`;

const PERCENTILE = /^p(\d{1,2})(?:_(\d{1,4}))?$/;

function lookUp(name: string): OperationDefinition | undefined {
  if (Object.hasOwn(OPERATIONS, name)) return OPERATIONS[name as NamedOperation];
  const [, whole = '', decimals = ''] = PERCENTILE.exec(name) ?? [];
  const numerator = Number(whole + decimals);
  return numerator === 0 ? undefined : quantile(numerator, 100 * 10 ** decimals.length, 'percentile');
}

export function isOperation(name: string): name is Operation {
  return lookUp(name) !== undefined;
}

export function operationNamed(name: Operation): OperationDefinition {
  const definition = lookUp(name);
  if (!definition) throw new Error(`${name} is no operation`);
  return definition;
}

export function isQuantile(name: Operation): boolean {
  return operationNamed(name).needs === 'ranks';
}

export function needsOrder(name: Operation): boolean {
  return operationNamed(name).needs === 'order';
}

/** Splits the name of an output field. `p99_9_x` is p99_9 of x, not p99 of 9_x. */
export function splitStatisticName(name: string): { operation: Operation; field: string } | undefined {
  const words = name.split('_');
  for (let count = Math.min(2, words.length - 1); count > 0; count--) {
    const operation = words.slice(0, count).join('_');
    if (isOperation(operation)) return { operation, field: words.slice(count).join('_') };
  }
  return undefined;
}
