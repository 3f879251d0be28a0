import assert from 'node:assert/strict';
import type { TimeRange } from '../../src/core/time/window-grid';
import { BackfillJob } from '../../src/services/backfill/backfill-job';
import { fakeCluster } from './fake-cluster';
import { SETTLING_LIMIT_MS, troubleCommits } from './storm';
import { Process } from './virtual-time';
import { plannerOf, type WorkerSetup, type World } from './world';

/** Runs a backfill to its end, through kills and failed commits. */
export async function runBackfill(
  world: World,
  given: WorkerSetup,
  range: TimeRange,
  topicCount: number,
): Promise<void> {
  const { dice, time } = world;
  let job: BackfillJob | undefined;
  const surveyor = new Process(time);
  void BackfillJob.survey(range, plannerOf(given.rules), fakeCluster(world.kafka, surveyor, dice), surveyor).then(
    (each) => (job = each),
  );
  await time.runUntil(() => job !== undefined, SETTLING_LIMIT_MS);
  const setup = { ...given, shardCount: 1, backfill: job, maxBufferBytes: dice.pick([1 << 20, 64 << 20]) };
  troubleCommits(world, Infinity);
  for (let attempts = dice.between(0, 4); attempts > 0; attempts--) {
    world.startWorker(setup);
    await time.runFor(dice.between(500, 2500));
    world.killAll();
  }
  const isDone = await time.runUntil(() => {
    const { worker } = world.workers.at(0) ?? world.startWorker(setup);
    return job?.progressOf(worker).topicsDone === topicCount;
  }, SETTLING_LIMIT_MS);
  assert(isDone, 'the backfill did not end');
}
