import type { Figures } from './result';
import type { Pace, Sample } from './sampler';
import type { Performance } from './stage';

const SETTLING_MS = 2000;

/**
 * Kills an engine under live traffic and starts it again at once. It has recovered when every topic has the row of a
 * window that could only close after the kill. The rows from before and after are checked as one run's.
 */
export async function recoveryFigures(
  { job, process, sampler, feed, finish }: Performance,
  pace: Pace,
): Promise<Figures> {
  await sampler.firstRow();
  await sampler.during(pace.leastWarmUpMs);
  const before = sampler.last.offsets;
  const killedAtMs = Date.now();
  await process.killAndRestart();
  // Offsets count markers and aborted rows too, so they only say when to stop looking.
  const isCaughtUp = ({ atMs, offsets }: Sample): boolean => {
    const dueRows = Math.max(atMs - killedAtMs, SETTLING_MS) / job.workload.windowMs;
    return offsets.every((offset, topic) => offset - before[topic] >= dueRows);
  };
  await sampler.until(isCaughtUp, 'recover');
  await sampler.during(SETTLING_MS);
  const { readableAt, rows, recomputedRows } = await finish();
  const recoveredAtMs = (feed?.closableAtMs ?? []).map((times, topic) => {
    const sample = readableAt[topic].at(times.findIndex((timeMs) => timeMs > killedAtMs));
    if (sample === undefined) throw new Error(`${job.outputs[topic]} has no row from after the kill`);
    return sampler.samples[sample].atMs;
  });
  return { rows, recomputedRows, recoveryMs: Math.max(...recoveredAtMs) - killedAtMs };
}
