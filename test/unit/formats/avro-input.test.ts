import { DECODED, UNDECODABLE } from '../../../src/core/columns';
import { liveFates } from '../../../src/formats/input/record-fates';
import { TopicDecoder } from '../../../src/formats/input/topic-decoder';
import { batchOf, framed } from '../../support/batches';
import { Topic, arrayOf, avscType, recordOf, registered, specOf, varint } from './harness';

const NO_IDS = liveFates();

test('records that are no Avro are undecodable, each with its reason', () => {
  const topic = new Topic();
  const good = topic.use(recordOf({ x: 'double' }))({ x: 1 });
  const bad = [
    'Hi',
    '',
    Buffer.from([0]),
    good.subarray(0, -3),
    framed(77, Buffer.alloc(8)),
    framed(-1, Buffer.alloc(8)),
  ];
  expect(topic.values([...bad, null, good])).toEqual([...bad.map(() => 'undecodable'), 'tombstone', { x: 1 }]);
  const reasons = ['neither JSON', 'empty', 'neither JSON', 'ends before', 'schema id 77', 'neither JSON'];
  expect(topic.problems).toEqual(reasons.map((words) => expect.stringContaining(words)));
});

test('it stops before a record whose schema it lacks, and records that were given up stay so', () => {
  const decoder = new TopicDecoder('wind', [specOf()], []);
  const batch = batchOf([{ value: null }, ...[1, 2].map(() => ({ value: framed(5, varint(3)) }))]);
  expect(decoder.decode(batch, 0, 3, NO_IDS, 0)).toEqual({ kind: 'schema', id: 5 });
  expect(decoder.columnsOf(0).count).toBe(1);
  decoder.declareSchema(registered(5, recordOf({ x: 'int' })));
  expect(decoder.decode(batch, 1, 3, liveFates(new Map([[5, 2]])), 0)).toBeUndefined();
  expect([...decoder.columnsOf(0).statuses.subarray(0, 2)]).toEqual([UNDECODABLE, DECODED]);
});

test("garbage with another topic's schema id brings neither its fields nor its faults", () => {
  const topic = new Topic();
  const own = topic.use(recordOf({ x: 'int' }));
  const foreign = topic.use(recordOf({ pressure: 'double' }));
  const clashing = topic.use(recordOf({ x: arrayOf('double') }));
  const garbage = [foreign({ pressure: 1 }), clashing({ x: [1] })].map((message) => message.subarray(0, -2));
  expect(topic.values([own({ x: 1 }), ...garbage, own({ x: 2 })])).toEqual([
    { x: 1 },
    'undecodable',
    'undecodable',
    { x: 2 },
  ]);
  expect(topic.problems[0]).toBe('it ends before its schema does (schema 2)');
  expect(topic.values([foreign({ pressure: 3 })])).toEqual([{ x: NaN, pressure: 3 }]);
});

test('longs are rounded once, to the nearest double', () => {
  const topic = new Topic();
  const encode = topic.use(recordOf({ x: 'long' }));
  const sizes = [2n ** 53n + 1n, 2n ** 53n + 3n, 2n ** 62n + 513n, 2n ** 62n + 512n, 2n ** 63n - 1n, 2n ** 52n + 1n];
  const longs = [...sizes, ...sizes.map((size) => -size), -(2n ** 63n)];
  expect(topic.values(longs.map((x) => encode({ x })))).toEqual(longs.map((x) => ({ x: Number(x) })));
  expect(topic.values([framed(1, Buffer.from([...Array(9).fill(0xff), 2]))])).toEqual(['undecodable']);
});

test('arrays may come in several blocks, with or without their sizes', () => {
  const topic = new Topic();
  topic.add(recordOf({ skipped: arrayOf('string'), x: arrayOf('int') }));
  const message = (...longs: number[]) => framed(1, Buffer.concat(longs.map(varint)));
  expect(topic.values([message(-1, 1, 0, 0, -2, 2, 7, 8, 1, 9, 0), message(0, -2, 50, 7, 8, 0)])).toEqual([
    { x: [7, 8, 9] },
    'undecodable',
  ]);
});

test('versions share slots, and what a version lacks is missing', () => {
  const topic = new Topic();
  const first = topic.use(recordOf({ x: 'double', a: arrayOf('int') }));
  const second = topic.use(recordOf({ y: 'int', x: 'float' }));
  topic.read([second({ y: 0, x: 0 })]);
  const before = topic.fields;
  expect(topic.values([first({ x: 1, a: [5] }), second({ y: 2, x: 3 }), first({ x: 4, a: [] })])).toEqual([
    { y: NaN, x: 1, a: [5] },
    { y: 2, x: 3, a: [] },
    { y: NaN, x: 4, a: [] },
  ]);
  expect(before.measured.map((field) => field.name)).toEqual(['y', 'x']);
  expect(topic.fields.measured.slice(0, 2)).toEqual(before.measured);
});

test('fields are chosen by globs on flattened names, and the others are listed with a reason', () => {
  const topic = new Topic(
    specOf({ includedFieldNames: ['at.*', 'v*'], excludedFieldNames: ['*_id'], pooledFieldNames: ['vi*', 'at_x'] }),
  );
  const fields = {
    at: recordOf({ x: 'double', id: 'long' }, 'At'),
    vibration: arrayOf('float'),
    volts: arrayOf('float'),
    other: 'int',
    names: arrayOf('string'),
    when: { type: 'long', logicalType: 'timestamp-millis' },
    mixed: ['null', 'int', 'string'],
  };
  topic.decoder.declareSchema(registered(1, recordOf(fields)));
  expect(topic.fields.measured.map(({ name, shape }) => `${name} ${shape}`)).toEqual([
    'at_x scalar',
    'vibration pooled',
    'volts array',
  ]);
  expect(topic.fields.skipped).toMatchObject([
    { name: 'at_id', reason: 'in excluded_field_names' },
    { name: 'other', reason: 'not in included_field_names' },
    { name: 'names', reason: 'not numeric: array of string' },
    { name: 'when', reason: 'not numeric: timestamp-millis' },
    { name: 'mixed', reason: 'not numeric: int or string' },
  ]);
});

test('a field has a slot only if some output wants it', () => {
  const outputs = [specOf({ includedFieldNames: ['a'] }), specOf({ includedFieldNames: ['b'] })];
  const decoder = new TopicDecoder('wind', outputs, []);
  decoder.declareSchema(registered(1, recordOf({ a: 'int', big: arrayOf('int'), b: 'int' })));
  decoder.decode(batchOf([{ value: framed(1, Buffer.concat([1, 1, 9, 0, 2].map(varint))) }]), 0, 1, NO_IDS, 0);
  expect(decoder.columnsOf(0)).toMatchObject({ count: 1, scalarSlots: 2, arraySlots: 0 });
  expect([0, 1].map((output) => decoder.fieldsOf(output).measured)).toMatchObject([
    [{ name: 'a', slot: 0 }],
    [{ name: 'b', slot: 1 }],
  ]);
});

test('references, namespaces, odd names and invalid defaults are all read', () => {
  const topic = new Topic();
  const unit = { ...recordOf({ v: 'int' }, 'Unit'), namespace: 'lab' };
  const pair = recordOf({ low: 'Unit', high: ['null', 'lab.Unit'] }, 'lab.Pair');
  const fields = [
    { name: 'range', type: 'lab.Pair', units: 'K' },
    { name: 'wind-speed', type: ['int', 'null'], default: null },
  ];
  topic.add({ type: 'record', name: 'my-record', fields }, [unit, pair]);
  expect(topic.values([framed(1, Buffer.concat([1, 1, 2, 0, 3].map(varint)))])).toEqual([
    { range_low_v: 1, range_high_v: 2, wind_speed: 3 },
  ]);
  expect(topic.fields.measured.map((field) => field.units)).toEqual(['K', 'K', undefined]);
  const text = '{"type":"record","name":"R","fields":[{"name":"NaN","type":"int","default":NaN}]}';
  topic.schemas.set(2, { id: 2, format: 'AVRO', text, references: [] });
  expect(topic.values([framed(2, varint(4))])).toMatchObject([{ NaN: 4 }]);
});

test('a union of records merges their fields, and a bare number is named value', () => {
  const topic = new Topic();
  const event = topic.use([recordOf({ x: 'int', a: 'int' }, 'A'), recordOf({ x: 'double' }, 'B')]);
  expect(topic.values([event({ A: { x: 1, a: 2 } }), event({ B: { x: 0.5 } })])).toEqual([
    { x: 1, a: 2 },
    { x: 0.5, a: NaN },
  ]);
  expect(topic.values([topic.use('double')(7)])).toEqual([{ x: NaN, a: NaN, value: 7 }]);
});

test('a recursive type is measured at its top, and read down to the limit', () => {
  const topic = new Topic();
  const encode = topic.use(recordOf({ x: 'int', next: ['null', 'Node'] }, 'Node'));
  const chain = (length: number): unknown => ({ x: length, next: length > 1 ? { Node: chain(length - 1) } : null });
  expect(topic.values([encode(chain(64)), encode(chain(65))])).toEqual([{ x: 64 }, 'undecodable']);
  expect(topic.problems).toEqual([expect.stringContaining('64 levels')]);
});

test('long arrays end a run early, and nothing is lost between runs', () => {
  const schema = recordOf({ a: arrayOf('float') });
  const decoder = new TopicDecoder('wind', [specOf()], []);
  decoder.declareSchema(registered(1, schema));
  const batch = batchOf(Array(9).fill({ value: framed(1, avscType(schema).toBuffer({ a: Array(30_000).fill(2) })) }));
  const counts: number[] = [];
  for (let from = 0; from < batch.count; from += decoder.columnsOf(0).count) {
    decoder.decode(batch, from, batch.count, NO_IDS, 0);
    const { count, elements, arrayStarts, arrayLengths } = decoder.columnsOf(0);
    expect(elements[arrayStarts[count - 1] + arrayLengths[count - 1] - 1]).toBe(2);
    counts.push(count);
  }
  expect(counts).toEqual([3, 3, 3]);
});

describe('a schema that cannot be used is a fault, and changes nothing', () => {
  const doubling = Array.from({ length: 40 }).reduce<unknown>(
    (inner, _, level) => recordOf({ a: inner, b: level === 0 ? 'int' : `L${level - 1}` }, `L${level}`),
    'int',
  );
  const clashing = recordOf({ fresh: 'int', a_b: 'int', a: recordOf({ b: 'int' }, 'A') });
  test.each([
    ['name_clash', /rules\[1\], topic wind: .*"a_b" and "a\.b".*excluded_field_names/, registered(2, clashing)],
    [
      'schema_unusable',
      /field x is an array.*excluded_field_names/,
      registered(2, recordOf({ y: 'int', x: arrayOf('int') })),
    ],
    ['schema_unusable', /Protobuf/, { ...registered(2, ''), format: 'PROTOBUF' }],
    ['schema_unusable', /schemaType XML/, { ...registered(2, {}), format: 'XML' }],
    ['schema_unusable', /type Missing/, registered(2, recordOf({ y: 'Missing' }))],
    ['schema_unusable', /not JSON/, { ...registered(2, ''), text: '{' }],
    ['schema_unusable', /more than 100000 fields/, registered(2, doubling)],
    ['bad_rule', /site \(array of int\) can't label/, registered(2, recordOf({ y: 'int', site: arrayOf('int') }))],
  ])('%s %s', (code, words, schema) => {
    const { decoder } = new Topic(specOf({ ruleName: 'rules[1]', groupBy: ['site'] }));
    decoder.declareSchema(registered(1, recordOf({ x: 'int' })));
    const [revision, fields] = [decoder.revision, decoder.fieldsOf(0)];
    expect(() => decoder.declareSchema(schema)).toThrow(
      expect.objectContaining({ code, message: expect.stringMatching(words) }),
    );
    expect([decoder.revision, decoder.fieldsOf(0)]).toEqual([revision, fields]);
  });

  test('the cure for a clash works', () => {
    const topic = new Topic(specOf({ excludedFieldNames: ['a_b'] }));
    expect(topic.values([topic.use(clashing)({ fresh: 1, a_b: 2, a: { b: 3 } })])).toEqual([{ fresh: 1 }]);
  });
});
