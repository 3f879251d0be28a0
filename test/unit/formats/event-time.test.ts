import type { TimeField, TimeUnit } from '../../../src/core/output-spec';
import { parseTimePattern } from '../../../src/core/time/time-pattern';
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

function timeOf(t: unknown, settings: Partial<TimeField>, timestampMs = 0) {
  const topic = new Topic(specOf({ timeField: { name: 't', unit: 's', ...settings } }));
  const [{ timeMs }] = topic.decoded([
    { value: `{"t": ${typeof t === 'bigint' ? t : JSON.stringify(t)}}`, timestampMs },
  ]);
  return Number.isNaN(timeMs) ? topic.decoder.timeFailuresOf(topic.spec).problem?.text : timeMs;
}

const TOKYO = { zone: 'Asia/Tokyo' };

test.each<[unknown, Partial<TimeField>, number | RegExp]>([
  ...[NOON / 1000, NOON, `${NOON}000`, BigInt(NOON) * 1_000_000n + 999_999n].map((t): [unknown, object, number] => [
    t,
    { picksUnit: true },
    NOON,
  ]),
  ['2024-02-29T21:00+09:00[Asia/Tokyo]', {}, NOON],
  ['2024-02-29T21:00:00[Asia/Tokyo]', {}, NOON],
  ['2024-02-29 21:00:00 Asia/Tokyo', {}, NOON],
  ['2024-02-29T12:00:00Z[UTC]', TOKYO, NOON],
  ['2024-02-29T12:00:00[GMT]', TOKYO, NOON],
  ['2024-02-29T12:00:00Z', { ...TOKYO, pattern: '%FT%TZ' }, NOON],
  ['29 Feb 2024 12:00:00 GMT', { ...TOKYO, pattern: '%d %b %Y %T GMT' }, NOON],
  [`${NOON + 123}`, { pattern: '%s%3N' }, NOON + 123],
  ['2024-02-29 12:00:00.5 +0000 UTC', TOKYO, NOON + 500],
  ['2024-02-29 09:00:00 -0300 -03 m=+0.002', {}, NOON],
  ['2024-02-29 13:00:00 GMT+01:00', {}, NOON],
  [' 2024-02-29 21:00:00 ', TOKYO, NOON],
  [NOON / 1000, TOKYO, NOON],
  ['29.02.2024 21:00:00', { pattern: '%d.%m.%Y %T', ...TOKYO }, NOON],
  ['2/29/24 12:00:00.25 pm', { pattern: '%m/%d/%y %I:%M:%S.%f %p' }, NOON + 250],
  ['Thu, 29 Feb 2024 12:00:00 GMT', { pattern: '%a, %d %b %Y %H:%M:%S %Z', ...TOKYO }, NOON],
  ['29/FEBRUARY/2024:07:00:00 -0500', { pattern: '%d/%B/%Y:%H:%M:%S %z' }, NOON],
  ['2024-060 12', { pattern: '%Y-%j %H' }, NOON],
  [20240229120000, { pattern: '%Y%m%d%H%M%S' }, NOON],
  ['2024-02-29T12:00:00Z', { pattern: '%d.%m.%Y %T' }, NOON],
  [20241329120000, { pattern: '%Y%m%d%H%M%S' }, /20241329120000, which is a day or time that does not exist/],
  ['29.02.2024', { pattern: '%d.%m.%Y %T' }, /does not fit timestamp_format/],
  ['2024-02-29 12:00:00 IST', {}, /no offset from UTC/],
  ['noon\n', {}, /^t is "noon\\n", which is neither a number nor ISO 8601/],
  [NOON * 1000, {}, /check timestamp_unit/],
  [null, {}, /absent or null/],
])('%p under %j', (t, settings, expected) => {
  expect(timeOf(t, settings)).toEqual(typeof expected === 'number' ? expected : expect.stringMatching(expected));
});

test('a local time that occurs twice is the one nearer to the Kafka timestamp, and a skipped one is read as before the change', () => {
  const berlin = { zone: 'Europe/Berlin' };
  const [first, second] = ['00:30', '01:30'].map((time) => Date.parse(`2026-10-25T${time}Z`));
  expect([first + 2000, second + 2000].map((stampMs) => timeOf('2026-10-25 02:30:00', berlin, stampMs))).toEqual([
    first,
    second,
  ]);
  expect(timeOf('2026-03-29 02:30:00', berlin)).toBe(Date.parse('2026-03-29T01:30Z'));
  expect(timeOf('2026-03-29 03:00:00', berlin)).toBe(Date.parse('2026-03-29T01:00Z'));
});

test.each([
  ['yyyy-MM-dd', /no %/],
  ['%Y-%M-%d %H:%M', /twice/],
  ['%H:%M', /the year/],
  ['%F %I:%M', /%p/],
  ['%F %Q', /%Q is not known/],
])('the pattern %s is refused', (pattern, words) => {
  expect(() => parseTimePattern(pattern)).toThrow(words);
});
