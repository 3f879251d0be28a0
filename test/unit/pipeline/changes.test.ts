import { sumLedgers } from '../../../src/core/ledger';
import { BackfillJob } from '../../../src/services/backfill/backfill-job';
import type { Rule } from '../../../src/plan/rule';
import { fakeCluster } from '../../simulation/fake-cluster';
import { Source, type Sending } from '../../simulation/source';
import { checkpointsOf, latestCheckpoints, rowsOf } from '../../simulation/verdict';
import { Process } from '../../simulation/virtual-time';
import { CHECKPOINT_TOPIC, plannerOf, ruleWith, START_MS, World, type WorkerSetup } from '../../simulation/world';

const PAST_MS = START_MS - 3_600_000;
const NEVER_IDLE = { idleTimeoutMs: 3_600_000 };

let world: World;
let source: Source;

beforeEach(() => {
  world = new World(1);
  source = new Source(world, 'source-0', 2);
});

/** Ten readings a second, taking turns between the partitions. Times are in seconds of an hour ago. */
function fill(fromSecond: number, toSecond: number, sending: (stamp: number) => Sending = () => ({}), to = source) {
  for (let tenth = 10 * fromSecond; tenth < 10 * toSecond; tenth++) {
    const stamp = PAST_MS + 100 * tenth;
    to.send(
      { stamp, sensor: `s${tenth % 7}`, x: tenth, channels: [] },
      { partition: tenth % to.logs.length, ...sending(stamp) },
    );
  }
}

async function run(rules: Partial<Rule>[], durationMs: number, setup: Partial<WorkerSetup> = {}) {
  const { worker } = world.startWorker({ rules: rules.map(ruleWith), ...setup });
  await world.time.runFor(durationMs);
  return worker;
}

async function runAndStop(rules: Partial<Rule>[], durationMs: number) {
  (await run(rules, durationMs)).stop();
  await world.time.runFor(1000);
}

function counts(output = 'source-0-out') {
  return rowsOf(world, output).map((row) => [Number(row.time) - PAST_MS / 1000, row.count]);
}

function ledger() {
  const partitions = latestCheckpoints(checkpointsOf(world, source.topic)).flatMap((each) => each.partitions);
  return sumLedgers(partitions.map((each) => each.outputs[0].ledger));
}

describe('a change of settings counts no record twice and loses none', () => {
  test('longer windows', async () => {
    fill(0, 25);
    await runAndStop([{ windowSizeMs: 10_000, ...NEVER_IDLE }], 5000);
    fill(25, 60);
    await run([{ windowSizeMs: 30_000 }], 10_000);
    expect(counts()).toEqual([
      [5, 100],
      [15, 100],
      [15, 100],
      [45, 300],
    ]);
  });

  test('shorter windows, under a name that changes with them', async () => {
    const topicRenameFormat = '{source_topic_name}-{window_size}';
    fill(0, 25);
    await runAndStop([{ topicRenameFormat, windowSizeMs: 10_000, ...NEVER_IDLE }], 5000);
    await run([{ topicRenameFormat, windowSizeMs: 2000 }], 10_000);
    const outputs = [...world.kafka.topics.keys()].filter((name) => name.startsWith('source-0-'));
    expect(outputs.map((name) => counts(name))).toEqual([
      [
        [5, 100],
        [15, 100],
      ],
      [
        [21, 20],
        [23, 20],
        [25, 10],
      ],
    ]);
  });

  test('another time field', async () => {
    fill(0, 25, (stamp) => ({ timestampMs: stamp + 3000 }));
    await runAndStop([{ windowSizeMs: 10_000, ...NEVER_IDLE }], 5000);
    fill(25, 30, (stamp) => ({ timestampMs: stamp + 3000 }));
    await run([{ windowSizeMs: 10_000, timeField: { name: 'stamp', unit: 'ms' } }], 10_000);
    expect(counts()).toEqual([
      [5, 70],
      [15, 100],
      [25, 130],
    ]);
  });

  test('a new rule starts where the topic stands', async () => {
    const first = { name: 'rules[0]', windowSizeMs: 10_000 };
    fill(0, 15);
    await runAndStop([{ ...first, ...NEVER_IDLE }], 5000);
    fill(15, 20);
    await run([{ name: 'rules[1]', topicRenameFormat: '{source_topic_name}-new', windowSizeMs: 5000 }, first], 10_000);
    expect([counts(), counts('source-0-new')]).toEqual([
      [
        [5, 100],
        [15, 100],
      ],
      [[17.5, 50]],
    ]);
  });
});

describe('where a topic starts', () => {
  test('latest is decided once', async () => {
    fill(0, 2);
    await run([{ startFrom: 'latest' }], 3000);
    world.killAll();
    fill(2, 3);
    await run([{ startFrom: 'latest' }], 15_000);
    expect(counts()).toEqual([[2.5, 10]]);
  });

  test("the group's offsets come before start_from", async () => {
    fill(0, 2);
    world.kafka.consumerGroupOffsets.set('source-0/0', 5).set('source-0/1', 5);
    await run([{ startFrom: 'latest' }], 8000);
    expect(counts()).toEqual([[1.5, 10]]);
  });
});

describe('a topic that changes', () => {
  test('deleted, its open windows still come out, and then it is forgotten', async () => {
    fill(0, 5);
    const worker = await run([{ windowSizeMs: 10_000 }], 3000);
    world.kafka.topics.delete('source-0');
    await world.time.runFor(20_000);
    expect([counts(), [...worker.ownTasks()], worker.sourceTopics().size]).toEqual([[[5, 50]], [], 0]);
  });

  test('recreated with fewer partitions, it goes on in the same window', async () => {
    fill(0, 5);
    await run([{ windowSizeMs: 20_000 }], 3000);
    world.kafka.topics.delete('source-0');
    fill(5, 20, undefined, new Source(world, 'source-0', 1));
    await world.time.runFor(10_000);
    expect(counts()).toEqual([[10, 200]]);
  });

  test('recreated while no worker runs, its open windows are reported as lost', async () => {
    fill(0, 5);
    await runAndStop([{ windowSizeMs: 20_000 }], 3000);
    world.kafka.topics.delete('source-0');
    fill(5, 20, undefined, new Source(world, 'source-0', 3));
    await run([{ windowSizeMs: 20_000 }], 10_000);
    expect(counts()).toEqual([[10, 150]]);
    expect(ledger()).toMatchObject({ read: 200, aggregated: 150, pending: 0, dropped: { lost: 50 } });
    expect(world.logs.map((entry) => entry.message)).toContainEqual(
      expect.stringContaining('25 records of open windows were no longer in source-0[1]'),
    );
  });
});

test("a new partition gets the group's offset though its next owner discovers it late", async () => {
  fill(0, 1);
  await run([{}], 3000, { shardCount: 1 });
  await run([{}], 5000, { shardCount: 1 });
  const [first, next] = world.workers.map(({ process }) => process);
  first.stalled.add('publishOffsets');
  next.stalled.add('listTopics').add('describeTopics');
  source.logs.push([]);
  await world.time.runFor(5000);
  first.isDead = true;
  await world.time.runFor(10_000);
  expect(world.kafka.consumerGroupOffsets.has('source-0/2')).toBe(false);
  next.stalled.clear();
  await world.time.runFor(10_000);
  expect(world.kafka.consumerGroupOffsets.get('source-0/2')).toBe(0);
});

test('a topic that gets its first id, or shows its former one again, is not read anew', async () => {
  const logs = source.logs;
  const ids = [undefined, 'first', undefined, 'first', 'second', 'first', 'second'];
  world.kafka.topics.set('source-0', { id: ids[0], logs });
  fill(0, 1);
  await run([{ windowSizeMs: 3_600_000 }], 3000);
  const read = [];
  for (const id of ids) {
    world.kafka.topics.set('source-0', { id, logs });
    await world.time.runFor(5000);
    read.push(ledger().read);
  }
  expect(read).toEqual([10, 10, 10, 10, 20, 20, 20]);
});

test('a stray shape in JSON without a subject is passed over, also as the first record of a run', async () => {
  const { logs } = world.kafka.createTopic('source-1', 1);
  const send = (second: number, text: string) =>
    logs[0].push({ record: { key: null, value: Buffer.from(text), timestampMs: PAST_MS + 1000 * second } });
  send(0, '{"x": 1}');
  await runAndStop([{}], 8000);
  send(1, '{"x": [1]}');
  send(1, '{"x": 2}');
  const worker = await run([{}], 8000);
  expect(rowsOf(world, 'source-1-out').map((row) => row.sum_x)).toEqual([1, 2]);
  expect(worker.totals().get('source-1')).toMatchObject({ valuesRejected: 1, dropped: { undecodable: 0 } });
});

describe('a backfill', () => {
  const rowCount = () => rowsOf(world, 'source-0-out').length;

  async function start() {
    const rules = [ruleWith({ windowSizeMs: 100 })];
    const surveyor = new Process(world.time);
    const cluster = fakeCluster(world.kafka, surveyor, world.dice);
    const survey = BackfillJob.survey(
      { fromMs: PAST_MS, toMs: PAST_MS + 400_000 },
      plannerOf(rules),
      cluster,
      surveyor,
    );
    await world.time.runFor(1000);
    const job = await survey;
    const { worker } = world.startWorker({ rules, backfill: job, shardCount: 1, maxBufferBytes: 1 << 20 });
    return () => job.progressOf(worker);
  }

  test('ends when the partition that held time back ends first', async () => {
    fill(0, 400, (stamp) => ({ partition: stamp < PAST_MS + 200_000 ? 0 : 1 }));
    const progress = await start();
    await world.time.runUntil(() => progress().isOver, 100_000);
    expect([progress().topicsDone, rowCount()]).toEqual([1, 4000]);
  });

  test('waits for the records behind an open transaction', async () => {
    const transaction = world.kafka.begin('other');
    world.kafka.append(transaction, { topic: 'source-0', partition: 0, key: null, value: Buffer.alloc(1) });
    fill(0, 2);
    const progress = await start();
    await world.time.runFor(10_000);
    expect(progress().isOver).toBe(false);
    world.kafka.end(transaction, 'aborted');
    await world.time.runFor(10_000);
    expect([progress().topicsDone, rowCount()]).toEqual([1, 20]);
  });

  test('names a topic that is deleted under it', async () => {
    fill(0, 400);
    const progress = await start();
    await world.time.runFor(1000);
    world.kafka.topics.delete('source-0');
    await world.time.runFor(20_000);
    expect([progress().isOver, [...progress().faults.keys()]]).toEqual([true, ['source-0']]);
  });
});

describe('limits', () => {
  test('a backlog written one partition at a time is read within a small buffer', async () => {
    fill(0, 1000, (stamp) => ({ partition: (stamp / 100) % 10 === 0 ? 1 : 0 }));
    fill(1000, 1001);
    const worker = await run([{ windowSizeMs: 100 }], 90_000, { maxBufferBytes: 1 << 20 });
    expect(world.logs.filter((entry) => entry.level === 'error')).toEqual([]);
    expect(worker.totals().get('source-0')).toMatchObject({ consumed: 10_010, rows: 10_010 });
  });

  test.each([
    ['over_max_buffer', { windowSizeMs: 3_600_000 }, /source-0 .* max_buffer_mb .* sketch/],
    [
      'over_max_groups',
      { windowSizeMs: 1000, groupBy: ['sensor'], maxGroups: 5 },
      /source-0 .* max_groups \(5\) .* sensor/,
    ],
  ])('%s holds that topic alone, and loses nothing', async (code, rule, message) => {
    fill(0, 500);
    fill(0, 0.3, undefined, new Source(world, 'source-1', 1));
    const worker = await run([rule], 20_000, { maxBufferBytes: code === 'over_max_buffer' ? 100_000 : undefined });
    const faults = Object.fromEntries([...worker.ownTasks()].map((group) => [group.topic, group.fault]));
    expect(faults).toEqual({
      'source-0': expect.objectContaining({ code, message: expect.stringMatching(message) }),
      'source-1': undefined,
    });
    expect(worker.totals().get('source-1')?.consumed).toBe(3);
    world.killAll();
    await run([{ windowSizeMs: 100_000 }], 20_000);
    expect(ledger()).toMatchObject({ read: 5000, aggregated: 5000 });
  });

  test('hopping windows that come due together are committed in portions', async () => {
    source.send({ stamp: PAST_MS, sensor: 'a', x: 1, channels: new Array(2000).fill(1) });
    source.send({ stamp: PAST_MS + 100_000, sensor: 'a', x: 1, channels: [] });
    await run([{ windowSizeMs: 50_000, windowStepMs: 100 }], 10_000);
    const bytes = new Map<unknown, number>();
    for (const { record, transaction } of world.kafka.topics.get('source-0-out')?.logs[0] ?? []) {
      bytes.set(transaction, (bytes.get(transaction) ?? 0) + (record?.value?.length ?? 0));
    }
    expect(Math.max(...bytes.values())).toBeLessThan(17 << 20);
    expect(counts().filter(([second]) => Number(second) <= 25)).toHaveLength(500);
  });

  test('the first averages are in a note as soon as they are known', async () => {
    fill(0, 1);
    const worker = await run([{}], 1900);
    expect(worker.stored.tasksOf('source-0')[0].note?.averages['5m'].coveredMs).toBeGreaterThan(0);
  });

  test('the input rate and the lag of a held topic stay right', async () => {
    fill(0, 1);
    const worker = await run([{ groupBy: ['sensor'], maxGroups: 1 }], 5000);
    for (let second = 1; second < 400; second++) {
      fill(second, second + 1);
      await world.time.runFor(1000);
    }
    const { inputPerSecond, processedPerSecond, queueDepth } = [...worker.ownTasks()][0].traffic.averages()['5m'];
    expect([Math.round(inputPerSecond), processedPerSecond, Math.round(queueDepth / 100)]).toEqual([10, 0, 25]);
  });
});

describe('the checkpoint topic', () => {
  test('with more partitions than it had, it stops a running worker and refuses a new one', async () => {
    fill(0, 1);
    await run([{}], 3000);
    world.kafka.topics.get(CHECKPOINT_TOPIC)?.logs.push([]);
    await run([{}], 5000);
    expect(world.failures).toMatchObject([{ code: 'shards_changed' }, { code: 'shards_changed' }]);
  });

  test('deleted, it stops the worker', async () => {
    source = new Source(world, 'other', 1);
    world.kafka.topics.delete('source-0');
    const worker = await run([{}], 3000);
    expect(worker.problems).toEqual(['No topic matches.']);
    world.kafka.topics.delete(CHECKPOINT_TOPIC);
    await world.time.runFor(3000);
    expect(world.failures).toMatchObject([{ code: 'checkpoint_unreadable' }]);
  });
});
