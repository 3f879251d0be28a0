import type { OutputSpec } from '../../../src/core/output-spec';
import { framed } from '../../support/batches';
import { Topic, specOf } from './harness';

const NUMBER = { type: 'number' };
const objectOf = (properties: object, more = {}) => ({ type: 'object', properties, ...more });

function topicOf(schema: unknown, changes: Partial<OutputSpec> = {}, references: Record<string, unknown> = {}) {
  const topic = new Topic(specOf(changes));
  const texts = Object.entries(references).map(([name, one]) => [name, JSON.stringify(one)]);
  const id = topic.addText('JSON', JSON.stringify(schema), Object.fromEntries(texts));
  topic.subject = topic.schemas.get(id);
  return { topic, encode: (value: unknown) => framed(id, Buffer.from(JSON.stringify(value))) };
}

test.each<[string, unknown, unknown, object]>([
  ['a list of types', objectOf({ x: { type: ['null', 'integer'] } }), { x: 1 }, { x: 1 }],
  ["Connect's null", objectOf({ x: { oneOf: [{ type: 'null' }, NUMBER] } }), { x: null }, { x: NaN }],
  ['an array', objectOf({ a: { type: 'array', items: NUMBER } }), { a: [1, null] }, { a: [1, NaN] }],
  ['a tuple', objectOf({ a: { type: 'array', prefixItems: [NUMBER, NUMBER] } }), { a: [1, 2] }, { a: [1, 2] }],
  ['numbers in an enum', objectOf({ x: { enum: [1, 2.5] } }), { x: 2.5 }, { x: 2.5 }],
  [
    'allOf',
    { allOf: [objectOf({ x: NUMBER }), objectOf({ y: NUMBER, x: { minimum: 0 } })] },
    { x: 1, y: 2 },
    { x: 1, y: 2 },
  ],
  ['anyOf', { anyOf: [objectOf({ x: NUMBER }), objectOf({ y: NUMBER })] }, { y: 2 }, { x: NaN, y: 2 }],
  [
    'shared and own fields',
    objectOf({ x: NUMBER }, { oneOf: [objectOf({ y: NUMBER }), objectOf({ z: NUMBER })] }),
    { x: 1, z: 2 },
    { x: 1, y: NaN, z: 2 },
  ],
  ['then', objectOf({ x: NUMBER }, { if: {}, then: objectOf({ y: NUMBER }) }), { x: 1, y: 2 }, { x: 1, y: 2 }],
  [
    'a pointer',
    objectOf({ p: { $ref: '#/$defs/a~1b%20c' } }, { $defs: { 'a/b c': objectOf({ z: NUMBER }) } }),
    { p: { z: 3 } },
    { p_z: 3 },
  ],
  ['an anchor', objectOf({ x: { $ref: '#n' } }, { $defs: { a: { $anchor: 'n', ...NUMBER } } }), { x: 3 }, { x: 3 }],
  ['recursion', objectOf({ x: NUMBER, next: { $ref: '#' } }), { x: 1, next: { x: 2 } }, { x: 1 }],
  ['a list of objects', { type: 'array', items: objectOf({ x: NUMBER }) }, [{ x: 4 }], { x: 4 }],
  ['no properties', { type: 'object' }, { x: 5 }, { x: 5 }],
  ['nothing at all', {}, { x: 5 }, { x: 5 }],
  [
    "Connect's decimal",
    objectOf({
      x: { type: 'string', title: 'org.apache.kafka.connect.data.Decimal', 'connect.parameters': { scale: '2' } },
    }),
    { x: 'BOI=' },
    { x: 12.5 },
  ],
])('%s reads alike with a frame and without', (_, schema, value, expected) => {
  const { topic, encode } = topicOf(schema);
  expect(topic.values([encode(value), JSON.stringify(value)])).toEqual([expected, expected]);
});

test('references are found by name and by $id, and give units and docs', () => {
  const references = {
    'wind.json': objectOf({ speed: { ...NUMBER, units: 'm/s', description: 'At ten metres.' } }),
    other: { $id: 'https://example.com/types.json', definitions: { level: NUMBER } },
  };
  const schema = objectOf({
    wind: { $ref: './wind.json' },
    level: { $ref: 'https://example.com/types.json#/definitions/level' },
  });
  const { topic, encode } = topicOf(schema, { hasFieldDocs: true }, references);
  expect(topic.values([encode({ wind: { speed: 1 }, level: 2 })])).toEqual([{ wind_speed: 1, level: 2 }]);
  expect(topic.fields.measured[0]).toMatchObject({ units: 'm/s', doc: 'At ten metres.' });
});

test('a number that its schema lacks is said, until a later schema has it', () => {
  const { topic, encode } = topicOf(objectOf({ x: NUMBER }));
  expect(topic.values([encode({ x: 1, y: 2 }), encode({ x: 'high' })])).toEqual([{ x: 1 }, 'undecodable']);
  expect(topic.unread).toEqual(['y']);
  const id = topic.addText('JSON', JSON.stringify(objectOf({ x: NUMBER, y: NUMBER })));
  expect(topic.values([framed(id, Buffer.from('{"y": 3}'))])).toEqual([{ x: NaN, y: 3 }]);
  expect(topic.unread).toEqual([]);
});

test.each<[unknown, RegExp]>([
  [objectOf({ x: { $ref: 'https://example.com/far.json' } }), /\$ref "https:\/\/example.com\/far.json"/],
  [objectOf({ x: { $dynamicRef: '#a' } }), /\$dynamicRef/],
  [objectOf({ x: { type: 'float' } }), /"float"/],
])('a schema that cannot be used holds its topic and names the construct (%#)', (schema, words) => {
  const { topic, encode } = topicOf(schema);
  expect(() => topic.read([encode({})])).toThrow(
    expect.objectContaining({ code: 'schema_unusable', message: expect.stringMatching(words) }),
  );
});
