import { Topic, arrayOf, recordOf, registered, specOf } from './harness';
import { Dice } from './random-avro';

function topicWith(fields: Record<string, unknown>, spec = specOf()) {
  const topic = new Topic(spec);
  topic.subject = registered(1, recordOf(fields));
  return topic;
}

describe('with a subject', () => {
  test.each([
    ['{"x": 1.5, "a": [1, null, NaN]}', 1.5, [1, NaN, NaN]],
    ['\uFEFF\r\n { "a" : [ ] ,\t"x" : -Infinity }\r\n', -Infinity, []],
    ['{"x": " 2e3", "a": ["1", "nan", "-inf", ""]}', 2000, [1, NaN, -Infinity, NaN]],
    ['{"x": {"double": 4}, "a": {"array": [{"float": 1}, null]}}', 4, [1, NaN]],
    ['{"x": null, "a": null, "note": {"any": ["thing"]}}', NaN, []],
    ['{"\\u0078": 1, "x": 2, "a": [1], "a": [3]}', 2, [3]],
    ['{}', NaN, []],
  ])('%j is read', (text, x, a) => {
    const topic = topicWith({ x: ['null', 'double'], a: ['null', arrayOf(['null', 'float'])], note: 'string' });
    expect(topic.values([text])).toEqual([{ x, a }]);
  });

  test.each([
    ...['{"x": "abc"}', '{"x": "1,5"}', '{"x": "0x10"}', '{"x": true}', '{"x": [1]}', '{"x": {"y": 1}}'],
    ...['{"a": 1}', '{"a": [[1]]}', '{"at": 3}', '[1]', '12', '"x"', '{"x": 1} 2', '{"x": 1,}', '{"x": 1'],
  ])('%s is undecodable', (text) => {
    const topic = topicWith({ x: 'double', a: arrayOf('int'), at: recordOf({ z: 'int' }, 'At') });
    expect(topic.values([text, '{"at": {"z": 1}}'])).toEqual(['undecodable', { x: NaN, a: [], at_z: 1 }]);
  });

  test('a nullable record may be wrapped in its name or not', () => {
    const topic = topicWith({ at: ['null', recordOf({ z: 'int' }, 'lab.At')] });
    const texts = ['{"at": {"lab.At": {"z": 1}}}', '{"at": {"At": {"z": 2}}}', '{"at": {"z": 3}}', '{"at": null}'];
    expect(topic.values(texts)).toEqual([1, 2, 3, NaN].map((at_z) => ({ at_z })));
  });

  test('a field that the subject has gained appears with its very first value', () => {
    const topic = topicWith({ x: 'double' });
    topic.read(['{"x": 1}', '{"x": 1}']);
    topic.subject = registered(2, recordOf({ x: 'double', y: 'int' }));
    expect(topic.values(['{"x": 1, "y": 2}'])).toEqual([{ x: 1, y: 2 }]);
    expect(topic.subjectRequests).toBe(2);
  });

  test('a number that the subject lacks is left out, and asked about ever more seldom', () => {
    const topic = topicWith({ x: 'double' });
    for (; topic.nowMs < 600_000; topic.nowMs += 1000) expect(topic.values(['{"x": 1, "y": 2}'])).toEqual([{ x: 1 }]);
    expect(topic.subjectRequests).toBeLessThan(12);
    expect(topic.fields.skipped).toMatchObject([{ name: 'y', reason: "not in the subject's schema" }]);
    topic.subject = registered(2, recordOf({ x: 'double', y: 'int' }));
    topic.nowMs += 300_000;
    expect(topic.values(['{"x": 1, "y": 2}'])).toEqual([{ x: 1, y: 2 }]);
  });

  test('ever new keys cause few requests, and declared keys none', () => {
    const topic = topicWith({ x: 'double' }, specOf({ excludedFieldNames: ['seq'] }));
    topic.read(Array.from({ length: 500 }, (_, n) => `{"x": 1, "k${n}": 1}`));
    const requests = topic.subjectRequests;
    expect(requests).toBeLessThan(20);
    topic.nowMs += 3_600_000;
    topic.read(Array(3).fill('{"x": 1, "seq": 1, "note": "text"}'));
    expect(topic.subjectRequests).toBe(requests);
  });

  test('a subject of another format is named', () => {
    const topic = new Topic();
    topic.subject = { ...registered(1, {}), format: 'XML' };
    expect(() => topic.read(['{"x": 1}'])).toThrow(/schemaType XML/);
  });
});

describe('without a subject', () => {
  test('the fields of a whole batch are learnt at once, under valid names', () => {
    const topic = new Topic();
    const texts = [
      '{"wind speed": 1, "at": {"x": 2, "é": 3}, "on": true, "late": null, "a": []}',
      '{"__proto__": {"x": 4}, "constructor": 5, "late": 6, "a": [7, null], "wind speed": "n/a", "names": ["x"]}',
    ];
    expect(topic.values(texts)).toEqual([
      { wind_speed: 1, at_x: 2, at_u00e9: 3, __proto___x: NaN, constructor: NaN, late: NaN, a: [] },
      { wind_speed: NaN, at_x: NaN, at_u00e9: NaN, __proto___x: 4, constructor: 5, late: 6, a: [7, NaN] },
    ]);
    expect(topic.fields.skipped.map((field) => field.name)).toEqual(['on', 'names']);
  });

  test('a broken record teaches nothing', () => {
    const topic = new Topic();
    topic.read(['{"x": 1, "a": [1]}']);
    const { revision } = topic.decoder;
    expect(topic.values(['{"ghost": 1, "x": 2, "a": [3', '{"a": [4]}'])).toEqual(['undecodable', { x: NaN, a: [4] }]);
    expect(topic.decoder.revision).toBe(revision);
    expect(topic.values(['{"ghost": 5}'])).toEqual([{ x: NaN, a: [], ghost: 5 }]);
  });

  test('the number of fields is bounded, and the known ones go on', () => {
    const topic = new Topic(specOf({ groupBy: ['site'] }));
    const wide = (prefix: string) =>
      JSON.stringify(Object.fromEntries(Array.from({ length: 7000 }, (_, n) => [prefix + n, n])));
    topic.read(['{"x": 1}', wide('a'), wide('b'), wide('c')]);
    expect(topic.fields.measured).toHaveLength(2000);
    expect(topic.fields.skipped.length).toBeLessThan(10_000);
    expect(topic.fields.skipped).toContainEqual(
      expect.objectContaining({ name: 'a6999', reason: expect.stringContaining('limit of 2000') }),
    );
    expect(topic.decoded(['{"new": 1, "x": 2, "site": "a"}'])).toMatchObject([
      { values: { x: 2 }, group: { id: '"a"' } },
    ]);
  });

  test('a subject that is registered later takes over', () => {
    const topic = new Topic();
    expect(topic.values(['{"x": 1, "y": "2"}', '{"x": 1, "y": "2"}'])).toEqual([{ x: 1 }, { x: 1 }]);
    topic.subject = registered(1, recordOf({ x: 'int', y: 'int' }));
    topic.nowMs += 10_000;
    expect(topic.values(['{"x": 1, "y": "2"}'])).toEqual([{ x: 1, y: 2 }]);
  });
});

test('numbers are rounded as JSON.parse rounds them', () => {
  const dice = new Dice('numbers');
  const digits = (most: number) => `${1 + dice.below(9)}${dice.several(most, () => dice.below(10)).join('')}`;
  const texts = Array.from({ length: 5000 }, () => {
    const fraction = dice.pick(['', `.${digits(18)}`, `.000${digits(6)}`]);
    const power = dice.pick(['', '', `e${dice.below(30)}`, `E-${dice.below(30)}`, `e+${dice.below(400)}`]);
    return `{"x":${dice.pick(['', '-'])}${dice.pick(['0', digits(3), digits(20)])}${fraction}${power}}`;
  });
  texts.push(
    ...['9007199254740993', '9007199254740995', '4503599627370496.5', '4503599627370497.5'].map((x) => `{"x":${x}}`),
  );
  for (let n = 0; n < 5000; n++) texts.push(`{"x":${Number(dice.integer(53)) / (1 + dice.below(2 ** 32))}}`);
  expect(new Topic().values(texts)).toEqual(texts.map((text) => JSON.parse(text)));
});

test('damaged JSON is accepted exactly when JSON.parse accepts it, and never touches its neighbours', () => {
  const dice = new Dice('damaged JSON');
  const original = Buffer.from(
    '{"s":"a\\"\\u00e9","x":-12.5e-1,"n":{"t":true,"l":[{},null,[0]]},"a":[1,20,0.3], "e":{}}',
  );
  const fields = specOf({ includedFieldNames: ['x', 'a'] });
  let accepted = 0;
  for (let round = 0; round < 100; round++) {
    const topic = new Topic(fields);
    topic.read([original]);
    const damaged = Array.from({ length: 100 }, () => dice.damage(original, Buffer.from('{}[]",:\\-.e01 ')));
    const values = topic.values(damaged.flatMap((bytes) => [bytes, original]));
    damaged.forEach((bytes, index) => {
      const text = bytes.toString();
      let parsed: { x?: unknown; a?: unknown } | undefined;
      try {
        parsed = text.trimStart().startsWith('{') ? JSON.parse(text) : undefined;
      } catch {
        parsed = undefined;
      }
      const x = typeof parsed?.x === 'number' ? parsed.x : NaN;
      if (parsed) accepted++;
      expect([text, values[2 * index], values[2 * index + 1]]).toEqual([
        text,
        parsed ? expect.objectContaining({ x }) : 'undecodable',
        { x: -1.25, a: [1, 20, 0.3] },
      ]);
    });
  }
  expect(accepted).toBeGreaterThan(300);
});
