import { randomUUID } from 'node:crypto';
import { BatchReader } from '../../src/adapters/kafka/reader/batch/batch-reader';
import { LibrdkafkaReader } from '../../src/adapters/kafka/reader/librdkafka/librdkafka-reader';
import type { Reader } from '../../src/ports/reader';
import { call, type TestProducer } from '../support/kafka-client';
import { numbered, ReaderRig, READERS } from '../support/reader-rig';
import { type PlainRecord, RecordingSink } from '../support/recording-sink';
import { until } from '../support/until';

const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'] as const;
const TIME_MS = Date.now() - 3_600_000;

let rig: ReaderRig;
const readers = {} as Record<(typeof READERS)[number], Reader>;

beforeAll(async () => {
  rig = new ReaderRig(process.env.TEST_KAFKA!);
  for (const choice of READERS) readers[choice] = await rig.reader(choice);
});
afterAll(() => rig.close());

/** Reads to the end with both readers, which must agree. */
async function readWithBoth(topic: string, from = 0): Promise<PlainRecord[]> {
  const [end] = await rig.client.endOffsets(topic);
  const [ours, theirs] = await Promise.all(
    READERS.map(async (choice) => {
      const sink = await rig.sink(readers[choice], topic);
      return sink
        .start(from)
        .untilEnd(end)
        .finally(() => sink.close());
    }),
  );
  expect(ours).toEqual(theirs);
  return ours;
}

/** Large batches of several compression blocks, then a few tiny ones. */
async function writeVaried(producer: TestProducer, topic: string): Promise<PlainRecord[]> {
  const records = numbered(0, 5003).map((text, offset): PlainRecord => ({
    offset,
    timestampMs: TIME_MS + (offset % 7 === 0 ? -offset * 1e7 : offset),
    key: offset % 3 === 0 ? null : `key ${offset % 11}`,
    value: offset % 50 === 0 ? null : offset % 999 === 0 ? randomUUID().repeat(3000) : text,
    headers: offset % 5 === 0 ? [['trace', `${offset}`]] : [],
  }));
  for (const { offset, key, value, timestampMs, headers } of records) {
    const pairs = headers.map(([name, text]) => ({ [name]: text! }));
    producer.client.produce(topic, 0, value === null ? null : Buffer.from(value), key, timestampMs, undefined, pairs);
    if (offset >= 5000) await call((done) => producer.client.flush(30_000, done));
  }
  return records;
}

describe('both readers deliver the same records', () => {
  test.each(['none', ...CODECS] as const)('compressed by librdkafka with %s', async (codec) => {
    const topic = await rig.topic();
    const written = await writeVaried(await rig.producer({ 'compression.codec': codec, 'linger.ms': 50 }), topic);
    expect(await readWithBoth(topic)).toEqual(written);
    expect(await readWithBoth(topic, 4321)).toEqual(written.slice(4321));
  });

  // The broker compresses these itself, with the Java producer's code and framings.
  test.each(CODECS)('compressed by Java with %s', async (codec) => {
    const topic = await rig.topic(1, { 'compression.type': codec });
    const written = await writeVaried(await rig.producer({ 'linger.ms': 50 }), topic);
    expect(await readWithBoth(topic)).toEqual(written);
  });

  test("with the broker's time under LogAppendTime", async () => {
    const topic = await rig.topic(1, { 'message.timestamp.type': 'LogAppendTime' });
    const beforeMs = Date.now();
    await writeVaried(await rig.producer({ 'compression.codec': 'lz4' }), topic);
    const records = await readWithBoth(topic);
    expect(records).toHaveLength(5003);
    expect(records.filter(({ timestampMs }) => timestampMs < beforeMs || timestampMs > Date.now())).toEqual([]);
  });

  test('from interleaved transactions, passing markers and aborted records', async () => {
    const topic = await rig.topic();
    const [a, b] = await Promise.all([1, 2].map(() => rig.producer({ 'transactional.id': randomUUID() })));
    const send = async (producer: TestProducer, value: string) => {
      producer.send(topic, 0, Buffer.from(value), undefined, TIME_MS);
      await producer.flush();
    };
    await Promise.all([a.begin(), b.begin()]);
    await send(a, 'aborted');
    await send(b, 'b 1');
    await rig.write(topic, ['plain']);
    await send(a, 'aborted');
    await a.end('abort');
    await a.begin();
    await send(a, 'a 1');
    await b.end('commit');
    await a.end('commit');
    await b.begin();
    await send(b, 'aborted');
    await b.end('abort');
    await until(async () => (await rig.client.endOffsets(topic))[0] === 10, 'the last marker');
    expect((await readWithBoth(topic)).map(({ value }) => value)).toEqual(['b 1', 'plain', 'a 1']);
    expect((await readWithBoth(topic, 3)).map(({ value }) => value)).toEqual(['a 1']);
    expect(await readWithBoth(topic, 8)).toEqual([]);
  });

  test('from a compacted topic', async () => {
    const config = { 'cleanup.policy': 'compact', 'segment.ms': '100', 'min.cleanable.dirty.ratio': '0.01' };
    const topic = await rig.topic(1, config);
    const producer = await rig.producer({ 'compression.codec': 'snappy', 'batch.num.messages': 30 });
    for (let index = 0; index < 300; index++) {
      producer.send(topic, 0, Buffer.from(`${index}`), index % 100 === 5 ? `once ${index}` : 'often', TIME_MS);
    }
    await producer.flush();
    producer.send(topic, 0, Buffer.from('rolls the segment'), 'last', TIME_MS + 1000);
    await producer.flush();
    await until(async () => {
      const sink = (await rig.sink(readers.batch, topic)).start(0);
      return (await sink.untilEnd(301).finally(() => sink.close())).length === 5;
    }, 'compaction');
    expect((await readWithBoth(topic)).map(({ offset }) => offset)).toEqual([5, 105, 205, 299, 300]);
    expect((await readWithBoth(topic, 110)).map(({ offset }) => offset)).toEqual([205, 299, 300]);
  });

  test('around a message of over 16 MiB', async () => {
    const topic = await rig.topic(1, { 'max.message.bytes': '20000000' });
    await rig.write(topic, ['before', 'x'.repeat(17 * 2 ** 20), 'after']);
    expect((await readWithBoth(topic)).map(({ value }) => value?.length)).toEqual([6, 17 * 2 ** 20, 5]);
  });
});

describe.each(READERS)('the %s reader', (choice) => {
  test('gives each record once to a sink that keeps stopping inside a batch', async () => {
    const topic = await rig.topic();
    await rig.write(topic, numbered(0, 20_000));
    const sink = await rig.sink(readers[choice], topic);
    let used = 0;
    let stops = 0;
    sink.afterBatch = () => {
      if (sink.records.length - used < 700) return;
      sink.records.length = sink.position = used += 700;
      sink.stop();
      if (stops++ % 2 === 0) sink.start(used);
      else setTimeout(() => sink.start(used), stops % 3 === 0 ? 60 : 0);
    };
    await sink.start(0).untilEnd(20_000);
    expect(sink.values).toEqual(numbered(0, 20_000));
    expect(stops).toBe(28);
  });

  test('goes back and forth, and follows live records', async () => {
    const topic = await rig.topic();
    await rig.write(topic, numbered(0, 10));
    const sink = await rig.sink(readers[choice], topic);
    await sink.start(0).start(8).untilEnd(10);
    await sink.start(7).untilEnd(10);
    sink.stop();
    await rig.write(topic, numbered(10, 13));
    await sink.start(12).untilEnd(13);
    await rig.write(topic, numbered(13, 14));
    await sink.untilEnd(14);
    sink.close();
    expect(sink.offsets).toEqual([8, 9, 7, 8, 9, 12, 13]);
    const reopened = await rig.sink(readers[choice], topic);
    expect(await reopened.start(11).untilEnd(14)).toHaveLength(3);
  });

  test('stays before an open transaction, while naming the true end', async () => {
    const topic = await rig.topic();
    const producer = await rig.producer({ 'transactional.id': randomUUID() });
    await producer.begin();
    producer.send(topic, 0, Buffer.from('pending'), undefined, TIME_MS);
    await producer.flush();
    const sink = (await rig.sink(readers[choice], topic)).start(0);
    await sink.until(() => sink.ends.length >= 3, 'three ends');
    expect([sink.position, sink.ends.at(-1)]).toEqual([0, 1]);
    await producer.end('commit');
    expect(await sink.untilEnd(2)).toMatchObject([{ value: 'pending' }]);
  });

  test('stops outside the log, at either side, and can be started again', async () => {
    const topic = await rig.topic();
    await rig.write(topic, numbered(0, 10));
    await rig.client.deleteRecords(topic, 0, 6);
    const sink = await rig.sink(readers[choice], topic);
    expect(await sink.start(2).untilStop()).toEqual({ kind: 'out_of_range' });
    expect(await sink.start(50).untilStop()).toEqual({ kind: 'out_of_range' });
    await sink.start(6).untilEnd(10);
    expect(sink.offsets).toEqual([6, 7, 8, 9]);
  });

  test('reads on beside a deleted topic, and stops when that comes back with another id', async () => {
    const [doomed, healthy] = await Promise.all([rig.topic(), rig.topic()]);
    const [lost, kept] = await Promise.all([doomed, healthy].map((topic) => rig.sink(readers[choice], topic)));
    await Promise.all([lost.start(0).untilEnd(0), kept.start(0).untilEnd(0)]);
    await rig.client.deleteTopic(doomed);
    await lost.until(() => lost.interruptions > 0, 'an interruption');
    await rig.write(healthy, numbered(0, 3));
    expect(await kept.untilEnd(3)).toHaveLength(3);
    expect(kept.interruptions).toBe(0);

    await rig.client.createTopic(doomed, 1);
    expect(await lost.untilStop()).toEqual({ kind: 'out_of_range' });
    lost.close();
    await rig.write(doomed, ['new']);
    expect(await (await rig.sink(readers[choice], doomed)).start(0).untilEnd(1)).toMatchObject([{ value: 'new' }]);
  });

  test('waits for a topic that does not exist yet', async () => {
    const topic = `reader-${randomUUID()}`;
    const sink = new RecordingSink(readers[choice], { topic, topicId: undefined, partition: 0 }).start(0);
    await sink.until(() => sink.interruptions > 0, 'an interruption');
    expect(sink.ends).toEqual([]);
    await rig.client.createTopic(topic, 1);
    await rig.write(topic, ['first']);
    expect(await sink.untilEnd(1)).toMatchObject([{ value: 'first' }]);
  });
});

describe('the choice of reader', () => {
  const properties = { 'client.rack': 'summit' };

  test('is the batch reader where it can serve', async () => {
    expect(await rig.reader('auto', { properties: { 'linger.ms': '5' } })).toBeInstanceOf(BatchReader);
  });

  test('falls back with one line for a property that only librdkafka honours', async () => {
    expect(await rig.reader('auto', { properties })).toBeInstanceOf(LibrdkafkaReader);
    expect(rig.logs.filter(({ message }) => /batch reader.*client\.rack/.test(message))).toHaveLength(1);
  });

  test('fails instead when the batch reader was asked for', async () => {
    await expect(rig.reader('batch', { properties })).rejects.toThrow(/client\.rack.*READER=librdkafka/);
  });
});
