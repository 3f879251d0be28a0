import type { Interval } from './intervals';

/** What one process of one engine did. Each kind of trial fills in its own part. */
export interface Figures {
  readonly intervals?: readonly Interval[];
  readonly warmUpSeconds?: number;
  /** The share of the measured CPU time that a JVM still spent compiling. */
  readonly compilerShare?: number;
  readonly peakBytes?: number;
  readonly firstRowMs?: number;
  readonly firstRowCpuMs?: number;
  /** From the start until every topic of a fleet has a row. */
  readonly everyTopicMs?: number;
  readonly rows?: number;
  readonly recomputedRows?: number;
  /** Live traffic only. */
  readonly offeredPerSecond?: number;
  readonly scrapeMs?: readonly number[];
  readonly longestPauseMs?: number;
  /** The worker's own words on being over `max_buffer_mb`. */
  readonly refusal?: string;
}

export interface Result extends Figures {
  readonly trial: string;
  readonly workload: string;
  readonly engine: string;
  /** Why there are no figures. */
  readonly failure?: string;
  /** With loading and checking. */
  readonly tookSeconds: number;
}
