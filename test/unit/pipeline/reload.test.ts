import { tinyCommits } from '../../simulation/snapshot-faults';
import { reload, ruleWith } from '../../simulation/world';
import { Site } from '../notices/site';
import { Scene, sized } from './scene';

test('a reload saves the open windows first, so the source need not have their records any more', async () => {
  const scene = new Scene();
  scene.fill(0, 100);
  const worker = await scene.run([sized(120)]);
  scene.kafka.deleteBefore(scene.source.logs[0], 100);
  reload(worker, [ruleWith(sized(120, { maxGroups: 5 }))]);
  await scene.world.time.runFor(3000);
  scene.fill(100, 125);
  await scene.world.time.runFor(3000);
  expect(scene.rows('out-120')).toEqual(['0: 120']);
  expect(scene.logged('error')).toEqual([]);
});

test('a reload in the middle of a large window finishes it under the old settings', async () => {
  const scene = new Scene(30);
  scene.fill(0, 25);
  const grouped = { groupBy: ['sensor'] };
  const worker = await scene.run([sized(10, grouped)], 0, { limits: tinyCommits(scene.world.dice) });
  await scene.world.time.runUntil(() => scene.partitions.some(({ outputs }) => outputs[0].partlyClosed), 60_000);
  expect(scene.rows('out-10').length).toBeLessThan(30);
  reload(worker, [ruleWith(sized(10, { ...grouped, windowSizeMs: 5000 }))]);
  await scene.world.time.runFor(60_000);
  expect(scene.logged('error')).toEqual([]);
  expect(scene.rows('out-10').sort()).toEqual(['0: 10', '10: 5', '15: 5'].flatMap((row) => Array(30).fill(row)));
});

test('a topic that the rules drop stops, and goes on where it stood when they take it back', async () => {
  const scene = new Scene();
  scene.fill(0, 15);
  const worker = await scene.run([sized(10)]);
  reload(worker, [ruleWith(sized(10, { excludedTopics: ['*'] }))]);
  await scene.world.time.runFor(1500);
  scene.fill(15, 35);
  await scene.world.time.runFor(5000);
  expect([scene.rows('out-10'), [...worker.ownTasks()], worker.problems]).toEqual([
    ['0: 10'],
    [],
    ['No topic matches.'],
  ]);
  reload(worker, [ruleWith(sized(10))]);
  await scene.world.time.runFor(1500);
  expect([scene.rows('out-10'), worker.problems]).toEqual([['0: 10', '10: 10', '20: 10'], []]);
});

test('a reload that raises a limit frees the held topic at once', async () => {
  const scene = new Scene(2);
  scene.fill(0, 15);
  const worker = await scene.run([sized(10, { groupBy: ['sensor'], maxGroups: 1 })], 140_000);
  expect([...worker.ownTasks()][0].fault?.code).toBe('over_max_groups');
  reload(worker, [ruleWith(sized(10, { groupBy: ['sensor'] }))]);
  await scene.world.time.runFor(3000);
  expect([scene.rows('out-10'), [...worker.ownTasks()][0].fault]).toEqual([['0: 10', '0: 10'], undefined]);
});

describe.each([1, 8])('settings_differ, with %d topics', (topicCount) => {
  const RULES = [ruleWith({ excludedFieldNames: [] })];
  const started = async () => {
    const site = new Site();
    for (let index = 0; index < topicCount; index++) site.topic(`source-${index}`)({ x: 1 });
    const workers = [site.start({}, 'a'), site.start({}, 'a')];
    await site.run(10);
    return { site, workers };
  };

  test.each([0, 1])('shows while only worker %d has reloaded', async (first) => {
    const { site, workers } = await started();
    reload(workers[first], RULES, 'b', 'a');
    await site.run(30);
    expect(site.shown()).toEqual(['settings_differ']);
    reload(workers[1 - first], RULES, 'b', 'a');
    await site.run(5);
    expect(site.shown()).toEqual([]);
  });

  test('never shows when a new worker joins those that have reloaded', async () => {
    const { site, workers } = await started();
    for (const fingerprint of 'bcdefgh') for (const worker of workers) reload(worker, RULES, fingerprint, 'a');
    await site.run(5);
    site.start({}, 'h');
    await site.run(40);
    await site.stop(workers[0]);
    site.start({}, 'h');
    await site.run(150);
    expect(site.logged()).toEqual([]);
  });
});
