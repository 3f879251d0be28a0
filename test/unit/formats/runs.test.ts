import type { OutputSpec } from '../../../src/core/output-spec';
import { RunDecoder } from '../../../src/formats/input/runs/run-decoder';
import { RunLength } from '../../../src/formats/input/runs/run-length';
import { framed, type TestRecord } from '../../support/batches';
import { arrayOf, avscType, protoMessages, recordOf, registered, specOf, Topic } from './harness';
import { Dice, RandomSchemas } from './random-avro';
import { RandomProto } from './random-proto';

const decodeRun = jest.spyOn(RunDecoder.prototype, 'decode');
const range = (length: number) => Array.from({ length }, (_, index) => index);

/** Every record of a run must come out as it does alone. Gives the share of the records that runs took. */
function shareInRuns(newTopic: () => Topic, records: readonly TestRecord[]): number {
  const [together, alone] = [newTopic(), newTopic()];
  const outcomeOf = (topic: Topic, some: readonly TestRecord[]) => ({
    results: topic.read(some).map((one) => (typeof one === 'string' ? one : { ...one, group: one.group?.id })),
    problems: topic.problems,
    rejected: topic.valuesRejected,
  });
  // JSON shows its fields bit by bit, so both know them all before they are compared.
  for (const topic of [together, alone]) for (const record of records) topic.read([record]);
  const singles = records.map((record) => outcomeOf(alone, [record]));
  decodeRun.mockClear();
  expect(outcomeOf(together, records)).toEqual({
    results: singles.flatMap(({ results }) => results),
    problems: singles.flatMap(({ problems }) => problems),
    rejected: singles.reduce((sum, { rejected }) => sum + rejected, 0),
  });
  return decodeRun.mock.results.reduce((sum, { value }) => sum + value, 0) / records.length;
}

function damaged(dice: Dice, values: readonly Buffer[], alphabet: string): TestRecord[] {
  return values.map((value) => ({
    value:
      dice.below(25) > 0 ? value : dice.below(9) === 0 ? null : dice.damage(value, Buffer.from(alphabet, 'latin1')),
    key: dice.pick(['a', 'b', 'a longer key', null]),
  }));
}

function randomSpec(dice: Dice, names: readonly string[]): OutputSpec {
  const some = () => names.filter(() => dice.below(5) === 0);
  const [timeName] = some();
  const states = some().map((name) => ({ match: [name], kind: 'state' as const, operations: ['changes' as const] }));
  return specOf({
    excludedFieldNames: some(),
    groupBy: dice.pick([[], some(), ['$key', ...some()]]),
    timeField: timeName === undefined ? undefined : { name: timeName, unit: dice.pick(['s', 'ms', 'ns'] as const) },
    signals: dice.pick([undefined, undefined, { fields: states }, { readsBooleans: true as const }]),
  });
}

/** Settings that don't fit the fields, and damaged keys that clash, hold a topic. That is not what is tested here. */
function mean(shares: readonly (() => number)[]): number {
  const found = shares.flatMap((share) => {
    try {
      return share();
    } catch (error) {
      if (error instanceof Error && 'code' in error && ['bad_rule', 'name_clash'].includes(String(error.code)))
        return [];
      throw error;
    }
  });
  expect(found.length).toBeGreaterThan(shares.length / 2);
  return found.reduce((sum, share) => sum + share, 0) / found.length;
}

const BINARY = '\0\x01\x02\x03\x08\x7f\x80\xff';

describe('a run gives what its records give one by one', () => {
  test('in flat Avro records, with times and groups', () => {
    const shares = range(120).map((seed) => () => {
      const dice = new Dice(`flat ${seed}`);
      const small = () => Number(dice.integer(dice.pick([6, 20, 32])));
      const time = () => 1.7e9 + dice.below(1e6) / 1000;
      const plain: [string, unknown, () => unknown][] = [
        ['double', 'double', () => dice.pick([time, time, () => dice.double()])()],
        ['float', 'float', () => dice.bytes(4).readFloatLE()],
        ['int', 'int', small],
        ['long', 'long', () => dice.integer(64)],
        ['long', { type: 'long', logicalType: 'timestamp-micros' }, () => BigInt(Math.round(time() * 1e6))],
        ['string', 'string', () => dice.pick(['', 'é', 'north', '2026-01-02T03:04:05Z', 'x'.repeat(70)])],
        ['boolean', 'boolean', () => dice.below(2) === 0],
      ];
      const makers = range(1 + dice.below(9)).map((): [unknown, () => unknown] => {
        const [branch, type, draw] = dice.pick(plain);
        const orNull = () => (dice.below(4) === 0 ? null : { [branch]: draw() });
        const forms: [unknown, () => unknown][] = [
          [type, draw],
          [type, draw],
          [['null', type], orNull],
          [[type, 'null'], orNull],
          [arrayOf(type), () => dice.several(5, draw)],
          [arrayOf(branch === 'float' || branch === 'double' ? ['null', type] : type), () => []],
        ];
        if (branch === 'float' || branch === 'double') forms[5][1] = () => dice.several(70, orNull);
        return dice.pick(forms);
      });
      const names = makers.map((_, index) => `f${index}`);
      const schema = recordOf(Object.fromEntries(names.map((name, index) => [name, makers[index][0]])));
      const type = avscType(schema);
      const valueOf = () => Object.fromEntries(names.map((name, index) => [name, makers[index][1]()]));
      const spec = randomSpec(
        dice,
        names.filter((_, index) => !JSON.stringify(makers[index][0]).includes('array')),
      );
      const newTopic = () => {
        const topic = new Topic(spec);
        topic.add(schema);
        return topic;
      };
      const values = range(120).map(() => framed(1, type.toBuffer(valueOf())));
      return shareInRuns(newTopic, damaged(dice, values, BINARY));
    });
    expect(mean(shares)).toBeGreaterThan(0.7);
  });

  test('in any Avro records', () => {
    const shares = range(150).map((seed) => () => {
      const dice = new Dice(`any ${seed}`);
      const { schema, make } = new RandomSchemas(dice).record();
      const type = avscType(schema);
      const newTopic = () => {
        const topic = new Topic();
        topic.add(schema);
        return topic;
      };
      const values = range(40).map(() => framed(1, type.toBuffer(make('', {}))));
      return shareInRuns(newTopic, damaged(dice, values, BINARY));
    });
    expect(mean(shares)).toBeGreaterThan(0.15);
  });

  test('in any Protobuf messages', () => {
    const shares = range(150).map((seed) => () => {
      const dice = new Dice(`proto ${seed}`);
      const proto = new RandomProto(dice);
      const newTopic = () => {
        const topic = new Topic();
        topic.addText('PROTOBUF', proto.text);
        return topic;
      };
      const values = range(40).map(() => framed(1, Buffer.concat([Buffer.of(0), proto.encode()])));
      return shareInRuns(newTopic, damaged(dice, values, BINARY));
    });
    expect(mean(shares)).toBeGreaterThan(0.1);
  });

  test('in flat Protobuf messages, with times and groups', () => {
    const shares = range(120).map((seed) => () => {
      const dice = new Dice(`flat proto ${seed}`);
      const integer = (bits: number) => () => String(dice.integer(bits));
      const size = (bits: number) => () => String(BigInt.asUintN(bits, dice.integer(bits)));
      const types: Record<string, () => unknown> = {
        ...{ double: () => dice.pick([0, 1.7e9 + dice.below(99) / 8, dice.double()]), float: () => dice.below(9) / 3 },
        ...{ int32: integer(32), sint32: integer(32), uint32: size(32), fixed32: size(32) },
        ...{ int64: integer(64), sint64: integer(64), uint64: size(64) },
        ...{ string: () => dice.pick(['', 'north', '1700000000']), bool: () => dice.below(2) === 0 },
        'google.protobuf.Timestamp': () => ({ seconds: 1_700_000_000, nanos: dice.below(1e9) }),
        'google.protobuf.DoubleValue': () => ({ value: dice.below(3) }),
      };
      let number = 0;
      const fields = range(1 + dice.below(9)).map((index) => ({
        name: `f${index}`,
        type: dice.pick(Object.keys(types)),
        number: (number += dice.pick([1, 1, 9])),
      }));
      const text =
        'syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; ' +
        `message M { ${fields.map((one) => `${dice.pick(['', 'optional'])} ${one.type} ${one.name} = ${one.number};`).join(' ')} }`;
      const encode = protoMessages(1, text);
      const spec = randomSpec(
        dice,
        fields.map(({ name }) => name),
      );
      const newTopic = () => {
        const topic = new Topic(spec);
        topic.addText('PROTOBUF', text);
        return topic;
      };
      const values = range(120).map(() =>
        encode(
          Object.fromEntries(fields.filter(() => dice.below(5) > 0).map(({ name, type }) => [name, types[type]()])),
        ),
      );
      return shareInRuns(newTopic, damaged(dice, values, BINARY));
    });
    expect(mean(shares)).toBeGreaterThan(0.7);
  });

  test.each(['without a subject', 'with one'])('in JSON %s', (kind) => {
    const shares = range(120).map((seed) => () => {
      const dice = new Dice(`json ${seed}`);
      const digits = () => String(dice.below(10 ** (1 + dice.below(9))));
      const number = () => dice.pick(['', '-']) + digits() + dice.pick(['', `.${digits()}`, `.0${digits()}`]);
      const texts = ['"north"', '"Dome air"', '""', '"é"', '"a\\"b"', '"2026-01-02T03:04:05Z"'];
      const oddities =
        'null NaN -inf 1e3 1E-2 -0 0.0 01 1. .5 - true "12" "nan" "n/a" [1] {} nul "\\x" 1700000000.123'.split(' ');
      const kinds = range(1 + dice.below(8)).map(() => dice.pick(['double', 'double', 'double', 'string']));
      const names = kinds.map((_, index) => `${dice.pick(['f', 'a_long_name_of_a_field_'])}${index}`);
      const [colon, comma] = dice.pick([
        [':', ','],
        [': ', ', '],
        [' :\t', ',\r\n  '],
      ]);
      const isNested = dice.below(3) === 0;
      const valueOf = (own: string) =>
        dice.below(150) === 0 ? dice.pick(oddities) : own === 'double' ? number() : dice.pick(texts);
      const values = range(120).map(() => {
        const object = `{${names.map((name, index) => `"${name}"${colon}${valueOf(kinds[index])}`).join(comma)}}`;
        return Buffer.from(isNested ? `{"in"${colon}${object}}\n` : object);
      });
      const inner = recordOf(Object.fromEntries(names.map((name, index) => [name, ['null', kinds[index]]])), 'Inner');
      const spec = randomSpec(
        dice,
        names.map((name) => (isNested ? `in_${name}` : name)),
      );
      const newTopic = () => {
        const topic = new Topic(spec);
        if (kind === 'with one') topic.subject = registered(1, isNested ? recordOf({ in: inner }) : inner);
        return topic;
      };
      return shareInRuns(newTopic, damaged(dice, values, '"\\,:{} 0.e-\0'));
    });
    expect(mean(shares)).toBeGreaterThan(0.4);
  });

  test.each([
    ['a key that comes twice', (index: number) => `{"a":${index},"a":${index % 3 ? index + 1 : null}}`],
    [
      'a payload that is null',
      (index: number) => `{"schema":{"type":"double"},"payload":${index % 9 === 8 ? null : index}}`,
    ],
    [
      'a schema that only some values make one',
      (index: number) => `{"schema":{"type":"${index < 9 ? 'odd' : 'double'}"},"payload":${index}}`,
    ],
    [
      'a stray byte after its terminator',
      (index: number) => `{"a":${index}}${'\0'.repeat(22)}${index % 9 === 8 ? '\x80' : '\0'}`,
    ],
  ])('in JSON with %s', (_, textOf) => {
    const records = range(30).map((index) => ({ value: Buffer.from(textOf(index), 'latin1') }));
    expect(shareInRuns(() => new Topic(), records)).toBeLessThan(1);
  });

  test('where schema ids are in headers', () => {
    const schemas = [recordOf({ a: 'double' }), recordOf({ b: 'double' })];
    const records = range(60).map((index) => ({
      value: avscType(schemas[0]).toBuffer({ a: index }),
      headers:
        index === 50 ? [] : [{ name: '__value_schema_id', value: framed(index % 20 === 19 ? 2 : 1, Buffer.of()) }],
    }));
    const newTopic = () => {
      const topic = new Topic();
      for (const schema of schemas) topic.add(schema);
      return topic;
    };
    expect(shareInRuns(newTopic, records)).toBeGreaterThan(0.7);
  });
});

test('in a replay, a record that was undecodable stays so inside a run', () => {
  const topic = new Topic();
  const encode = topic.use(recordOf({ a: 'double' }));
  const values = range(30).map((a) => encode({ a }));
  topic.earlier = range(30).map((a) => a !== 17);
  expect(topic.values(values)).toEqual(range(30).map((a) => (a === 17 ? 'undecodable' : { a })));
});

test('where every run is cut at once, hardly any record is tried twice', () => {
  const length = new RunLength();
  let triedCount = 0;
  for (let record = 0; record < 10_000; record++) {
    const count = length.next();
    if (count > 0) length.note(count, 0);
    triedCount += count;
  }
  expect(triedCount).toBeLessThan(1000);
});

test('without SIMD instructions every record is read by itself', async () => {
  const validate = jest.spyOn(WebAssembly, 'validate').mockReturnValue(false);
  await jest.isolateModulesAsync(async () => {
    expect((await import('../../../src/formats/input/runs/routines')).instance).toBeUndefined();
    const topic = new (await import('./harness')).Topic();
    expect(topic.values(range(30).map((a) => `{"a":${a}}`))).toEqual(range(30).map((a) => ({ a })));
  });
  validate.mockRestore();
});

test('a run does not carry the leniency of a replay over to new records', () => {
  const topic = new Topic();
  topic.subject = registered(1, recordOf({ a: ['null', 'double'] }));
  topic.earlier = [true, true];
  const values = range(12).map((a) => `{"a":{"double":${a},"unit":"C"}}`);
  expect(topic.values(values)).toEqual(range(12).map((a) => (a < 2 ? { a } : 'undecodable')));
});
