import { Topic, recordOf, specOf } from './harness';
import { framed } from '../../support/batches';

const mapOf = (values: unknown) => ({ type: 'map', values });
const including = (...includedFieldNames: string[]) => new Topic(specOf({ includedFieldNames }));

test('a name belongs to the map, and to the field of an entry, that it fits best', () => {
  const topic = including('m_extra.a', 'm.a.max_v');
  const entry = recordOf({ v: 'double', max_v: 'double' }, 'Entry');
  const encode = topic.use(recordOf({ m: mapOf(entry), m_extra: mapOf('double') }));
  expect(topic.values([encode({ m: { a: { v: 1, max_v: 2 } }, m_extra: { a: 3 } })])).toEqual([
    { m_a_max_v: 2, m_extra_a: 3 },
  ]);
});

test('two keys of a map with one name are a clash, however late the second comes', () => {
  const topic = including('m.A+');
  const encode = topic.use(recordOf({ m: mapOf('double') }));
  expect(topic.values(new Array(100).fill(encode({ m: { 'A+': 1 } }))).at(-1)).toEqual({ m_A_: 1 });
  expect(() => topic.values([encode({ m: { 'A-': 100 } })])).toThrow('"A+" and "A-" of a map both flatten to m_A_');
});

test('a boolean in a union with numbers is a missing value', () => {
  const topic = including('v');
  const encode = topic.use(recordOf({ v: ['null', 'double', 'boolean'] }));
  expect(topic.values([{ double: 5 }, { boolean: true }].map((v) => encode({ v })))).toEqual([{ v: 5 }, { v: NaN }]);
});

test('JSON Schema gives units behind a reference or in a branch', () => {
  const topic = new Topic();
  const schema = {
    properties: { x: { $ref: '#/$defs/t' }, y: { oneOf: [{ type: 'null' }, { type: 'number', units: 'm' }] } },
    $defs: { t: { type: 'number', unit: 'K' } },
  };
  topic.values([framed(topic.addText('JSON', JSON.stringify(schema)), Buffer.from('{"x":1,"y":2}'))]);
  expect(topic.fields.measured.map(({ units }) => units)).toEqual(['K', 'm']);
});
