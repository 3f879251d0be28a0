import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../test/support/until';
import type { Engine } from '../engines/engine';
import { messagesPerRow, type Workload } from '../workloads';
import { delaysOf, type Interval, intervalsOf, progressOf } from './intervals';
import { getFromWorker, longestPauseMs, watchLikeOperators } from './operators';
import type { Figures } from './result';
import { compilerShare, type Pace, type Sample } from './sampler';
import type { Performance, Stage } from './stage';

/** Live sampling goes on for this long, so that the rows of the last measured windows are seen. */
const LIVE_TAIL_MS = 2000;
const LONG_WAIT_MS = 150_000;
const PROBING_MS = 8000;
const SURVIVAL_MS = 5000;

async function steadyFigures({ job, process, sampler, feed, finish }: Performance, pace: Pace): Promise<Figures> {
  const { samples } = sampler;
  const isFleet = job.source.shape.liveSpreadMs !== undefined;
  const firstRow = await sampler.firstRow(isFleet ? LONG_WAIT_MS : undefined);
  // Creating thousands of topics and subjects is no steady state.
  const isEveryTopicOut = ({ offsets }: Sample): boolean => offsets.every((offset) => offset > 0);
  const started = isFleet ? await sampler.until(isEveryTopicOut, 'write to every topic', LONG_WAIT_MS) : undefined;
  const first = await sampler.warmUp(pace);
  const span = { first, last: await sampler.steadyState(pace), runs: pace.runs };
  const warmUpSeconds = (samples[first].atMs - samples[firstRow].atMs) / 1000;
  if (job.outputs.length === 0) {
    const counts = samples.map(({ messages }) => messages);
    return { warmUpSeconds, intervals: intervalsOf(samples, counts, span, []) };
  }
  if (feed) await sampler.during(LIVE_TAIL_MS);
  const { readableAt, rowsPerWindow, ...checked } = await finish();
  // A worker recovers from an error by itself, so right rows don't show that there was none.
  const error = /"level":"error".*"msg":"(.*)"/.exec(process.log())?.[1];
  if (error !== undefined) throw new Error(`it logged an error: ${error}`);
  const { topics, periodMs } = job.source.shape;
  const progress = progressOf(samples.length, readableAt, rowsPerWindow * messagesPerRow(job.workload));
  return {
    ...checked,
    warmUpSeconds,
    intervals: intervalsOf(samples, progress, span, delaysOf(samples, readableAt, feed?.closableAtMs ?? [])),
    compilerShare: compilerShare(samples[span.first], samples[span.last]),
    peakBytes: sampler.last.peakBytes,
    firstRowMs: samples[firstRow].atMs - process.startedAtMs,
    everyTopicMs: started === undefined ? undefined : samples[started].atMs - process.startedAtMs,
    offeredPerSecond: feed && (1000 * topics) / periodMs,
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

/** The scrapes come after the measured intervals, while the traffic still flows. */
async function scrapedFigures(performance: Performance, pace: Pace): Promise<Figures> {
  const scrapeMs: number[] = [];
  let peakBytes = 0;
  let pauseMs = 0;
  const finish: Performance['finish'] = async () => {
    while (scrapeMs.length < pace.runs) {
      const startMs = Date.now();
      const text = await getFromWorker(performance.job, '/metrics');
      scrapeMs.push(Date.now() - startMs);
      const lastTopic = performance.job.source.topics.at(-1);
      if (!text.includes(`topic="${lastTopic}"`)) throw new Error(`its metrics don't name ${lastTopic}`);
    }
    pauseMs = await longestPauseMs(performance.job, PROBING_MS);
    performance.process.checkRunning();
    peakBytes = performance.process.tree.usage().peakBytes;
    return performance.finish();
  };
  const longer = { ...pace, leastWarmUpMs: 4 * pace.leastWarmUpMs, intervalMs: 2 * pace.intervalMs };
  const figures = await steadyFigures({ ...performance, finish }, longer);
  return { ...figures, scrapeMs, longestPauseMs: pauseMs, peakBytes };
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
async function idleFigures({ job, process, sampler, finish }: Performance, pace: Pace): Promise<Figures> {
  await sampler.firstRow();
  let changed = sampler.last;
  await sampler.until((sample) => {
    if (sample.messages !== changed.messages) changed = sample;
    return sample.messages >= sampler.backlog && sample.atMs - changed.atMs > 3000;
  }, 'write its last rows');
  const intervals: Interval[] = [];
  const durationMs = 1.5 * pace.intervalMs;
  while (intervals.length < pace.runs) {
    const { cpuMs } = process.tree.usage();
    await sleep(durationMs);
    const cpuSeconds = (process.tree.usage().cpuMs - cpuMs) / 1000;
    intervals.push({ seconds: durationMs / 1000, cpuSeconds, messages: 0 });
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
  scraped: { figuresOf: scrapedFigures },
  'over-buffer': { figuresOf: overBufferFigures },
  idle: { figuresOf: idleFigures },
} satisfies Record<string, Method>;

export type TrialName = keyof typeof METHODS;

/** Runs one process of an engine. It throws the reason if there are no figures, or if a row is wrong. */
export function runTrial(stage: Stage, trial: TrialName, engine: Engine, workload: Workload): Promise<Figures> {
  const { figuresOf, workerEnv = {} }: Method = METHODS[trial];
  return stage.perform(engine, workload, workerEnv, (performance) => figuresOf(performance, stage.options.pace));
}
