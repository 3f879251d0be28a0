import type { GroupLabel, WindowRow } from '../../../src/core/columns';
import type { OutputSpec } from '../../../src/core/output-spec';
import { Label } from '../../../src/formats/input/groups/group-value';
import { jsonRowOf, schemaOfRows } from '../../../src/formats/output/json/json-rows';
import { outputFormatOf } from '../../../src/formats/output/output-formats';
import { loadSettings } from '../../../src/settings/load';
import { Topic, arrayOf, recordOf, registered, specOf } from './harness';
import { Dice } from './random-avro';

const JSON_ROWS = { format: 'JSON' };
const NULLABLE = { hasNullableStatistics: true };
const BOUNDS = { hasWindowBounds: true };
const SOURCE = { x: 'double', a: arrayOf('double') };

function outputOf(
  changes: Partial<OutputSpec>,
  source: Record<string, unknown> = SOURCE,
  previous?: string,
  doc?: string,
) {
  const spec = specOf(changes);
  const topic = new Topic(spec);
  const record = recordOf(source);
  topic.decoder.declareSchema(registered(1, { ...record, fields: record.fields.map((field) => ({ ...field, doc })) }));
  const { fields } = topic;
  const format = outputFormatOf(spec);
  const text = format.schemaOf(spec, fields, previous);
  const encoder = format.encoderOf(spec, fields, text, 1);
  const decoder = format.decoderOf(text);
  const schema = JSON.parse(text).fields as { name: string; type: unknown; doc?: string }[];
  const read = (row: WindowRow) => decoder.decode(encoder.encode(row));
  return {
    spec,
    text,
    encoder,
    schema,
    read,
    names: schema.map(({ name }) => name),
    written: format.writtenFieldsOf(spec, text),
  };
}

/** `columns` has, per measured field and element, a mean and a count. */
function rowOf(columns: number[][][], group?: GroupLabel, startMs = 1_700_000_000_000): WindowRow {
  const columnStarts = Int32Array.from(columns, (_, field) => columns.slice(0, field).flat().length);
  const columnCounts = Int32Array.from(columns, (field) => field.length);
  return { startMs, count: 3, group, columnStarts, columnCounts, statistics: Float64Array.from(columns.flat(2)) };
}

const GAPS = rowOf([
  [[NaN, 0]],
  [
    [1.5, 2],
    [NaN, 0],
    [-Infinity, 1],
  ],
]);

describe('JSON', () => {
  test('has null for NaN and the infinities', () => {
    expect(String(outputOf(JSON_ROWS).encoder.encode(GAPS))).toBe(
      '{"time":1700000000.5,"window_size":1,"count":3,"mean_x":null,"count_x":0,"mean_a":[1.5,null,null],"count_a":[2,0,1]}',
    );
  });

  test('holds the very numbers that Avro does, in rows that fill many slabs', () => {
    const [avro, json] = [outputOf({}), outputOf(JSON_ROWS)];
    const dice = new Dice('json rows');
    const cell = () => [-(1 + dice.below(1e9)) * 1.234567891e-9 * 10 ** (dice.below(580) - 290), dice.below(1e9)];
    const rows = Array.from({ length: 40 }, () => rowOf([[cell()], Array.from({ length: dice.below(3000) }, cell)]));
    const values = rows.map((row) => json.encoder.encode(row));
    expect(values.map((value) => JSON.parse(String(value)))).toEqual(rows.map(avro.read));
  });

  test('writes any group value as its key does', () => {
    const text = `"\\\n\u0000\u{1f600},"x":12345678901234567890}${'\u001f€'.repeat(60_000)}`;
    const types = { s: 'string', n: 'long', d: 'double', b: 'bytes', t: ['null', 'boolean'] };
    const { encoder, read } = outputOf({ ...JSON_ROWS, groupBy: Object.keys(types) }, { ...types, x: 'int' });
    const label = new Label([text, 2n ** 62n + 1n, NaN, Buffer.of(0, 255), null]);
    const row = rowOf([[[1e20, 1]]], label);
    expect(String(encoder.encode(row))).toContain(
      String(encoder.keyOf(label).bytes).slice(1, -1).replace('"NaN"', 'null'),
    );
    expect(read(row)).toMatchObject({ s: text, n: '4611686018427387905', d: null, b: '\0ÿ', t: null, mean_x: 1e20 });
  });

  test.each(['', '[]', '{"x":1}', '{"time":1,"window_size":1,"count":', '\0\0\0\0\x01'])('%j is no row', (text) => {
    expect(jsonRowOf(Buffer.from(text))).toBeUndefined();
  });

  describe('after a restart', () => {
    const recalled = (changes: Partial<OutputSpec>, ...rows: object[]) =>
      schemaOfRows(
        specOf({ ...JSON_ROWS, ...changes }),
        rows.map((row) => ({ time: 1, window_size: 1, count: 1, ...row })),
      );

    test('keeps the columns that the settings still select, in their order', () => {
      const changes = { ...JSON_ROWS, groupBy: ['site'], excludedFieldNames: ['gone'] };
      const previous = recalled(
        changes,
        { site: 1, mean_b: 1 },
        { site: 1, mean_b: null, mean_a: [], max_b: 1, mean_gone: 1 },
      );
      const { read } = outputOf(changes, { x: 'int' }, previous);
      expect(JSON.stringify(read(rowOf([[[2, 1]]])))).toMatch(
        /"count":3,"site":null,"mean_b":null,"mean_a":\[\],"mean_x":2,"count_x":1}$/,
      );
    });

    test('finds the sources of renamed fields and of states', () => {
      const fields = [
        { match: ['temp'], kind: 'gauge', rename: 'heat' },
        { match: ['fan_mode'], kind: 'state', states: ['run_fast'] },
      ];
      const changes = { ...JSON_ROWS, signals: { fields } };
      const row = { mean_heat: 1, share_fan_mode_run_fast: 1, changes_fan_mode: 0, last_fan_mode: null };
      const { read, written } = outputOf(changes, { x: 'int' }, recalled(changes, row));
      expect(read(rowOf([[[2, 1]]]))).toMatchObject({ ...row, mean_heat: null, share_fan_mode_run_fast: null });
      expect(written.map(({ name }) => name)).toEqual(['temp', 'x']);
    });

    test('refuses another shape, and the loss of the bounds', () => {
      expect(() => outputOf(JSON_ROWS, SOURCE, recalled({}, { mean_a: 1 }))).toThrow(
        /last row of wind-aggregated has mean_a.*delete that topic/,
      );
      const bounds = { window_start: '2026-01-01T00:00:00.000Z', window_end: '2026-01-01T00:00:01.000Z' };
      expect(() => outputOf(JSON_ROWS, SOURCE, recalled({}, bounds))).toThrow('window_bounds is now false');
      expect(outputOf({ ...JSON_ROWS, ...BOUNDS, ...NULLABLE }, SOURCE, recalled({}, bounds)).names).toContain(
        'window_end',
      );
    });
  });
});

describe('nullable_statistics', () => {
  test('writes null for NaN, in arrays too, and leaves counts and infinities', () => {
    const { read, schema, written } = outputOf(NULLABLE);
    expect(read(GAPS)).toMatchObject({ mean_x: null, count_x: 0, mean_a: [1.5, null, -Infinity], count_a: [2, 0, 1] });
    const nullable = ['null', 'double'];
    expect(schema.map(({ type }) => type)).toEqual([
      'double',
      'double',
      'long',
      nullable,
      'long',
      arrayOf(nullable),
      arrayOf('long'),
    ]);
    expect(written).toMatchObject([
      { name: 'x', shape: 'scalar' },
      { name: 'a', shape: 'array' },
    ]);
  });

  test('keeps its schema, and gives null for a field that the source has lost', () => {
    const { text } = outputOf(NULLABLE);
    const later = outputOf(NULLABLE, { a: arrayOf('double') }, text);
    expect(later.text).toBe(text);
    expect(later.read(rowOf([[]]))).toMatchObject({ mean_x: null, count_x: 0, mean_a: [] });
  });

  test('is not turned on or off for a subject that exists', () => {
    const [plain, nullable] = [outputOf({}).text, outputOf(NULLABLE).text];
    expect(() => outputOf(NULLABLE, SOURCE, plain)).toThrow(
      /has mean_x as double, and nullable_statistics.*topic_rename_format/,
    );
    expect(() => outputOf(NULLABLE, { y: 'int' }, plain)).toThrow('has mean_x as double');
    expect(() => outputOf({}, SOURCE, nullable)).toThrow(/nullable_statistics is now false.*delete that subject/);
  });

  test('is turned on where every statistic may be null already', () => {
    const unions = outputOf({}, { x: 'int' }, outputOf({ operations: ['count'] }, { x: 'int' }).text);
    expect(unions.read(GAPS).mean_x).toBeNaN();
    expect(outputOf(NULLABLE, { x: 'int' }, unions.text).read(GAPS).mean_x).toBeNull();
  });
});

describe('window_bounds', () => {
  test.each([
    [{ WINDOW_SIZE: '1m', WINDOW_STEP: '10' }, '2026-10-24T22:00:10.000Z', '2026-10-24T22:01:10.000Z'],
    [{ WINDOW_SIZE: '1h', WINDOW_INCLUDES: 'end' }, '2026-10-24T22:00:00.000Z', '2026-10-24T23:00:00.000Z'],
    [{ WINDOW_SIZE: '1d', TIME_ZONE: 'Europe/Berlin' }, '2026-10-24T22:00:00.000Z', '2026-10-25T23:00:00.000Z'],
    [{ WINDOW_SIZE: '1mo', WINDOW_INCLUDES: 'end' }, '2026-02-01T00:00:00.000Z', '2026-03-01T00:00:00.000Z'],
  ])('%j has its true bounds', (env, start, end) => {
    const [{ windowSizeMs, windowStepMs, calendar }] = loadSettings({ env }).rules;
    const changes = { ...BOUNDS, windowSizeMs, windowStepMs, calendar };
    const row = rowOf([], undefined, Date.parse(start) + (calendar?.includesEnd ? 1 : 0));
    expect(outputOf(changes).read(row)).toMatchObject({ window_start: Date.parse(start), window_end: Date.parse(end) });
    expect(outputOf({ ...changes, ...JSON_ROWS }).read(row)).toMatchObject({ window_start: start, window_end: end });
  });

  test('come after count, also when added later, and are not taken away', () => {
    const [grouped, source] = [{ groupBy: ['site'] }, { site: 'string', x: 'int' }];
    const first = outputOf({ ...grouped, ...BOUNDS }, source);
    const added = outputOf({ ...grouped, ...BOUNDS }, source, outputOf(grouped, source).text);
    for (const { names, text } of [first, added]) {
      expect(names.slice(2, 6)).toEqual(['count', 'window_start', 'window_end', 'site']);
      expect(outputOf({ ...grouped, ...BOUNDS }, source, text).text).toBe(text);
      expect(() => outputOf(grouped, source, text)).toThrow('window_bounds is now false');
    }
    expect(first.schema[3].type).toEqual({ type: 'long', logicalType: 'timestamp-millis' });
    expect(added.schema[3]).toMatchObject({ type: ['null', first.schema[3].type], default: null });
  });

  test('clash with a group field of that name, which is free without them', () => {
    const [grouped, source] = [{ groupBy: ['window_end'] }, { window_end: 'string', x: 'int' }];
    expect(() => outputOf({ ...grouped, ...BOUNDS }, source)).toThrow(
      /own window_end and the group field window_end.*rename/,
    );
    const { text } = outputOf(grouped, source);
    expect(outputOf({}, source, text).names).not.toContain('window_end');
    expect(() => outputOf(BOUNDS, source, text)).toThrow("can't become a bound");
  });
});

test("field_docs gives each statistic its field's doc, and follows a change of it", () => {
  const docsOf = (changes: Partial<OutputSpec>, doc: string, previous?: string) =>
    outputOf(changes, { x: 'int' }, previous, doc).schema.map((field) => field.doc ?? '');
  const { text } = outputOf({ hasFieldDocs: true }, { x: 'int' }, undefined, 'Old');
  expect(docsOf({}, 'Speed')).toEqual(['', '', '', '', '']);
  expect(docsOf({ hasFieldDocs: true }, 'A "speed"')).toEqual(['', '', '', 'A "speed"', 'A "speed"']);
  expect(docsOf({ hasFieldDocs: true }, 'New', text)).toEqual(['', '', '', 'New', 'New']);
});
