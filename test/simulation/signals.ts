import assert from 'node:assert/strict';
import { sumLedgers } from '../../src/core/ledger';
import type { Rule } from '../../src/plan/rule';
import { runBackfill } from './backfills';
import { checkSignalRows, fatesOf } from './signal-verdict';
import { MAX_LATENESS_MS, signalRule, SignalWorkload } from './signal-workload';
import { compactSnapshots, tinyCommits, tinySnapshots, trimSource } from './snapshot-faults';
import { comeToRest, strike, troubleCommits } from './storm';
import { checkLedgers, checkpointsOf, latestCheckpoints } from './verdict';
import { plannerOf, SNAPSHOT_TOPIC, START_MS, type World } from './world';

const STORM_MS = 20_000;
const BACKLOG_MS = START_MS - 200_000;

/** Every kind of signal and both ways of closing, through all faults, live or in a backfill. */
export async function simulateSignals(world: World): Promise<void> {
  const { dice, time } = world;
  const groupBy = dice.pick([[], ['sensor'], ['sensor'], ['$key']]);
  const closesByGroup = groupBy.length > 0 && dice.chance(0.5);
  const isBatched = groupBy[0] !== '$key' && dice.chance(0.4);
  const allRules = Array.from({ length: dice.pick([1, 1, 2]) }, (_, index) => ({
    ...signalRule(dice, index, groupBy, closesByGroup),
    timeField: isBatched ? ({ name: 'at', unit: 'ms' } as const) : undefined,
  }));
  // A sample that is far out of order finds its place only among those that are kept.
  const mostKeptSamples = dice.pick([1, 1, 4096]);
  const repeatsOld = closesByGroup && mostKeptSamples > 1;
  const workload = new SignalWorkload(
    world,
    'source-0',
    closesByGroup || groupBy[0] === '$key',
    closesByGroup,
    repeatsOld,
    isBatched,
  );
  const { source, sent } = workload;
  const specs = plannerOf(allRules)([source.topic]).get(source.topic)?.outputs ?? [];
  const limits = {
    ...(dice.chance(0.7) && tinySnapshots(dice)),
    ...(dice.chance(0.3) && tinyCommits(dice)),
    ...(dice.chance(0.6) && { checkpointSeriesBytes: dice.pick([0, 1500]) }),
    mostKeptSamples,
  };
  world.trace(
    JSON.stringify([
      allRules.map(({ windowSizeMs, windowStepMs, signals, calendar }) => [
        windowSizeMs,
        windowStepMs,
        signals,
        calendar,
      ]),
      limits,
    ]),
  );
  if (dice.chance(0.15)) {
    workload.writeBacklog(BACKLOG_MS, BACKLOG_MS + 30_000);
    const range = { fromMs: BACKLOG_MS + dice.between(-2, 12) * 1000, toMs: BACKLOG_MS + dice.between(20, 35) * 1000 };
    await runBackfill(world, { rules: allRules, limits }, range, 1);
    for (const spec of specs) checkSignalRows(world, sent, spec, { range });
    return;
  }

  const endMs = START_MS + STORM_MS;
  if (dice.chance(0.5)) workload.writeBacklog(BACKLOG_MS, BACKLOG_MS + dice.between(2000, 15_000));
  workload.produceUntil(endMs);
  // An output that is added to a running topic has to read back for its carries.
  const isOneAdded = allRules.length > 1 && dice.chance(0.4);
  let rules: readonly Rule[] = isOneAdded ? allRules.slice(0, 1) : allRules;
  const shardCount = dice.between(1, 3);
  const startWorker = () => {
    const maxConcurrency = groupBy[0] === '$key' ? dice.between(1, 3) : 1;
    world.startWorker({ shardCount, limits, rules: rules.map((rule) => ({ ...rule, maxConcurrency })) });
  };
  startWorker();
  troubleCommits(world, endMs);
  while (time.nowMs() < endMs) {
    await time.runFor(dice.between(200, 4000));
    if (!isOneAdded && dice.chance(0.5)) trimSource(world, source, dice.pick(['delete', 'compact']));
    if (dice.chance(0.5)) compactSnapshots(world);
    if (dice.chance(0.05)) world.kafka.refusedUntilMs.set(SNAPSHOT_TOPIC, time.nowMs() + dice.between(300, 5000));
    strike(world, [workload], startWorker);
    if (rules !== allRules && time.nowMs() > START_MS + STORM_MS / 3) {
      world.killAll();
      rules = allRules;
    }
    if (world.workers.length === 0) startWorker();
  }
  await comeToRest(world, [workload], startWorker);
  if (specs.some(({ signals }) => signals?.emptyWindows === 'fill_live')) {
    await time.runFor(25_000 + (closesByGroup ? MAX_LATENESS_MS : 0));
    await comeToRest(world, [workload], startWorker);
  }

  const checkpoints = checkpointsOf(world, source.topic);
  const partitions = latestCheckpoints(checkpoints).flatMap((checkpoint) => checkpoint.partitions);
  partitions.sort((a, b) => a.partition - b.partition);
  checkLedgers(checkpoints);
  specs.forEach((spec, index) => {
    const progress = partitions.map((entry) => entry.outputs[index]);
    const isAdded = isOneAdded && index > 0;
    const isLive = spec.signals?.emptyWindows === 'fill_live';
    const closedToMs = isLive && !isAdded ? undefined : progress.map(({ openFromMs }) => openFromMs ?? -Infinity);
    checkSignalRows(world, sent, spec, { closedToMs, requiredFromMs: isAdded ? Infinity : undefined });
    if (isAdded) return;
    const { read, aggregated, filtered, dropped } = sumLedgers(progress.map(({ ledger }) => ledger));
    assert.deepEqual(
      { read, aggregated, filtered, late: dropped.late },
      fatesOf(sent, spec).ledger,
      `the ledger of ${spec.outputTopic} is wrong`,
    );
  });
}
