import { shardOf } from '../../../src/storage/names';
import type { Worker } from '../../../src/pipeline/worker/worker';
import { CHECKPOINT_TOPIC, START_MS } from '../../simulation/world';
import { PAST_MS, Scene, sized } from './scene';

let scene: Scene;

beforeEach(() => {
  scene = new Scene();
  scene.fill(0, 12);
});

/** No word before 30 s, then a fault that says for what it waits, and a checkpoint that ages. It ends with the wait. */
async function expectWait(worker: Worker, what: string) {
  const { time, kafka } = scene.world;
  await time.runFor(20_000);
  expect([...worker.ownTasks()][0].fault).toBeUndefined();
  await time.runFor(15_000);
  expect([...worker.ownTasks()][0].fault).toMatchObject({ code: 'waiting', message: expect.stringContaining(what) });
  const ageMs = time.nowMs() - worker.supervisors()[0].freshAtMs;
  kafka.stalled.clear();
  scene.fill(12, 22);
  await time.runFor(10_000);
  expect([[...worker.ownTasks()][0].fault, scene.rows('out-10')]).toEqual([undefined, ['0: 10', '10: 10']]);
  expect(ageMs).toBeGreaterThan(25_000);
  expect(time.nowMs() - worker.supervisors()[0].freshAtMs).toBeLessThan(1000);
}

test.each([
  ['consumerGroupOffsets', 'its offsets'],
  ['retentionOf', 'schema and topic to be created'],
  ['register', 'schema and topic to be created'],
  ['schemaById', 'a schema from the registry'],
  ['fetch', 'the leader of partition 0'],
] as const)('a topic whose %s gets no answer says that it waits for %s', async (call, what) => {
  scene.kafka.stalled.add(call);
  await expectWait(await scene.run([sized(10)], 3000), what);
});

test('so does one that is taken over and gets no leader epochs', async () => {
  await scene.runAndStop([sized(10)]);
  scene.kafka.stalled.add('epochEnds');
  await expectWait(await scene.run([sized(10)], 3000), 'its offsets');
});

test('so does one whose commit gets no answer', async () => {
  const worker = await scene.run([sized(10)]);
  scene.kafka.stalled.add('commit');
  scene.source.send({ stamp: PAST_MS + 11_500, sensor: 'a', x: null, channels: [] });
  await scene.world.time.runFor(35_000);
  expect([...worker.ownTasks()][0].fault?.message).toContain('commit');
  expect(scene.world.time.nowMs() - worker.supervisors()[0].freshAtMs).toBeGreaterThan(30_000);
});

test('so does one whose other partition group never lets it regroup', async () => {
  scene = new Scene(2);
  scene.fill(0, 12);
  await scene.runAndStop([sized(10, { groupBy: ['$partition'], maxConcurrency: 2 })]);
  const log = scene.kafka.topics.get(CHECKPOINT_TOPIC)?.logs[shardOf('source-0', 1, 3)];
  log?.push({ record: { key: Buffer.from('source-0/1'), value: Buffer.from('noise'), timestampMs: START_MS } });
  const worker = await scene.run([sized(10, { groupBy: ['$partition'] })], 35_000);
  expect([...worker.ownTasks()].find(({ taskIndex: group }) => group === 0)?.fault).toMatchObject({
    code: 'waiting',
    message: expect.stringContaining('to regroup'),
  });
});

test('a healthy topic without records never waits', async () => {
  const worker = await scene.run([sized(10)], 90_000);
  expect([...worker.ownTasks()][0].fault).toBeUndefined();
  expect(scene.world.time.nowMs() - worker.supervisors()[0].freshAtMs).toBeLessThan(1000);
});
