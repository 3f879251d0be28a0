import { mayBeNumber, quotedNumber } from '../../../src/formats/input/json/quoted-number';
import { Topic, arrayOf, recordOf, registered, specOf } from './harness';
import { Dice } from './random-avro';

const MEAN = { operations: ['mean' as const] };

describe('quoted numbers', () => {
  test('count like bare ones, in arrays too', () => {
    const texts = ['{"x": "5", "a": [3, "NaN", "5e0"], "serial": "0042"}', '{"x": 1, "a": ["1", "\\u0032"]}'];
    const topic = new Topic(specOf(MEAN));
    expect(topic.values(texts)).toEqual([
      { x: 5, a: [3, NaN, 5] },
      { x: 1, a: [1, 2] },
    ]);
    expect([topic.columnNames, topic.valuesRejected]).toEqual([['mean_x', 'mean_a'], 0]);
    expect(topic.fields.skipped).toEqual([
      { name: 'serial', reason: 'only ever quoted', isUnreadNumber: true, example: '"0042"' },
    ]);
  });

  test('are kept in the slot that a later bare number makes a column of', () => {
    const topic = new Topic();
    topic.read(['{"x": "5"}']);
    expect(topic.decoder.columnsOf(0).scalars[0]).toBe(5);
    expect(topic.fields).toMatchObject({ hasStatistics: false, measured: [{ name: 'x', slot: 0, isWritten: false }] });
    topic.read(['{"x": 1}']);
    expect(topic.fields).toMatchObject({ hasStatistics: true, measured: [{ slot: 0, isWritten: true }], skipped: [] });
  });

  test.each([
    [{ includedFieldNames: ['s.n'] }, { s_n: 7 }],
    [{ pooledFieldNames: ['s_n'] }, { s_n: 7 }],
    [{ includedFieldNames: ['s*'] }, {}],
  ])('alone, under %j, give %j', (settings, values) => {
    expect(new Topic(specOf(settings)).values(['{"s": {"n": "7"}}'])).toEqual([values]);
  });

  test('give way to bare numbers of another shape', () => {
    const topic = new Topic();
    topic.read(['{"x": "5"}']);
    expect(topic.values(['{"x": [1, 2]}', '{"x": "5"}'])).toEqual([{ x: [1, 2] }, { x: [] }]);
    expect(topic.fields.measured.map((field) => field.shape)).toEqual(['scalar', 'array']);
  });

  test('under a key that the subject has just gained are not missed', () => {
    const topic = new Topic();
    topic.subject = registered(1, recordOf({ x: 'double' }));
    topic.read(['{"x": 1}', '{"x": 1}']);
    topic.subject = registered(2, recordOf({ x: 'double', y: 'double' }));
    expect(topic.values(['{"x": 1, "y": "2"}'])).toEqual([{ x: 1, y: 2 }]);
  });

  test('are never ruled out by the quick look', () => {
    const dice = new Dice('quoted');
    const parts = [...'0179.-+eE ', 'nan', 'NaN', 'inf', 'Infinity', 'x', ':'];
    const texts = Array.from({ length: 20_000 }, () => dice.several(6, () => dice.pick(parts)).join(''));
    const numbers = texts.filter((text) => quotedNumber(text) !== undefined);
    const looks = (text: string) => mayBeNumber(Buffer.from(`"${text}"`), 1, text.length + 1);
    expect(numbers.length).toBeGreaterThan(1000);
    expect(numbers.filter((text) => !looks(text))).toEqual([]);
    expect(['2025-03-01T12:00:00Z', 'north', '12:30'].filter(looks)).toEqual([]);
  });
});

describe.each([undefined, registered(1, recordOf({ x: 'double' }))])('with the subject %#', (subject) => {
  test.each([
    ...['nan', '-nan', 'NAN', '"-NaN"', 'null'].map((text) => [`{"x":${text}}`, NaN]),
    ...['inf', '+Inf', 'INFINITY', '"Inf"'].map((text) => [`{"x":${text}}`, Infinity]),
    ['{"x":-inf}', -Infinity],
    ['{"x":2}\0', 2],
    ['{"x":2}\n\0\0', 2],
    ...['{"x":nano}', '{"x":infin}', '{"x":+1}', '{"x":2}\0x', '{"x":\0 2}'].map((text) => [text, undefined]),
  ] as [string, number | undefined][])('%j gives %d', (text, x) => {
    const topic = Object.assign(new Topic(), { subject });
    expect(topic.values(['{"x":1}', text])[1]).toEqual(x === undefined ? 'undecodable' : { x });
  });
});

describe('a value of the wrong shape, without a subject', () => {
  test.each([
    ['"x": [1], "a": 2', NaN, [], 2],
    ['"x": "n/a", "a": "n/a"', NaN, [], 2],
    ['"x": true, "a": [[1], [2]]', NaN, [], 2],
    ['"x": {}, "a": [1, "off", {}, 4]', NaN, [1, NaN, NaN, 4], 3],
    ['"x": "", "a": [null], "text": [true]', NaN, [NaN], 0],
    ['"site": ["a"], "x": 2', 2, [], 1],
  ])('%s', (members, x, a, rejected) => {
    const topic = new Topic(specOf({ groupBy: ['site'] }));
    // The last record's new field has the run decoded again.
    const values = topic.values(['{"x": 1, "a": [1], "text": "t"}', `{${members}, "y": 3}`, '{"late": 1}']);
    expect([values[1], topic.valuesRejected]).toEqual([{ x, a, y: 3, late: NaN }, rejected]);
  });

  test('is not counted in a broken record, or in a replay', () => {
    const topic = new Topic();
    topic.earlier = [true, true];
    topic.read(['{"x": 1}', '{"x": [1]}', '{"x": [1], ', '{"x": [1]}']);
    expect(topic.valuesRejected).toBe(1);
  });
});

describe('two keys with one name', () => {
  test.each([
    [['{"A+": 100}', '{"A-": 2}'], /"A\+" and "A-" .* Add A_ to excluded_field_names/],
    [['{"A+": "100"}', '{"A-": "2"}', '{"A-": 2}'], /"A\+" and "A-"/],
    [['{"a_b": 1, "a": {"b": 2}}'], /"a_b" and "a\.b"/],
    [['{"g+": "a", "x": 1}', '{"g-": "b", "x": 1}'], /"g\+" and "g-" .* group_by/],
  ])('%j clash, at every attempt', (texts, message) => {
    const topic = new Topic(specOf({ groupBy: ['g+'] }));
    for (const text of texts.slice(0, -1)) topic.read([text]);
    for (let attempt = 0; attempt < 2; attempt++) expect(() => topic.read(texts.slice(-1))).toThrow(message);
  });

  test('are cured by excluding the name, or by a subject', () => {
    const texts = ['{"A+": 100, "x": 1}', '{"A-": 2, "x": 2}'];
    const topic = new Topic();
    topic.read(texts.slice(0, 1));
    expect(() => topic.read(texts)).toThrow(/flatten/);
    expect(topic.restart(specOf({ excludedFieldNames: ['A_'] })).values(texts)).toEqual([{ x: 1 }, { x: 2 }]);
    topic.subject = registered(1, recordOf({ 'A+': 'int', x: 'int' }));
    expect(topic.values(texts)).toEqual([
      { A_: 100, x: 1 },
      { A_: NaN, x: 2 },
    ]);
    expect(topic.unread).toEqual(['A_']);
  });

  test("don't clash when only one holds numbers", () => {
    expect(new Topic().values(['{"A+": 1}', '{"A-": "text"}'])).toEqual([{ A_: 1 }, { A_: NaN }]);
  });
});

describe('after a restart without a subject', () => {
  function restarted(changes = {}) {
    const topic = new Topic(specOf({ ...MEAN, pooledFieldNames: ['p*'], groupBy: ['mean_g'] }));
    topic.read(['{"x": 1, "a": [1], "pa": [1], "ps": 1, "serial": "7", "mean_g": 1.5}']);
    return topic.restart({ ...topic.spec, ...changes });
  }

  test('quoted numbers count, shapes stay, and the schema is the same', () => {
    const topic = restarted();
    expect(
      topic.values(['{"x": [9], "a": 9}', '{"x": "2", "a": ["3"], "pa": ["4"], "ps": "5", "serial": "7"}']),
    ).toEqual([
      { x: NaN, a: [], pa: [], ps: NaN },
      { x: 2, a: [3], pa: [4], ps: 5 },
    ]);
    expect([topic.valuesRejected, topic.unread]).toEqual([2, ['serial']]);
    expect(topic.columnNames).toEqual(['mean_g', 'mean_x', 'mean_a', 'mean_pa', 'mean_ps']);
  });

  test('records without numbers still give rows, also under other operations', () => {
    const topic = restarted({ operations: ['sum'] });
    topic.read(['{"note": "off"}']);
    expect(topic.fields.hasStatistics).toBe(true);
    expect(topic.columnNames).toEqual(['mean_g', 'sum_x', 'sum_a', 'sum_pa', 'sum_ps']);
  });

  test('a field that only comes in the other shape is reported', () => {
    const topic = restarted();
    topic.read(['{"x": [9]}']);
    expect(topic.unread).toEqual(['x']);
  });
});

test('a subject that the registry stops showing stays in force', () => {
  const topic = new Topic();
  topic.subject = registered(1, recordOf({ x: 'double' }));
  topic.read(['{"x": 1}', '{"x": 1}']);
  topic.subject = undefined;
  expect(topic.values(['{"x": 1, "y": 2}', '{"x": "n/a"}'])).toEqual([{ x: 1 }, 'undecodable']);
  expect(topic.subjectRequests).toBe(2);
});

describe('in a replay', () => {
  test('a record that was decoded stays so, and what no longer fits is missing', () => {
    const topic = new Topic(specOf({ groupBy: ['site'] }));
    topic.subject = registered(1, recordOf({ x: 'int', y: ['null', 'double'], a: arrayOf('int'), site: 'string' }));
    const texts = ['"y": "n/a"', '"y": [1]', '"a": 2', '"site": {"b": 1}', '"y": {"double": null, "z": 1}'].map(
      (member) => `{${member}, "x": 1}`,
    );
    expect(topic.values(texts)).toEqual(texts.map(() => 'undecodable'));
    topic.earlier = texts.map(() => true);
    expect(topic.values(texts)).toEqual(texts.map(() => ({ x: 1, y: NaN, a: [] })));
  });

  test('one that was undecodable stays so, teaches nothing and needs no schema', () => {
    const topic = new Topic();
    const [own, foreign] = [topic.use(recordOf({ x: 'double' })), topic.use(recordOf({ z: 'double' }))];
    topic.earlier = [true, false, false];
    expect(topic.values([own({ x: 1 }), own({ x: 2 }), foreign({ z: 1 }), own({ x: 3 })])).toEqual([
      { x: 1 },
      'undecodable',
      'undecodable',
      { x: 3 },
    ]);
    expect(topic.values(['{"x": 1}', '{"ghost": 1}'])).toEqual([{ x: 1 }, 'undecodable']);
  });
});

describe('unread numbers', () => {
  test('in JSON', () => {
    const topic = new Topic(
      specOf({ excludedFieldNames: ['no*'], groupBy: ['id'], timeField: { name: 't', unit: 's' } }),
    );
    topic.read([
      '{"q": "1.5", "qs": ["1"], "list": [{"v": 1}], "hex": "1234", "level": "INF", "no1": "1", "no2": [[1]]}',
      '{"q": "n/a", "hex": "12ab", "id": "1", "t": "1700000000", "words": [{"w": "x"}], "none": null}',
    ]);
    expect(topic.unread).toEqual(['q', 'qs', 'list']);
    expect(topic.decoder.sourceFields().map((field) => field.name)).toEqual(expect.arrayContaining(['id', 'none']));
  });

  test('in Avro', () => {
    const topic = new Topic(specOf({ excludedFieldNames: ['no'] }));
    const fields = {
      union: ['string', 'double'],
      map: { type: 'map', values: 'int' },
      list: arrayOf(recordOf({ v: 'float' }, 'Item')),
      no: ['string', 'double'],
      tags: recordOf({ host: { type: 'map', values: 'string' } }, 'Tags'),
      times: arrayOf({ type: 'long', logicalType: 'timestamp-millis' }),
    };
    topic.decoder.declareSchema(registered(1, recordOf(fields)));
    expect(topic.unread).toEqual(['union', 'map', 'list']);
    expect(topic.decoder.sourceFields()).toContainEqual({ name: 'tags_host', path: ['tags', 'host'] });
  });
});

test('a time that is too large for a date is remembered', () => {
  const field = { name: 't', unit: 's' } as const;
  const topic = new Topic(specOf(), field);
  topic.read(['{"t": 1700000000}', '{"t": "soon"}']);
  expect(topic.decoder.timeFailuresOf({ ...topic.spec, timeField: field }).oversized).toBeUndefined();
  topic.read(['{"t": 1700000000000000000}']);
  expect(topic.decoder.timeFailuresOf({ ...topic.spec, timeField: field }).oversized).toBe(1.7e18);
});
