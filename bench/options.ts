import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { UsageError, wholeNumber } from '../test/support/script';
import { ENGINES } from './engines/engines';
import type { Pace } from './measure/sampler';
import { CACHE_FOLDER } from './paths';
import { DEFAULT_SUITES, SUITES } from './suites';
import { WORKLOADS } from './workloads';

export interface Options {
  readonly suites: readonly string[];
  /** Absent: all that the suites hold. */
  readonly workloads: readonly string[] | undefined;
  readonly engines: readonly string[] | undefined;
  readonly pace: Pace;
  /** Absent: as many rounds as each suite says. */
  readonly starts: number | undefined;
  readonly scale: number;
  /** Absent: the worker's default, and each peer's best. */
  readonly commitIntervalMs: number | undefined;
  readonly peerThreads: number;
  readonly timeLimitMs: number;
  readonly nodeFlags: readonly string[];
  readonly workerEnv: Readonly<Record<string, string>>;
  readonly folder: string;
  readonly keepsBroker: boolean;
  readonly stopsBroker: boolean;
  readonly reportFiles: readonly string[] | undefined;
}

const SUITE_NAMES = Object.keys(SUITES);
const WORKLOAD_NAMES = WORKLOADS.map(({ name }) => name);
const ENGINE_NAMES = ENGINES.map(({ name }) => name);

export const USAGE = `Usage: npm run bench -- [flags]      See docs/benchmark.md.

  --suites LIST        ${DEFAULT_SUITES.join(', ')} (the default),
                       ${SUITE_NAMES.filter((name) => !DEFAULT_SUITES.includes(name)).join(', ')}
                       (--workloads alone implies compare)
  --quick              Short for --suites quick
  --workloads LIST     ${WORKLOAD_NAMES.slice(0, 8).join(', ')},
                       ${WORKLOAD_NAMES.slice(8, 16).join(', ')},
                       ${WORKLOAD_NAMES.slice(16).join(', ')}
  --engines LIST       ${ENGINE_NAMES.join(', ')}
                       (baseline is the built checkout in the folder $BASELINE; it and no-simd run only if named)
  --runs N             Measured intervals in each process (3)
  --starts N           Rounds, each with fresh processes (1 or 2, by suite and workload)
  --interval SECONDS   Length of an interval (1.5)
  --warm-up SECONDS    Shortest warm-up; the longest is six times as long (3)
  --scale FACTOR       Multiplies the backlogs and the number of live topics (1)
  --commit-ms N        Commit or checkpoint interval of every engine (200, or a peer's best)
  --peer-threads N     Stream threads of Kafka Streams, parallelism of Flink (1)
  --time-limit MINUTES Runs that have not begun by then are reported as skipped (75)
  --out FOLDER         For results.jsonl, logs and profiles (a new folder in the cache)
  --profile            Short for --node-flag=--cpu-prof
  --node-flag=FLAG     Passed to the worker's node; may be repeated
  --set NAME=VALUE     A variable of the worker's environment; may be repeated
  --keep               Use the kept broker and its backlogs, starting it if need be; it ends after two hours
  --stop               End the kept broker, and run nothing
  --report FILE        Print the tables of a results.jsonl, and run nothing; may be repeated`;

function listOf(flag: string, text: string | undefined, allowed: readonly string[]): string[] | undefined {
  const names = text?.split(',').map((name) => name.trim().toLowerCase());
  const unknown = names?.find((name) => !allowed.includes(name));
  if (unknown !== undefined) throw new UsageError(`--${flag} takes ${allowed.join(', ')}, not "${unknown}".`);
  return names;
}

function positive(flag: string, text: string, most: number): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0 && Number(text) <= most) return Number(text);
  throw new UsageError(`--${flag} must be a number above 0 and at most ${most}, not "${text}".`);
}

function variableOf(text: string): [string, string] {
  const match = /^(\w+)=(.*)$/s.exec(text);
  if (!match) throw new UsageError(`--set takes NAME=VALUE, not "${text}".`);
  return [match[1], match[2]];
}

export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      suites: { type: 'string' },
      workloads: { type: 'string' },
      engines: { type: 'string' },
      runs: { type: 'string', default: '3' },
      quick: { type: 'boolean', default: false },
      starts: { type: 'string' },
      interval: { type: 'string', default: '1.5' },
      'warm-up': { type: 'string', default: '3' },
      scale: { type: 'string', default: '1' },
      'commit-ms': { type: 'string' },
      'peer-threads': { type: 'string', default: '1' },
      'time-limit': { type: 'string', default: '75' },
      out: { type: 'string' },
      profile: { type: 'boolean', default: false },
      'node-flag': { type: 'string', multiple: true, default: [] },
      set: { type: 'string', multiple: true, default: [] },
      keep: { type: 'boolean', default: false },
      stop: { type: 'boolean', default: false },
      report: { type: 'string', multiple: true },
    },
  });
  const workloads = listOf('workloads', values.workloads, WORKLOAD_NAMES);
  const leastWarmUpMs = 1000 * positive('warm-up', values['warm-up'], 600);
  if (values.quick && values.suites !== undefined) throw new UsageError('Give --quick or --suites, not both.');
  const suites = values.quick ? ['quick'] : listOf('suites', values.suites, SUITE_NAMES);
  const commitMs = values['commit-ms'];
  return {
    suites: suites ?? (workloads ? ['compare'] : DEFAULT_SUITES),
    workloads,
    engines: listOf('engines', values.engines, ENGINE_NAMES),
    pace: {
      runs: wholeNumber('runs', values.runs, 1, 100),
      intervalMs: 1000 * positive('interval', values.interval, 600),
      leastWarmUpMs,
      mostWarmUpMs: 6 * leastWarmUpMs,
    },
    starts: values.starts === undefined ? undefined : wholeNumber('starts', values.starts, 1, 100),
    scale: positive('scale', values.scale, 10),
    commitIntervalMs: commitMs === undefined ? undefined : wholeNumber('commit-ms', commitMs, 10, 10_000),
    peerThreads: wholeNumber('peer-threads', values['peer-threads'], 1, 64),
    timeLimitMs: 60_000 * positive('time-limit', values['time-limit'], 1440),
    nodeFlags: [...(values.profile ? ['--cpu-prof'] : []), ...values['node-flag']],
    workerEnv: Object.fromEntries(values.set.map(variableOf)),
    folder: resolve(values.out ?? join(CACHE_FOLDER, 'runs', new Date().toISOString().replace(/[-:]|\..*/g, ''))),
    keepsBroker: values.keep,
    stopsBroker: values.stop,
    reportFiles: values.report,
  };
}
