import { DEFAULT_RETENTION_MS } from '../../simulation/fake-kafka';
import { START_MS } from '../../simulation/world';
import { PAST_MS, Scene, sized } from './scene';

const DAY_MS = 86_400_000;

describe('a new output topic', () => {
  test.each([
    [String(DAY_MS), String(DEFAULT_RETENTION_MS + 13_000)],
    [String(30 * DAY_MS), String(30 * DAY_MS + 13_000)],
    ['-1', '-1'],
  ])('of a source with retention.ms %s gets %s', async (ofSource, ofOutput) => {
    const scene = new Scene();
    scene.kafka.configs.set('source-0', { 'retention.ms': ofSource });
    scene.fill(0, 1);
    await scene.run([sized(10, { idleTimeoutMs: 2000 })], 3000);
    expect(scene.kafka.configs.get('out-10')).toEqual({ 'retention.ms': ofOutput });
  });

  test('keeps the row of a week for as long as the source keeps its last record', async () => {
    const scene = new Scene();
    const endSecond = (START_MS - (START_MS % (7 * DAY_MS)) - PAST_MS) / 1000;
    scene.fill(endSecond - 1, endSecond + 2);
    await scene.runAndStop([sized(604_800)]);
    await scene.world.time.runFor(PAST_MS + 1000 * endSecond + DEFAULT_RETENTION_MS - 2000 - scene.world.time.nowMs());
    scene.kafka.applyRetention();
    expect(scene.kafka.committedRecords('out-604800')).toMatchObject([{ isRetained: true }]);
  });

  test('keeps its rows for ever, with a warning, where retention can not be read', async () => {
    const scene = new Scene();
    scene.kafka.showsConfigs = false;
    scene.fill(0, 1);
    await scene.run([sized(10)], 3000);
    expect(scene.kafka.configs.get('out-10')).toEqual({ 'retention.ms': '-1' });
    expect(scene.logged('warn')).toEqual([expect.stringContaining('Grant DescribeConfigs')]);
  });

  test('gets output_topic_config, which leaves an existing one alone', async () => {
    const scene = new Scene();
    const outputTopicConfig = { 'retention.ms': '999999999', 'compression.type': 'zstd' };
    scene.kafka.createTopic('out-20', 1);
    scene.fill(0, 1);
    await scene.run([sized(10, { outputTopicConfig }), sized(20, { outputTopicConfig })], 3000);
    expect([scene.kafka.configs.get('out-10'), scene.kafka.configs.get('out-20')]).toEqual([outputTopicConfig, {}]);
  });
});

test('row_timestamp', async () => {
  const scene = new Scene();
  const kinds = ['window_start', 'window_end', 'write_time'] as const;
  scene.fill(0, 12);
  await scene.run(kinds.map((rowTimestamp) => sized(10, { rowTimestamp, topicRenameFormat: rowTimestamp })));
  const [start, end, written] = kinds.map((kind) => scene.kafka.committedRecords(kind)[0].timestampMs);
  expect([start, end]).toEqual([PAST_MS, PAST_MS + 10_000]);
  expect(written).toBeGreaterThan(START_MS);
});

describe('max_partition_delay', () => {
  test.each([
    [undefined, []],
    [30_000, ['0: 11', '10: 10', '20: 10']],
  ])('of %s lets a slow partition hold time back that far', async (maxPartitionDelayMs, rows) => {
    const scene = new Scene(2);
    scene.fill(0, 1);
    for (let second = 1; second < 65; second++)
      scene.source.send({ stamp: PAST_MS + 1000 * second, sensor: 'a', x: 1, channels: [] });
    await scene.run([sized(10, { maxPartitionDelayMs })]);
    expect(scene.rows('out-10')).toEqual(rows);
  });

  test('makes no record of a backlog late', async () => {
    const scene = new Scene(3);
    scene.fill(0, 602);
    await scene.run([sized(10, { maxPartitionDelayMs: 1000 })], 15_000);
    expect(scene.ledger()).toMatchObject({ aggregated: 1800, dropped: { late: 0 } });
  });
});

test.each([
  [false, [], 22],
  [true, ['0: 10', '10: 10'], 0],
])(
  'with ignore_kafka_timestamp %s, times a day past their Kafka timestamps',
  async (ignoresKafkaTimestamp, rows, future) => {
    const scene = new Scene();
    scene.fill(0, 22, (stamp) => ({ timestampMs: stamp - DAY_MS }));
    await scene.run([sized(10, { timeField: { name: 'stamp', unit: 'ms' }, ignoresKafkaTimestamp })]);
    expect([scene.rows('out-10'), scene.ledger().dropped.future]).toEqual([rows, future]);
  },
);
