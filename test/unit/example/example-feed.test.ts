import { Type } from 'avsc';
import { parse } from 'protobufjs';
import { feedExample, type ExampleMessage, type ExampleTarget } from '../../../src/example/example-feed';
import { EXAMPLE_FORMATS } from '../../../src/example/example-formats';
import { exampleFieldNames, registerExampleSchemas } from '../../../src/example/example-topics';

const START_MS = 1_700_000_000_000;
const AVRO: ExampleTarget = { topic: 'a', partitionCount: 3, format: 'avro', schemaId: 7 };

/** What is registered, where the topic's subject has `existingFormat`. */
async function registered(format, topicPrefix = 'example', existingFormat?: string) {
  const register = jest.fn().mockResolvedValue(7);
  const latest = async () => existingFormat && { format: existingFormat };
  await registerExampleSchemas({ topicPrefix, topicCount: 1, fieldCount: 2 }, format, { latest, register });
  const [subject, text, type] = register.mock.calls[0] ?? [];
  return { subject, text, type };
}

/** On a clock whose every sleep is 7 ms too long, and where every send takes 3 ms. */
async function feed(
  example: { frequencyHz: number; maxMessages: number },
  targets = [AVRO],
  afterSend?: (count: number, control: { pass: (ms: number) => void; stop: () => void }) => void,
) {
  let nowMs = START_MS;
  const stop = new AbortController();
  const sent: (ExampleMessage & { sentAtMs: number })[] = [];
  const send = async (message: ExampleMessage) => {
    sent.push({ ...message, sentAtMs: nowMs });
    nowMs += 3;
    afterSend?.(sent.length, { pass: (ms) => (nowMs += ms), stop: () => stop.abort() });
  };
  const clock = { nowMs: () => nowMs, sleep: async (ms: number) => void (nowMs += ms + 7) };
  const ticks = await feedExample({ fieldCount: 2, ...example }, targets, send, stop.signal, clock);
  return { ticks, sent };
}

test.each([0.1, 3, 10, 200])('does not drift at %d Hz', async (frequencyHz) => {
  const { ticks, sent } = await feed({ frequencyHz, maxMessages: 600 });
  expect([ticks, sent.length]).toEqual([600, 600]);
  sent.forEach(({ timestampMs, sentAtMs }, tick) => {
    expect(Math.abs(timestampMs - START_MS - (tick * 1000) / frequencyHz)).toBeLessThanOrEqual(1);
    expect(sentAtMs - timestampMs).toBeGreaterThanOrEqual(0);
    expect(sentAtMs - timestampMs).toBeLessThan(20);
  });
});

test('catches up after a short stall, and starts anew after a long one', async () => {
  const stallsMs = new Map([
    [1, 5000],
    [3, 3_600_000],
  ]);
  const { sent } = await feed({ frequencyHz: 10, maxMessages: 5 }, [AVRO], (count, { pass }) =>
    pass(stallsMs.get(count) ?? 0),
  );
  const [first, second, third, fourth, fifth] = sent.map(({ timestampMs }) => timestampMs - START_MS);
  expect([first, second, third, fifth - fourth]).toEqual([0, 100, 200, 100]);
  expect(fourth).toBeGreaterThan(3_600_000);
});

test.each([0, -1])('with max_messages %i it runs until stopped, and every topic gets as many', async (maxMessages) => {
  const targets = [AVRO, { ...AVRO, topic: 'b' }];
  const { ticks, sent } = await feed({ frequencyHz: 10, maxMessages }, targets, (count, { stop }) => {
    if (count === 101) stop();
  });
  expect([ticks, sent.length]).toEqual([51, 102]);
});

test.each(['example', '1.dotted'])('writes Avro that the schema of %s reads', async (topic) => {
  const { sent } = await feed({ frequencyHz: 10, maxMessages: 4 });
  expect(sent.map(({ partition }) => partition)).toEqual([0, 1, 2, 0]);
  const { value, timestampMs } = sent[1];
  expect([...value.subarray(0, 5)]).toEqual([0, 0, 0, 0, 7]);
  const decoded = Type.forSchema(JSON.parse((await registered('avro', topic)).text)).fromBuffer(value.subarray(5));
  const fraction = expect.closeTo(0.5, 0);
  expect({ ...decoded }).toEqual({ time: timestampMs / 1000, value0: fraction, value1: fraction });
});

test('writes JSON to a target without a schema id', async () => {
  const { sent } = await feed({ frequencyHz: 10, maxMessages: 1 }, [{ ...AVRO, format: 'json', schemaId: undefined }]);
  const fraction = expect.closeTo(0.5, 0);
  expect(JSON.parse(sent[0].value.toString())).toEqual({ time: START_MS / 1000, value0: fraction, value1: fraction });
});

test('writes Protobuf that protobufjs reads, and leaves out the reserved field numbers', () => {
  const names = exampleFieldNames(20);
  const values = names.map((_, index) => index + 0.5);
  const { schema, bodyOf } = EXAMPLE_FORMATS.protobuf;
  const type = parse(schema.textOf('Wide', names)).root.lookupType('Wide');
  const body = bodyOf(names, values);
  expect(body[0]).toBe(0);
  expect(Object.values(type.toObject(type.decode(body.subarray(1))))).toEqual(values);
  expect(schema.textOf('Wide', exampleFieldNames(19_010))).toMatch(/= 18999;\n.* = 20000;/);
});

test.each([
  ['protobuf', undefined, 'example-000-value', 'PROTOBUF'],
  ['protobuf', 'AVRO', 'example-000-protobuf', 'PROTOBUF'],
  ['json-schema', 'JSON', 'example-000-value', 'JSON'],
  ['avro', 'JSON', 'example-000-avro', 'AVRO'],
  ['json', undefined, undefined, undefined],
])('%s beside a subject of %s is registered under %s', async (format, existing, subject, type) => {
  expect(await registered(format, 'example', existing)).toMatchObject({ subject, type });
});
