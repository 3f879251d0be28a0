import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../test/support/until';
import type { Engine, Tuning } from '../engines/engine';
import { messagesPerRow, type Workload } from '../workloads';
import { fleetFigures } from './fleet';
import { delaysOf, type Interval, intervalsOf, progressOf } from './intervals';
import { getFromWorker, watchLikeOperators } from './operators';
import { cpuMsOf } from './process-tree';
import { recoveryFigures } from './recovery';
import type { Figures } from './result';
import type { Pace } from './sampler';
import type { Performance, Stage } from './stage';

/** Live sampling goes on for this long, so that the rows of the last measured windows are seen. */
const LIVE_TAIL_MS = 2000;
const LONG_WAIT_MS = 150_000;
const LONG_COMMIT_MS = 1000;
const SURVIVAL_MS = 5000;

async function steadyFigures({ job, process, sampler, feed, finish }: Performance, pace: Pace): Promise<Figures> {
  const { samples } = sampler;
  const firstRow = await sampler.firstRow();
  const first = await sampler.warmUp(pace);
  await sampler.steadyState(pace);
  const quietMs = job.commitIntervalMs >= LONG_COMMIT_MS ? job.commitIntervalMs / 8 : 0;
  if (quietMs > 0) await sampler.during(2 * quietMs);
  const span = { first, last: samples.length - 1, runs: pace.runs, quietMs };
  const warmUpSeconds = (samples[first].atMs - samples[firstRow].atMs) / 1000;
  if (job.outputs.length === 0) {
    const counts = samples.map(({ messages }) => messages);
    return { warmUpSeconds, intervals: intervalsOf(samples, counts, span, []) };
  }
  if (feed) await sampler.during(LIVE_TAIL_MS);
  const { readableAt, rowsPerWindow, ...checked } = await finish();
  const progress = progressOf(samples.length, readableAt, rowsPerWindow * messagesPerRow(job.workload));
  return {
    ...checked,
    warmUpSeconds,
    intervals: intervalsOf(samples, progress, span, delaysOf(samples, readableAt, feed?.closableAtMs ?? [])),
    peakBytes: sampler.last.peakBytes,
    firstRowMs: samples[firstRow].atMs - process.startedAtMs,
  };
}

async function firstRowFigures({ process, sampler, finish }: Performance): Promise<Figures> {
  await sampler.firstRow(LONG_WAIT_MS);
  const { rows, recomputedRows } = await finish();
  const { atMs, cpuMs, peakBytes } = sampler.last;
  return { rows, recomputedRows, peakBytes, firstRowCpuMs: cpuMs, firstRowMs: atMs - process.startedAtMs };
}

async function observedFigures(performance: Performance, pace: Pace): Promise<Figures> {
  const operators = watchLikeOperators(performance.job);
  try {
    const figures = await steadyFigures(performance, pace);
    if (operators.answered() === 0) throw new Error('it answered no round of scrapes and page requests');
    return figures;
  } finally {
    await operators.stop();
  }
}

async function overBufferFigures({ job, process, sampler }: Performance): Promise<Figures> {
  const isInError = async (): Promise<boolean> => {
    process.checkRunning();
    return /^kafkaaggregator_topic_error\{.*\} 1$/m.test(await getFromWorker(job, '/metrics').catch(() => ''));
  };
  await until(isInError, 'the topic to be in error');
  await sampler.during(SURVIVAL_MS);
  await getFromWorker(job, '/healthz');
  const refusal = /[^"]*max_buffer_mb[^"]*/i.exec(process.log())?.[0];
  if (refusal === undefined) throw process.failure('its log does not name max_buffer_mb');
  if (sampler.last.messages > 0) throw new Error('it wrote a row although it was over max_buffer_mb');
  return { refusal, peakBytes: sampler.last.peakBytes };
}

/** After a short backlog, once its last windows are out. */
async function idleFigures({ job, process, brokerPids, sampler, finish }: Performance, pace: Pace): Promise<Figures> {
  await sampler.firstRow();
  let changed = sampler.last;
  await sampler.until((sample) => {
    if (sample.messages !== changed.messages) changed = sample;
    return sample.messages >= sampler.backlog && sample.atMs - changed.atMs > 3000;
  }, 'write its last rows');
  const intervals: Interval[] = [];
  const durationMs = 3 * pace.intervalMs;
  while (intervals.length < pace.runs) {
    const { cpuMs } = process.tree.usage();
    const brokerMs = cpuMsOf(brokerPids);
    await sleep(durationMs);
    const cpuSeconds = (process.tree.usage().cpuMs - cpuMs) / 1000;
    intervals.push({
      seconds: durationMs / 1000,
      cpuSeconds,
      compilerSeconds: 0,
      brokerSeconds: (cpuMsOf(brokerPids) - brokerMs) / 1000,
      messages: 0,
    });
  }
  await sampler.during(100);
  const { rows, recomputedRows } = await finish();
  if (rows * messagesPerRow(job.workload) !== sampler.backlog) throw new Error(`it wrote only ${rows} rows`);
  return { intervals, rows, recomputedRows, peakBytes: sampler.last.peakBytes };
}

interface Method {
  readonly figuresOf: (performance: Performance, pace: Pace) => Promise<Figures>;
  readonly workerEnv?: Readonly<Record<string, string>>;
}

const METHODS = {
  steady: { figuresOf: steadyFigures },
  'first-row': { figuresOf: firstRowFigures },
  unobserved: { figuresOf: steadyFigures, workerEnv: { STATS_INTERVAL: '1h' } },
  observed: { figuresOf: observedFigures, workerEnv: { STATS_INTERVAL: '2s' } },
  scraped: { figuresOf: fleetFigures },
  recovery: { figuresOf: recoveryFigures },
  tuning: { figuresOf: steadyFigures },
  'over-buffer': { figuresOf: overBufferFigures },
  idle: { figuresOf: idleFigures },
} satisfies Record<string, Method>;

export type TrialName = keyof typeof METHODS;

/** Runs one process of an engine. It throws the reason if there are no figures, or if a row is wrong. */
export function runTrial(
  stage: Stage,
  trial: TrialName,
  engine: Engine,
  workload: Workload,
  tuning: Tuning,
): Promise<Figures> {
  const { figuresOf, workerEnv = {} }: Method = METHODS[trial];
  const pace = { ...stage.options.pace, intervalMs: stage.options.pace.intervalMs * (engine.intervalFactor ?? 1) };
  return stage.perform(engine, workload, { ...tuning, workerEnv }, (performance) => figuresOf(performance, pace));
}
