import { engineNamed, PEERS } from './engines/engines';
import type { Tuning } from './engines/engine';
import { jdks } from './engines/jdks';
import { creditedRateOf, type Result } from './measure/result';
import type { Options } from './options';
import { type Step, STRONGEST } from './suites';
import { workloadNamed } from './workloads';

export const DEFAULT_COMMIT_MS = 200;

/** The run with the most messages per CPU second among the engines' tuning runs. */
export function bestTuningRun(results: readonly Result[], engines: readonly string[]): Result | undefined {
  return results
    .filter(({ trial, engine, failure }) => trial === 'tuning' && engines.includes(engine) && failure === undefined)
    .sort((one, other) => creditedRateOf(other) - creditedRateOf(one))[0];
}

function strongestFor(workload: string, results: readonly Result[]): string {
  const able = PEERS.filter((peer) => peer.whyNot?.(workloadNamed(workload)) === undefined).map(({ name }) => name);
  return bestTuningRun(results, able)?.engine ?? 'flink';
}

/** Fills in what a step leaves to the tuning runs before it: the peer, its JDK and its commit interval. */
export function settled(step: Step, results: readonly Result[], options: Options): Step & Tuning {
  const engine = step.engine === STRONGEST ? strongestFor(step.workload, results) : step.engine;
  const best = bestTuningRun(results, [engine]);
  // With live traffic a longer commit interval is a longer delay, and so another job.
  const isLive = workloadNamed(step.workload).shape.backlog === undefined;
  const tunedMs = isLive ? undefined : best?.commitIntervalMs;
  return {
    ...step,
    engine,
    commitIntervalMs: step.commitIntervalMs ?? options.commitIntervalMs ?? tunedMs ?? DEFAULT_COMMIT_MS,
    java: engineNamed(engine).isJvm ? (step.java ?? best?.java ?? jdks().at(-1)?.version) : undefined,
  };
}
