import fc from 'fast-check';
import { BatchReader } from '../../../src/adapters/kafka/reader/batch/batch-reader';
import type { LogEntry } from '../../../src/ports/observer';
import { FakeBrokers, type FakeLog } from '../../support/fake-brokers';
import { RecordingSink } from '../../support/recording-sink';

let brokers: FakeBrokers;
let reader: BatchReader;
let logged: LogEntry[];
let sinks: RecordingSink[];

// All times in this file are on Jest's clock.
const pass = (ms: number) => jest.advanceTimersByTimeAsync(ms);
const upTo = (end: number) => Array.from({ length: end }, (_, offset) => offset);

function setUp() {
  brokers = new FakeBrokers();
  [logged, sinks] = [[], []];
  reader = new BatchReader(['a:1'], brokers.dial, (entry) => logged.push(entry));
}

async function tearDown() {
  await Promise.all([reader.close(), pass(10)]);
  expect(jest.getTimerCount()).toBe(0);
  expect(sinks.flatMap((sink) => sink.breaches)).toEqual([]);
}

function open(log: FakeLog): RecordingSink {
  sinks.push(new RecordingSink(reader, { topic: log.topic, topicId: log.id, partition: 0 }));
  return sinks.at(-1)!;
}

beforeEach(() => {
  jest.useFakeTimers();
  setUp();
});
afterEach(() => tearDown().finally(() => jest.useRealTimers()));

describe('a leader change', () => {
  test('is followed without a gap or a repeat', async () => {
    const log = brokers.create('t').append(5);
    const sink = open(log).start(0);
    await pass(100);
    log.elect('b:1').append(5);
    await pass(500);
    expect([sink.offsets, sink.stops, sink.interruptions]).toEqual([upTo(10), [], 1]);
  });

  test('that cut the log is reported, even if the log has grown past the position again', async () => {
    const log = brokers.create('t').append(5).append(5);
    const sink = open(log).start(0);
    await pass(100);
    log.elect('b:1', 5).append(20);
    await pass(500);
    expect([sink.offsets, sink.stops]).toEqual([upTo(10), [{ kind: 'truncated', offset: 5 }]]);
    sink.start(5);
    await pass(100);
    expect(sink.offsets.slice(10)).toEqual(upTo(25).slice(5));
  });

  test('that lost a whole epoch is reported from where that began', async () => {
    const log = brokers.create('t').append(5).elect('a:1').append(5);
    const sink = open(log).start(0);
    await pass(100);
    log.batches.pop();
    log.epoch = 0;
    log.append(20).elect('b:1').elect('b:1');
    await pass(500);
    expect(sink.stops).toEqual([{ kind: 'truncated', offset: 5 }]);
  });

  test('that cut the log while the cursor was stopped is found at the restart', async () => {
    const log = brokers.create('t').append(5).append(5);
    const sink = open(log).start(0);
    await pass(100);
    sink.stop();
    log.elect('b:1', 5).append(20);
    await pass(1000);
    sink.start(8);
    await pass(500);
    expect(sink.stops).toEqual([{ kind: 'truncated', offset: 5 }]);
  });
});

describe('fetch sessions', () => {
  test('leave idle partitions out of requests, whose sinks still hear of their ends', async () => {
    const logs = upTo(50).map((index) => brokers.create(`t${index}`).append(1));
    const idle = logs.map((log) => open(log).start(0))[9];
    await pass(1000);
    brokers.fetches.length = idle.ends.length = 0;
    logs[3].append(1);
    await pass(3000);
    expect(brokers.fetches.flatMap(({ wanted }) => wanted.map(({ id }) => id))).toEqual([logs[3].id]);
    expect(brokers.fetches.length).toBeLessThan(9);
    expect(idle.ends.slice(0, 5)).toEqual([1, 1, 1, 1, 1]);
  });

  test('are opened again after an eviction, unnoticed', async () => {
    const log = brokers.create('t').append(3);
    const sink = open(log).start(0);
    await pass(100);
    brokers.sessions.clear();
    await pass(1000);
    log.append(3);
    await pass(100);
    expect([sink.offsets, sink.interruptions, brokers.sessions.size, logged]).toEqual([upTo(6), 0, 1, []]);
  });

  test('forget a stopped partition, but not one that was closed and opened again', async () => {
    const [stopped, reopened] = ['s', 'r'].map((topic) => brokers.create(topic));
    const [first, second] = [open(stopped).start(0), open(reopened).start(0)];
    await pass(100);
    first.stop();
    second.close();
    const third = open(reopened).start(0);
    await pass(1000);
    reopened.append(2);
    await pass(100);
    expect(brokers.fetches.flatMap(({ forgotten }) => forgotten)).toEqual([stopped.id]);
    expect(third.offsets).toEqual([0, 1]);
  });
});

test('a throttled reader waits as told, and takes no empty answer for silence', async () => {
  const log = brokers.create('t').append(1);
  const sink = open(log).start(0);
  await pass(100);
  brokers.throttleMs = 2000;
  brokers.fetches.length = sink.ends.length = 0;
  log.append(1);
  await pass(1900);
  expect(brokers.fetches).toHaveLength(0);
  await pass(200);
  expect([brokers.fetches.length, sink.ends]).toEqual([1, []]);
  brokers.throttleMs = 0;
  await pass(2100);
  expect([sink.offsets, sink.ends[0]]).toEqual([[0, 1], 2]);
});

test('a restart does not wait for the long poll of idle partitions', async () => {
  open(brokers.create('idle')).start(0);
  const sink = open(brokers.create('t').append(10));
  for (const offset of [7, 2, 9]) {
    sink.stop();
    await pass(1234);
    sink.records = [];
    sink.start(offset);
    await pass(50);
    expect(sink.offsets).toEqual(upTo(10).slice(offset));
  }
});

test('live traffic does not cost a round trip a message', async () => {
  const log = brokers.create('t');
  const sink = open(log).start(0);
  for (let count = 0; count < 300; count++) {
    log.append(1);
    await pass(2);
  }
  await pass(50);
  expect(sink.offsets).toEqual(upTo(300));
  expect(brokers.fetches.length).toBeLessThan(30);
});

test.each([true, false])('large batches and busy partitions starve nobody (sessions: %s)', async (grantsSessions) => {
  brokers.grantsSessions = grantsSessions;
  const logs = upTo(6).map((index) => brokers.create(`t${index}`).append(1, index < 5 ? 1_000_000 : 2_000_000));
  for (const log of logs.slice(0, 5)) for (let count = 0; count < 3; count++) log.append(1, 1_000_000);
  const all = logs.map((log) => open(log).start(0));
  let busiestMeanwhile = 0;
  all[5].afterBatch = () => (busiestMeanwhile = Math.max(...all.map(({ position }) => position)));
  for (let rounds = 0; rounds < 200 && all.some((sink, index) => sink.position < logs[index].end); rounds++)
    await pass(5);
  expect(all.map(({ position }) => position)).toEqual([4, 4, 4, 4, 4, 1]);
  expect(busiestMeanwhile).toBeLessThan(4);
});

test('among many partitions each asks for little, and one with a backlog for more', async () => {
  const logs = upTo(1100).map((index) => brokers.create(`t${index}`));
  for (let count = 0; count < 100; count++) logs[0].append(1, 10_000);
  const [busy] = logs.map((log) => open(log).start(0));
  await pass(40);
  expect(new Set(brokers.fetches[0].wanted.map(({ maxBytes }) => maxBytes))).toEqual(new Set([16_384]));
  expect(busy.position).toBe(100);
});

describe('trouble stays with its partition', () => {
  test.each(['down', 'frozen'] as const)('when a broker is %s', async (state) => {
    const [near, far] = [brokers.create('near'), brokers.create('far').elect('b:1')];
    const [well, cut] = [open(near).start(0), open(far).start(0)];
    await pass(100);
    brokers[state].add('b:1');
    cut.ends.length = 0;
    for (const log of [near, far]) log.append(2);
    await pass(5000);
    expect([well.offsets, well.interruptions, cut.ends]).toEqual([[0, 1], 0, []]);
    expect(cut.interruptions).toBeGreaterThan(0);
    expect(logged).toHaveLength(state === 'down' ? 1 : 0);
    far.elect('a:1');
    await pass(5000);
    expect(cut.offsets).toEqual([0, 1]);
  });

  test.each([
    ['it may not be read', (log: FakeLog) => (log.errorCode = 29), 'not_authorized', /Grant it Read/, 0],
    ['the broker finds it corrupt', (log: FakeLog) => (log.errorCode = 2), 'input_unreadable', /corrupt/, 0],
    ['a CRC fails', (log: FakeLog) => log.batches[1].bytes[65]++, 'input_unreadable', /of bad.*offset 2.*CRC/, 2],
  ])('when %s', async (_, spoil, code, message, delivered) => {
    const log = brokers.create('bad').append(2).append(2).append(2);
    spoil(log);
    const [bad, good] = [open(log).start(0), open(brokers.create('good').append(2)).start(0)];
    await pass(1000);
    expect(bad.stops).toMatchObject([{ kind: 'fault', fault: { code, message: expect.stringMatching(message) } }]);
    expect([bad.offsets, good.offsets, good.interruptions]).toEqual([upTo(delivered), [0, 1], 0]);
  });

  test('when a topic without a known id is replaced by a longer one', async () => {
    brokers.create('t').append(2);
    const sink = new RecordingSink(reader, { topic: 't', topicId: undefined, partition: 0 }).start(0);
    await pass(100);
    brokers.create('t').append(9);
    await pass(500);
    expect([sink.offsets, sink.stops]).toEqual([[0, 1], [{ kind: 'out_of_range' }]]);
  });
});

test('every record comes once, through any mix of stops, elections, outages, evictions and throttling', async () => {
  const step = fc.tuple(fc.nat(9), fc.nat(2), fc.constantFrom(0, 0, 1, 3, 20, 300));
  const property = fc.asyncProperty(fc.array(step, { minLength: 30, maxLength: 60 }), async (steps) => {
    await tearDown();
    setUp();
    const logs = upTo(3).map((index) => brokers.create(`t${index}`));
    const all = logs.map((log) => open(log).start(0));
    for (const [action, index, pauseMs] of steps) {
      const [log, sink] = [logs[index], all[index]];
      const takeBackOne = () => {
        sink.afterBatch = undefined;
        sink.records.length = --sink.position;
        sink.stop();
      };
      if (action <= 2) log.append(action + 1);
      else if (action === 3) sink.stop();
      else if (action === 4) sink.start(sink.position);
      else if (action === 5) sink.afterBatch = takeBackOne;
      else if (action === 6) log.elect(pauseMs % 2 ? 'a:1' : 'b:1');
      else if (action === 7) brokers.sessions.clear();
      else if (action === 8) brokers.throttleMs = index === 0 ? 50 : 0;
      else brokers.down[index === 0 ? 'add' : 'delete']('b:1');
      await pass(pauseMs);
    }
    brokers.throttleMs = 0;
    brokers.down.clear();
    for (const sink of all) sink.start(sink.position).afterBatch = undefined;
    await pass(2000);
    const expected = logs.map(({ end }) => [upTo(end), end, []]);
    expect(all.map(({ offsets, ends, stops }) => [offsets, ends.at(-1), stops])).toEqual(expected);
  });
  await fc.assert(property, { seed: 7, numRuns: 20 });
});
