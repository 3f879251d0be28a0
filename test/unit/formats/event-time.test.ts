import type { TimeUnit } from '../../../src/core/output-spec';
import { numberToMs } from '../../../src/formats/input/event-time';
import { Topic, recordOf, registered, specOf } from './harness';

const NOON = Date.UTC(2024, 1, 29, 12);
const logical = (logicalType: string, type = 'long') => ({ type, logicalType });
const timedTopic = (unit: TimeUnit) => new Topic(specOf(), { name: 'at.t', unit });
const schemaWith = (type: unknown) => recordOf({ at: recordOf({ t: type }, 'At') });

test('seconds that are meant as a whole millisecond land on it, and a microsecond less does not', () => {
  for (let ms = 0; ms < 20_000; ms++) {
    const expected = 1_700_000_000_000 + ms;
    const times = [1.7e9 + ms / 1000, 1.7e9 + ms * 0.001, expected / 1000, 1.7e9 + ms / 1000 - 1e-6];
    const got = times.map((time) => numberToMs(time, 's') - expected).join();
    if (got !== '0,0,0,-1') expect({ ms, got }).toEqual({ ms, got: '0,0,0,-1' });
  }
  expect([-0.0005, 0.0009, NaN, Infinity, 1e18].map((time) => numberToMs(time, 's'))).toEqual([-1, 0, NaN, NaN, NaN]);
});

test.each<[unknown, TimeUnit, unknown, number]>([
  ['double', 's', NOON / 1000 + 0.0019, NOON + 1],
  ['int', 's', NOON / 1000, NOON],
  ['double', 'ms', NOON + 0.99, NOON],
  ['long', 'us', NOON * 1000 + 999, NOON],
  ['long', 'ns', BigInt(NOON) * 1_000_000n - 1n, NOON - 1],
  ['long', 'ns', BigInt(NOON) * 1_000_000n, NOON],
  ['long', 'ns', BigInt(-NOON) * 1_000_000n - 1n, -NOON - 1],
  [logical('timestamp-millis'), 's', NOON, NOON],
  [logical('timestamp-micros'), 's', NOON * 1000, NOON],
  [logical('local-timestamp-nanos'), 's', BigInt(NOON) * 1_000_000n + 999_999n, NOON],
  [logical('date', 'int'), 's', 2, 2 * 86_400_000],
  [logical('time-millis', 'int'), 's', 2, NaN],
  ['string', 's', '2024-02-29T12:00:00.0019Z', NOON + 1],
  ['string', 's', '2024-02-29 17:30:00+05:30', NOON],
  ['string', 's', '2024-02-29t09:00:00,5-03', NOON + 500],
  ['string', 's', '20240229T120000', NOON],
  ['string', 's', '2024-02-29', NOON - 12 * 3_600_000],
  ['string', 'ms', `${NOON}`, NOON],
  ['string', 's', '2023-02-29T12:00:00Z', NaN],
  ['string', 's', 'Feb 29 2024', NaN],
  ['string', 's', '', NaN],
  ['boolean', 's', true, NaN],
])('%j in %s: %p, in Avro and in JSON', (type, unit, t, expected) => {
  const topic = timedTopic(unit);
  topic.subject = registered(9, schemaWith(type));
  const json = `{"at": {"t": ${typeof t === 'bigint' ? t : JSON.stringify(t)}}}`;
  const records = topic.decoded([topic.use(schemaWith(type))({ at: { t } }), json]);
  expect(records.map((record) => record.timeMs)).toEqual([expected, expected]);
});

test('a time that is null or missing is NaN, and a time field is measured like any other', () => {
  const topic = timedTopic('s');
  const nullable = topic.use(schemaWith(['null', 'double']));
  const without = topic.use(recordOf({ y: 'string' }));
  const avro = [nullable({ at: { t: { double: 2 } } }), nullable({ at: { t: null } }), without({ y: '' })];
  const records = topic.decoded([...avro, '{"at": {"t": 3}}', '{"at": {}}', '{"at": {"t": NaN}}']);
  expect(records.map((record) => record.timeMs)).toEqual([2000, NaN, NaN, 3000, NaN, NaN]);
  expect(records[0].values).toEqual({ at_t: 2 });
});
