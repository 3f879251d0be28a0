import type { OutputSpec } from '../../../src/core/output-spec';
import { batchOf } from '../../support/batches';
import { Topic, recordOf, specOf } from './harness';

const DECIMAL = 'org.apache.kafka.connect.data.Decimal';
const VARIABLE = 'io.debezium.data.VariableScaleDecimal';
const NOON = Date.UTC(2026, 0, 1, 12);
const TIMED = { timeField: { name: 't', unit: 's' } } as const;

const SCHEMA = {
  type: 'struct',
  version: 1,
  fields: [
    { field: 't', type: 'int64', name: 'io.debezium.time.MicroTimestamp' },
    { field: 'id', type: 'bytes', name: DECIMAL, parameters: { scale: '0', 'connect.decimal.precision': '10' } },
    { field: 'cost', type: 'bytes', name: DECIMAL, parameters: { scale: '2' }, optional: true },
    { field: 'amount', type: 'struct', name: VARIABLE, fields: [], optional: true },
    { field: 'x', type: 'float' },
  ],
};
const PAYLOAD = { t: NOON * 1000, id: 'Bw==', cost: '+x4=', amount: { scale: 1, value: 'Dw==' }, x: 4 };
const envelope = (payload: unknown) => JSON.stringify({ schema: SCHEMA, payload });

test("Connect's and Debezium's types in Avro are read as what they mean", () => {
  const topic = new Topic(specOf({ timeField: { name: 't', unit: 's', zone: 'Europe/Berlin' }, groupBy: ['id'] }));
  const variable = { ...recordOf({ scale: 'int', value: 'bytes' }, VARIABLE), 'connect.name': VARIABLE };
  const encode = topic.use(
    recordOf({
      t: { type: 'long', 'connect.name': 'io.debezium.time.NanoTimestamp' },
      day: { type: 'int', 'connect.name': 'io.debezium.time.Date' },
      cost: { type: 'bytes', 'connect.name': DECIMAL, 'connect.parameters': { scale: '-2' } },
      amount: variable,
      id: VARIABLE,
    }),
  );
  const value = {
    t: BigInt(NOON) * 1_000_000n,
    day: 1,
    cost: Buffer.of(3),
    amount: { scale: 2, value: Buffer.of(1, 94) },
  };
  expect(topic.decoded([encode({ ...value, id: { scale: 1, value: Buffer.of(70) } })])).toEqual([
    { values: { cost: 300, amount: 3.5 }, timeMs: NOON - 3_600_000, group: expect.objectContaining({ id: '"7"' }) },
  ]);
});

test("Connect's envelope is read by its schema, with its members in either order", () => {
  const topic = new Topic(specOf({ ...TIMED, groupBy: ['id'] }));
  const reversed = JSON.stringify({ payload: { ...PAYLOAD, cost: -12.5 }, schema: SCHEMA }, null, 2);
  const expected = { values: { cost: -12.5, amount: 1.5, x: 4 }, timeMs: NOON, group: { id: '7' } };
  expect(topic.read([envelope(PAYLOAD), reversed, envelope(null)])).toMatchObject([expected, expected, 'tombstone']);
  expect([topic.columnNames.length, topic.unread]).toEqual([7, []]);
  expect(topic.decoder.plainValuesAt(batchOf([{ value: envelope(PAYLOAD) }]), 0)).toMatchObject([
    { cost: -12.5, amount: 1.5 },
  ]);
});

test('a message that only looks like an envelope is plain JSON', () => {
  const messages = [
    '{"schema": {"v": 2}, "payload": {"x": 1}}',
    '{"payload": {"x": 3}, "y": 4}',
    '{"schema": null, "payload": {"x": 5}}',
  ];
  expect(new Topic().values(messages)).toMatchObject([
    { schema_v: 2, payload_x: 1 },
    { payload_x: 3, y: 4 },
    { payload_x: 5 },
  ]);
});

test.each<[string, Partial<OutputSpec>, string[]]>([
  ['a setting', { excludedFieldNames: ['payload.id'] }, []],
  ['an output', {}, ['{"payload": {"x": 1}}']],
])('names keep "payload" where %s has it', (_, changes, earlier) => {
  const before = new Topic(specOf(changes));
  before.read(earlier);
  expect(before.restart().values([envelope(PAYLOAD)])).toMatchObject([{ payload_x: 4, payload_cost: -12.5 }]);
});
