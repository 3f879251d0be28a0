import type { Tuning } from '../engines/engine';
import type { Interval } from './intervals';

/** What one process of one engine did. Each kind of trial fills in its own part. */
export interface Figures {
  readonly intervals?: readonly Interval[];
  readonly warmUpSeconds?: number;
  readonly peakBytes?: number;
  readonly firstRowMs?: number;
  readonly firstRowCpuMs?: number;
  /** From the start until every topic of a fleet has a row. */
  readonly everyTopicMs?: number;
  /** Of one partition, by a broker that does nothing else. */
  readonly creationMs?: number;
  readonly rows?: number;
  readonly recomputedRows?: number;
  readonly recoveryMs?: number;
  readonly scrapeMs?: readonly number[];
  readonly longestPauseMs?: number;
  /** The worker's own words on being over `max_buffer_mb`. */
  readonly refusal?: string;
}

export interface Result extends Figures, Tuning {
  readonly trial: string;
  readonly workload: string;
  readonly engine: string;
  /** Why there are no figures. */
  readonly failure?: string;
  /** The engine has no job for the workload, so nothing ran. */
  readonly wasLeftOut?: boolean;
  /** With loading and checking. */
  readonly tookSeconds: number;
}

export function totalOf({ intervals = [] }: Figures, name: Exclude<keyof Interval, 'p99DelayMs'>): number {
  return intervals.reduce((total, interval) => total + interval[name], 0);
}

/** Messages per CPU second. A JVM is credited with the time that it still spent compiling, as if it were fully warm. */
export function creditedRateOf(run: Figures): number {
  return totalOf(run, 'messages') / (totalOf(run, 'cpuSeconds') - totalOf(run, 'compilerSeconds'));
}
