import { Fault } from '../../../src/core/fault';
import type { Rule } from '../../../src/plan/rule';
import { lastRowsOf } from '../../../src/pipeline/task/output/last-rows';
import { schemaToFollow } from '../../../src/pipeline/task/output/previous-schema';
import { NO_REGISTRY } from '../../../src/ports/no-registry';
import { specOf } from '../formats/harness';
import { batchOf } from '../../support/batches';
import { rowsOf } from '../../simulation/verdict';
import { PAST_MS, Scene, sized } from './scene';

const signals = {
  emptyWindows: 'fill',
  fields: [
    { match: ['kwh'], kind: 'counter' },
    { match: ['mode', 'modes'], kind: 'state', states: ['a"b'] },
  ],
};

function sceneOfSignals(): Scene {
  const scene = new Scene();
  scene.world.sourceRegistry.deleteSubject('source-0-value');
  const messages = [
    [1, { site: 'hill', kwh: 1, mode: 'a"b', modes: ['é', null] }],
    [7, { site: 'hill', kwh: 4, mode: 'off', t: 2 }],
    [8, { site: 'town', t: 3 }],
    [45, { site: 'hill', kwh: 9 }],
  ] as const;
  for (const [second, value] of messages) {
    scene.source.sendBytes(Buffer.from(JSON.stringify(value)), { timestampMs: PAST_MS + 1000 * second });
  }
  return scene;
}

const rule = (topicRenameFormat: string, changes: Partial<Rule>) =>
  sized(10, { topicRenameFormat, signals, groupBy: ['site'], operations: ['mean', 'count'], ...changes });

const jsonRows = (scene: Scene, topic: string) =>
  scene.kafka.committedRecords(topic).map(({ value }) => JSON.parse(String(value)));

test('signals, groups and filled windows are the same in JSON as in Avro with nulls', async () => {
  const scene = sceneOfSignals();
  await scene.run([rule('avro', { hasNullableStatistics: true }), rule('json', { format: 'JSON' })]);
  const rows = jsonRows(scene, 'json');
  expect(rows).toHaveLength(8);
  expect(rowsOf(scene.world, 'avro')).toMatchObject(rows);
  expect(rows).toContainEqual(expect.objectContaining({ increase_kwh: 3, last_mode: 'off', last_modes: ['é', null] }));
  expect(rows).toContainEqual(
    expect.objectContaining({ site: 'town', count: 0, last_mode: null, changes_mode: 0, mean_t: null }),
  );
});

test('JSON is refused while a subject says that the output is Avro', async () => {
  const scene = sceneOfSignals();
  scene.world.internalRegistry.add('json-value', '"double"');
  await scene.run([rule('json', { format: 'JSON' })]);
  expect(scene.logged('error').join()).toMatch(/the subject json-value has an Avro schema/);
  scene.world.internalRegistry.deleteSubject('json-value');
  await scene.world.time.runFor(20_000);
  expect(jsonRows(scene, 'json')).toHaveLength(8);
});

test('the last row is found behind many aborted ones, by one cursor for all who ask', async () => {
  const starts: number[] = [];
  const open = (_target, sink) => ({
    start(from: number) {
      starts.push(from);
      const records = [10, 11].filter((offset) => offset >= from).map((offset) => ({ offset, value: `row ${offset}` }));
      setImmediate(() => sink.onBatch(batchOf(records, { nextOffset: 1000 })));
    },
    close: () => undefined,
  });
  const cluster = {
    describeTopics: async () => new Map([['out', { partitionCount: 1 }]]),
    offsets: async (_, query) => [query === 'earliest' ? 5 : 1000],
  };
  const ports = { cluster, reader: { open }, clock: { after: () => () => undefined } };
  const answers = await Promise.all([lastRowsOf('out', ports), lastRowsOf('out', ports)]);
  expect(answers.map(String)).toEqual(['row 11', 'row 11']);
  expect(starts).toEqual([996, 744, 5]);
});

test('only a JSON output needs the right to read its topic', async () => {
  const stop = { kind: 'fault', fault: new Fault('not_authorized', 'Denied') };
  const ports = {
    cluster: {
      describeTopics: async () => new Map([['wind-aggregated', { partitionCount: 2 }]]),
      offsets: async (targets, query) => targets.map(() => (query === 'earliest' ? 0 : 9)),
    },
    reader: { open: (_, sink) => ({ start: () => setImmediate(() => sink.onStop(stop)), close: () => undefined }) },
    clock: { after: () => () => undefined },
    internalRegistry: NO_REGISTRY,
  };
  await expect(schemaToFollow(specOf(), ports)).resolves.toBeUndefined();
  await expect(schemaToFollow(specOf({ format: 'JSON' }), ports)).rejects.toThrow('Grant Describe and Read on it');
});
