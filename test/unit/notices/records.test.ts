import { BackfillJob } from '../../../src/services/backfill/backfill-job';
import { fakeCluster } from '../../simulation/fake-cluster';
import { Process } from '../../simulation/virtual-time';
import { plannerOf, ruleWith } from '../../simulation/world';
import { DAY_MS, HOUR_MS, MINUTE_MS, Site } from './site';

let site: Site;
beforeEach(() => void (site = new Site()));

const STDEV = { operations: ['mean', 'stdev'], minSampleSize: 2 } as const;
const kept = (retentionMs: number, isStampedByBroker = false) => ({ retentionMs, isStampedByBroker });

test('a backlog, ended and empty partitions, tombstones and a few strays raise nothing', async () => {
  const send = site.topic('source-0', 4);
  site.retentions.set('source-0', kept(7 * DAY_MS)).set('source-0-out', kept(7 * DAY_MS));
  for (let n = 0; n < 30; n++) send({ x: n }, { partition: 1, atMs: site.nowMs - 9 * DAY_MS + 100 * n });
  for (let n = 0; n < 600; n++) send({ x: n }, { atMs: site.nowMs - HOUR_MS + 100 * n });
  site.start(STDEV);
  await site.run(60, (tenth) => {
    send(tenth % 3 === 0 ? null : { x: tenth });
    if (tenth === 200) send('garbage');
    if (tenth === 300) send({ x: 1 }, { atMs: 5 });
  });
  send({ x: 1 }, { atMs: 5 });
  await site.run(30);
  expect(site.logged()).toEqual([]);
});

describe('many_dropped', () => {
  test('gives a window_expires that keeps the late records, is logged once, and goes with its cause', async () => {
    const send = site.topic();
    const sendSomeLate = (tenth: number) => send({ x: 1 }, { atMs: site.nowMs - (tenth % 5 === 4 ? 7500 : 0) });
    const worker = site.start();
    await site.run(40, sendSomeLate);
    expect(site.shown()).toEqual(['many_dropped']);
    expect(site.logged()).toEqual([expect.stringMatching(/as late.*partition 0, offset \d+.*window_expires: 8s/)]);
    expect(site.world.logs.find((entry) => entry.source === 'notice')).toMatchObject({
      level: 'warn',
      topic: 'source-0',
    });
    expect(worker.stored.tasksOf('source-0')[0].note?.notices).toMatchObject([{ code: 'many_dropped' }]);

    await site.run(80, () => send({ x: 1 }));
    expect(site.shown()).toEqual([]);
    expect(worker.stored.tasksOf('source-0')[0].note?.notices).toEqual([]);

    await site.stop(worker);
    site.start({ windowExpiresMs: 8000 });
    await site.run(12, () => send({ x: 1 }));
    await site.run(30, sendSomeLate);
    expect(site.logged()).toHaveLength(1);
  });

  test.each([
    [200, []],
    [50, ['many_dropped']],
  ])('one undecodable record in %d gives %j', async (period, codes) => {
    const send = site.topic();
    for (let n = 0; n < 2000; n++) send(n % period === 1 ? 'garbage' : { x: n });
    site.start();
    await site.run(10);
    expect(site.shown()).toEqual(codes);
  });

  test('can be muted', async () => {
    const send = site.topic();
    site.start({ mutedNotices: ['many_dropped'] });
    await site.run(10, () => send('garbage'));
    expect([site.shown(), site.logged()]).toEqual([[], []]);
  });
});

describe('implausible_time', () => {
  const TICKS_PER_MS = { s: 1e-3, ms: 1, us: 1e3, ns: 1e6 };
  const UNITS = ['s', 'ms', 'us', 'ns'] as const;

  test.each(UNITS.flatMap((sent) => UNITS.map((unit) => [sent, unit] as const)))(
    '%s read as %s',
    async (sent, unit) => {
      const send = site.topic();
      site.start({ timeField: { name: 't', unit } });
      await site.run(8, () => send({ t: site.nowMs * TICKS_PER_MS[sent], x: 1 }));
      const cure = expect.stringContaining(`Set timestamp_unit: ${sent}.`);
      expect(site.logged('implausible_time')).toEqual(sent === unit ? [] : [cure]);
    },
  );

  test('an uptime is before 2000, until the producer sends real times', async () => {
    const send = site.topic();
    site.start({ timeField: { name: 't', unit: 's' } });
    await site.run(8, (tenth) => send({ t: 5000 + tenth / 10, x: 1 }));
    expect(site.logged()).toEqual([expect.stringMatching(/before 2000.*partition 0, offset \d+/)]);
    await site.run(3, () => send({ t: site.nowMs / 1000, x: 1 }));
    expect(site.shown()).toEqual([]);
  });

  test.each([false, true])('lagging Kafka timestamps, with ignore_kafka_timestamp %s', async (isIgnored) => {
    const send = site.topic();
    site.start({ timeField: { name: 't', unit: 'ms' }, ignoresKafkaTimestamp: isIgnored });
    await site.run(8, () => send({ t: site.nowMs, x: 1 }, { atMs: site.nowMs - DAY_MS }));
    expect(site.shown()).toEqual(isIgnored ? [] : ['implausible_time', 'many_dropped']);
    expect(site.logged().join().includes('ignore_kafka_timestamp: true')).toBe(!isIgnored);
  });

  test('a fast clock is no matter of units', async () => {
    const send = site.topic();
    site.start({ timeField: { name: 't', unit: 'ms' } });
    await site.run(8, () => send({ t: site.nowMs + DAY_MS, x: 1 }));
    expect(site.shown()).toEqual(['many_dropped']);
  });
});

describe('small_samples', () => {
  test('comes with many rows of one record, and goes when the rate rises', async () => {
    const send = site.topic();
    const everySecond = (tenth: number) => tenth % 10 === 0 && send({ x: tenth });
    site.start(STDEV);
    await site.run(8, everySecond);
    expect(site.shown()).toEqual([]);
    await site.run(12, everySecond);
    expect(site.logged('small_samples')).toEqual([expect.stringContaining("stdev is only the window's first value")]);
    await site.run(30, () => send({ x: 1 }));
    expect(site.shown()).toEqual([]);
  });

  test.each([
    [{ operations: ['min', 'mean', 'median'], minSampleSize: 2 }, []],
    [{ operations: ['sum', 'count'], minSampleSize: 5 }, []],
    [{ operations: ['mean'], minSampleSize: 5 }, ['small_samples']],
    [{ operations: ['sum'], minSampleSize: 2, minSampleAction: 'skip' }, ['small_samples']],
  ] as const)('%j gives %j', async (rule, codes) => {
    const send = site.topic();
    for (let n = 60; n > 0; n--) send({ x: n }, { atMs: site.nowMs - 1000 * n });
    site.start(rule);
    await site.run(8);
    expect(site.shown()).toEqual(codes);
  });
});

describe('time_held_back', () => {
  test('names a slow partition until it catches up', async () => {
    const send = site.topic('source-0', 3);
    const sendAll = (delayMs: number) => () =>
      [0, 1, 2].forEach((partition) =>
        send({ x: 1 }, { partition, atMs: site.nowMs - (partition === 2 ? delayMs : 0) }),
      );
    site.start();
    await site.run(12, sendAll(HOUR_MS));
    expect(site.logged()).toEqual([expect.stringMatching(/partition 2.*is (1h|61m) behind.*max_partition_delay/)]);
    await site.run(6, sendAll(0));
    expect(site.shown()).toEqual([]);
  });

  test('a delay within ten windows is none', async () => {
    const send = site.topic('source-0', 2);
    site.start({ windowSizeMs: MINUTE_MS });
    await site.run(20, (tenth) =>
      send({ x: 1 }, { partition: tenth % 2, atMs: site.nowMs - (tenth % 2) * 5 * MINUTE_MS }),
    );
    expect(site.logged()).toEqual([]);
  });

  test.each([
    [2000, []],
    [HOUR_MS, ['time_held_back']],
  ])('a partition that has ended, under an idle_timeout of %d ms, gives %j', async (idleTimeoutMs, codes) => {
    const send = site.topic('source-0', 2);
    send({ x: 1 }, { partition: 1, atMs: site.nowMs - DAY_MS });
    site.start({ idleTimeoutMs });
    // Each record wakes the topic, and with it the partition that has ended.
    await site.run(40, (tenth) => tenth % 31 === 0 && send({ x: 1 }));
    expect(site.shown()).toEqual(codes);
    expect(site.logged()).toHaveLength(codes.length);
  });
});

describe('group_in_several_partitions', () => {
  const SPLIT = { groupBy: ['$key'], maxConcurrency: 4 };

  test('finds null keys across workers among many good ones, and goes once they have keys', async () => {
    const send = site.topic('source-0', 4);
    const sendKeyed = (tenth: number) => send({ x: 1 }, { partition: tenth % 4, key: `k${tenth % 100}` });
    site.start(SPLIT);
    site.start(SPLIT);
    await site.run(20, sendKeyed);
    expect(site.logged()).toEqual([]);
    await site.run(40, (tenth) => [sendKeyed(tenth), send({ x: 1 }, { partition: tenth % 4 })]);
    expect(site.shown()).toEqual(['group_in_several_partitions']);
    expect(site.logged()[0]).toMatch(/\{"key":null\} has records in partition \d and in partition \d/);
    await site.run(250, sendKeyed);
    expect(site.shown()).toEqual([]);
  });

  test.each([
    [SPLIT, [0, 3], true],
    [{ ...SPLIT, maxConcurrency: 2 }, [0, 1], true],
    [{ ...SPLIT, maxConcurrency: 1 }, [0, 3], false],
    [{ ...SPLIT, groupBy: ['$key', '$partition'] }, [0, 3], false],
  ])('under %j one key in the partitions %j is noticed: %s', async (rule, partitions, isNoticed) => {
    const send = site.topic('source-0', 4);
    site.start(rule);
    await site.run(15, (tenth) => send({ x: 1 }, { partition: partitions[tenth % 2], key: 'k' }));
    expect(site.shown()).toEqual(isNoticed ? ['group_in_several_partitions'] : []);
  });
});

describe('rows_expire', () => {
  test('goes when the retention is raised', async () => {
    const send = site.topic();
    site.retentions.set('source-0-out', kept(10 * MINUTE_MS));
    site.start();
    await site.run(12, () => send({ x: 1 }));
    expect(site.logged('rows_expire')).toEqual([expect.stringContaining('retention.ms is 600000 (10m)')]);
    site.retentions.set('source-0-out', kept(DAY_MS));
    await site.run(15);
    expect(site.shown()).toEqual([]);
  });

  test.each([
    [{}, kept(7 * DAY_MS), ['rows_expire']],
    [{}, kept(7 * DAY_MS, true), []],
    [{}, kept(Infinity), []],
    [{ rowTimestamp: 'write_time' }, kept(7 * DAY_MS), []],
  ] as const)('rows of ten days ago under %j and %j give %j', async (rule, retention, codes) => {
    const send = site.topic();
    site.retentions.set('source-0', kept(30 * DAY_MS)).set('source-0-out', retention);
    send({ x: 1 }, { atMs: site.nowMs - 10 * DAY_MS });
    site.start(rule);
    await site.run(15, () => send({ x: 1 }));
    expect(site.shown()).toEqual(codes);
  });

  test.each([{}, { timeField: { name: 't', unit: 'ms' } }] as const)(
    'a topic of old times only, under %j',
    async (rule) => {
      const send = site.topic();
      const t = site.nowMs - 10 * DAY_MS;
      site.retentions.set('source-0', kept(7 * DAY_MS)).set('source-0-out', kept(7 * DAY_MS));
      send({ t, x: 1 }, { atMs: 'timeField' in rule ? site.nowMs : t });
      site.start(rule);
      await site.run(15);
      expect(site.shown()).toEqual(['rows_expire']);
    },
  );

  test('a backfill says so however short it is', async () => {
    const { world } = site;
    const fromMs = site.nowMs - 10 * DAY_MS;
    site.topic()({ x: 1 }, { atMs: fromMs });
    site.retentions.set('source-0-out', kept(7 * DAY_MS));
    const process = new Process(world.time);
    const cluster = fakeCluster(world.kafka, process, world.dice);
    const survey = BackfillJob.survey(
      { fromMs, toMs: fromMs + 1000 },
      plannerOf([ruleWith({ excludedFieldNames: [] })]),
      cluster,
      process,
    );
    await site.run(1);
    const backfill = await survey;
    const worker = site.start({}, 'a', { backfill });
    while (!backfill.progressOf(worker).isOver) await site.run(0.1);
    await site.stop(worker);
    expect(site.logged()).toEqual([expect.stringContaining('row_timestamp: write_time')]);
  });
});

describe('unread_numbers', () => {
  test('names a field that is only ever quoted, until it is sent bare', async () => {
    const send = site.topic();
    site.start();
    await site.run(8, () => send({ x: 1, level: '5.5', note: 'ok' }));
    expect(site.logged('unread_numbers')).toEqual([expect.stringMatching(/: level \([^)]*5\.5[^)]*\)\./)]);
    await site.run(3, () => send({ x: 1, level: 5.5 }));
    expect(site.shown()).toEqual([]);
  });

  test.each([{ excludedFieldNames: ['level'] }, { includedFieldNames: ['x', 'level'] }, { groupBy: ['level'] }])(
    '%j settles it',
    async (rule) => {
      const send = site.topic();
      site.start(rule);
      await site.run(8, () => send({ x: 1, level: '5.5' }));
      expect(site.logged()).toEqual([]);
    },
  );
});
