import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../src/core/fault';
import { type Defer, runScript, UsageError } from '../test/support/script';
import { stopKeptBroker } from './broker';
import type { Tuning } from './engines/engine';
import { engineNamed } from './engines/engines';
import type { Result } from './measure/result';
import { runTrial } from './measure/trials';
import { parseOptions, USAGE } from './options';
import { markdownOf, progressLineOf } from './report/markdown';
import { append, readResults, settingOf } from './report/results-file';
import { Stages } from './stages';
import { planOf, type Step, STRONGEST } from './suites';
import { settled } from './tuning';
import { workloadNamed } from './workloads';

/** Builds the peers before anything is measured. One that can't be built fails its own runs only. */
function prepareEngines(plan: readonly Step[]): { versions: string[]; obstacles: Map<string, string> } {
  const versions: string[] = [];
  const obstacles = new Map<string, string>();
  // The strongest is Flink, or else a peer with tuning runs of its own in the plan.
  for (const name of new Set(plan.map(({ engine }) => (engine === STRONGEST ? 'flink' : engine)))) {
    try {
      versions.push(engineNamed(name).prepare());
    } catch (error) {
      obstacles.set(name, `it could not be built: ${messageOf(error)}`);
    }
  }
  return { versions, obstacles };
}

async function resultOf(stages: Stages, step: Step & Tuning, obstacle: string | undefined): Promise<Result> {
  const startMs = Date.now();
  const [engine, workload] = [engineNamed(step.engine), workloadNamed(step.workload)];
  const reason = engine.whyNot?.(workload);
  if (reason !== undefined) return { ...step, failure: reason, wasLeftOut: true, tookSeconds: 0 };
  let outcome: Partial<Result>;
  try {
    if (obstacle !== undefined) throw new Error(obstacle);
    outcome = await stages.lend(workload, (stage) => runTrial(stage, step.trial, engine, workload, step));
  } catch (error) {
    outcome = { failure: messageOf(error).replace(/\s+/g, ' ') };
  }
  return { ...step, ...outcome, tookSeconds: Math.round((Date.now() - startMs) / 1000) };
}

async function main(defer: Defer): Promise<void> {
  const args = process.argv.slice(2);
  const options = parseOptions(args);
  if (options.stopsBroker) return stopKeptBroker();
  if (options.reportFiles) return console.log(markdownOf(readResults(options.reportFiles)));
  if (!existsSync('/proc/self/stat')) throw new Error('The benchmark reads CPU time from /proc, so it needs Linux.');
  const plan = planOf(options);
  if (plan.length === 0) throw new UsageError('The chosen suites hold no run of those workloads and engines.');

  const { versions, obstacles } = prepareEngines(plan);
  const file = join(options.folder, 'results.jsonl');
  mkdirSync(options.folder, { recursive: true });
  const setting = settingOf(args, versions);
  append(file, setting);
  console.error(`Results, logs and profiles go to ${options.folder}`);
  const stages = new Stages(options);
  let isEnding = false;
  defer(() => {
    isEnding = true;
    return stages.close();
  });

  const results: Result[] = [];
  const deadlineMs = Date.now() + options.timeLimitMs;
  for (const [index, planned] of plan.entries()) {
    const step = settled(planned, results, options);
    const needed = plan.slice(index).map(({ workload }) => workloadNamed(workload).shape);
    if (!options.keepsBroker) await stages.keepOnly(needed).catch((error) => console.error(messageOf(error)));
    const obstacle = Date.now() > deadlineMs ? 'skipped, since --time-limit had passed' : obstacles.get(step.engine);
    const result = await resultOf(stages, step, obstacle);
    // A run that a signal has cut short says nothing about its engine.
    if (isEnding) throw new Error('Interrupted.');
    results.push(result);
    append(file, result);
    console.error(`[${index + 1}/${plan.length}] ${progressLineOf(result)}`);
    // After each run, so that an interrupted benchmark leaves its tables too.
    writeFileSync(join(options.folder, 'results.md'), `${markdownOf({ settings: [setting], results })}\n`);
  }

  console.log(markdownOf({ settings: [setting], results }));
  const failed = results.filter(({ engine, failure }) => engineNamed(engine).kind === 'worker' && failure);
  if (failed.length > 0) throw new Error(`${failed.length} of the worker's runs gave no figures.`);
}

runScript(USAGE, main);
