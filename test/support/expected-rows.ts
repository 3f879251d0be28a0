// The plainest possible calculation of what the worker should write. It shares no code with the product.

export interface Sample {
  readonly timeMs: number;
  readonly partition: number;
  readonly key: string | undefined;
  readonly values: Readonly<Record<string, number>>;
}

export type Row = Record<string, unknown>;

export interface Windowing {
  readonly sizeMs?: number;
  readonly groupBy?: 'key' | 'partition';
  /** Only the windows that end by then. */
  readonly closedThroughMs?: number;
}

export interface Comparison {
  readonly missing: Row[];
  readonly repeated: Row[];
  /** With other values than expected, or for a window that should have no row. */
  readonly wrong: { readonly row: Row; readonly expected: Row | undefined }[];
}

/** Python's statistics.quantiles(n=4). */
function quartile(sorted: readonly number[], which: number): number {
  const scaled = which * (sorted.length + 1);
  const above = Math.min(Math.max(Math.floor(scaled / 4), 1), sorted.length - 1);
  const weight = scaled - above * 4;
  return (sorted[above - 1] * (4 - weight) + sorted[above] * weight) / 4;
}

/** The seven default operations, under the default min_sample_size of 2. */
function statisticsOf(values: readonly number[]): Record<string, number> {
  const [first] = values;
  if (values.length < 2)
    return { min: first, q1: first, mean: first, median: first, stdev: first, q3: first, max: first };
  const sorted = [...values].sort((a, b) => a - b);
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return {
    min: sorted[0],
    q1: quartile(sorted, 1),
    mean,
    median: quartile(sorted, 2),
    stdev: Math.sqrt(squares / (values.length - 1)),
    q3: quartile(sorted, 3),
    max: sorted[sorted.length - 1],
  };
}

export function expectedRows(samples: readonly Sample[], windowing: Windowing = {}): Row[] {
  const { sizeMs = 1000, groupBy, closedThroughMs = Infinity } = windowing;
  const windows = new Map<string, { startMs: number; members: Sample[] }>();
  for (const sample of samples) {
    const startMs = Math.floor(sample.timeMs / sizeMs) * sizeMs;
    if (startMs + sizeMs > closedThroughMs) continue;
    const name = `${startMs} ${groupBy && sample[groupBy]}`;
    const window = windows.get(name) ?? { startMs, members: [] };
    windows.set(name, window);
    window.members.push(sample);
  }
  return [...windows.values()].map(({ startMs, members }) => {
    const row: Row = { time: (startMs + sizeMs / 2) / 1000, window_size: sizeMs / 1000, count: members.length };
    if (groupBy) row[groupBy] = members[0][groupBy];
    for (const field of Object.keys(members[0].values)) {
      const statistics = statisticsOf(members.map((sample) => sample.values[field]));
      for (const [operation, value] of Object.entries(statistics)) row[`${operation}_${field}`] = value;
    }
    return row;
  });
}

/** Gives the lowest of the partitions' highest times, which is the watermark while no partition is quiet. */
export function watermarkMs(samples: readonly Sample[], partitionCount: number): number {
  const highest = new Array<number>(partitionCount).fill(-Infinity);
  for (const { partition, timeMs } of samples) highest[partition] = Math.max(highest[partition], timeMs);
  return Math.min(...highest);
}

function identityOf(row: Row): string {
  return `${Math.round(Number(row.time) * 2000)} ${row.key} ${row.partition}`;
}

function agrees(row: Row, expected: Row): boolean {
  const isClose = (a: unknown, b: unknown): boolean =>
    typeof a === 'number' && typeof b === 'number' && Math.abs(a - b) <= 1e-9 * Math.max(1, Math.abs(b));
  const names = Object.keys(expected);
  return (
    Object.keys(row).length === names.length &&
    names.every((name) => row[name] === expected[name] || isClose(row[name], expected[name]))
  );
}

export function compareRows(rows: readonly Row[], expectedList: readonly Row[]): Comparison {
  const expectedById = new Map(expectedList.map((row) => [identityOf(row), row]));
  const comparison: Comparison = { missing: [], repeated: [], wrong: [] };
  const seen = new Set<string>();
  for (const row of rows) {
    const identity = identityOf(row);
    const expected = expectedById.get(identity);
    if (seen.has(identity)) comparison.repeated.push(row);
    if (!expected || !agrees(row, expected)) comparison.wrong.push({ row, expected });
    seen.add(identity);
  }
  for (const [identity, row] of expectedById) if (!seen.has(identity)) comparison.missing.push(row);
  return comparison;
}

export function isFlawless({ missing, repeated, wrong }: Comparison): boolean {
  return missing.length + repeated.length + wrong.length === 0;
}

export function describeComparison({ missing, repeated, wrong }: Comparison): string {
  const examples = Object.entries({ missing, repeated, wrong }).flatMap(([kind, rows]) =>
    rows.slice(0, 2).map((row) => `\n  ${kind}: ${JSON.stringify(row)}`),
  );
  return `${missing.length} missing, ${repeated.length} repeated, ${wrong.length} wrong${examples.join('')}`;
}
