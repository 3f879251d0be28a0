import { Writer } from 'protobufjs';
import { framed } from '../../support/batches';
import { Topic, arrayOf, recordOf, specOf, varint } from './harness';

// Run as a process with a small heap. It prints why each record was refused.
const topic = new Topic(specOf({ excludedFieldNames: ['skipped'] }));
const avro = (type: unknown, name: string, ...parts: Buffer[]) =>
  framed(topic.add(recordOf({ [name]: type })), Buffer.concat(parts));
const repeated = (text: string | Buffer, times: number) => Buffer.alloc(text.length * times, text);
const json = (...parts: (string | Buffer)[]) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const emptyTree = Array.from({ length: 50 }).reduce<unknown>(
  (inner, _, level) => recordOf({ a: inner, b: level === 0 ? 'null' : `L${level - 1}` }, `L${level}`),
  'null',
);

const records = {
  nulls: avro(arrayOf('null'), 'skipped', varint(2 ** 40), varint(0)),
  blocksOfNulls: avro(arrayOf('null'), 'skipped', repeated(varint(900_000), 100_000), varint(0)),
  emptyRecords: avro(arrayOf(emptyTree), 'skipped', varint(1), varint(0)),
  doubles: avro(arrayOf('double'), 'a', varint(2 ** 31), varint(0)),
  ints: avro(arrayOf('int'), 'a', varint(1_000_001), Buffer.alloc(1_000_002)),
  recursion: avro(['null', 'Reading'], 'next', repeated(varint(1), 1_000_000)),
  string: avro('string', 'text', varint(2 ** 40)),
  decimal: avro({ type: 'bytes', logicalType: 'decimal' }, 'd', varint(8_000_000), Buffer.alloc(8_000_000, 1)),
  large: avro('bytes', 'text', varint(2 ** 24), Buffer.alloc(2 ** 24)),
  jsonArrays: json('{"x":', repeated('[', 5_000_000)),
  jsonObjects: repeated('{"x":', 1_000_000),
  jsonValues: json('{"a":[', repeated('0,', 7_000_000), '0]}'),
  jsonKeys: json('{', repeated('"":0,', 3_000_000), '"":0}'),
};
const exploding = new Topic(specOf({ explode: 'm', groupBy: ['site', 'm.key'] }));
const protoId = exploding.addText(
  'PROTOBUF',
  'syntax = "proto3"; message M { repeated M m = 1; M next = 2; repeated int32 a = 3; }',
);
const sized = (tag: number, body: Buffer) => Buffer.from(Writer.create().uint32(tag).bytes(body).finish());
const proto = (body: Buffer) => framed(protoId, Buffer.concat([Buffer.of(0), body]));
const keysOf = (count: number) => Array.from({ length: count }, (_, n) => `"${n}":1`).join();
const exploded = {
  protoNesting: proto(Array.from({ length: 100 }).reduce<Buffer>((inner) => sized(0x12, inner), Buffer.of())),
  protoGroups: proto(repeated(Buffer.of(0x7b), 1_000_000)),
  protoInts: proto(sized(0x1a, Buffer.alloc(1_000_001))),
  protoSamples: proto(repeated(Buffer.of(0x0a, 0), 4_000_000)),
  avroSamples: framed(
    exploding.add(recordOf({ m: arrayOf(recordOf({}, 'Nothing')) })),
    Buffer.concat([varint(2 ** 40), varint(0)]),
  ),
  copiedArray: json('{"a":[', repeated('0,', 9999), '0],"m":[', repeated('{},', 9999), '{}]}'),
  copiedText: json('{"site":"', repeated('a', 1_000_000), '","m":[', repeated('{},', 9999), '{}]}'),
  labels: json(`{"m":{${keysOf(200_000)}}}`),
  objects: repeated('{}', 5_000_000),
};
const problemOf = (value: Buffer) => (topic.read([value]), topic.problems[0]);
const unproven = Object.values(records).map(problemOf);
for (const schema of topic.schemas.values()) topic.decoder.declareSchema(schema);
const problems = Object.entries(records).map(([name, value], index) => {
  const problem = problemOf(value);
  return [name, problem === unproven[index] ? problem : 'refused differently once its schema was compiled'];
});
const [{ values }] = topic.decoded([avro(arrayOf('int'), 'a', varint(1_000_000), Buffer.alloc(1_000_001))]);
for (const [name, value] of Object.entries(exploded))
  problems.push([name, (exploding.read([value]), exploding.problems[0])]);
console.log(JSON.stringify({ ...Object.fromEntries(problems), longestArray: (values.a as number[]).length }));
