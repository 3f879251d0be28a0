import { sumLedgers } from '../../../src/core/ledger';
import { CHECKPOINT_TOPIC } from '../../simulation/world';
import { HOUR_MS, Site } from './site';

let site: Site;
beforeEach(() => void (site = new Site()));

describe('settings_differ and unowned', () => {
  const TOPICS = [0, 1, 2, 3, 4, 5].map((n) => `source-${n}`);
  const shown = () => [...new Set(TOPICS.flatMap((topic) => site.shown(topic)))].sort();
  beforeEach(() => TOPICS.forEach((topic) => site.topic(topic)({ x: 1 })));

  test('two deployments in one group are told which topics nobody takes, until one leaves', async () => {
    const first = site.start();
    const second = site.start({ topicRegex: /^other$/ }, 'b');
    await site.run(30);
    const served = [...first.ownTasks()].map((view) => view.topic);
    const unowned = TOPICS.filter((topic) => site.shown(topic).includes('unowned'));
    expect(unowned).not.toEqual([]);
    expect([...served, ...unowned].sort()).toEqual(TOPICS);
    expect(site.logged('settings_differ')).toHaveLength(2);
    expect(site.logged('unowned')).toEqual([expect.stringContaining(second.name)]);
    expect(first.stored.tasksOf(served[0])[0].note?.notices).toMatchObject([{ code: 'settings_differ' }]);
    await site.stop(second);
    await site.run(8);
    expect(shown()).toEqual([]);
  });

  test('other windows for the same topics leave none unowned', async () => {
    site.start();
    site.start({ windowSizeMs: 2000 }, 'b');
    await site.run(60);
    expect(shown()).toEqual(['settings_differ']);
  });

  test('a quick rollout is none', async () => {
    const old = site.start();
    await site.run(10);
    site.start({ topicRegex: /^source-[0-2]$/ }, 'b');
    await site.run(12);
    await site.stop(old);
    await site.run(30);
    expect(site.logged()).toEqual([]);
  });

  test.each(['a', null])('a member with the fingerprint %s is no stranger', async (fingerprint) => {
    site.start();
    site.start({}, fingerprint);
    await site.run(60);
    expect(site.logged()).toEqual([]);
  });

  test('both can be muted', async () => {
    const mutedNotices = ['settings_differ', 'unowned'] as const;
    site.start({ mutedNotices });
    site.start({ mutedNotices, topicRegex: /^source-0$/ }, 'b');
    await site.run(30);
    expect([shown(), site.logged()]).toEqual([[], []]);
  });
});

describe('state_missing', () => {
  const OPEN = { windowSizeMs: HOUR_MS, idleTimeoutMs: HOUR_MS };

  async function runWithPendingRecords(rule = OPEN) {
    const send = site.topic();
    const worker = site.start(rule);
    await site.run(5, (tenth) => tenth < 7 && send({ x: 1 }));
    await site.stop(worker);
  }

  test('a lost checkpoint shows for an hour, over a restart too', async () => {
    await runWithPendingRecords();
    site.world.kafka.topics.delete(CHECKPOINT_TOPIC);
    const worker = site.start(OPEN);
    await site.run(8);
    expect(site.logged('state_missing')).toEqual([expect.stringContaining('its checkpoint is gone')]);
    await site.stop(worker);
    site.start(OPEN);
    await site.run(8);
    expect(site.shown()).toEqual(['state_missing']);
    await site.world.time.runFor(HOUR_MS);
    expect(site.shown()).toEqual([]);
  });

  test('a restart, and a new topic in an old group, are none', async () => {
    await runWithPendingRecords();
    site.topic('source-1')({ x: 1 });
    site.start(OPEN);
    await site.run(10);
    expect(site.logged()).toEqual([]);
  });

  test("nor are another program's offsets", async () => {
    site.topic()({ x: 1 });
    site.world.kafka.consumerGroupOffsets.set('source-0/0', 1);
    site.start({}, 'a', { answers: { areOwnOffsets: async (_, partitions) => partitions.map(() => false) } });
    await site.run(10);
    expect(site.logged()).toEqual([]);
  });

  test.each([false, true])('a source deleted between runs loses its pending records; recreated: %s', async (isBack) => {
    // A recreated topic's windows would be saved by their snapshot.
    const rule = isBack ? { ...OPEN, windowSizeMs: 50_000 } : OPEN;
    await runWithPendingRecords(rule);
    site.world.kafka.topics.delete('source-0');
    if (isBack) site.topic();
    const worker = site.start(rule);
    await site.run(10);
    expect(site.shown()).toEqual(['state_missing']);
    expect(site.logged()).toEqual([expect.stringContaining('7 of its records')]);
    const { partitions = [] } = worker.stored.tasksOf('source-0')[0].checkpoint ?? {};
    const ledger = sumLedgers(partitions.map((entry) => entry.outputs[0].ledger));
    expect(ledger).toMatchObject({ read: 7, pending: 0, dropped: { lost: 7 } });
  });

  test('a source deleted under a worker loses nothing', async () => {
    const send = site.topic();
    const worker = site.start();
    await site.run(5, () => send({ x: 1 }));
    site.world.kafka.topics.delete('source-0');
    await site.run(20);
    await site.stop(worker);
    site.start();
    await site.run(10);
    expect(site.logged()).toEqual([]);
  });
});

test('an ambiguous setting is logged once and shown on each topic', async () => {
  ['source-0', 'source-1'].forEach((topic) => site.topic(topic));
  site.start({ ambiguities: ['M means minutes.'] });
  await site.run(5);
  expect(site.logged('ambiguous_setting')).toEqual(['M means minutes.']);
  expect([site.shown('source-0'), site.shown('source-1')]).toEqual([['ambiguous_setting'], ['ambiguous_setting']]);
});
