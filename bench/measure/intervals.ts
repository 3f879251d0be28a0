import type { Sample } from './sampler';

/** One measured stretch of steady state. */
export interface Interval {
  readonly seconds: number;
  readonly cpuSeconds: number;
  /** The part of `cpuSeconds` that a JVM spent compiling. */
  readonly compilerSeconds: number;
  readonly brokerSeconds: number;
  readonly messages: number;
  /** Live traffic only. */
  readonly p99DelayMs?: number;
}

/** When a window could close, and how long its row took from then. */
export interface Delay {
  readonly closableAtMs: number;
  readonly delayMs: number;
}

/** For each sample, the messages in whole windows that could be read by then. */
export function progressOf(
  sampleCount: number,
  readableAt: readonly (readonly number[])[],
  messagesPerWindow: number,
): number[] {
  const progress = new Array<number>(sampleCount).fill(0);
  for (const windows of readableAt) for (const sample of windows) progress[sample] += messagesPerWindow;
  for (let sample = 1; sample < sampleCount; sample++) progress[sample] += progress[sample - 1];
  return progress;
}

/** A row that never came counts as coming with the last sample. */
export function delaysOf(
  samples: readonly Sample[],
  readableAt: readonly (readonly number[])[],
  closableAtMs: readonly (readonly number[])[],
): Delay[] {
  return closableAtMs.flatMap((times, topic) =>
    times.map((timeMs, window) => ({
      closableAtMs: timeMs,
      delayMs: samples[readableAt[topic][window] ?? samples.length - 1].atMs - timeMs,
    })),
  );
}

function p99Of(delays: readonly Delay[], from: Sample, to: Sample): number | undefined {
  const within = delays.filter(({ closableAtMs }) => closableAtMs >= from.atMs && closableAtMs < to.atMs);
  return within.map(({ delayMs }) => delayMs).sort((a, b) => a - b)[Math.ceil(0.99 * within.length) - 1];
}

export function intervalOf(
  samples: readonly Sample[],
  progress: readonly number[],
  from: number,
  to: number,
  delays: readonly Delay[],
): Interval {
  const secondsOf = (name: 'atMs' | 'cpuMs' | 'compilerMs' | 'brokerMs'): number =>
    (samples[to][name] - samples[from][name]) / 1000;
  return {
    seconds: secondsOf('atMs'),
    cpuSeconds: secondsOf('cpuMs'),
    compilerSeconds: secondsOf('compilerMs'),
    brokerSeconds: secondsOf('brokerMs'),
    messages: progress[to] - progress[from],
    p99DelayMs: p99Of(delays, samples[from], samples[to]),
  };
}

export interface Span {
  readonly first: number;
  readonly last: number;
  readonly runs: number;
  /** A commit has ended when no further row comes for this long. Its topics may show it at different samples. */
  readonly quietMs: number;
}

/**
 * Cuts the samples from `first` to `last` into up to `runs` intervals that begin and end just as a commit ends. Where fewer
 * than two commits follow `first`, the last two are taken.
 */
export function intervalsOf(
  samples: readonly Sample[],
  progress: readonly number[],
  span: Span,
  delays: readonly Delay[],
): Interval[] {
  const steps = [...samples.keys()].filter((at) => progress[at] > progress[at - 1]);
  const nextMs = (index: number): number => samples[steps[index + 1] ?? samples.length - 1].atMs;
  const ends = steps.filter((at, index) => nextMs(index) - samples[at].atMs >= span.quietMs);
  // Rows that never stop coming have no such ends, and need none.
  const commits = (ends.length >= 2 ? ends : steps).filter((at) => at <= span.last);
  if (commits.length < 2) throw new Error('it committed rows only once; raise --scale or --interval');
  const warm = commits.filter((at, index) => at >= span.first || index >= commits.length - 2);
  const runs = Math.min(span.runs, warm.length - 1);
  const boundary = (run: number): number => warm[Math.round((run * (warm.length - 1)) / runs)];
  return Array.from({ length: runs }, (_, run) =>
    intervalOf(samples, progress, boundary(run), boundary(run + 1), delays),
  );
}
