import { Type } from 'avsc';
import type { GroupLabel, WindowRow } from '../../../src/core/columns';
import type { Operation } from '../../../src/core/statistics/operations';
import type { OutputSpec } from '../../../src/core/output-spec';
import { buildOutputSchema } from '../../../src/formats/output/avro/output-schema';
import { schemaIdOf } from '../../../src/formats/input/framing';
import { RowDecoder } from '../../../src/formats/output/avro/row-decoder';
import { RowEncoder } from '../../../src/formats/output/avro/row-encoder';
import { Topic, arrayOf, avscType, recordOf, registered, specOf } from './harness';
import { Dice } from './random-avro';

function fieldsFor(spec: OutputSpec, ...schemas: unknown[]) {
  const topic = new Topic(spec);
  schemas.forEach((schema, index) => topic.decoder.declareSchema(registered(index + 1, schema)));
  return topic.fields;
}

function schemaFor(changes: Partial<OutputSpec>, source: Record<string, unknown>, previous?: string): string {
  return buildOutputSchema(specOf(changes), fieldsFor(specOf(changes), recordOf(source)), previous);
}

const fieldsIn = (text: string): { name: string; type: unknown; units?: string }[] => JSON.parse(text).fields;
const namesIn = (text: string) =>
  fieldsIn(text)
    .map((field) => field.name)
    .slice(3);

/** `columns` has, per measured field and element, a number for each operation. */
function rowOf(columns: number[][][], group?: GroupLabel): WindowRow {
  const columnStarts = Int32Array.from(columns, (_, field) => columns.slice(0, field).flat().length);
  const columnCounts = Int32Array.from(columns, (field) => field.length);
  return {
    startMs: 1_700_000_000_000,
    count: 3,
    group,
    columnStarts,
    columnCounts,
    statistics: Float64Array.from(columns.flat(2)),
  };
}

test("the example's schema is kafka-aggregator's", () => {
  const operations: Operation[] = ['min', 'q1', 'mean', 'median', 'stdev', 'q3', 'max'];
  const spec = { sourceTopic: 'example-000', operations, excludedFieldNames: ['time'] };
  const statistics = ['value0', 'value1'].flatMap((field) => operations.map((operation) => `${operation}_${field}`));
  expect(JSON.parse(schemaFor(spec, { time: 'double', value0: 'double', value1: 'double' }))).toEqual({
    ...recordOf({
      time: 'double',
      window_size: 'double',
      count: 'long',
      ...Object.fromEntries(statistics.map((name) => [name, 'double'])),
    }),
    name: 'kafkaaggregator.models.Example000',
    aliases: ['Example000'],
    doc: 'Faust record for topic example-000.',
  });
});

test.each([
  [{ sourceTopic: 'm1m3-forceDATA_x' }, 'M1M3Forcedata_X'],
  [{ sourceTopic: 'lab.Wind', outputTopic: 'lab.Wind-aggregated' }, 'lab_Wind_aggregated'],
  [{ sourceTopic: '2nd', outputTopic: '2nd-aggregated' }, '_nd_aggregated'],
  [{ ruleName: 'rules[0]', outputTopic: 'wind.1m' }, 'wind_1m'],
  [{ ruleName: 'rules[0]', outputTopic: 'long' }, 'long_'],
])('%j names the record %s', (changes, name) => {
  expect(Type.forSchema(JSON.parse(schemaFor(changes, { x: 'int' }))).name).toBe(`kafkaaggregator.models.${name}`);
});

test('group fields come first with their types, and units stay where the statistic keeps them', () => {
  const spec = specOf({ groupBy: ['$partition', 'site', 'absent'], operations: ['max', 'var', 'count'] });
  const fields = [
    { name: 'a', type: arrayOf('float'), units: 'K' },
    { name: 'site', type: 'string' },
  ];
  const text = buildOutputSchema(spec, fieldsFor(spec, { type: 'record', name: 'R', fields }), undefined);
  expect(fieldsIn(text).slice(3)).toEqual([
    { name: 'partition', type: 'int' },
    { name: 'site', type: 'string' },
    { name: 'max_a', type: arrayOf('double'), units: 'K' },
    { name: 'var_a', type: arrayOf('double') },
    { name: 'count_a', type: arrayOf('long') },
  ]);
});

test.each<[Partial<OutputSpec>, RegExp]>([
  [{ groupBy: ['count'] }, /window's own count and the group field count/],
  [{ groupBy: ['$key', 'key'] }, /group field \$key and the group field key/],
  [{ groupBy: ['mean_x'] }, /group field mean_x and mean of the field x/],
])('%j is a clash', (changes, words) => {
  const build = () =>
    schemaFor({ ...changes, ruleName: 'rules[3]' }, { count: 'int', key: 'string', mean_x: 'int', x: 'int' });
  expect(build).toThrow(words);
  expect(build).toThrow(/^rules\[3\], topic wind: /);
});

describe('after an earlier version', () => {
  const first = schemaFor({}, { x: 'double' });
  const second = schemaFor({ groupBy: ['site'] }, { y: 'int', a: arrayOf('int'), x: 'float', site: 'string' }, first);

  test('new fields have defaults', () => {
    expect(fieldsIn(second).slice(3)).toEqual([
      { name: 'site', type: ['null', 'string'], default: null },
      { name: 'mean_x', type: 'double' },
      { name: 'count_x', type: 'long' },
      { name: 'mean_y', type: ['null', 'double'], default: null },
      { name: 'count_y', type: ['null', 'long'], default: null },
      { name: 'mean_a', type: arrayOf('double'), default: [] },
      { name: 'count_a', type: arrayOf('long'), default: [] },
    ]);
  });

  test('a restart on old records keeps the text, and writes what they lack as NaN, 0 and empty', () => {
    const spec = specOf({ groupBy: ['site'] });
    const fields = fieldsFor(spec, recordOf({ x: 'double' }));
    const spaced = JSON.stringify(JSON.parse(second), undefined, 1);
    expect(buildOutputSchema(spec, fields, spaced)).toBe(spaced);
    const value = new RowEncoder(spec, fields, spaced, 70_000).encode(rowOf([[[1.5, 3]]]));
    expect(schemaIdOf(value)).toBe(70_000);
    expect(new RowDecoder(spaced).decode(value)).toEqual({
      ...{ time: 1_700_000_000.5, window_size: 1, count: 3, site: null, mean_x: 1.5, count_x: 3 },
      ...{ mean_y: NaN, count_y: 0, mean_a: [], count_a: [] },
    });
  });

  test('what the settings no longer select goes', () => {
    expect(namesIn(schemaFor({ operations: ['mean'], excludedFieldNames: ['a'] }, { x: 'int' }, second))).toEqual([
      'mean_x',
      'mean_y',
    ]);
    const percentiles = schemaFor({ operations: ['p99', 'p99_9'] }, { x: 'int', y: 'int' });
    expect(namesIn(schemaFor({ operations: ['p99'] }, { x: 'int' }, percentiles))).toEqual(['p99_x', 'p99_y']);
  });

  test("the record keeps its name, or readers couldn't follow", () => {
    expect(schemaFor({ ruleName: 'rules[0]' }, { x: 'int' }, first)).toBe(first);
  });

  test('a change that no reader could follow is a fault with a cure', () => {
    expect(() => schemaFor({ pooledFieldNames: ['a'] }, { a: arrayOf('int') }, second)).toThrow(
      /wind-aggregated-value has mean_a as array of double.*topic_rename_format/,
    );
    expect(() => schemaFor({}, { x: 'int' }, 'syntax = "proto3";')).toThrow(/no schema of aggregated rows/);
  });
});

test('through random changes of source and settings, each schema reads all rows of the one before', () => {
  const modes = (...symbols: string[]) => ({ type: 'enum', name: 'Mode', symbols });
  const groupTypes: [unknown, unknown][] = [
    ['int', -70],
    ['long', 2 ** 40],
    ['float', 0.5],
    ['double', 0.1],
    ['string', 'é'],
    ['boolean', true],
    [['string', 'null'], null],
    [modes('A', 'B'), 'B'],
    [modes('C'), 'C'],
    [{ type: 'long', logicalType: 'timestamp-millis' }, 5],
  ];
  let versions = 0;
  for (let seed = 0; seed < 80; seed++) {
    const dice = new Dice(`evolution ${seed}`);
    const some = <T>(choices: T[]) => choices.filter(() => dice.below(3) > 0);
    let previous: { text: string; value: Buffer } | undefined;
    let topic = new Topic();
    for (let step = 0; step < 6; step++) {
      if (step === 0 || dice.below(2) === 0) {
        const operations: Operation[] = ['mean', ...some<Operation>(['count', 'p99', 'p99_9'])];
        topic = new Topic(specOf({ operations, groupBy: some(['g', '$key']), pooledFieldNames: ['p'] }));
      }
      const { spec } = topic;
      const [groupType, g] = dice.pick(groupTypes);
      const types = { g: groupType, x: 'int', y: 'double', a: arrayOf('int'), p: arrayOf('int') };
      const schema = recordOf(Object.fromEntries(some(Object.entries(types))));
      const [{ group }] = topic.decoded([{ key: 'k', value: topic.use(schema)({ g, x: 1, y: 1, a: [], p: [] }) }]);
      const { fields } = topic;
      const text = buildOutputSchema(spec, fields, previous?.text);
      expect(buildOutputSchema(spec, fields, text)).toBe(text);

      const statistics = () => spec.operations.map((name) => (name === 'count' ? dice.below(2 ** 33) : dice.double()));
      const columns = fields.measured.map(({ shape }) =>
        shape === 'array' ? dice.several(70, statistics) : [statistics()],
      );
      const value = new RowEncoder(spec, fields, text, 1).encode(rowOf(columns, group));
      const row = new RowDecoder(text).decode(value);
      fields.measured.forEach(({ name, shape }, field) =>
        spec.operations.forEach((operation, index) => {
          const numbers = columns[field].map((element) => element[index]);
          expect([seed, row[`${operation}_${name}`]]).toEqual([seed, shape === 'array' ? numbers : numbers[0]]);
        }),
      );
      if (spec.groupBy.includes('g'))
        expect([seed, row.g ?? null]).toEqual([seed, schema.fields[0]?.name === 'g' ? g : null]);

      if (previous && previous.text !== text) {
        versions++;
        const [reader, writer] = [text, previous.text].map((one) =>
          Type.forSchema(JSON.parse(one), { wrapUnions: true }),
        );
        expect(reader.fromBuffer(previous.value.subarray(5), reader.createResolver(writer)).count).toBe(3);
      }
      previous = { text, value };
    }
  }
  expect(versions).toBeGreaterThan(200);
});

test('rows are never overwritten, also across slabs and when one is larger than a slab', () => {
  const spec = specOf({ operations: ['mean'] });
  const fields = fieldsFor(spec, recordOf({ a: arrayOf('int') }));
  const text = buildOutputSchema(spec, fields, undefined);
  const encoder = new RowEncoder(spec, fields, text, 1);
  const arrays = [9000, 9000, 9000, 9000, 50_000, 0, 1].map((length) => Array<number>(length).fill(length + 0.5));
  const values = arrays.map((array) => encoder.encode(rowOf([array.map((number) => [number])])));
  const type = avscType(JSON.parse(text));
  expect(values.map((value) => type.fromBuffer(value.subarray(5)).mean_a.join())).toEqual(arrays.map(String));
});
