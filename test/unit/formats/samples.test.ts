import { UNDECODABLE } from '../../../src/core/columns';
import type { OutputSpec } from '../../../src/core/output-spec';
import { liveFates } from '../../../src/formats/input/record-fates';
import { TopicDecoder } from '../../../src/formats/input/topic-decoder';
import { fitNames } from '../../../src/plan/notices/field-names';
import { batchOf, framed } from '../../support/batches';
import { Topic, arrayOf, protoMessages, recordOf, registered, specOf } from './harness';

const mapOf = (values: unknown) => ({ type: 'map', values });
const AVRO = recordOf({
  m: arrayOf(recordOf({ n: 'string', v: 'double', a: arrayOf('int') }, 'Item')),
  ...{ tags: mapOf('string'), fields: mapOf('double'), probes: mapOf(recordOf({ temp: 'double' }, 'Probe')) },
  ...{ dev: 'string', volts: 'double', bins: arrayOf('double') },
});
const PROTO = `syntax = "proto3"; message M {
  repeated Item m = 1; map<string, string> tags = 2; map<string, double> fields = 3; map<string, Probe> probes = 4;
  string dev = 5; double volts = 6; repeated double bins = 7;
  message Item { string n = 1; double v = 2; repeated int32 a = 3; } message Probe { double temp = 1; } }`;
const [TEXT, NUMBER] = [{ type: 'string' }, { type: 'number' }];
const JSON_SCHEMA = {
  properties: {
    m: { items: { properties: { n: TEXT, v: NUMBER, a: { items: NUMBER } } } },
    ...{ tags: { additionalProperties: TEXT }, fields: { additionalProperties: NUMBER } },
    ...{
      probes: { additionalProperties: { properties: { temp: NUMBER } } },
      dev: TEXT,
      volts: NUMBER,
      bins: { items: NUMBER },
    },
  },
};
const MESSAGE = {
  m: [
    { n: 'temp', v: 20, a: [1, 2] },
    { n: '', v: 0, a: [] },
  ],
  ...{ tags: { dc: 'x', 'host-name': 'h1' }, fields: { cpu: 1, mem: 0 }, probes: { in_let: { temp: 7 } } },
  ...{ dev: 'a', volts: 3, bins: [5, 6] },
};

type Encoder = (topic: Topic) => (value: object) => Buffer;

const json: Encoder = () => (value) => Buffer.from(JSON.stringify(value));
const WITH_SCHEMA: Record<string, Encoder> = {
  Avro: (topic) => topic.use(AVRO),
  Protobuf: (topic) => protoMessages(topic.addText('PROTOBUF', PROTO), PROTO),
  'JSON Schema': (topic) => {
    const id = topic.addText('JSON', JSON.stringify(JSON_SCHEMA));
    return (value) => framed(id, json(topic)(value));
  },
  'JSON under an Avro subject': (topic) => ((topic.subject = registered(1, AVRO)), json(topic)),
};

function samplesOf(encoder: Encoder, changes: Partial<OutputSpec>, ...messages: object[]) {
  const topic = new Topic(specOf(changes));
  const samples = topic.samples(messages.map(encoder(topic)));
  return { topic, samples: samples.map((own) => own.map(({ group, values }) => [group?.id, values])) };
}

describe.each(Object.entries({ ...WITH_SCHEMA, JSON: json }))('%s', (_, encoder) => {
  test("each element of a list is a sample with the message's other fields, and an empty list gives none", () => {
    const settings = { explode: 'm', groupBy: ['dev', 'm.n'], includedFieldNames: ['m.*', 'volts', 'bins'] };
    const both = [
      ['"a","temp"', { m_v: 20, m_a: [1, 2], volts: 3, bins: [5, 6] }],
      ['"a",""', { m_v: 0, m_a: [], volts: 3, bins: [5, 6] }],
    ];
    expect(samplesOf(encoder, settings, MESSAGE, { ...MESSAGE, m: [] }, MESSAGE).samples).toEqual([both, [], both]);
  });

  test('each entry of a map is a sample, and one entry of another labels it', () => {
    const settings = {
      explode: 'fields',
      groupBy: ['tags.host-name', 'fields.key'],
      includedFieldNames: ['fields.value'],
    };
    const { topic, samples } = samplesOf(encoder, settings, MESSAGE, { ...MESSAGE, tags: {}, fields: { cpu: 2 } });
    expect(samples).toEqual([
      [
        ['"h1","cpu"', { fields_value: 1 }],
        ['"h1","mem"', { fields_value: 0 }],
      ],
      [['null,"cpu"', { fields_value: 2 }]],
    ]);
    expect(fitNames([topic.spec], topic.decoder.sourceFields()).filter(({ fit }) => fit !== 'exact')).toEqual([]);
  });

  test('entries get statistics under their names, and a misspelt one is found out', () => {
    const settings = { includedFieldNames: ['fields.cpu', 'probes.in_let.temp'], groupBy: ['tags.DC'] };
    const { topic, samples } = samplesOf(encoder, settings, MESSAGE);
    expect(samples[0][0][1]).toEqual({ fields_cpu: 1, probes_in_let_temp: 7 });
    const misfits = fitNames([topic.spec], topic.decoder.sourceFields()).filter(({ fit }) => fit !== 'exact');
    expect(misfits).toMatchObject([{ name: 'tags.DC', fit: 'near', meant: 'tags.dc' }]);
  });

  test('a topic that lacks the list is read as it is', () => {
    const { samples } = samplesOf(encoder, { explode: 'other', includedFieldNames: ['volts'] }, MESSAGE);
    expect(samples).toEqual([[[undefined, { volts: 3 }]]]);
  });
});

test.each(Object.entries(WITH_SCHEMA))('%s: what is no list or map cannot be exploded', (_, encoder) => {
  expect(() => samplesOf(encoder, { explode: 'volts' }, MESSAGE)).toThrow(
    /volts is double in schema 1\. Only a list or a map/,
  );
});

test('a union of numbers and other types counts where it is a number, once it is named', () => {
  const schema = recordOf({ x: ['null', 'string', 'double', 'boolean'], a: arrayOf(['string', 'long']) });
  const values = [
    { x: { double: 1 }, a: [{ string: 'off' }, { long: 2 }] },
    { x: { string: '5' }, a: [] },
    { x: { boolean: true }, a: [] },
  ];
  const unnamed = new Topic();
  expect(unnamed.values(values.map(unnamed.use(schema)))).toEqual([{}, {}, {}]);
  expect(unnamed.unread).toEqual(['x', 'a']);
  const named = new Topic(specOf({ includedFieldNames: ['x', 'a'] }));
  named.subject = registered(1, schema);
  const expected = [{ x: 1, a: [NaN, 2] }, ...[1, 2].map(() => ({ x: NaN, a: [] }))];
  expect(named.values(values.map(named.use(schema)))).toEqual(expected);
  expect(named.values(['{"x": 1, "a": ["off", 2]}', '{"x": "5"}', '{"x": true}'])).toEqual(expected);
  expect(named.unread).toEqual([]);
});

test('arrays and lines of objects are samples, and each object can be exploded', () => {
  const topic = new Topic(specOf({ explode: 'm' }));
  const object = '{"m": [{"v": 1}, {"v": 2}], "x": 5}';
  const messages = [`\uFEFF[${object}, 7, {"x": 6}]`, `${object}\r\n{"note": "no list"}\r\n\0`, '[]', '{"m": 4}'];
  expect(
    topic.samples(messages).map((own) => own.map(({ values }) => `${values.m_v} ${values.x} ${values.m}`)),
  ).toEqual([['1 5 NaN', '2 5 NaN', 'NaN 6 NaN'], ['1 5 NaN', '2 5 NaN'], [], ['NaN NaN 4']]);
  expect(topic.read(['[1, 2]', `${object}\n{"x":`])).toEqual(['undecodable', 'undecodable']);
});

test('outputs that explode differently read one record each in their way, and agree on its fate', () => {
  const specs = [specOf({ includedFieldNames: ['x'] }), specOf({ outputTopic: 'other', explode: 'm' })];
  const decoder = new TopicDecoder('wind', specs, []);
  const tooMany = JSON.stringify({ x: 1, a: new Array(2000).fill(1), m: new Array(501).fill({}) });
  const batch = batchOf([{ value: '{"x": 1, "m": [{"v": 2}, {"v": 3}]}' }, { value: tooMany }]);
  while (decoder.decode(batch, 0, 2, liveFates(), 0)) decoder.setJsonSubject(undefined, 0);
  expect(specs.map((_, index) => decoder.fieldsOf(index).measured.map(({ name }) => name))).toEqual([
    ['x'],
    ['x', 'm_v', 'a'],
  ]);
  expect(specs.map((_, index) => decoder.columnsOf(index).count)).toEqual([2, 3]);
  expect([decoder.statuses[1], decoder.columnsOf(0).statuses[1]]).toEqual([UNDECODABLE, UNDECODABLE]);
  expect(decoder.problemAt(batch, 1)).toContain('million values');
});
