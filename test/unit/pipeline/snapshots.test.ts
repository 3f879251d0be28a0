import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Rule } from '../../../src/plan/rule';
import { parseChunkKey } from '../../../src/storage/snapshots/chunk-codec';
import { runBackfill } from '../../simulation/backfills';
import { Dice } from '../../simulation/dice';
import { rowsOf } from '../../simulation/verdict';
import { CHECKPOINT_TOPIC, ruleWith, SNAPSHOT_TOPIC } from '../../simulation/world';
import { PAST_MS, Scene, sized } from './scene';

const MINUTE = [sized(60, { snapshotIntervalMs: 1000 })];

function expire(scene: Scene) {
  for (const log of scene.source.logs) scene.kafka.deleteBefore(log, log.length);
}

/** The keys that no tombstone has followed. */
function liveChunks(scene: Scene): string[] {
  const latest = new Map(scene.kafka.committedRecords(SNAPSHOT_TOPIC).map(({ key, value }) => [String(key), value]));
  return [...latest].flatMap(([key, value]) => (value ? key : []));
}

/** Awkward values in two partitions and groups, with a field that appears on the way. */
function send(scene: Scene, from: number, to: number) {
  for (let index = from; index < to; index++) {
    const dice = new Dice(index);
    const channels = Array.from({ length: index === 70 ? 200 : dice.between(0, 3) }, () => dice.next());
    const reading = { stamp: PAST_MS + 10 * index, sensor: dice.pick(['a', 'é"']), x: 1.7e9 + dice.next(), channels };
    scene.source.send(index < 100 ? reading : { ...reading, y: dice.between(1, 9) }, { partition: index % 2 });
  }
}

const STORAGES: Record<string, Partial<Rule>> = {
  samples: { operations: ['mean', 'stdev', 'median', 'first', 'last'] },
  sketch: { operations: ['mean', 'stdev', 'median', 'first', 'last'], quantileMethod: 'sketch' },
  moments: { operations: ['mean', 'stdev', 'sum', 'first', 'last'] },
  hopping: { operations: ['mean', 'stdev', 'q3', 'first', 'last'], quantileMethod: 'sketch', windowStepMs: 200 },
};

async function rowsWithoutRestart(rule: Partial<Rule>) {
  const scene = new Scene(2);
  send(scene, 0, 6200);
  await scene.run([rule], 20_000);
  return rowsOf(scene.world, 'out-60');
}

test.each(Object.keys(STORAGES))(
  'with %s, restarts over a source that keeps nothing give the same bits',
  async (name) => {
    const rule = sized(60, { ...STORAGES[name], groupBy: ['sensor'], snapshotIntervalMs: 500 });
    const scene = new Scene(2);
    for (const [from, to] of [
      [0, 150],
      [150, 3000],
      [3000, 5900],
    ]) {
      const worker = await scene.run([rule], 2000);
      // Each piece is a segment of its own.
      for (let first = from; first < to; first += 700) {
        send(scene, first, Math.min(to, first + 700));
        await scene.world.time.runFor(4000);
      }
      if (from === 150) scene.world.killAll();
      else worker.stop();
      await scene.world.time.runFor(6000);
      expire(scene);
    }
    send(scene, 5900, 6200);
    await scene.run([rule], 10_000);
    const inOrder = (rows: ReturnType<typeof rowsOf>) =>
      rows
        .map(({ count, time, sensor, ...values }) => ({ id: `${time} ${sensor}`, count, values }))
        .filter(({ values }) => 'mean_y' in values && !Number.isNaN(values.mean_y))
        .sort((a, b) => a.id.localeCompare(b.id));
    const expected = inOrder(await rowsWithoutRestart(rule));
    expect(expected.length).toBeGreaterThan(1);
    expect(inOrder(rowsOf(scene.world, 'out-60'))).toEqual(expected);
    expect([
      scene.logged('warn').filter((line) => /snapshot|no longer/.test(line)),
      scene.ledger().dropped.lost,
    ]).toEqual([[], 0]);
  },
);

test('a snapshot and its checkpoint of version 1 open whole', async () => {
  const rules = Object.entries(STORAGES).map(([name, rule]) =>
    sized(60, {
      ...rule,
      windowStepMs: name === 'hopping' ? 30_000 : 60_000,
      topicRenameFormat: name,
      includedFieldNames: name === 'moments' ? [] : ['x'],
      groupBy: name === 'moments' ? ['sensor'] : [],
    }),
  );
  const file = join(__dirname, '../../fixtures/snapshots/version-1.json');
  const [restarted, unbroken] = [new Scene(2), new Scene(2)];
  for (const topic of [CHECKPOINT_TOPIC, SNAPSHOT_TOPIC]) restarted.kafka.createTopic(topic, 3);
  for (const { topic, partition, key, value } of JSON.parse(readFileSync(file, 'utf8'))) {
    const record = { key: Buffer.from(key), value: Buffer.from(value, 'base64'), timestampMs: PAST_MS };
    restarted.kafka.topics.get(topic)?.logs[partition].push({ record });
  }
  for (const scene of [restarted, unbroken]) {
    send(scene, 0, 1300);
    if (scene === restarted) expire(scene);
    scene.fill(100, 101);
    await scene.run(rules, 10_000);
  }
  for (const name of Object.keys(STORAGES)) {
    expect(rowsOf(unbroken.world, name).length).toBeGreaterThan(0);
    expect(new Set(rowsOf(restarted.world, name))).toEqual(new Set(rowsOf(unbroken.world, name)));
  }
});

describe('after a change of settings', () => {
  async function change(before: Partial<Rule>, after: Partial<Rule>, isExpired: boolean) {
    const scene = new Scene();
    scene.fill(0, 30);
    await scene.runAndStop([sized(60, before)]);
    if (isExpired) expire(scene);
    scene.fill(30, 130);
    const worker = await scene.run([sized(60, after)]);
    return { scene, worker, fault: [...worker.ownTasks()][0].fault };
  }

  test.each<[Partial<Rule>, Partial<Rule>]>([
    [{}, { operations: ['max'] }],
    [{}, { quantileMethod: 'sketch' }],
    [{}, { excludedFieldNames: ['stamp', 'channels'] }],
    [{}, { timeField: { name: 'stamp', unit: 'ms' } }],
  ])('from %j to %j the snapshot still serves', async (before, after) => {
    expect((await change(before, after, true)).scene.rows('out-60')).toEqual(['0: 60', '60: 60']);
  });

  const MISFITS: [Partial<Rule>, Partial<Rule>, string][] = [
    [{}, { groupBy: ['sensor'] }, 'group_by []'],
    [{ operations: ['max'] }, {}, 'operations without quantiles'],
    [{ includedFieldNames: ['x'] }, {}, 'included_field_names [x]'],
    [{}, { excludedFieldNames: [] }, 'excluded_field_names [stamp]'],
  ];

  test.each(MISFITS)('from %j to %j the windows are replayed', async (before, after) => {
    expect((await change(before, after, false)).scene.rows('out-60')).toEqual(['0: 60', '60: 60']);
  });

  test.each(MISFITS)(
    'from %j to %j without the records, the topic is held until they are undone',
    async (before, after, former) => {
      const { scene, worker, fault } = await change(before, after, true);
      expect([fault?.code, scene.rows('out-60')]).toEqual(['state_unusable', []]);
      for (const words of [former, 'Go back to the former settings', 'reset source-0'])
        expect(fault?.message).toContain(words);
      worker.stop();
      await scene.run([sized(60, before)]);
      expect(scene.rows('out-60')).toEqual(['0: 60', '60: 60']);
    },
  );
});

describe.each<[string, (scene: Scene) => unknown]>([
  [
    'is damaged',
    (scene) => scene.kafka.committedRecords(SNAPSHOT_TOPIC).forEach(({ value }) => value?.fill(7, 300, 301)),
  ],
  ['is gone', (scene) => scene.kafka.topics.get(SNAPSHOT_TOPIC)?.logs.forEach((log) => log.fill({}))],
  ['is gone', (scene) => scene.kafka.topics.delete(SNAPSHOT_TOPIC)],
  [
    'has format version 2',
    (scene) => scene.kafka.committedRecords(SNAPSHOT_TOPIC).forEach(({ value }) => value?.fill(2, 0, 1)),
  ],
])('a snapshot that %s', (words, damage) => {
  test.each([false, true])('gives a replay, or with the source expired (%s) an error', async (isExpired) => {
    const scene = new Scene();
    scene.fill(0, 30);
    await scene.runAndStop(MINUTE);
    damage(scene);
    if (isExpired) expire(scene);
    scene.fill(30, 62);
    await scene.run(MINUTE);
    expect(scene.rows('out-60')).toEqual(isExpired ? [] : ['0: 60']);
    expect(scene.logged(isExpired ? 'error' : 'warn')).toContainEqual(expect.stringContaining(words));
  });
});

test('a recreated source keeps its open windows', async () => {
  const scene = new Scene();
  scene.fill(0, 30);
  await scene.runAndStop(MINUTE);
  scene.kafka.topics.delete('source-0');
  scene.kafka.createTopic('source-0', 1);
  scene.fill(30, 62);
  await scene.run(MINUTE);
  expect(scene.rows('out-60')).toEqual(['0: 60']);
});

test('records that a truncation has cut are saved at once', async () => {
  const scene = new Scene();
  scene.fill(0, 30);
  await scene.run([sized(60)]);
  scene.kafka.electLeader(scene.source.logs[0], 10);
  await scene.world.time.runFor(4000);
  scene.world.killAll();
  scene.fill(30, 62);
  await scene.run([sized(60)], 10_000);
  expect(scene.rows('out-60')).toEqual(['0: 60']);
});

test('a worker that is killed more often than the interval still saves', async () => {
  const scene = new Scene();
  scene.fill(0, 30);
  for (let runs = 0; runs < 2; runs++) {
    await scene.run([sized(60)], 8000);
    scene.world.killAll();
  }
  expect(scene.partitions[0].outputs[0].snapshot?.offset).toBe(30);
});

test('short windows create no topic, and a missing right is a notice', async () => {
  const scene = new Scene();
  scene.fill(0, 62);
  await scene.runAndStop([sized(59)]);
  expect(scene.kafka.topics.has(SNAPSHOT_TOPIC)).toBe(false);
  scene.kafka.uncreatable.add(SNAPSHOT_TOPIC);
  const worker = await scene.run([sized(59), ...MINUTE]);
  const { notices, fault } = [...worker.ownTasks()][0];
  expect([notices.map(({ code }) => code), fault]).toEqual([['no_snapshots'], undefined]);
  scene.kafka.uncreatable.clear();
  await scene.world.time.runFor(15_000);
  expect([[...worker.ownTasks()][0].notices, liveChunks(scene).length]).toEqual([[], 1]);
});

test('exact samples are written about once, and deleted when their window has closed', async () => {
  const scene = new Scene(2);
  await scene.run([sized(60, { snapshotIntervalMs: 1000, includedFieldNames: ['x'] })]);
  for (let first = 0; first < 5000; first += 500) {
    send(scene, first, first + 500);
    await scene.world.time.runFor(4000);
  }
  const bytes = scene.kafka.committedRecords(SNAPSHOT_TOPIC).reduce((sum, { value }) => sum + (value?.length ?? 0), 0);
  expect(bytes / (5000 * 16)).toBeGreaterThan(1);
  expect(bytes / (5000 * 16)).toBeLessThan(2.5);
  const ids = new Set(liveChunks(scene).map((key) => parseChunkKey(key)?.id));
  expect(ids.size).toBe(1);
  scene.fill(62, 63);
  await scene.world.time.runFor(4000);
  expect(liveChunks(scene).filter((key) => ids.has(parseChunkKey(key)?.id))).toEqual([]);
});

test('the sweep deletes old chunks to which nothing points, and no others', async () => {
  const scene = new Scene();
  const rules = [sized(86_400, { idleTimeoutMs: 86_400_000 })];
  scene.fill(0, 30);
  await scene.runAndStop(rules);
  const [used] = liveChunks(scene);
  await scene.world.time.runFor(7_200_000);
  const put = (key: string, timestampMs: number) =>
    scene.kafka.topics
      .get(SNAPSHOT_TOPIC)
      ?.logs.find((log) => log.length > 0)
      ?.push({ record: { key: Buffer.from(key), value: Buffer.of(1), timestampMs } });
  put('source-0/old/0', PAST_MS);
  put('source-0/young/0', scene.world.time.nowMs());
  await scene.run(rules, 620_000);
  expect(liveChunks(scene)).toEqual([used, 'source-0/young/0']);
});

test("a long backfill, which doesn't see the workers' checkpoints, deletes no chunk", async () => {
  const scene = new Scene();
  scene.fill(0, 30);
  scene.kafka.createTopic(SNAPSHOT_TOPIC, 1);
  const record = { key: Buffer.from('source-0/live/0'), value: Buffer.of(1), timestampMs: PAST_MS - 1 };
  scene.kafka.topics.get(SNAPSHOT_TOPIC)?.logs[0].push({ record });
  await runBackfill(scene.world, { rules: [ruleWith()] }, { fromMs: PAST_MS, toMs: PAST_MS + 20_000 }, 1);
  scene.world.mishap = () => undefined;
  await scene.world.time.runFor(620_000);
  expect(scene.world.workers).toHaveLength(1);
  expect(liveChunks(scene)).toEqual(['source-0/live/0']);
});

test("a quiet topic's last window closes although restarts are more frequent than it", async () => {
  const scene = new Scene();
  scene.fill(0, 3);
  for (let runs = 0; runs < 8; runs++) {
    await scene.run([sized(20, { idleTimeoutMs: 10_000 })], 12_000);
    scene.world.killAll();
  }
  expect(scene.rows('out-20')).toEqual(['0: 3']);
});
