import assert from 'node:assert/strict';
import { SESSION_TIMEOUT_MS } from './fake-group';
import type { Workload as GaugeWorkload } from './workload';
import { START_MS, type World } from './world';

type Workload = Pick<GaugeWorkload, 'source' | 'mayHaveLateRecords' | 'addPartition'>;

export const SETTLING_LIMIT_MS = 600_000;

/** Kills or freezes workers at every step of a commit, aborts commits, and hides their outcome. */
export function troubleCommits(world: World, endMs: number): void {
  const { dice, time } = world;
  const rate = dice.pick([0, 0.002, 0.01]);
  world.mishap = (step, process) => {
    if (time.nowMs() >= endMs || !dice.chance(rate)) return undefined;
    const kind = dice.pick(['kill', 'freeze', 'abort', 'unknown'] as const);
    world.trace(`${kind} before the step ${step}`);
    if (kind === 'kill') process.isDead = true;
    if (kind === 'freeze') process.freeze(dice.between(SESSION_TIMEOUT_MS, 3 * SESSION_TIMEOUT_MS));
    return kind === 'unknown' || kind === 'abort' ? kind : undefined;
  };
}

export function strike(world: World, workloads: readonly Workload[], startWorker: () => void): void {
  const { dice, kafka, time } = world;
  const victim = world.workers.length > 0 ? dice.pick(world.workers) : undefined;
  const untilMs = time.nowMs() + dice.between(300, 3 * SESSION_TIMEOUT_MS);
  const workload = dice.pick(workloads);
  const faults: Record<string, () => unknown> = {
    kill: () => victim && (victim.process.isDead = true),
    stop: () => victim?.process.after(0, () => victim.worker.stop()),
    freeze: () => victim?.process.freeze(untilMs - time.nowMs()),
    'cut off': () => victim && (victim.process.cutOffUntilMs = untilMs),
    join: () => world.workers.length < 4 && startWorker(),
    'broker outage': () => (kafka.downUntilMs = Math.max(kafka.downUntilMs, untilMs)),
    'registry outage': () => (dice.pick([world.sourceRegistry, world.internalRegistry]).downUntilMs = untilMs),
    'refused output': () => kafka.refusedUntilMs.set(`${workload.source.topic}-out0`, untilMs),
    'new partition': () => workload.mayHaveLateRecords && workload.addPartition(),
  };
  const name = dice.pick(Object.keys(faults));
  world.trace(`${name}: ${victim?.worker.name} or ${workload.source.topic}, until ${untilMs - START_MS}`);
  faults[name]();
}

function isAtRest(world: World, workloads: readonly Workload[]): boolean {
  const supervisors = world.workers.flatMap(({ worker }) => worker.supervisors());
  const positions = new Map<string, number>();
  for (const { run, isSettled, topic } of supervisors) {
    if (!run || !isSettled || run.task.isCatchingUp) return false;
    if (run.task.processor.aggregations.some((each) => each.openWindows > 0)) return false;
    for (const { id, position } of run.task.partitions) positions.set(`${topic}/${id}`, position);
  }
  return workloads.every(({ source }) =>
    source.logs.every((log, partition) => {
      const key = `${source.topic}/${partition}`;
      return positions.get(key) === log.length && world.kafka.consumerGroupOffsets.get(key) === log.length;
    }),
  );
}

/** Runs until all is read, every window has closed, and that is committed. */
export async function comeToRest(world: World, workloads: readonly Workload[], startWorker: () => void): Promise<void> {
  const { time } = world;
  await time.runFor(Math.max(0, world.kafka.downUntilMs - time.nowMs()) + 1000);
  const settle = () =>
    time.runUntil(() => {
      if (world.workers.length === 0) startWorker();
      return isAtRest(world, workloads);
    }, SETTLING_LIMIT_MS);
  await settle();
  // A worker that is still frozen gets its chance to do harm.
  await time.runUntil(
    () => world.workers.every(({ worker }) => time.nowMs() - worker.lastTickMs < 500),
    SETTLING_LIMIT_MS,
  );
  await time.runFor(500);
  // Its return can begin a regrouping, in the middle of which the ledgers are in a handoff.
  const isDone = await settle();
  for (const view of world.workers.flatMap(({ worker }) => [...worker.ownTasks()])) {
    const { topic, taskIndex: group, state, fault, openWindows, partitions } = view;
    world.trace(JSON.stringify({ topic, group, state, fault: fault?.message, openWindows, partitions }));
  }
  assert(isDone, 'the workers did not catch up');
}
