import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Type } from 'avsc';
import { isBalanced } from '../../../src/core/ledger';
import type { Rule } from '../../../src/plan/rule';
import { trimSource } from '../../simulation/snapshot-faults';
import { rowsOf } from '../../simulation/verdict';
import { CHECKPOINT_TOPIC, SNAPSHOT_TOPIC } from '../../simulation/world';
import { framed } from '../../support/batches';
import { PAST_MS, Scene, sized } from './scene';

const FAR_SECOND = 1_000_000;

function sceneOf(): Scene {
  const scene = new Scene();
  scene.world.sourceRegistry.deleteSubject('source-0-value');
  return scene;
}

/** One message for each list of times. */
function send(scene: Scene, ...messages: (number | string)[][]) {
  for (const seconds of messages) {
    const m = seconds.map((second) => ({ t: typeof second === 'number' ? PAST_MS + 1000 * second : second, v: 1 }));
    scene.source.sendBytes(Buffer.from(JSON.stringify({ m })), {});
  }
}

const rule = (seconds: number, changes: Partial<Rule> = {}) =>
  sized(seconds, { explode: 'm', timeField: { name: 'm.t', unit: 'ms' }, includedFieldNames: ['m.v'], ...changes });

test('no sample makes another of its message late, and the ledger counts messages', async () => {
  const scene = sceneOf();
  send(scene, [25, 1, 12, 2], [3, 26, FAR_SECOND, 'noon'], [4, 5], [], [45]);
  const worker = await scene.run([rule(10, { deadLetterTopic: 'dead' })]);
  expect(scene.rows('out-10')).toEqual(['0: 2', '10: 1', '20: 2']);
  expect(scene.ledger()).toMatchObject({
    read: 5,
    aggregated: 2,
    skipped: 1,
    pending: 1,
    dropped: { late: 1, future: 0 },
  });
  expect([...worker.ownTasks()][0].counts).toMatchObject({
    deadLetters: 1,
    samplesDropped: { late: 1, future: 1, no_timestamp: 1 },
  });
  expect(scene.logged('warn')).toContainEqual(
    expect.stringMatching(/1 of the samples .* offset 1 as no_timestamp.*m\.t is "noon", which/),
  );
});

test.each([
  ['a replay', 10, false],
  ['a snapshot', 60, true],
])('a message that is partly in open windows is rebuilt once by %s', async (_, seconds, isTrimmed) => {
  const scene = sceneOf();
  const at = (...windows: number[]) => windows.map((window) => window * seconds);
  send(scene, at(0.1, 1.1, 1.15), [...at(1.3, 0.2), FAR_SECOND], at(1.5, 2.05));
  await scene.runAndStop([rule(seconds, { windowExpiresMs: 200 * seconds })]);
  expect(scene.ledger()).toMatchObject({ read: 3, pending: 3 });
  if (isTrimmed) trimSource(scene.world, scene.source, 'delete');
  send(scene, at(2.5, 1.9), at(9));
  await scene.run([rule(seconds, { windowExpiresMs: 200 * seconds })]);
  expect(scene.rows(`out-${seconds}`)).toEqual(['0: 2', `${seconds}: 5`, `${2 * seconds}: 2`]);
  expect([scene.ledger(), isBalanced(scene.ledger())]).toMatchObject([{ read: 5, aggregated: 4, pending: 1 }, true]);
});

test('a change of explode marks the open windows, and keeps the ledger in balance', async () => {
  const scene = sceneOf();
  const sendAt = (second: number) =>
    scene.source.sendBytes(Buffer.from('{"x": 1, "m": [{}, {}]}'), { timestampMs: PAST_MS + 1000 * second });
  [1, 2].forEach(sendAt);
  await scene.runAndStop([sized(10)]);
  [12, 30].forEach(sendAt);
  await scene.run([sized(10, { explode: 'm' })]);
  expect([scene.rows('out-10'), isBalanced(scene.ledger())]).toEqual([['0: 4 incomplete', '10: 2'], true]);
});

describe('a key whose schema the registry lacks', () => {
  const BY_KEY = sized(10, { groupBy: ['$key'], schemaWaitMs: 2000 });

  function keyedScene(ids: number[]): Scene {
    const scene = sceneOf();
    scene.world.sourceRegistry.add('source-0-key', '"string"', 50);
    ids.forEach((id, index) => {
      const key = framed(id, Type.forSchema('string').toBuffer('pump'));
      const timestampMs = PAST_MS + (index === ids.length - 1 ? 30_000 : index);
      scene.source.logs[0].push({ record: { key, value: Buffer.from('{"x": 1}'), timestampMs } });
    });
    return scene;
  }

  test('is a stray among good ones', async () => {
    const scene = keyedScene([50, 51, 50, 50]);
    await scene.run([BY_KEY], 20_000);
    expect(rowsOf(scene.world, 'out-10')).toMatchObject([{ key: 'pump', count: 2 }]);
    expect(scene.logged('warn')).toContainEqual(expect.stringContaining('schema id 51 of its key'));
  });

  test('holds the topic if many carry it, until the schema comes', async () => {
    const scene = keyedScene([50, ...new Array(40).fill(51)]);
    const worker = await scene.run([BY_KEY], 20_000);
    expect([...worker.ownTasks()][0].fault).toMatchObject({ code: 'schema_unknown' });
    scene.world.sourceRegistry.add('source-0-key', '{"type": "string"}', 51);
    await scene.world.time.runFor(30_000);
    // The simulated reader shows only a few records at a time, so the first may pass for strays.
    const { undecodable } = scene.ledger().dropped;
    expect(undecodable).toBeLessThan(10);
    expect(rowsOf(scene.world, 'out-10')).toMatchObject([{ key: 'pump', count: 40 - undecodable }]);
  });

  test('is plain bytes where keys have no subject', async () => {
    const scene = keyedScene([51, 51, 51]);
    scene.world.sourceRegistry.deleteSubject('source-0-key');
    await scene.run([BY_KEY]);
    expect(scene.rows('out-10')).toEqual(['0: 2']);
    expect(scene.logged('warn')).toContainEqual(expect.stringContaining('taken as bytes'));
  });
});

test('a stored snapshot of samples opens whole', async () => {
  const scene = sceneOf();
  const file = join(__dirname, '../../fixtures/snapshots/samples-1.json');
  send(scene, [1, 2, 3], [4, 5]);
  for (const topic of [CHECKPOINT_TOPIC, SNAPSHOT_TOPIC]) scene.kafka.createTopic(topic, 3);
  for (const { topic, partition, key, value } of JSON.parse(readFileSync(file, 'utf8'))) {
    const record = { key: Buffer.from(key), value: Buffer.from(value, 'base64'), timestampMs: PAST_MS };
    scene.kafka.topics.get(topic)?.logs[partition].push({ record });
  }
  scene.kafka.deleteBefore(scene.source.logs[0], 2);
  send(scene, [70]);
  await scene.run([rule(60)]);
  expect([scene.rows('out-60'), scene.ledger()]).toMatchObject([['0: 5'], { read: 3, aggregated: 2, pending: 1 }]);
});
