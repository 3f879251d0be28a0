import { randomUUID } from 'node:crypto';
import { newCheckpointTopic } from '../../src/storage/checkpoints/checkpoint-topic';
import type { OutgoingRecord } from '../../src/ports/writer';
import { freePort, LOOPBACK } from '../support/processes';
import { ReaderRig } from '../support/reader-rig';
import { until } from '../support/until';

const WEEK = { retentionMs: 604_800_000, isStampedByBroker: false };

let rig: ReaderRig;
beforeEach(() => void (rig = new ReaderRig(process.env.TEST_KAFKA!)));
afterEach(() => rig.close());

function records(topic: string, count: number, bytes: number, more: Partial<OutgoingRecord> = {}): OutgoingRecord[] {
  const valueOf = (index: number) => Buffer.from(`${index}`.padEnd(bytes));
  return Array.from({ length: count }, (_, index) => ({
    topic,
    partition: 0,
    key: null,
    value: valueOf(index),
    ...more,
  }));
}

const stored = async (topic: string) => (await rig.client.messages(topic)).map(({ value }) => Number(value));
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

describe.each([
  ['batch', 'exactly once'],
  ['librdkafka', 'exactly once'],
  ['librdkafka', 'at least once'],
] as const)('the %s writer, writing %s,', (choice, guarantee) => {
  const open = () => rig.writer(choice, guarantee === 'exactly once' ? randomUUID() : undefined);

  test('makes its batches as small as a topic needs, and refuses only a record that is too large alone', async () => {
    const small = { 'max.message.bytes': '262144' };
    const [output, other, checkpoints] = await Promise.all([rig.topic(1, small), rig.topic(), rig.topic(1, small)]);
    const writer = await open();
    const rows = [...records(other, 10, 10), ...records(output, 3000, 582)];
    expect(await writer.commit(rows, records(checkpoints, 300, 2000))).toEqual({ kind: 'committed' });
    expect(await Promise.all([output, other, checkpoints].map(stored))).toEqual([3000, 10, 300].map(upTo));

    const large = records(output, 1, 200_000, { key: Buffer.alloc(100_000) });
    expect(
      await (await open()).commit([...records(output, 5, 582), ...large], records(checkpoints, 1, 9)),
    ).toMatchObject({
      kind: 'refused',
      fault: { code: 'output_refused', message: expect.stringContaining(`a record of 300000 bytes for ${output}`) },
    });
    expect(await stored(checkpoints)).toHaveLength(300);
  });

  test('writes keys, headers, times, empty values and tombstones as they are', async () => {
    const topic = await rig.topic(3);
    const [key, timestampMs] = [Buffer.from('k'.repeat(200)), Date.now() - 60_000];
    const headers = [{ name: 'é', value: Buffer.from('1') }];
    const outcome = await (
      await open()
    ).commit(
      [
        ...records(topic, 1, 70_000, { partition: 2, key, headers, timestampMs }),
        { topic, partition: 2, key: Buffer.alloc(0), value: Buffer.alloc(0), timestampMs: timestampMs - 86_400_000 },
        { topic, partition: 2, key, value: Buffer.alloc(0), isTombstone: true, timestampMs: timestampMs + 1 },
      ],
      records(await rig.topic(), 1, 9),
    );
    expect(outcome).toEqual({ kind: 'committed' });
    const messages = await rig.client.messages(topic);
    expect(messages.map((each) => [each.partition, each.key?.length, each.value?.length, each.timestamp])).toEqual([
      [2, 200, 70_000, timestampMs],
      [2, 0, 0, timestampMs - 86_400_000],
      [2, 200, undefined, timestampMs + 1],
    ]);
    expect(messages[0].headers).toEqual([{ é: Buffer.from('1') }]);
  });

  test('refuses rows for a topic that is missing, and then goes on', async () => {
    const [output, checkpoints] = await Promise.all([rig.topic(), rig.topic()]);
    const writer = await open();
    expect(await writer.commit(records(`missing-${randomUUID()}`, 1, 9), records(checkpoints, 5, 9))).toMatchObject({
      kind: 'refused',
      fault: { message: expect.stringContaining('Create the topic') },
    });
    expect(await writer.commit(records(output, 2, 9), records(checkpoints, 1, 9))).toEqual({ kind: 'committed' });
    expect(await Promise.all([output, checkpoints].map(stored))).toEqual([2, 1].map(upTo));
  });

  test('tells a refused timestamp from a missing key', async () => {
    const [strict, compacted, checkpoints] = await Promise.all([
      rig.topic(1, { 'message.timestamp.before.max.ms': '60000' }),
      rig.topic(1, { 'cleanup.policy': 'compact' }),
      rig.topic(),
    ]);
    const writer = await open();
    const messageFor = async (rows: OutgoingRecord[]) => {
      const outcome = await writer.commit(rows, records(checkpoints, 1, 9));
      return outcome.kind === 'refused' ? outcome.fault.message : outcome.kind;
    };
    const old = { timestampMs: Date.now() - 3_600_000 };
    // Without a transaction, the client doesn't tell why several records were refused. A key rules compaction out.
    const several = records(strict, 5, 9, { ...old, key: guarantee === 'exactly once' ? null : Buffer.from('k') });
    for (const rows of [records(strict, 1, 9, old), several]) {
      const message = await messageFor(rows);
      expect(message).toContain('row_timestamp');
      expect(message).not.toContain('compact');
    }
    expect(await messageFor(records(compacted, 1, 9))).toMatch(/validat.*\. If the topic is compacted/);
    expect(await messageFor(records(compacted, 5, 9))).toContain('cleanup.policy');
  });
});

test.each([
  ['batch', 'librdkafka'],
  ['librdkafka', 'batch'],
  ['batch', 'batch'],
] as const)('a %s writer whose shard a %s writer has opened is fenced, and says so each time', async (old, next) => {
  const [topic, id] = [await rig.topic(), randomUUID()];
  const first = await rig.writer(old, id);
  expect(await first.commit([], records(topic, 1, 9))).toEqual({ kind: 'committed' });
  await rig.writer(next, id);
  const fenced = { kind: 'lost', fault: { code: 'fenced', cause: expect.anything() } };
  expect(await first.commit(records(await rig.topic(), 2, 9), records(topic, 1, 9))).toMatchObject(fenced);
  expect(await first.commit([], records(topic, 1, 9))).toMatchObject(fenced);
  expect(await stored(topic)).toEqual([0]);
});

test('a property that only librdkafka honours makes auto take that writer, with a warning', async () => {
  const settings = { properties: { 'compression.codec': 'lz4' } };
  await expect(rig.writers('batch', settings).open(randomUUID())).rejects.toThrow(/compression\.codec.*WRITER=auto/);
  const writer = await until(
    () =>
      rig
        .writers('auto', settings)
        .open(randomUUID())
        .catch(() => undefined),
    'a writer',
  );
  await writer.close();
  expect(writer.constructor.name).toBe('LibrdkafkaWriter');
  expect(rig.logs).toContainEqual(
    expect.objectContaining({ level: 'warn', message: expect.stringContaining('slower') }),
  );
});

test('a topic is created without tuning that the cluster refuses, but never without its config', async () => {
  const cluster = rig.cluster();
  const [tuned, plain, refused] = [randomUUID(), randomUUID(), randomUUID()];
  await cluster.createTopic({ name: tuned, partitionCount: 1, tuning: { 'retention.ms': '5000' } });
  await cluster.createTopic({ ...newCheckpointTopic(plain, 1), tuning: { 'segment.bytes': '1' } });
  const retentions = await until(
    () => cluster.retentionOf([tuned, plain]).then((found) => found.size === 2 && found),
    'both topics',
  );
  expect([...retentions.values()].map(({ retentionMs }) => retentionMs)).toEqual([5000, Infinity]);
  expect(rig.logs.filter(({ level }) => level === 'warn')).toMatchObject([
    { message: expect.stringContaining(`${plain} without segment.bytes=1`) },
  ]);
  const impossible = {
    name: refused,
    partitionCount: 1,
    config: { 'segment.bytes': '1' },
    tuning: { 'segment.ms': '9' },
  };
  await expect(cluster.createTopic(impossible)).rejects.toMatchObject({ code: 'output_refused' });
});

test('topics that are asked for together are each created, or refused for their own reason', async () => {
  const cluster = rig.cluster();
  const names = upTo(120).map((index) => `together-${index}-${randomUUID()}`);
  const configOf = (index: number) => ({ 'retention.ms': index === 7 ? 'long' : `${index + 1}000000` });
  const results = await Promise.allSettled(
    names.map((name, index) => cluster.createTopic({ name, partitionCount: 1 + (index % 2), config: configOf(index) })),
  );
  expect(results.flatMap((result) => (result.status === 'rejected' ? result.reason.message : []))).toEqual([
    expect.stringMatching(/refused to create the topic together-7-.*retention\.ms/),
  ]);
  const last = names[119];
  expect(await until(async () => (await cluster.retentionOf([last])).get(last), last)).toMatchObject({
    retentionMs: 120e6,
  });
  const [one, other] = await Promise.all([cluster.describeTopics([last]), cluster.describeTopics([names[7]])]);
  expect([...one, ...other]).toEqual([
    [last, { id: expect.any(String), partitionCount: 2 }],
    [names[7], 'missing'],
  ]);
});

test('the end of an epoch is told for each partition of each topic, in the order asked', async () => {
  const [a, b] = await Promise.all([rig.topic(3), rig.topic(2)]);
  await Promise.all([rig.write(a, ['x'], 0), rig.write(a, ['x', 'y'], 2), rig.write(b, ['x', 'y', 'z'], 1)]);
  const at = (topic: string, partition: number, leaderEpoch = 0) => ({ topic, partition, leaderEpoch });
  const asked = [at(b, 1), at(a, 2), at(a, 1), at(a, 0), at(a, 2, 9), at(a, 7), at(randomUUID(), 0)];
  expect(await rig.cluster().epochEnds(asked)).toEqual([3, 2, 0, 1, 'unknown', undefined, undefined]);
});

describe('retention', () => {
  test('is read for thousands of topics that are asked for one by one', async () => {
    const [usual, endless, stamped] = await Promise.all([
      rig.topic(),
      rig.topic(1, { 'retention.ms': '-1' }),
      rig.topic(1, { 'retention.ms': '1000', 'message.timestamp.type': 'LogAppendTime' }),
    ]);
    const cluster = rig.cluster();
    const names = [...upTo(3000).map((index) => `absent-${index}`), usual, endless, stamped];
    const found = await Promise.all(names.map((name) => cluster.retentionOf([name])));
    expect(found.flatMap((each) => [...each])).toEqual([
      [usual, WEEK],
      [endless, { retentionMs: Infinity, isStampedByBroker: false }],
      [stamped, { retentionMs: 1000, isStampedByBroker: true }],
    ]);
    expect(await cluster.defaultRetention()).toEqual(WEEK);
  });

  test('is unknown where only librdkafka knows how to connect, but an outage is a fault', async () => {
    const topic = await rig.topic();
    const special = rig.cluster({ properties: { 'ssl.cipher.suites': 'HIGH' } });
    expect(await special.retentionOf([topic])).toEqual(new Map());
    expect(await special.epochEnds([{ topic, partition: 0, leaderEpoch: 0 }])).toEqual(['unknown']);
    const down = rig.cluster({ brokers: [`${LOOPBACK}:${await freePort()}`] });
    await expect(down.retentionOf([topic])).rejects.toMatchObject({ code: 'broker_unreachable' });
  });
});
