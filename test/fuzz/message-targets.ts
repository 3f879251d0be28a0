import assert from 'node:assert/strict';
import { DECODED, firstRowOf } from '../../src/core/columns';
import { Fault } from '../../src/core/fault';
import type { OutputSpec } from '../../src/core/output-spec';
import { batchOf, framed, type TestRecord } from '../support/batches';
import { Topic, arrayOf, avscType, protoMessages, recordOf, specOf } from '../unit/formats/harness';
import { type Dice, RandomSchemas } from '../unit/formats/random-avro';
import { RandomProto } from '../unit/formats/random-proto';

export const BINARY = Buffer.of(0, 1, 2, 0x0b, 0x0c, 0x7f, 0x80, 0xfe, 0xff);
const TEXT = Buffer.from('{}[]":,\\-+.e09 \n\0%#=;<>');

const AVRO = recordOf({
  ...{ at: 'string', tags: { type: 'map', values: ['string', 'double'] } },
  m: arrayOf(recordOf({ n: 'string', v: ['null', 'double'], a: arrayOf('long') }, 'Item')),
  amount: recordOf({ scale: 'int', value: 'bytes' }, 'io.debezium.data.VariableScaleDecimal'),
});
const PROTO = `syntax = "proto3"; import "google/protobuf/wrappers.proto"; import "google/protobuf/timestamp.proto";
  message M { google.protobuf.Timestamp at = 1; map<string, string> tags = 2; repeated Item m = 3; google.protobuf.Int64Value amount = 4;
  message Item { string n = 1; oneof o { double v = 2; M next = 4; } repeated sint64 a = 3; } }`;
const JSON_SCHEMA = {
  properties: {
    at: { type: 'string' },
    tags: { type: 'object' },
    m: { items: { $ref: '#/$defs/item' } },
    amount: { oneOf: [{ type: 'null' }, { type: 'number' }] },
  },
  $defs: {
    item: {
      allOf: [{ properties: { n: { enum: ['a', 'b'] }, v: { type: 'number' }, a: { items: { type: 'integer' } } } }],
    },
  },
};
const CONNECT_SCHEMA = {
  type: 'struct',
  fields: [
    { field: 'amount', type: 'bytes', name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '2' } },
    { field: 'tags', type: 'map', keys: { type: 'string' }, values: { type: 'string' } },
    { field: 'm', type: 'array', items: { type: 'struct', fields: [{ field: 'v', type: 'double' }] } },
  ],
};
const TIMES = [
  '2026-10-25T02:30:00.5+02:00[Europe/Berlin]',
  '25.10.2026 02:30:00',
  '1792888200000000000',
  '2026-10-25 00:30:00 +0000 UTC',
];

function settingsOf(dice: Dice): Partial<OutputSpec> {
  const pattern = dice.pick([undefined, '%d.%m.%Y %T', '%Y%m%d%H']);
  return {
    explode: dice.pick([undefined, 'm', 'm', 'tags']),
    timeField: {
      name: dice.pick(['at', 'amount', 'f0']),
      unit: 'ms',
      picksUnit: dice.below(2) === 0,
      zone: 'Europe/Berlin',
      pattern,
    },
    groupBy: dice.pick([[], ['m.n', 'tags.host'], ['$key', '$key.m', 'amount'], ['tags.key']]),
    includedFieldNames: dice.pick([[], ['*', 'tags.cpu', 'tags.value']]),
    signals: dice.pick([
      undefined,
      { fields: [{ match: ['m.n', 'f1'], kind: 'state' }], where: [{ field: 'm.v', test: { min: 0 } }] },
    ]),
  };
}

/** Reads damaged copies between good records. Only a `Fault` may be thrown, and the rows must keep to their bounds. */
function readDamaged(dice: Dice, topic: Topic, good: Buffer[], alphabet: Buffer, keptBytes: number): void {
  const damaged = (): Buffer => {
    const value = dice.pick(good);
    const at = dice.below(8) === 0 ? 0 : keptBytes;
    return Buffer.concat([value.subarray(0, at), dice.damage(value.subarray(at), alphabet)]);
  };
  const records = Array.from({ length: 24 }, (_, index): TestRecord => {
    const header = {
      name: dice.pick(['__value_schema_id', '__key_schema_id']),
      value: dice.damage(framed(1, Buffer.of(0)), BINARY),
    };
    const value = index % 6 === 0 ? dice.pick(good) : damaged();
    return { value, key: dice.pick([null, good[0], damaged()]), headers: dice.below(10) === 0 ? [header] : [] };
  });
  try {
    assert.equal(topic.read(records).length, records.length);
    const columns = topic.decoder.columnsOf(0);
    assert.equal(firstRowOf(columns, columns.recordCount), columns.count);
    for (let at = 0; at < columns.count * columns.arraySlots; at++) {
      const isUsed = columns.statuses[Math.floor(at / columns.arraySlots)] === DECODED && columns.arrayLengths[at] > 0;
      assert(!isUsed || columns.arrayStarts[at] + columns.arrayLengths[at] <= columns.elements.length);
    }
    const batch = batchOf(records);
    records.forEach((_, index) => [topic.decoder.plainValuesAt(batch, index), topic.decoder.plainKeyAt(batch, index)]);
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
  }
}

function messageOf(dice: Dice) {
  const item = () => ({ n: dice.pick(['a', 'b']), v: dice.below(9) / 4, a: dice.several(3, () => dice.below(999)) });
  return { at: dice.pick(TIMES), tags: { host: 'h', cpu: '1' }, m: dice.several(3, item), amount: 5 };
}

function avro(dice: Dice, text = JSON.stringify(AVRO)): void {
  const topic = new Topic(specOf(settingsOf(dice)));
  const random = new RandomSchemas(dice).record();
  const { m, at } = messageOf(dice);
  const own = {
    at,
    m: m.map((one) => ({ ...one, v: { double: one.v } })),
    tags: { host: { string: 'h' }, cpu: { double: 1 } },
  };
  const value = framed(
    topic.addText('AVRO', text),
    avscType(AVRO).toBuffer({ ...own, amount: { scale: 1, value: Buffer.of(7) } }),
  );
  readDamaged(dice, topic, [value, topic.use(random.schema)(random.make('', {}))], BINARY, 5);
}

function protobuf(dice: Dice, text = PROTO): void {
  const topic = new Topic(specOf(settingsOf(dice)));
  const random = new RandomProto(dice);
  const value = protoMessages(
    topic.addText('PROTOBUF', text),
    PROTO,
  )({ ...messageOf(dice), at: { seconds: 1e9 }, amount: { value: 5 } });
  const other = framed(topic.addText('PROTOBUF', random.text), Buffer.concat([Buffer.of(0), random.encode(2)]));
  readDamaged(dice, topic, [value, other], BINARY, 6);
}

function json(dice: Dice, text = JSON.stringify(JSON_SCHEMA)): void {
  const topic = new Topic(specOf(settingsOf(dice)));
  const id = topic.addText('JSON', text);
  if (dice.below(3) === 0) topic.subject = topic.schemas.get(id);
  const one = () => JSON.stringify(messageOf(dice));
  const envelope = JSON.stringify({ schema: CONNECT_SCHEMA, payload: { ...messageOf(dice), amount: 'BOI=' } });
  const texts = [one(), `[${one()},${one()}]`, `${one()}\n${one()}`, envelope].map((each) => Buffer.from(each));
  readDamaged(dice, topic, [...texts, framed(id, texts[0])], TEXT, 0);
}

function schemas(dice: Dice): void {
  const damaged = (text: string) => dice.damage(Buffer.from(text), TEXT).toString();
  // Most damage to a text makes it no JSON at all, so values are also swapped for others.
  const swapped = (schema: object) => {
    const others = [null, 1, 'x', [], {}, true, 'object', ['null'], { $ref: '#' }, 'Reading'];
    return JSON.stringify(schema, (key, value) =>
      key !== '' && dice.below(25) === 0 ? structuredClone(dice.pick(others)) : value,
    );
  };
  avro(dice, dice.below(3) === 0 ? damaged(JSON.stringify(AVRO)) : swapped(AVRO));
  json(dice, dice.below(3) === 0 ? damaged(JSON.stringify(JSON_SCHEMA)) : swapped(JSON_SCHEMA));
  protobuf(dice, damaged(PROTO));
  const envelope = `{"schema": ${swapped(CONNECT_SCHEMA)}, "payload": ${JSON.stringify(messageOf(dice))}}`;
  readDamaged(dice, new Topic(specOf(settingsOf(dice))), [Buffer.from(envelope)], TEXT, 0);
}

export const MESSAGE_TARGETS = { avro, json, protobuf, schemas };
