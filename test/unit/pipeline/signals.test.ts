import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isBalanced } from '../../../src/core/ledger';
import type { FieldSettings, SignalSettings } from '../../../src/core/signals/signal-settings';
import type { Rule } from '../../../src/plan/rule';
import { Dice } from '../../simulation/dice';
import { damageSnapshots, trimSource } from '../../simulation/snapshot-faults';
import { rowsOf } from '../../simulation/verdict';
import { CHECKPOINT_TOPIC, SNAPSHOT_TOPIC } from '../../simulation/world';
import { PAST_MS, Scene, sized } from './scene';

const COUNTER: FieldSettings = { match: ['v'], kind: 'counter', operations: ['increase', 'rate', 'resets'] };
const IN_THE_LOG = { limits: { checkpointSeriesBytes: 0 } };

/** JSON without a subject. */
function sceneOf(partitionCount = 1): Scene {
  const scene = new Scene(partitionCount);
  scene.world.sourceRegistry.deleteSubject('source-0-value');
  return scene;
}

function send(scene: Scene, ...messages: [second: number, value: unknown][]) {
  for (const [second, value] of messages) {
    const json = JSON.stringify(typeof value === 'object' ? value : { v: value });
    scene.source.sendBytes(Buffer.from(json), { timestampMs: PAST_MS + 1000 * second });
  }
}

const rule = (seconds: number, signals: SignalSettings, changes: Partial<Rule> = {}) =>
  sized(seconds, { signals, excludedFieldNames: [], ...changes });
const rows = (scene: Scene, seconds = 60) => rowsOf(scene.world, `out-${seconds}`);

async function rowOf(entry: Partial<FieldSettings>, ...messages: [number, unknown][]) {
  const scene = sceneOf();
  send(scene, ...messages, [200, messages[0][1]]);
  await scene.run([rule(60, { fields: [{ match: ['v'], kind: 'gauge', ...entry }] })], 2000);
  return rows(scene).at(-1);
}

test('a counter with a carry and a reset', async () => {
  const row = await rowOf(COUNTER, [55, 100], [70, 130], [85, 160], [100, 20], [115, 50]);
  expect(row).toMatchObject({ count: 4, increase_v: 110, resets_v: 1, rate_v: 110 / 60 });
});

test('a steady value is exactly its own mean over time', async () => {
  const row = await rowOf(
    { operations: ['twmean', 'coverage'] },
    [1, 22.1],
    [60.007, 22.1],
    [77.7, 22.1],
    [99.9, 22.1],
  );
  expect(row).toMatchObject({ twmean_v: 22.1, coverage_v: 1 });
});

test('angles keep a tiny spread, and have no mean where they cancel', async () => {
  const tiny = await rowOf({ kind: 'angle' }, [1, 360 - 2 ** -30], [2, 2 ** -30]);
  expect(Number(tiny?.stdev_v) / 2 ** -30).toBeCloseTo(1, 9);
  expect(await rowOf({ kind: 'angle' }, [1, 90], [2, 270])).toMatchObject({ mean_v: NaN, stdev_v: Infinity });
  expect(await rowOf({ kind: 'angle' }, [1, 725])).toMatchObject({ mean_v: 5, stdev_v: 0 });
});

test('states are text, numbers or booleans, quoted or not, and arrays have them per element', async () => {
  const mixed = await rowOf({ kind: 'state', states: ['1', 'off'] }, [0, 1], [15, '1'], [30, 'off']);
  expect(mixed).toMatchObject({ share_v_1: 0.5, share_v_off: 0.5, changes_v: 1, last_v: 'off' });
  const flags = await rowOf({ kind: 'state' }, [0, { v: [true, false] }], [45, { v: [false, false] }]);
  expect(flags).toMatchObject({ share_v_true: [0.75, 0], last_v: ['false', 'false'] });
  expect(await rowOf({ operations: ['mean'] }, [0, true], [1, 'False'])).toMatchObject({ mean_v: 0.5 });
});

test("one output's states give another output of the topic no statistics", async () => {
  const scene = sceneOf();
  send(scene, [0, { v: 'on', w: 1 }], [200, { v: 'on', w: 1 }]);
  const rules = [rule(60, { fields: [{ match: ['v'], kind: 'state' }] }), sized(30, { operations: ['sum'] })];
  await scene.runAndStop(rules);
  send(scene, [300, { v: 'off', w: 1 }]);
  await scene.run(rules);
  expect(rows(scene, 30).map((row) => Object.keys(row).filter((name) => name.startsWith('sum')))).toEqual([
    ['sum_w'],
    ['sum_w'],
  ]);
});

test.each([1, 2, 3])('the increases of adjoining windows add up (seed %d)', async (seed) => {
  const [scene, dice] = [sceneOf(), new Dice(seed)];
  for (let second = 0, value = 0; second < 600; second += dice.between(0, 12)) {
    value = dice.chance(0.05) ? dice.between(0, 5) : value + dice.between(0, 80) / 8;
    send(scene, [second, value]);
  }
  send(scene, [700, 0]);
  await scene.run([5, 60, 600].map((seconds) => rule(seconds, { fields: [COUNTER] })));
  const [short, medium, long] = [5, 60, 600].map((seconds) =>
    rows(scene, seconds).reduce((sum, row) => sum + Number(row.increase_v), 0),
  );
  expect(long).toBeGreaterThan(100);
  expect([short, medium]).toEqual([long, long]);
});

test('a long window on a counter keeps few samples, and a sample older than those marks its row', async () => {
  const scene = sceneOf();
  for (let index = 0; index < 60_000; index++) send(scene, [index / 100, index]);
  const rules = [rule(1200, { fields: [{ ...COUNTER, operations: ['increase', 'max'] }] })];
  const worker = await scene.run(rules, 150_000);
  const [{ run }] = worker.supervisors();
  expect(scene.ledger().pending).toBe(60_000);
  expect(run?.task.processor.counter.bytes).toBeLessThan(500_000);
  send(scene, [1, 100], [1300, 0]);
  await scene.world.time.runFor(5000);
  expect(rows(scene, 1200)).toMatchObject([{ count: 60_001, increase_v: 59_999, max_v: 59_999, isIncomplete: true }]);
  expect(scene.world.logs.map((entry) => entry.details?.code)).toContain('samples_out_of_order');
}, 60_000);

test('state per series expires', async () => {
  const scene = sceneOf();
  send(scene, [0, { id: 'gone', v: 1 }], [100, { id: 'kept', v: 1 }], [125, { id: 'kept', v: 2 }]);
  await scene.runAndStop([rule(10, { fields: [COUNTER], maxGapMs: 30_000 }, { groupBy: ['id'] })]);
  const { recent } = scene.partitions[0].outputs[0].series ?? {};
  expect([recent?.includes('kept'), recent?.includes('gone')]).toEqual([true, false]);
});

test('two meters in one series raise a notice', async () => {
  const scene = sceneOf();
  for (let second = 0; second < 70; second++) send(scene, [second, second + 1000 * (second % 2)]);
  await scene.run([rule(60, { fields: [COUNTER] })]);
  expect(scene.world.logs.map((entry) => entry.details?.code)).toContain('interleaved_counters');
});

test('a new where marks the open window, and the ledger still balances', async () => {
  const scene = sceneOf();
  send(scene, [1, 1], [2, 20], [3, 3]);
  await scene.runAndStop([rule(10, {})]);
  send(scene, [4, 40], [12, 5], [30, 5]);
  await scene.run([rule(10, { where: [{ field: 'v', test: { max: 9 } }] })]);
  expect(scene.rows('out-10')).toEqual(['0: 2 incomplete', '10: 1']);
  expect([scene.ledger().filtered, isBalanced(scene.ledger())]).toEqual([2, true]);
});

test('what a group has closed stays closed under close_by: topic, and other windows hold the topic', async () => {
  const scene = sceneOf();
  send(scene, [1, { id: 'b', v: 1 }], [2, { id: 'a', v: 1 }], [15, { id: 'a', v: 2 }]);
  await scene.runAndStop([rule(10, { maxLatenessMs: 600_000 }, { groupBy: ['id'] })]);
  const resized = await scene.runAndStop([
    { ...rule(20, { maxLatenessMs: 600_000 }, { groupBy: ['id'] }), topicRenameFormat: 'out-10' },
  ]);
  expect(scene.world.logs.map((entry) => entry.message).join()).toContain('have closed windows of their own');
  expect([...resized.ownTasks()]).toEqual([]);
  send(scene, [40, { id: 'a', v: 3 }]);
  await scene.run([rule(10, {}, { groupBy: ['id'] })]);
  expect(rows(scene, 10).map((row) => row.id)).toEqual(['a', 'b', 'a']);
  expect(isBalanced(scene.ledger())).toBe(true);
});

test('under close_by: group, a jump of the time by years fills only what is within max_gap', async () => {
  const scene = sceneOf();
  send(scene, [-1e8, { id: 'a', v: 1 }], [-1e8 + 5, { id: 'a', v: 1 }], [0, { id: 'a', v: 1 }], [5, { id: 'a', v: 1 }]);
  const signals = { maxLatenessMs: 600_000, maxGapMs: 2500, emptyWindows: 'fill' } as const;
  await scene.run([rule(1, signals, { groupBy: ['id'] })]);
  expect(rows(scene, 1).map((row) => row.count)).toEqual([1, 0, 0, 1, 0, 0, 1, 0, 0]);
});

test('damaged state per series holds the topic, and gives no wrong row', async () => {
  const scene = sceneOf();
  send(scene, [1, 1], [70, 5]);
  await scene.run([rule(60, { fields: [COUNTER] })], 3000, IN_THE_LOG);
  scene.world.killAll();
  for (let round = 0; round < 40; round++) damageSnapshots(scene.world);
  send(scene, [130, 9]);
  const worker = await scene.run([rule(60, { fields: [COUNTER] })], 15_000);
  expect([...worker.ownTasks()][0].fault?.code).toBe('state_unusable');
  expect(rows(scene)).toHaveLength(1);
});

test('the stored sample of carries and timelines gives the rows of an unbroken run', async () => {
  const fields: FieldSettings[] = [
    COUNTER,
    { match: ['s'], kind: 'state', operations: ['mode', 'last'] },
    { match: ['a'], kind: 'angle' },
  ];
  const rules = [rule(60, { fields, maxLatenessMs: 600_000 }, { groupBy: ['id'], snapshotIntervalMs: 500 })];
  const fill = (scene: Scene) => {
    for (let second = 30; second < 90; second++)
      send(scene, [second, { id: second % 2, v: second, s: second < 80 ? 'run' : 'idle', a: 300 + second }]);
  };
  const file = join(__dirname, '../../fixtures/snapshots/series-1.json');
  const [restarted, unbroken] = [sceneOf(), sceneOf()];
  for (const topic of [CHECKPOINT_TOPIC, SNAPSHOT_TOPIC]) restarted.kafka.createTopic(topic, 3);
  for (const { topic, partition, key, value } of JSON.parse(readFileSync(file, 'utf8'))) {
    const record = { key: Buffer.from(key), value: Buffer.from(value, 'base64'), timestampMs: PAST_MS };
    restarted.kafka.topics.get(topic)?.logs[partition].push({ record });
  }
  for (const scene of [restarted, unbroken]) {
    fill(scene);
    if (scene === restarted) trimSource(scene.world, scene.source, 'delete');
    send(scene, [130, { id: 0 }], [130, { id: 1 }]);
    await scene.run(rules);
  }
  expect(rows(restarted)).toMatchObject([{ increase_v: 30, mode_s: 'idle' }, { increase_v: 30 }]);
  expect(rows(restarted)).toEqual(rows(unbroken).slice(2));
});
