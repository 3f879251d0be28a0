import type { OutputSpec } from '../../src/core/output-spec';
import type { Rule } from '../../src/plan/rule';
import type { Dice } from './dice';
import { checkRollouts } from './rollout-verdict';
import { SCHEMA_TEXTS, type Source } from './source';
import { compactSnapshots, tinyCommits, tinySnapshots } from './snapshot-faults';
import { comeToRest, SETTLING_LIMIT_MS, strike, troubleCommits } from './storm';
import { checkpointsOf } from './verdict';
import { randomRule, Workload } from './workload';
import { plannerOf, reload, START_MS, type World } from './world';

const ROLLOUTS_MS = 25_000;

/** The next version of the rules. `history` ends with the present one. */
function changed(dice: Dice, history: readonly (readonly Rule[])[], mayResize: boolean): readonly Rule[] {
  const rules = history[history.length - 1];
  const one = dice.pick(rules);
  const fresh = randomRule(dice, 10 + history.length, one.groupBy);
  const others = rules.filter((rule) => rule !== one);
  const { windowSizeMs } = fresh;
  const isTumbling = one.windowStepMs === one.windowSizeMs;
  return dice.pick([
    [fresh, ...rules],
    [...others, fresh],
    others.length > 0 ? others : [...rules, fresh],
    [...rules].reverse(),
    isTumbling && mayResize ? [{ ...one, windowSizeMs, windowStepMs: windowSizeMs }, ...others] : [fresh],
    dice.pick(history),
    history.at(-2) ?? rules,
  ]);
}

/** Retention takes the start of a log, up to a reading that is no older than what goes. */
function expire(world: World, source: Source): void {
  const partition = world.dice.between(0, source.logs.length - 1);
  const offsets: number[] = [];
  let highestMs = -Infinity;
  for (const { offset, timestampMs, reading, mustDrop } of source.sent.filter((sent) => sent.partition === partition)) {
    if (mustDrop === 'future') continue;
    if (reading && reading.stamp >= highestMs) offsets.push(offset);
    highestMs = Math.max(highestMs, timestampMs);
  }
  const log = source.logs[partition];
  const offset = world.dice.pick([...offsets.slice(-20), log.length]);
  world.trace(`retention takes ${source.topic}[${partition}] up to ${offset}`);
  world.kafka.deleteBefore(log, offset);
  if (offset === log.length) source.expiredToMs[partition] = highestMs;
}

/** Rules, subjects and retention change between runs and in reloads, among all the other faults, and workers disagree meanwhile. */
export async function simulateRollouts(world: World, firstRules: readonly Rule[]): Promise<void> {
  const { dice, time } = world;
  const workload = new Workload(world, 'source-0', firstRules, 'punctual');
  const { source } = workload;
  if (dice.chance(0.5)) workload.writeBacklog(START_MS - 200_000, START_MS - 200_000 + dice.between(2000, 20_000));
  const history = [firstRules];
  const canSplit = firstRules[0].groupBy[0]?.startsWith('$');
  const shardCount = dice.between(1, 3);
  const hasRetention = dice.chance(0.4);
  const [isSaved, isInSteps] = [dice.chance(0.6), dice.chance(0.2)];
  const limits = { ...(isSaved && tinySnapshots(dice)), ...(isInSteps && tinyCommits(dice)) };
  // Otherwise a new size under the same name rightly holds the topic, until somebody chooses a cure.
  const mayResize = !isInSteps && !(isSaved && hasRetention);
  const presentRules = () => {
    const maxConcurrency = canSplit ? dice.between(1, 3) : 1;
    return history[history.length - 1].map((rule) => ({ ...rule, maxConcurrency }));
  };
  const startWorker = () => void world.startWorker({ shardCount, limits, rules: presentRules() });
  const reloads = dice.chance(0.5);
  const stopAll = () => {
    for (const { worker, process } of world.workers) {
      if (dice.chance(0.7)) process.after(0, () => worker.stop());
      else process.isDead = true;
    }
  };
  startWorker();
  await time.runUntil(() => checkpointsOf(world, source.topic).length > 0, SETTLING_LIMIT_MS);
  const endMs = time.nowMs() + ROLLOUTS_MS;
  workload.produceUntil(endMs);
  troubleCommits(world, endMs);
  while (time.nowMs() < endMs) {
    await time.runFor(dice.between(1000, 5000));
    if (dice.chance(0.3)) strike(world, [workload], startWorker);
    if (dice.chance(reloads ? 0.1 : 0.6)) stopAll();
    if (dice.chance(0.3)) await time.runFor(dice.between(0, 4000));
    if (hasRetention && dice.chance(0.4)) expire(world, source);
    const version = dice.between(0, 1);
    world.sourceRegistry.add(`${source.topic}-value`, SCHEMA_TEXTS[version], version + 1);
    const rules = changed(dice, history, mayResize);
    if (dice.chance(0.5)) compactSnapshots(world);
    history.push(rules);
    world.trace(
      `rules: ${JSON.stringify(rules.map((each) => [each.topicRenameFormat, each.windowSizeMs, each.windowStepMs, each.timeField?.name]))}`,
    );
    // The file reaches each worker at another time, and some not at all.
    for (const running of reloads ? world.workers.filter(() => dice.chance(0.9)) : []) {
      const own = presentRules();
      running.process.after(dice.between(0, 900), () => reload(running.worker, own));
    }
    if (world.workers.length < (reloads ? 2 : 4)) startWorker();
  }
  world.killAll();
  await comeToRest(world, [workload], startWorker);
  const specsOf = (rules: readonly Rule[]): readonly OutputSpec[] =>
    plannerOf(rules)([source.topic]).get(source.topic)?.outputs ?? [];
  checkRollouts(world, source, history.map(specsOf));
}
