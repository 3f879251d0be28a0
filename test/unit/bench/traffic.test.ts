import { Type } from 'avsc';
import { parse } from 'protobufjs';
import { checkStatistics } from '../../../bench/measure/reference';
import { PAYLOADS, type PayloadName } from '../../../bench/traffic/payloads';
import { turnsOf, weightOf } from '../../../bench/traffic/turns';
import { workloadNamed } from '../../../bench/workloads';

function written(name: PayloadName, index: number, group = 1): Buffer {
  const bytes = Buffer.alloc(PAYLOADS[name].mostBytes);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  return bytes.subarray(
    0,
    PAYLOADS[name].write(bytes, view, 0, { series: group, group, index, timeMs: 1_699_999_200_010 }),
  );
}

const avroOf = (name: PayloadName) => Type.forSchema(JSON.parse(PAYLOADS[name].schema!.text));

describe("the benchmark's traffic", () => {
  it('holds the same observatory records in Avro, Protobuf and JSON, as libraries read them', () => {
    const avro = avroOf('observatory');
    const proto = parse(PAYLOADS.protobuf.schema!.text, { keepCase: true }).root.lookupType('Observatory');
    let nulls = 0;
    for (let index = 0; index < 200; index++) {
      const record = { ...avro.fromBuffer(written('observatory', index)) };
      const present = Object.fromEntries(Object.entries(record).filter(([, value]) => value !== null));
      expect(proto.toObject(proto.decode(written('protobuf', index).subarray(1)))).toEqual(present);
      expect({ ...avro.fromBuffer(avro.toBuffer(JSON.parse(written('json', index).toString()))) }).toEqual(record);
      const { fieldNames, valueOf } = PAYLOADS.observatory;
      expect(fieldNames.map((name) => record[name] ?? NaN)).toEqual(fieldNames.map((_, at) => valueOf(1, index, at)));
      nulls += Object.keys(record).length - Object.keys(present).length;
    }
    expect(nulls).toBeGreaterThan(0);
  });

  it('holds the same readings in a list and in plain records', () => {
    const { readings } = avroOf('exploded').fromBuffer(written('exploded', 7, 0));
    const plain = Array.from({ length: 20 }, (_, group) =>
      avroOf('unexploded').fromBuffer(written('unexploded', 7, group)),
    );
    expect(JSON.stringify(readings)).toBe(JSON.stringify(plain.map((record) => record.readings)));
  });

  it('keeps each key of uneven weight in one partition, with its messages in order', () => {
    const { shape } = workloadNamed('uneven');
    const { groups, earlier } = turnsOf(shape);
    const seen = new Array<number>(shape.groups).fill(0);
    expect([...groups].filter((group, turn) => group % 4 !== turn % 4 || earlier[turn] !== seen[group]++)).toEqual([]);
    expect(seen).toEqual(seen.map((_, group) => weightOf(shape, group)));
    expect([seen[0], seen[999]]).toEqual([200, 1]);
  });

  it("holds a counter's increase to the step from the window before", () => {
    const workload = { ...workloadNamed('counters'), operations: ['increase'] };
    const { fieldNames, valueOf } = PAYLOADS.counters;
    const rowFrom = (index: number) =>
      Object.fromEntries(
        fieldNames.map((name, at) => [`increase_${name}`, valueOf(0, 19, at) - valueOf(0, index, at)]),
      );
    expect(() => checkStatistics(workload, 0, 1, rowFrom(9), {})).not.toThrow();
    expect(() => checkStatistics(workload, 0, 1, rowFrom(10), {})).toThrow('increase_energy');
  });
});
