import { delaysOf, intervalOf, progressOf } from './intervals';
import { getFromWorker, longestPauseMs } from './operators';
import type { Figures } from './result';
import type { Pace, Sample } from './sampler';
import type { Performance } from './stage';

const START_TIMEOUT_MS = 400_000;
/** Asking for thousands of topics that don't exist yet costs the broker and the harness much. */
const START_SAMPLE_MS = 1500;
/** Sampling goes on for this long, so that a row that is still missing counts as well behind. */
const TAIL_MS = 3000;
const PROBING_MS = 8000;

async function scrapeMs({ job }: Performance): Promise<number> {
  const startMs = Date.now();
  const text = await getFromWorker(job, '/metrics');
  const lastTopic = job.source.topics.at(-1);
  if (!text.includes(`topic="${lastTopic}"`)) throw new Error(`its metrics don't name ${lastTopic}`);
  return Date.now() - startMs;
}

/** One interval of whole windows, since all topics' rows come in a burst. Scrapes follow while the traffic still flows. */
export async function fleetFigures(performance: Performance, pace: Pace): Promise<Figures> {
  const { job, process, sampler, feed } = performance;
  const { samples } = sampler;
  const { windowMs } = job.workload;
  const isEveryTopicOut = ({ offsets }: Sample): boolean => offsets.every((offset) => offset > 0);
  const everyTopic = await sampler.until(isEveryTopicOut, 'write to every topic', START_TIMEOUT_MS, START_SAMPLE_MS);
  await sampler.during(3 * pace.leastWarmUpMs);
  const from = samples.length - 1;
  await sampler.during(Math.ceil((3 * pace.runs * pace.intervalMs) / windowMs) * windowMs);
  const to = samples.length - 1;
  await sampler.during(TAIL_MS);

  const scrapes: number[] = [];
  while (scrapes.length < pace.runs) scrapes.push(await scrapeMs(performance));
  const pauseMs = await longestPauseMs(job, PROBING_MS);
  process.checkRunning();
  const { peakBytes } = process.tree.usage();
  const { readableAt, rows, recomputedRows } = await performance.finish();
  const progress = progressOf(samples.length, readableAt, windowMs / job.source.shape.periodMs);
  return {
    ...{ rows, recomputedRows, peakBytes },
    intervals: [intervalOf(samples, progress, from, to, delaysOf(samples, readableAt, feed?.closableAtMs ?? []))],
    everyTopicMs: samples[everyTopic].atMs - process.startedAtMs,
    creationMs: performance.creationMs,
    scrapeMs: scrapes,
    longestPauseMs: pauseMs,
  };
}
