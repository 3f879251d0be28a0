import { Fault } from '../../../src/core/fault';
import { sumLedgers } from '../../../src/core/ledger';
import type { Rule } from '../../../src/plan/rule';
import { SCHEMA_TEXTS, Source } from '../../simulation/source';
import { checkpointsOf, latestCheckpoints } from '../../simulation/verdict';
import { ruleWith, START_MS, World } from '../../simulation/world';
import { framed } from '../../support/batches';

const UNKNOWN_ID = 900;

let world: World;
let source: Source;

beforeEach(() => {
  world = new World(1);
  source = new Source(world, 'source-0', 2);
});

/** The records are an hour old, which must not shorten any wait. */
function send(count: number, schemaId?: number, partition = 0) {
  for (let n = 0; n < count; n++) {
    source.send({ stamp: START_MS - 3_600_000, sensor: 'a', x: 1, channels: [] }, { schemaId, partition });
  }
}

function start(...rules: Partial<Rule>[]) {
  const { worker } = world.startWorker({ rules: (rules.length > 0 ? rules : [{}]).map(ruleWith) });
  return () => [...worker.ownTasks()][0].fault;
}

/** How many records have been read after so many more seconds, and how many of them were undecodable. */
async function after(seconds: number) {
  await world.time.runFor(1000 * seconds);
  const partitions = latestCheckpoints(checkpointsOf(world, source.topic)).flatMap((each) => each.partitions);
  const { read, dropped } = sumLedgers(partitions.map((each) => each.outputs[0].ledger));
  return [read, dropped.undecodable];
}

/** Has the registry refuse the ids that it lacks, and with `isSubjectRefused` subjects too. */
function refuse(isSubjectRefused: boolean) {
  const clientFor = world.sourceRegistry.clientFor.bind(world.sourceRegistry);
  const refusal = () => Promise.reject(new Fault('not_authorized', 'Forbidden.'));
  world.sourceRegistry.clientFor = (...given) => {
    const client = clientFor(...given);
    return {
      ...client,
      schemaById: async (id, subject) => (await client.schemaById(id, subject)) ?? refusal(),
      latest: isSubjectRefused ? refusal : client.latest,
    };
  };
}

test('a schema that comes within the wait loses nothing', async () => {
  send(1);
  send(1, UNKNOWN_ID);
  const fault = start();
  expect(await after(50)).toEqual([1, 0]);
  expect(fault()).toMatchObject({ code: 'schema_unknown', message: expect.stringMatching(/id 900.*\[0\] offset 1/) });
  world.sourceRegistry.add(undefined, SCHEMA_TEXTS[0], UNKNOWN_ID);
  expect([await after(8), fault()]).toEqual([[2, 0], undefined]);
});

test('the waits for stray ids overlap, also before the first good record', async () => {
  for (let id = 0; id < 50; id++) source.sendBytes(framed(UNKNOWN_ID + id, Buffer.alloc(1)), { partition: 0 });
  send(9, UNKNOWN_ID + 50);
  send(1);
  const fault = start();
  expect(await after(55)).toEqual([0, 0]);
  expect([await after(25), fault()]).toEqual([[60, 59], undefined]);
});

test('the wait begins with the first answer, and not during an outage', async () => {
  send(1, UNKNOWN_ID);
  send(1);
  world.sourceRegistry.downUntilMs = START_MS + 200_000;
  start();
  expect(await after(255)).toEqual([0, 0]);
  expect(await after(20)).toEqual([2, 1]);
});

test('ten records, over all partitions, hold the topic without a break until the schema comes', async () => {
  send(1);
  for (const partition of [0, 1]) send(5, UNKNOWN_ID, partition);
  const fault = start({ idleTimeoutMs: 3_600_000 });
  await after(80);
  for (let tick = 0; tick < 1500; tick++) {
    await world.time.runFor(20);
    expect(fault()?.message).toMatch(/10 or more records.*SCHEMA_REGISTRY_URL.*unknown_schema_action/);
  }
  expect(await after(600)).toEqual([1, 0]);
  world.sourceRegistry.add(undefined, SCHEMA_TEXTS[0], UNKNOWN_ID);
  expect([await after(10), fault()]).toEqual([[11, 0], undefined]);
});

test('a slow topic is held by its tenth record in a row', async () => {
  send(1);
  start({ schemaWaitMs: 0 });
  for (let n = 0; n < 12; n++) {
    await after(20);
    send(1, UNKNOWN_ID);
  }
  expect(await after(20)).toEqual([10, 9]);
});

test.each([0, 1])('a stray first record holds the topic only until partition %d has a good one', async (partition) => {
  send(1, UNKNOWN_ID);
  const fault = start();
  expect(await after(300)).toEqual([0, 0]);
  expect(fault()?.message).toMatch(/no record of the topic has decoded/);
  send(1, undefined, partition);
  expect([await after(20), fault()]).toEqual([[2, 1], undefined]);
});

test.each([
  ['drop', 'drop', 20],
  ['drop', 'hold', 0],
] as const)('rules that %s and %s drop %d, after the longer wait', async (first, second, dropped) => {
  send(20, UNKNOWN_ID);
  start(
    { unknownSchemaAction: first, schemaWaitMs: 1000 },
    { unknownSchemaAction: second, schemaWaitMs: 30_000, topicRenameFormat: '{source_topic_name}-other' },
  );
  expect(await after(25)).toEqual([0, 0]);
  expect(await after(20)).toEqual([dropped, dropped]);
});

describe('an id that the registry refuses', () => {
  test('is stray where other ids resolve', async () => {
    refuse(false);
    send(1, UNKNOWN_ID);
    send(1);
    const fault = start();
    expect([await after(50), fault()?.code]).toEqual([[0, 0], 'schema_unknown']);
    expect([await after(25), fault()]).toEqual([[2, 1], undefined]);
  });

  test.each([
    ['none does', false, 0],
    ['the subject is refused too', true, 1],
  ])('is never dropped where %s', async (_, isSubjectRefused, good) => {
    refuse(isSubjectRefused);
    send(good);
    send(1, UNKNOWN_ID);
    const fault = start({ unknownSchemaAction: 'drop' });
    expect([await after(200), fault()?.code]).toEqual([[good, 0], 'not_authorized']);
  });
});
