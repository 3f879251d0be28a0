import { decodeCheckpoint } from '../../../src/storage/checkpoints/checkpoint-codec';
import { Source } from '../../simulation/source';
import { rowsOf } from '../../simulation/verdict';
import { CHECKPOINT_TOPIC } from '../../simulation/world';
import { PAST_MS, Scene, sized } from './scene';

const NAMED = { topicRenameFormat: '{source_topic_name}-out' };

function sendWide(source: Source, count: number, width: number) {
  const channels = new Array(width).fill(1);
  for (let index = 0; index < count; index++) source.send({ stamp: PAST_MS + index, sensor: 'a', x: 1, channels });
}

function heldTopics(scene: Scene) {
  return [...new Set(scene.world.logs.filter((entry) => entry.level === 'error').map((entry) => entry.topic))];
}

test.each([
  ['a burst beside a larger, steady topic', 1100, 3000],
  ['one message that could never fit', 1100, 1],
])('%s holds only itself, at each retry too', async (_, steadyCount, burstCount) => {
  const scene = new Scene();
  const burst = new Source(scene.world, 'source-1', 1);
  sendWide(scene.source, steadyCount, 127);
  const worker = await scene.run([sized(3600, NAMED)], 8000, { maxBufferBytes: 2 << 20 });
  expect([...worker.ownTasks()].find(({ topic }) => topic === 'source-0')?.bufferBytes).toBeGreaterThan(1 << 20);
  sendWide(burst, burstCount, burstCount > 1 ? 127 : 900_000);
  for (let second = 0; second < 60; second++) {
    sendWide(scene.source, 1, 127);
    await scene.world.time.runFor(1000);
  }
  expect(heldTopics(scene)).toEqual(['source-1']);
});

test('one long array among short ones costs only its own length', async () => {
  const scene = new Scene();
  sendWide(scene.source, 1, 100_000);
  sendWide(scene.source, 500, 3);
  const worker = await scene.run([sized(3600)]);
  expect([scene.ledger().pending, heldTopics(scene)]).toEqual([501, []]);
  expect([...worker.ownTasks()][0].bufferBytes).toBeLessThan(1.2e6);
});

test('an output partition without a leader holds only its own topic', async () => {
  const scene = new Scene();
  const other = new Source(scene.world, 'source-1', 1);
  scene.kafka.leaderless.set('source-1-out', [0]);
  scene.fill(0, 12);
  for (const second of [0, 12]) other.send({ stamp: PAST_MS + 1000 * second, sensor: 'a', x: 1, channels: [] });
  await scene.run([sized(10, NAMED)], 6000, { shardCount: 1 });
  expect([scene.rows('source-0-out'), scene.rows('source-1-out'), heldTopics(scene)]).toEqual([
    ['0: 10'],
    [],
    ['source-1'],
  ]);
  expect(scene.logged('error')[0]).toContain('source-1-out[0] has no leader');
  scene.kafka.leaderless.clear();
  await scene.world.time.runFor(20_000);
  expect(scene.rows('source-1-out')).toEqual(['0: 1']);
});

describe('a large window', () => {
  const limits = { largeWindowBytes: 0, earlyCommitBytes: 1, shardOutboxBytes: 1 };
  const byKey = sized(10, { groupBy: ['$key'] });
  const latest = (scene: Scene) =>
    scene.kafka.committedRecords(CHECKPOINT_TOPIC).findLast(({ key }) => String(key) === 'source-0/0')?.value ??
    Buffer.of();

  async function halfWritten() {
    const scene = new Scene();
    const send = (second: number, sensor: string) =>
      scene.source.send({ stamp: PAST_MS + 1000 * second, sensor, x: 1, channels: [] });
    for (let key = 0; key < 60; key++) send(1, `k${key}`);
    send(12, 'k0');
    send(1, 'k59');
    const worker = await scene.run([byKey], 0, { limits });
    while (scene.rows('out-10').length < 5) await scene.world.time.runFor(10);
    return { scene, worker };
  }

  test('is finished by the next worker, and an older release would refuse its checkpoint', async () => {
    const { scene } = await halfWritten();
    scene.world.killAll();
    expect(JSON.parse(String(latest(scene))).version).toBe(2);
    await scene.run([byKey], 10_000);
    expect(new Set(rowsOf(scene.world, 'out-10').map(({ key }) => key)).size).toBe(60);
    expect(scene.rows('out-10')).toEqual(new Array(60).fill('0: 1'));
    expect([JSON.parse(String(latest(scene))).version, scene.ledger().dropped.late]).toEqual([1, 1]);
  });

  test('is finished on SIGTERM', async () => {
    const { scene, worker } = await halfWritten();
    worker.stop();
    await scene.world.time.runFor(8000);
    expect(scene.rows('out-10')).toHaveLength(60);
    expect(decodeCheckpoint(latest(scene), 'here').partitions[0].outputs[0].partlyClosed).toBeUndefined();
  });

  test('holds its topic under other groups', async () => {
    const { scene } = await halfWritten();
    scene.world.killAll();
    await scene.run([sized(10)], 10_000);
    expect(scene.logged('error')).toEqual([expect.stringMatching(/middle of a large window.*group_by \[\$key\]/)]);
  });
});

test('JSON with a new key in each message gives few versions of the schema, and no more fields after a restart', async () => {
  const scene = new Scene();
  scene.world.sourceRegistry.deleteSubject('source-0-value');
  const add = jest.spyOn(scene.world.internalRegistry, 'add');
  const fieldCounts = [];
  for (let run = 0; run < 2; run++) {
    const worker = await scene.run([sized(10, { operations: ['max'] })], 0);
    for (let index = 300 * run; index < 300 * (run + 1); index++) {
      const fields = Array.from({ length: 8 }, (_, field) => [`k${index}_${field}`, 1]);
      scene.source.sendBytes(Buffer.from(JSON.stringify(Object.fromEntries(fields))), {
        timestampMs: PAST_MS + 100 * index,
      });
      await scene.world.time.runFor(100);
    }
    await scene.world.time.runFor(25_000);
    worker.stop();
    fieldCounts.push(JSON.parse(add.mock.lastCall?.[1] ?? '').fields.length);
  }
  expect([fieldCounts, scene.ledger().read]).toEqual([[2003, 2003], 600]);
  expect(add.mock.calls.length).toBeLessThan(15);
});
