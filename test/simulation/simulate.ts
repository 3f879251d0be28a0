import assert from 'node:assert/strict';
import { decodeCheckpoint, encodeCheckpoint } from '../../src/storage/checkpoints/checkpoint-codec';
import type { OutputProgress } from '../../src/core/aggregation/progress';
import type { Rule } from '../../src/plan/rule';
import { runBackfill } from './backfills';
import { simulateSignals } from './signals';
import { simulateRollouts } from './rollouts';
import {
  asOlderReleaseSees,
  compactSnapshots,
  damageSnapshots,
  tinyCommits,
  tinySnapshots,
  trimSource,
} from './snapshot-faults';
import { comeToRest, strike, troubleCommits } from './storm';
import { checkRows, checkTopic } from './verdict';
import { randomRules, Workload } from './workload';
import { plannerOf, SNAPSHOT_TOPIC, START_MS, World, type RunningWorker } from './world';

const STORM_MS = 20_000;

/** A safeguard to take out, to show that the simulation would notice. */
export type Sabotage =
  | 'no-fencing'
  | 'no-skipping-of-closed-windows'
  | 'no-parking'
  | 'no-marks'
  | 'no-snapshots'
  | 'no-partly-closed'
  | 'no-series';

export interface SimulationOptions {
  readonly sabotage?: Sabotage;
  /** Counters, angles and states, in place of gauges. */
  readonly signals?: boolean;
  readonly trace?: (line: string) => void;
}

function forgetting(forgotten: Partial<OutputProgress>): (value: Buffer) => Buffer {
  return (value) => {
    const checkpoint = decodeCheckpoint(value, 'in transit');
    const partitions = checkpoint.partitions.map((entry) => ({
      ...entry,
      outputs: entry.outputs.map((output) => ({ ...output, ...forgotten })),
    }));
    return encodeCheckpoint({ ...checkpoint, partitions });
  };
}

function forgetParkedOutputs(value: Buffer): Buffer {
  const checkpoint = decodeCheckpoint(value, 'in transit');
  return encodeCheckpoint({
    ...checkpoint,
    partitions: checkpoint.partitions.map((entry) => ({ ...entry, parked: [] })),
  });
}

async function simulateLive(world: World, rules: readonly Rule[], sabotage?: Sabotage): Promise<void> {
  const { dice, time } = world;
  const endMs = START_MS + STORM_MS;
  const workloads = Array.from(
    { length: dice.between(1, 3) },
    (_, index) => new Workload(world, `source-${index}`, rules),
  );
  for (const workload of workloads) {
    if (dice.chance(0.6)) workload.writeBacklog(START_MS - 200_000, START_MS - 200_000 + dice.between(2000, 20_000));
    workload.produceUntil(endMs);
  }
  // Workers started at different times disagree on max_concurrency, as they do during a rollout.
  const canSplit = rules[0].groupBy[0]?.startsWith('$');
  const setup = { shardCount: dice.between(1, 4), maxBufferBytes: dice.pick([2 << 20, 64 << 20]) };
  // Either the sources keep only what the snapshots lack, or the snapshots can't be relied on.
  const snapshots = dice.pick(['none', 'needed', 'needed', 'unreliable']);
  const limits = { ...(snapshots !== 'none' && tinySnapshots(dice)), ...(dice.chance(0.3) && tinyCommits(dice)) };
  const older: RunningWorker[] = [];
  const startWorker = () => {
    const maxConcurrency = canSplit ? dice.between(1, 3) : 1;
    const own = { ...setup, rules: rules.map((rule) => ({ ...rule, maxConcurrency })) };
    const isOlder = snapshots === 'unreliable' && time.nowMs() < endMs && dice.chance(0.3);
    if (isOlder) older.push(world.startWorker({ ...own, view: asOlderReleaseSees }));
    else world.startWorker({ ...own, limits, view: sabotage === 'no-snapshots' ? asOlderReleaseSees : undefined });
  };
  const ofSnapshots = {
    'damaged snapshots': () => damageSnapshots(world),
    'refused snapshots': () => world.kafka.refusedUntilMs.set(SNAPSHOT_TOPIC, time.nowMs() + dice.between(300, 8000)),
  };
  for (let count = dice.between(1, 3); count > 0; count--) time.after(dice.between(0, 2000), startWorker);
  troubleCommits(world, endMs);
  while (time.nowMs() < endMs) {
    await time.runFor(dice.between(200, 4000));
    if (snapshots === 'needed')
      for (const { source } of workloads) trimSource(world, source, dice.pick(['delete', 'compact']));
    if (dice.chance(0.5)) compactSnapshots(world);
    if (snapshots === 'unreliable' && dice.chance(0.4)) dice.pick(Object.values(ofSnapshots))();
    strike(world, workloads, startWorker);
    if (world.workers.length === 0) startWorker();
  }

  for (const { process } of older) process.isDead = true;
  await comeToRest(world, workloads, startWorker);
  const plans = plannerOf(rules)(workloads.map(({ source }) => source.topic));
  for (const { source } of workloads) checkTopic(world, source, plans.get(source.topic)?.outputs ?? []);
}

async function simulateBackfill(world: World, rules: readonly Rule[]): Promise<void> {
  const { dice } = world;
  const firstMs = START_MS - 200_000;
  const workloads = Array.from(
    { length: dice.between(1, 2) },
    (_, index) => new Workload(world, `source-${index}`, rules, 'clean'),
  );
  for (const workload of workloads) workload.writeBacklog(firstMs, firstMs + 40_000);
  const range = { fromMs: firstMs + dice.between(-3000, 15_000), toMs: firstMs + dice.between(25_000, 45_000) };
  await runBackfill(
    world,
    { rules, limits: dice.chance(0.3) ? tinyCommits(dice) : undefined },
    range,
    workloads.length,
  );
  const plans = plannerOf(rules)(workloads.map(({ source }) => source.topic));
  for (const { source } of workloads) {
    for (const spec of plans.get(source.topic)?.outputs ?? []) checkRows(world, source.sent, spec, range);
  }
}

/** Throws if a row is missing, repeated or wrong, or a ledger is. The seed decides everything. */
export async function simulate(seed: number, { sabotage, signals, trace }: SimulationOptions = {}): Promise<World> {
  const world = new World(seed);
  if (trace) world.trace = (line) => trace(`${String(world.time.nowMs() - START_MS).padStart(7)} ${line}`);
  world.usesBatchWriter = seed % 3 === 0 && !sabotage;
  if (seed % 7 < 2) world.limits = { restMsPerTask: 700 };
  world.kafka.isFencing = sabotage !== 'no-fencing';
  if (sabotage === 'no-skipping-of-closed-windows') world.kafka.tamper = forgetting({ openFromMs: undefined });
  if (sabotage === 'no-partly-closed') world.kafka.tamper = forgetting({ partlyClosed: undefined });
  if (sabotage === 'no-series') world.kafka.tamper = forgetting({ series: undefined });
  if (sabotage === 'no-parking') world.kafka.tamper = forgetParkedOutputs;
  if (sabotage === 'no-marks') world.kafka.keepsMarks = false;
  const rules = randomRules(world.dice);
  if (!signals) world.trace(JSON.stringify(rules));
  const scenario: typeof simulateLive =
    seed % 10 === 0 ? simulateBackfill : seed % 2 === 0 ? simulateLive : simulateRollouts;
  await (signals ? simulateSignals(world) : scenario(world, rules, sabotage));
  assert.equal(world.failures.length, 0, String(world.failures[0]));
  const bugs = world.logs.filter((entry) => entry.details?.code === 'internal');
  assert.equal(bugs.length, 0, bugs[0]?.message);
  return world;
}
