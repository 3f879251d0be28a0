import type { Result } from '../measure/result';

/** Medians over all intervals and processes of one kind of run. A figure that wasn't measured is NaN. */
export interface Summary {
  readonly wasTried: boolean;
  readonly failures: readonly string[];
  readonly perCpuSecond: number;
  readonly perCpuSecondRange: readonly [number, number];
  readonly perSecond: number;
  readonly offeredPerSecond: number;
  readonly coreShare: number;
  readonly compilerShare: number;
  readonly peakMb: number;
  readonly firstRowSeconds: number;
  readonly everyTopicSeconds: number;
  readonly p99DelayMs: number;
  readonly scrapeMs: number;
  readonly longestPauseMs: number;
  readonly rows: number;
  readonly refusal: string | undefined;
}

function median(values: readonly (number | undefined)[]): number {
  const sorted = values.filter((value) => value !== undefined).sort((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

export function summarize(all: readonly Result[], trial: string, workload: string, engine = 'batch'): Summary {
  const starts = all.filter((result) => result.workload === workload && result.engine === engine);
  const results = starts.filter((result) => result.trial === trial);
  const intervals = results.flatMap((result) => result.intervals ?? []);
  const perCpuSecond = intervals.map(({ messages, cpuSeconds }) => messages / cpuSeconds);
  return {
    wasTried: results.length > 0,
    failures: results.flatMap(({ failure }) => failure ?? []),
    perCpuSecond: median(perCpuSecond),
    perCpuSecondRange: [Math.min(...perCpuSecond), Math.max(...perCpuSecond)],
    perSecond: median(intervals.map(({ messages, seconds }) => messages / seconds)),
    offeredPerSecond: median(results.map((result) => result.offeredPerSecond)),
    coreShare: median(intervals.map(({ cpuSeconds, seconds }) => cpuSeconds / seconds)),
    compilerShare: median(results.map((result) => result.compilerShare)),
    peakMb: median(results.map((result) => result.peakBytes)) / 1e6,
    firstRowSeconds: median(starts.map((result) => result.firstRowMs)) / 1000,
    everyTopicSeconds: median(results.map((result) => result.everyTopicMs)) / 1000,
    p99DelayMs: median(intervals.map((interval) => interval.p99DelayMs)),
    scrapeMs: median(results.flatMap((result) => result.scrapeMs ?? [])),
    longestPauseMs: median(results.map((result) => result.longestPauseMs)),
    rows: results.reduce((total, result) => total + (result.rows ?? 0), 0),
    refusal: results.find((result) => result.refusal)?.refusal,
  };
}

/** Three significant digits, or a dash for what wasn't measured. */
export function figure(value: number, unit = ''): string {
  return Number.isFinite(value) ? value.toLocaleString('en-US', { maximumSignificantDigits: 3 }) + unit : '–';
}
