import { batchOf, framed } from '../../support/batches';
import { Topic, avscType, protoMessages, recordOf, registered, specOf } from './harness';

const GUID = '00112233-4455-6677-8899-aabbccddeeff';
const GUID_HEADER = Buffer.from(`01${GUID.replaceAll('-', '')}`, 'hex');
const X = recordOf({ x: 'double' });

test('a header names the schema by id or GUID, and comes before what looks like a frame', () => {
  const topic = new Topic();
  const encode = topic.use(X);
  topic.schemas.set(GUID, { ...registered(-1, recordOf({ y: 'double' })), guid: GUID });
  const withHeader = (value: Buffer | null, id: Buffer) => ({
    value,
    headers: [{ name: '__value_schema_id', value: id }],
  });
  const bare = avscType(X).toBuffer({ x: 20 });
  const records = [
    encode({ x: 1 }),
    withHeader(bare, framed(1, Buffer.of())),
    withHeader(bare, GUID_HEADER),
    withHeader(null, GUID_HEADER),
  ];
  expect(
    topic.values([...records, withHeader(bare, Buffer.of(1, 2)), withHeader(encode({ x: 1 }), GUID_HEADER)]),
  ).toEqual([
    expect.objectContaining({ x: 1 }),
    expect.objectContaining({ x: 20 }),
    { x: NaN, y: 20 },
    'tombstone',
    'undecodable',
    'undecodable',
  ]);
});

function labelsOf(topic: Topic, keys: (Buffer | string | null)[]) {
  return topic.decoded(keys.map((key) => ({ key, value: '{"x": 1}' }))).map(({ group }) => group?.id);
}

test('a key is the same under every schema id and format', () => {
  const topic = new Topic(specOf({ groupBy: ['$key', '$key.meter', '$key.at.floor'] }));
  const at = recordOf({ floor: 'int' }, 'At');
  const proto = 'syntax = "proto3"; message K { string meter = 1; At at = 2; message At { int32 floor = 1; } }';
  const key = { meter: 'pump', at: { floor: 2 } };
  const keys = [
    topic.use(recordOf({ meter: 'string', at }))(key),
    topic.use(recordOf({ at, phase: ['null', 'int'], meter: 'string' }))({ ...key, phase: null }),
    protoMessages(topic.addText('PROTOBUF', proto), proto)(key),
    framed(topic.addText('JSON', '{}'), Buffer.from(JSON.stringify(key, null, 1))),
  ];
  const text = JSON.stringify('{"at":{"floor":2},"meter":"pump"}');
  expect(labelsOf(topic, keys)).toEqual(keys.map(() => `${text},"pump",2`));
  expect(topic.fields.groups.map(({ name, type }) => [name, type.branches.map(({ kind }) => kind)])).toEqual([
    ['key', ['string']],
    ['key_meter', ['string']],
    ['key_at_floor', ['int']],
  ]);
});

test('a Protobuf key stays the same when its schema gains fields', () => {
  const topic = new Topic(specOf({ groupBy: ['$key'] }));
  const keys = ['', 'string site = 2; repeated int32 phases = 3;'].map((more) => {
    const proto = `syntax = "proto3"; message K { string meter = 1; ${more} }`;
    return protoMessages(topic.addText('PROTOBUF', proto), proto)({ meter: 'a' });
  });
  expect(labelsOf(topic, keys)).toEqual(keys.map(() => JSON.stringify('{"meter":"a"}')));
});

test('a primitive key is its text, and keys without a schema stay as they are', () => {
  const topic = new Topic(specOf({ groupBy: ['$key'] }));
  const framedKeys = [topic.use('string')('pump'), topic.use('long')(2n ** 53n + 1n)];
  const longs = ['000000000000002a', '0000019b76daa8ff'].map((hex) => Buffer.from(hex, 'hex'));
  expect(labelsOf(topic, [...framedKeys, '{"b": 1, "a": 2}', ...longs, null])).toEqual([
    ...['pump', '9007199254740993', '{"b": 1, "a": 2}', '\0\0\0\0\0\0\0*', 'hex:0000019b76daa8ff'].map((text) =>
      JSON.stringify(text),
    ),
    'null',
  ]);
});

test("a field is found in a JSON key, in Connect's envelope, and by a header", () => {
  const topic = new Topic(specOf({ groupBy: ['$key.id'] }));
  const envelope = '{"schema": {"type": "struct", "fields": []}, "payload": {"id": 8}}';
  expect(labelsOf(topic, ['{"id": 9007199254740993}', envelope, 'plain', '{"id":'])).toEqual([
    '9007199254740993',
    '8',
    'null',
    'null',
  ]);
  const ids = [topic.add(recordOf({ id: 'int' })), topic.add(recordOf({ other: 'int' }))];
  const records = ids.map((id) => ({
    key: Buffer.of(6),
    value: '{"x": 1}',
    headers: [{ name: '__key_schema_id', value: framed(id, Buffer.of()) }],
  }));
  expect(topic.decoded(records).map(({ group }) => group?.id)).toEqual(['3', 'null']);
  expect(topic.decoder.plainKeyAt(batchOf(records), 1)).toEqual({ other: 3 });
});
