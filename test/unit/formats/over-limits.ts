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
const problemOf = (value: Buffer) => (topic.read([value]), topic.problems[0]);
const unproven = Object.values(records).map(problemOf);
for (const schema of topic.schemas.values()) topic.decoder.declareSchema(schema);
const problems = Object.entries(records).map(([name, value], index) => {
  const problem = problemOf(value);
  return [name, problem === unproven[index] ? problem : 'refused differently once its schema was compiled'];
});
const [{ values }] = topic.decoded([avro(arrayOf('int'), 'a', varint(1_000_000), Buffer.alloc(1_000_001))]);
console.log(JSON.stringify({ ...Object.fromEntries(problems), longestArray: (values.a as number[]).length }));
