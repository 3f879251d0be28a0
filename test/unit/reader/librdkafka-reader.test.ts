import type { EofEvent, LibrdKafkaError, Message } from '@confluentinc/kafka-javascript';
import { LibrdkafkaReader, type MessageSource } from '../../../src/adapters/kafka/reader/librdkafka/librdkafka-reader';
import type { OffsetQuery, PartitionOffset, TopicDescription, TopicPartition } from '../../../src/ports/cluster';
import { RecordingSink } from '../../support/recording-sink';

const [BAD_MESSAGE, NOT_AUTHORIZED] = [-199, 29];

/** Gives scripted results, so that the binding's rarer habits can be played. */
class ScriptedConsumer {
  readonly calls: string[] = [];
  readonly results: (Message[] | number)[] = [];
  isConsuming = false;

  on(_event: string, _listener: (end: EofEvent) => void) {}

  incrementalAssign(partitions: PartitionOffset[]) {
    this.note(`assign ${partitions.map(({ partition, offset }) => `${partition}@${offset}`).join()}`);
  }

  incrementalUnassign(partitions: TopicPartition[]) {
    this.note(`unassign ${partitions.map(({ partition }) => partition).join()}`);
  }

  consume(_count: number, done: (error: LibrdKafkaError | null, messages?: Message[]) => void) {
    this.isConsuming = true;
    setTimeout(() => {
      this.isConsuming = false;
      const result = this.results.shift() ?? [];
      if (typeof result === 'number') done({ code: result, message: `error ${result}` } as LibrdKafkaError);
      else done(null, result);
    }, 20);
  }

  note(call: string) {
    this.calls.push(this.isConsuming ? `${call} during consume` : call);
  }
}

let consumer: ScriptedConsumer;
let reader: LibrdkafkaReader;
let topics: Map<string, TopicDescription | 'missing'>;
let ends: Record<string, number | undefined>;

// All times in this file are on Jest's clock.
const pass = (ms: number) => jest.advanceTimersByTimeAsync(ms);
const open = (partition = 0) => new RecordingSink(reader, { topic: 't', topicId: undefined, partition });

function messages(offsets: number[], partition = 0, value = Buffer.from('v')): Message[] {
  return offsets.map((offset) => ({ topic: 't', partition, offset, value, size: value.length, timestamp: 1 }));
}

beforeEach(() => {
  jest.useFakeTimers();
  topics = new Map();
  consumer = new ScriptedConsumer();
  ends = { earliest: 0, stable: 100, latest: 100 };
  const source = {
    offsets: async (partitions: readonly TopicPartition[], query: OffsetQuery) => partitions.map(() => ends[query]),
    describeTopics: async () => topics,
  };
  const release = async () => consumer.note('release');
  const sources = { routine: source, troubled: source };
  reader = new LibrdkafkaReader(consumer as unknown as MessageSource, sources, release, () => undefined);
});

afterEach(async () => {
  await Promise.all([reader.close(), reader.close(), pass(50)]);
  jest.useRealTimers();
  // Disconnecting twice, or during a call, crashes the binding.
  expect(consumer.calls.filter((call) => /release|during/.test(call))).toEqual(['release']);
});

test('changes the assignment in one call, between two consume calls', async () => {
  const sinks = [0, 1, 2].map((partition) => open(partition).start(5));
  sinks[1].stop();
  sinks[2].start(7);
  await pass(50);
  expect(consumer.calls).toEqual(['assign 0@5,2@7']);
});

test('drops what was consumed for an earlier start', async () => {
  const sink = open().start(50);
  await pass(30);
  consumer.results.push(messages([50, 51]), messages([10, 11]));
  sink.start(10);
  await pass(50);
  expect(sink.offsets).toEqual([10, 11]);
  expect(consumer.calls).toEqual(['assign 0@50', 'unassign 0', 'assign 0@10']);
});

test('goes on from the messages it holds after a stop inside a batch', async () => {
  const sink = open().start(0);
  await pass(30);
  sink.afterBatch = () => sink.stop();
  consumer.results.push(messages([0, 1, 2]), messages([3, 4]));
  await pass(100);
  sink.afterBatch = undefined;
  sink.start(1);
  await pass(50);
  expect(sink.offsets).toEqual([0, 1, 2, 1, 2, 3, 4]);
  expect(consumer.calls).toEqual(['assign 0@0', 'unassign 0', 'assign 0@5']);
});

test('lets go of the oldest held messages when they take too much memory', async () => {
  const sinks = [0, 1, 2, 3].map((partition) => open(partition).start(0));
  await pass(30);
  for (const sink of sinks) sink.stop();
  const value = Buffer.alloc(15 * 2 ** 20);
  consumer.results.push(...sinks.map((_, partition) => messages([0], partition, value)));
  await pass(200);
  for (const sink of sinks) sink.start(0).stop();
  sinks[0].start(0);
  sinks[3].start(0);
  await pass(50);
  expect(consumer.calls.at(-1)).toBe('assign 0@0,3@1');
});

test('fetches a stalled partition afresh, but not one behind an open transaction', async () => {
  ends.stable = 5;
  open(0).start(2);
  open(1).start(5);
  await pass(5000);
  expect(consumer.calls).toEqual(['assign 0@2,1@5', 'unassign 0', 'assign 0@2']);
});

test('fetches only a few of many stalled partitions afresh at a time', async () => {
  for (let partition = 0; partition < 20; partition++) open(partition).start(2);
  await pass(5500);
  const unassigned = consumer.calls.filter((call) => call.startsWith('unassign'));
  expect(unassigned.map((call) => call.split(',').length)).toEqual([8, 8, 4]);
});

test('blames an error without a partition on the one that is stuck', async () => {
  const [stuck, idle] = [open(0).start(2), open(1).start(100)];
  consumer.results.push(NOT_AUTHORIZED);
  await pass(10_000);
  expect([stuck.stops, idle.stops]).toMatchObject([[{ fault: { code: 'not_authorized' } }], []]);
});

test('gives up on a partition that stays stuck without any error', async () => {
  const sink = open().start(2);
  await pass(100_000);
  expect(sink.stops).toMatchObject([{ fault: { message: expect.stringContaining('gives nothing') } }]);
});

test('does not follow librdkafka past a batch that it found damaged', async () => {
  const sink = open().start(0);
  await pass(30);
  consumer.results.push(messages([0, 1]), BAD_MESSAGE, messages([7, 8]));
  await pass(100);
  expect(sink.offsets).toEqual([0, 1]);
  expect(sink.stops).toMatchObject([{ fault: { message: expect.stringContaining('at offset 2') } }]);
});

test('keeps asking for the id of a topic that was interrupted until it gets one', async () => {
  topics.set('t', 'missing');
  ends.latest = undefined;
  const sink = new RecordingSink(reader, { topic: 't', topicId: 'old', partition: 0 }).start(100);
  await pass(1000);
  ends.latest = 100;
  await pass(3000);
  topics.set('t', { id: 'new', partitionCount: 1 });
  await pass(1000);
  expect(sink.stops).toEqual([{ kind: 'out_of_range' }]);
});

test('names no end while the broker gives none', async () => {
  ends.latest = undefined;
  const sink = open().start(100);
  await pass(2000);
  expect([sink.ends, sink.interruptions > 0]).toEqual([[], true]);
  ends.latest = 100;
  await pass(500);
  expect(sink.ends[0]).toBe(100);
});
