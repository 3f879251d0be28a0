import { FileDescriptorProto } from 'protobufjs/ext/descriptor';
import type { OutputSpec } from '../../../src/core/output-spec';
import { protoMessages, Topic, specOf } from './harness';
import { Dice } from './random-avro';
import { RandomProto } from './random-proto';
import { framed } from '../../support/batches';

const FIRST = Buffer.of(0);

function topicOf(text: string, changes: Partial<OutputSpec> = {}, references: Record<string, string> = {}) {
  const topic = new Topic(specOf(changes));
  const id = topic.addText('PROTOBUF', text, references);
  const raw = (...bytes: number[]) => framed(id, Buffer.of(0, ...bytes));
  return { topic, raw, encode: protoMessages(id, text, ...Object.values(references)) };
}

test('random schemas and messages, merged ones too, give the numbers that protobufjs finds', () => {
  for (let seed = 0; seed < 150; seed++) {
    const dice = new Dice(`protobuf ${seed}`);
    const proto = new RandomProto(dice);
    const topic = new Topic();
    const id = topic.addText('PROTOBUF', proto.text);
    const bodies = [1, 1, 1, 2, 3].map((parts) => proto.encode(parts));
    const values = topic.values(bodies.map((body) => framed(id, Buffer.concat([FIRST, body]))));
    expect({ seed, values }).toEqual({ seed, values: bodies.map((body) => proto.numbersIn(body)) });
  }
});

test('wrappers, times, durations and decimals are one value each', () => {
  const { topic, encode } = topicOf(
    `syntax = "proto3";
    import "google/protobuf/wrappers.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto";
    message M {
      google.protobuf.Timestamp at = 1; google.protobuf.DoubleValue x = 2; google.protobuf.StringValue site = 3;
      google.protobuf.Duration took = 4; repeated google.protobuf.Int64Value ns = 5; VariableScaleDecimal amount = 6;
    }
    message VariableScaleDecimal { int32 scale = 1; bytes value = 2; }`,
    { timeField: { name: 'at', unit: 's' }, groupBy: ['site'] },
  );
  const full = {
    ...{ at: { seconds: 1_700_000_000, nanos: 5_999_999 }, x: { value: 2.5 }, site: { value: 'a' } },
    ...{
      took: { seconds: 1, nanos: 5e8 },
      ns: [{ value: -3 }, {}],
      amount: { scale: 2, value: Buffer.of(0xff, 0x06) },
    },
  };
  expect(topic.decoded([encode(full), encode({ x: {}, site: {} }), encode({})])).toMatchObject([
    { timeMs: 1_700_000_000_005, group: { id: '"a"' }, values: { x: 2.5, took: 1.5, ns: [-3, 0], amount: -2.5 } },
    { timeMs: NaN, group: { id: '""' }, values: { x: 0, took: NaN } },
    { group: { id: 'null' }, values: { x: NaN } },
  ]);
});

test('an absent proto3 field labels a group with its zero, and gives no time', () => {
  const text =
    'syntax = "proto3"; message M { string site = 1; Mode mode = 2; uint64 id = 3; sint64 t = 4; enum Mode { OFF = 0; ON = 1; } }';
  const { topic, encode, raw } = topicOf(text, {
    groupBy: ['site', 'mode', 'id'],
    timeField: { name: 't', unit: 'ns' },
  });
  const records = topic.decoded([
    raw(),
    encode({ mode: 1, id: '18446744073709551615', t: '1700000000000999999' }),
    raw(0x10, 9),
  ]);
  expect(records.map(({ group, timeMs }) => [group?.id, timeMs])).toEqual([
    ['"","OFF",0', NaN],
    ['"","ON","18446744073709551615"', 1_700_000_000_000],
    ['"","9",0', NaN],
  ]);
});

test('message indexes pick the type, in the body or after the id in a header, and only those in use add fields', () => {
  const text =
    'syntax = "proto3"; enum E { A = 0; } message A { int32 a = 1; } message B { message C { int32 c = 1; } message D { int32 d = 1; } int32 b = 1; }';
  const { topic } = topicOf(text);
  const headers = [{ name: '__value_schema_id', value: framed(1, Buffer.of(2, 2)) }];
  const messages = [
    framed(1, Buffer.of(4, 2, 2, 8, 7)),
    { value: Buffer.of(8, 5), headers },
    { value: Buffer.of(), headers },
  ];
  expect(topic.values([...messages, framed(1, Buffer.of(2, 4)), framed(1, Buffer.of())])).toEqual([
    { d: 7, b: NaN },
    { d: NaN, b: 5 },
    { d: NaN, b: 0 },
    'undecodable',
    'undecodable',
  ]);
  expect(topic.problems).toEqual([
    expect.stringContaining('name no message'),
    expect.stringContaining('indexes are missing'),
  ]);
});

test('references, the types that registries know, options and comments are read', () => {
  const text = `syntax = "proto3"; package plant; import "wind.proto"; import "confluent/type/decimal.proto"; import "google/type/date.proto";
    extend google.protobuf.FieldOptions { string units = 5000; }
    message M {
      weather.Wind wind = 1;
      confluent.type.Decimal cost = 2 [(confluent.field_meta) = { doc: "In all.", params: [{ key: "scale", value: "1" }] }];
      google.type.Date day = 3;
      // Under the roof.
      float temp = 4 [(units) = "degC"];
    }`;
  const topic = new Topic(specOf({ hasFieldDocs: true }));
  topic.addText('PROTOBUF', text, {
    'wind.proto': 'syntax = "proto2"; package weather; message Wind { required int32 speed = 1; }',
  });
  const body = Buffer.of(0, 0x0a, 2, 8, 4, 0x12, 5, 0x0a, 1, 15, 0x18, 1, 0x1a, 2, 8, 1);
  expect(topic.values([framed(1, body)])).toEqual([{ wind_speed: 4, cost: 1.5, temp: 0 }]);
  expect(topic.fields.measured.slice(1)).toMatchObject([{ doc: 'In all.' }, { doc: 'Under the roof.', units: 'degC' }]);
});

test('a descriptor in base64 reads like its text', () => {
  const field = (name: string, number: number, type: number, more = {}) => ({ name, number, type, label: 1, ...more });
  const entry = { name: 'TagsEntry', field: [field('key', 1, 9), field('value', 2, 9)], options: { mapEntry: true } };
  const fields = [
    field('x', 1, 5),
    field('y', 2, 5, { proto3Optional: true, oneofIndex: 1 }),
    field('z', 3, 5, { oneofIndex: 0 }),
  ];
  const tags = field('tags', 4, 11, { label: 3, typeName: '.p.M.TagsEntry' });
  const message = {
    name: 'M',
    field: [...fields, tags],
    nestedType: [entry],
    oneofDecl: [{ name: 'o' }, { name: '_y' }],
  };
  const bytes = FileDescriptorProto.encode({ package: 'p', syntax: 'proto3', messageType: [message] }).finish();
  const topic = new Topic(specOf({ groupBy: ['tags.a'] }));
  topic.addText('PROTOBUF', Buffer.from(bytes).toString('base64'));
  expect(topic.decoded([framed(1, Buffer.of(0, 0x22, 6, 0x0a, 1, 0x61, 0x12, 1, 0x62))])).toMatchObject([
    { values: { x: 0, y: NaN, z: NaN }, group: { id: '"b"' } },
  ]);
});

test('proto2 groups and editions are read', () => {
  const proto2 =
    'syntax = "proto2"; message M { optional group Wind = 1 { optional int32 speed = 2 [default = 9]; } optional int32 x = 3; }';
  const old = topicOf(proto2);
  const unknownGroup = [0x4b, 0x08, 1, 0x4c];
  expect(old.topic.values([old.raw(0x0b, 0x10, 4, 0x0c, ...unknownGroup, 0x18, 2), old.raw(0x0b, 0x0c)])).toEqual([
    { wind_speed: 4, x: 2 },
    { wind_speed: NaN, x: NaN },
  ]);
  const edition = topicOf(
    'edition = "2023"; message M { int32 a = 1; int32 b = 2 [features.field_presence = IMPLICIT]; }',
  );
  expect(edition.topic.values([edition.raw()])).toEqual([{ a: NaN, b: 0 }]);
});

test('enums, text and booleans are states', () => {
  const text = 'syntax = "proto3"; message M { Mode mode = 1; bool on = 2; enum Mode { OFF = 0; RUN = 1; } }';
  const { topic, encode } = topicOf(text, { signals: { fields: [{ match: ['mode', 'on'], kind: 'state' }] } });
  const rows = topic.decoded([encode({}), encode({ mode: 1, on: true })]);
  const names = topic.decoder.catalogOf(0).stateNames;
  expect(rows.map(({ values }) => Object.values(values).map((code) => names.textOf(Number(code))))).toEqual([
    ['OFF', 'false'],
    ['RUN', 'true'],
  ]);
});

test.each<[string, number[]]>([
  ['ends before', [0x09, 1, 2]],
  ['another wire type', [0x08, 1]],
  ['runs past its end', [0x12, 9, 1]],
  ['Protobuf lacks', [0x00]],
  ['Protobuf lacks', [0x7c]],
  ['more than 64 bits', [0x78, ...new Array(11).fill(0x80)]],
])('a message is undecodable, since it says "%s"', (words, bytes) => {
  const { topic, raw } = topicOf('syntax = "proto3"; message M { double x = 1; repeated int32 a = 2; }');
  expect(topic.values([raw(...bytes), raw(), raw(...bytes)])).toEqual(['undecodable', { x: 0, a: [] }, 'undecodable']);
  expect(topic.problems).toEqual([expect.stringContaining(words), expect.stringContaining(words)]);
});

test.each([
  ['syntax = "proto3"; message M { other.Thing a = 1; }', /other\.Thing/],
  ['syntax = "proto3"; message M { int32 a = ; }', /line 1/],
  ['syntax = "proto3"; enum E { A = 0; }', /no Protobuf message/],
  [
    `syntax = "proto3"; message M { ${Array.from({ length: 4001 }, (_, n) => `int32 f${n} = ${n + 1};`).join('')} }`,
    /4000 fields/,
  ],
])('a schema that cannot be used holds its topic and names the cause (%#)', (text, words) => {
  const topic = new Topic();
  topic.addText('PROTOBUF', text);
  expect(() => topic.read([framed(1, FIRST)])).toThrow(
    expect.objectContaining({ code: 'schema_unusable', message: expect.stringMatching(words) }),
  );
});
