import { creditedRateOf, type Result, totalOf } from '../measure/result';

/** Medians over the rounds of one kind of run. A figure that wasn't measured is NaN. */
export interface Summary {
  readonly wasTried: boolean;
  readonly perCpuSecond: number;
  /** For each round, with a JVM's compiling left out. NaN where the round failed. */
  readonly creditedRates: readonly number[];
  readonly perSecond: number;
  readonly coreShare: number;
  readonly brokerCoreShare: number;
  readonly brokerMicrosPerMessage: number;
  readonly compilerShare: number;
  readonly peakMb: number;
  readonly firstRowSeconds: number;
  readonly everyTopicSeconds: number;
  readonly creationMs: number;
  readonly recoverySeconds: number;
  readonly p99DelayMs: number;
  readonly scrapeMs: number;
  readonly longestPauseMs: number;
  readonly rows: number;
  readonly refusal: string | undefined;
}

export function median(values: readonly (number | undefined)[]): number {
  const sorted = values.filter((value): value is number => Number.isFinite(value)).sort((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

export function summaryOf(results: readonly Result[]): Summary {
  const of = (figureOf: (result: Result) => number | undefined): number => median(results.map(figureOf));
  const ratio = (above: Parameters<typeof totalOf>[1], below: typeof above): number =>
    of((result) => totalOf(result, above) / totalOf(result, below));
  return {
    wasTried: results.length > 0,
    perCpuSecond: ratio('messages', 'cpuSeconds'),
    creditedRates: results.map(creditedRateOf),
    perSecond: ratio('messages', 'seconds'),
    coreShare: ratio('cpuSeconds', 'seconds'),
    brokerCoreShare: ratio('brokerSeconds', 'seconds'),
    brokerMicrosPerMessage: 1e6 * ratio('brokerSeconds', 'messages'),
    compilerShare: ratio('compilerSeconds', 'cpuSeconds'),
    peakMb: of((result) => result.peakBytes) / 1e6,
    firstRowSeconds: of((result) => result.firstRowMs) / 1000,
    creationMs: of((result) => result.creationMs),
    everyTopicSeconds: of((result) => result.everyTopicMs) / 1000,
    recoverySeconds: of((result) => result.recoveryMs) / 1000,
    p99DelayMs: median(results.flatMap(({ intervals = [] }) => intervals.map((interval) => interval.p99DelayMs))),
    scrapeMs: median(results.flatMap((result) => result.scrapeMs ?? [])),
    longestPauseMs: of((result) => result.longestPauseMs),
    rows: results.reduce((total, result) => total + (result.rows ?? 0), 0),
    refusal: results.find((result) => result.refusal)?.refusal,
  };
}

export function summarize(all: readonly Result[], trial: string, workload: string, engine = 'batch'): Summary {
  return summaryOf(all.filter((run) => run.trial === trial && run.workload === workload && run.engine === engine));
}

/** Each round's ratio of two kinds of run. */
export function ratiosOf(one: Summary, other: Summary): number[] {
  return one.creditedRates.map((rate, round) => rate / other.creditedRates[round]).filter(Number.isFinite);
}

/** Three significant digits, or a dash for what wasn't measured. */
export function figure(value: number, unit = ''): string {
  return Number.isFinite(value) ? value.toLocaleString('en-US', { maximumSignificantDigits: 3 }) + unit : '–';
}
