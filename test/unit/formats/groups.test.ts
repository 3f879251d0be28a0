import { positiveMurmur2 } from '../../../src/formats/input/groups/murmur2';
import { buildOutputSchema } from '../../../src/formats/output/avro/output-schema';
import { RowDecoder } from '../../../src/formats/output/avro/row-decoder';
import { RowEncoder } from '../../../src/formats/output/avro/row-encoder';
import { liveFates } from '../../../src/formats/input/record-fates';
import { labelCache } from '../../../src/formats/input/groups/label-cache';
import { TopicDecoder } from '../../../src/formats/input/topic-decoder';
import { batchOf, framed } from '../../support/batches';
import { type DecodedRecord, Topic, recordOf, registered, specOf, varint } from './harness';

const groupedBy = (...groupBy: string[]) => new Topic(specOf({ groupBy, operations: ['mean'] }));

/** Each record's group fields and key, as a consumer of the output sees them. */
function written(topic: Topic, records: DecodedRecord[]) {
  const text = buildOutputSchema(topic.spec, topic.fields, undefined);
  const encoder = new RowEncoder(topic.spec, topic.fields, text, 1);
  const columns = { columnStarts: new Int32Array(4), columnCounts: new Int32Array(4), statistics: new Float64Array(0) };
  return records.map(({ group }) => {
    const row = new RowDecoder(text).decode(encoder.encode({ startMs: 0, count: 1, group, ...columns }));
    const key = encoder.keyOf(group);
    const fields = Object.fromEntries(topic.fields.groups.map(({ name }) => [name, row[name]]));
    return { fields, key: key?.bytes.toString(), hash: key?.hash };
  });
}

test('equal values are one group in every format and version, and null is the same as missing', () => {
  const topic = groupedBy('id', 'site', 'absent');
  const first = topic.use(recordOf({ id: 'int', x: 'int' }));
  const second = topic.use(recordOf({ site: ['null', 'string'], id: 'long', x: 'int' }));
  const records = topic.decoded([
    first({ id: 7, x: 0 }),
    second({ site: null, id: 7, x: 1 }),
    '{"id": 7.0, "x": 2}',
    '{"site": null, "id": 7}',
    second({ site: { string: 'é"' }, id: 7, x: 1 }),
    '{"site": "\\u00e9\\"", "id": 7}',
    '{"site": "null", "id": 7}',
    '{"id": "7"}',
  ]);
  const ids = records.map((record) => record.group?.id);
  expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 0, 0, 0, 4, 4, 6, 7]);
  expect(topic.fields.measured.map((field) => field.name)).toEqual(['x']);
  expect(written(topic, records)[4]).toMatchObject({ fields: { id: 7, site: 'é"' }, key: '{"id":7,"site":"é\\""}' });
});

test.each<[unknown, unknown, string, unknown]>([
  ['boolean', true, 'true', true],
  ['int', -5, '"-5"', -5],
  ['long', 2n ** 53n + 1n, '9007199254740993', '9007199254740993'],
  ['long', -(2n ** 62n), '-4611686018427387904', '-4611686018427387904'],
  ['float', 0.1, '0.1', Math.fround(0.1)],
  ['double', NaN, 'NaN', NaN],
  ['string', '12', '12', '12'],
  ['string', 'é'.repeat(5000), `"${'é'.repeat(5000)}"`, 'é'.repeat(5000)],
  ['bytes', Buffer.from([0, 255]), '"\\u0000ÿ"', Buffer.from([0, 255])],
  [{ type: 'enum', name: 'Mode', symbols: ['ON', 'OFF'] }, 'OFF', '"OFF"', 'OFF'],
  [{ type: 'bytes', logicalType: 'decimal', precision: 5, scale: 1 }, Buffer.from([125]), '12.50', 12.5],
  [{ type: 'bytes', logicalType: 'decimal', precision: 30, scale: 3 }, Buffer.from([0xf6]), '"-0.01"', '-0.01'],
  [['null', 'string'], { string: 'a' }, '{"string": "a"}', 'a'],
])('a group of type %j keeps its value, from Avro and from JSON', (type, value, json, expected) => {
  const topic = groupedBy('g');
  topic.subject = registered(9, recordOf({ g: type }));
  const records = topic.decoded([topic.use(recordOf({ g: type }))({ g: value }), `{"g": ${json}}`]);
  expect(records[1].group?.id).toBe(records[0].group?.id);
  expect(written(topic, records)[0].fields).toEqual({ g: expected });
});

test('neighbouring longs beyond 2^53 are different groups, with exact keys', () => {
  const topic = groupedBy('g');
  const encode = topic.use(recordOf({ g: 'long' }));
  const longs = [2n ** 60n - 1n, 2n ** 60n, 2n ** 60n + 1n];
  const rows = written(topic, topic.decoded(longs.map((g) => encode({ g }))));
  expect(rows.map((row) => row.key)).toEqual(longs.map((g) => `{"g":${g}}`));
});

test('keys of any bytes stay distinct', () => {
  const topic = groupedBy('$key', '$partition');
  const keys = [null, '', 'a', Buffer.from([0xff]), Buffer.from([0xfe]), 'hex:ff'];
  const rows = written(
    topic,
    topic.decoded(
      keys.map((key) => ({ key, value: '{"x": 1}' })),
      3,
    ),
  );
  expect(rows.map((row) => row.fields.key)).toEqual([null, '', 'a', 'hex:ff', 'hex:fe', 'hex:6865783a6666']);
  expect(rows[2].key).toBe('{"key":"a","partition":3}');
});

test('a topic with none of the named fields has one group and a null key', () => {
  const topic = groupedBy('site');
  expect(written(topic, topic.decoded(['{"x": 1}']))).toEqual([{ fields: {}, key: undefined, hash: undefined }]);
  expect(groupedBy().decoded(['{"x": 1}'])[0].group).toBeUndefined();
});

test('JSON that strays from its subject widens the group field, and a list there is undecodable', () => {
  const topic = groupedBy('g');
  topic.subject = registered(1, recordOf({ g: 'int', x: 'int' }));
  topic.read(['{"g": 1}']);
  const { revision } = topic.decoder;
  const records = topic.decoded(['{"g": 1}', '{}', '{"g": 5000000000}', '{"g": 1.5}', '{"g": "north"}']);
  expect(topic.decoder.revision).toBeGreaterThan(revision);
  expect(written(topic, records).map((row) => row.fields.g)).toEqual([1, null, 5e9, 1.5, 'north']);
  expect(topic.read(['{"g": [1]}'])).toEqual(['undecodable']);
});

test('a series keeps its partition when the source gains a group field', () => {
  const topic = groupedBy('a', 'b');
  const records = topic.decoded([topic.use(recordOf({ a: 'int' }))({ a: 1 })]);
  const [before] = written(topic, records);
  topic.read([topic.use(recordOf({ a: 'int', b: 'int' }))({ a: 1, b: 2 })]);
  expect(before.hash).toBe(positiveMurmur2(Buffer.from('{"a":1}')));
  expect(written(topic, records)).toMatchObject([{ key: '{"a":1,"b":null}', hash: before.hash }]);
});

test("the hash is that of Kafka's producer", () => {
  const known = { '21': -973932308, foobar: -790332482, 'a-little-bit-long-string': -985981536, abc: 479470107 };
  for (const [text, hash] of Object.entries(known)) expect(positiveMurmur2(Buffer.from(text))).toBe(hash & 0x7fffffff);
});

test('labels are shared while the cache holds them, and stay right after it has overflowed', () => {
  const decoder = new TopicDecoder('wind', [specOf({ groupBy: ['$key'] })], []);
  decoder.declareSchema(registered(1, recordOf({ x: 'int' })));
  const value = framed(1, varint(1));
  const labelsOf = (keys: string[]) => {
    decoder.decode(batchOf(keys.map((key) => ({ key, value }))), 0, keys.length, liveFates(), 0);
    return decoder.columnsOf(0).groups[0]?.slice(0, keys.length) ?? [];
  };
  const keysFrom = (first: number) => Array.from({ length: 3000 }, (_, n) => `${first + n}`.padEnd(1000));
  labelCache.limitTo(0);
  labelCache.limitTo(32e6);
  const early = labelsOf(keysFrom(0));
  expect(labelsOf(keysFrom(0)).filter((label, index) => label === early[index])).toHaveLength(3000);
  for (let first = 3000; first < 21_000; first += 3000) {
    expect(labelsOf(keysFrom(first)).map((label) => parseInt(label.id.slice(1)))).toEqual(keysFrom(first).map(Number));
  }
  const [again] = labelsOf(keysFrom(0));
  expect(labelCache.bytes).toBeLessThanOrEqual(32e6);
  expect(again).not.toBe(early[0]);
  expect(again.id).toBe(early[0].id);
});
