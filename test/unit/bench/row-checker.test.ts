import { type Schema, Type } from 'avsc';
import { outputFieldsOf } from '../../../bench/measure/reference';
import { RowChecker } from '../../../bench/measure/row-checker';
import { PAYLOADS } from '../../../bench/traffic/payloads';
import { sourceOf } from '../../../bench/traffic/source';
import { workloadNamed } from '../../../bench/workloads';

const workload = { ...workloadNamed('narrow'), windowMs: 20 };
const schema = { type: 'record', name: 'Row', fields: outputFieldsOf(workload) };
const type = Type.forSchema(schema as Schema);

function newChecker(schemaText = JSON.stringify(schema)) {
  return new RowChecker(workload, sourceOf(workload.shape, 'topic', 1, 0), () => schemaText, 1);
}

/** A window holds two messages, whose statistics have closed forms. */
function rowOf(window: number, change: (row: Record<string, number>) => void = () => undefined) {
  const row: Record<string, number> = { time: (20 * window + 10) / 1000, window_size: 0.02, count: 2 };
  PAYLOADS.narrow.fieldNames.forEach((field, column) => {
    const [min, max] = [0, 1].map((n) => PAYLOADS.narrow.valueOf(0, 2 * window + n, column)).sort((a, b) => a - b);
    const [mean, range] = [(min + max) / 2, max - min];
    const statistics = {
      min,
      q1: min - range / 4,
      mean,
      median: mean,
      stdev: range / Math.SQRT2,
      q3: max + range / 4,
      max,
    };
    for (const [operation, value] of Object.entries(statistics)) row[`${operation}_${field}`] = value;
  });
  change(row);
  return Buffer.concat([Buffer.of(0, 0, 0, 0, 1), type.toBuffer(row)]);
}

describe("the benchmark's row checker", () => {
  it('accepts right rows in order', () => {
    const checker = newChecker();
    expect([0, 1, 2].map((window) => checker.check(0, rowOf(window)).window)).toEqual([0, 1, 2]);
    expect(checker.recomputedRows).toBe(3);
  });

  it.each([
    ['repeated', 0],
    ['missing', 2],
  ])('refuses a %s row', (_, window) => {
    const checker = newChecker();
    checker.check(0, rowOf(0));
    expect(() => checker.check(0, rowOf(window))).toThrow('should have time 0.03');
  });

  it('refuses a partial window', () => {
    const partial = rowOf(0, (row) => (row.count = 1));
    expect(() => newChecker().check(0, partial)).toThrow('count 2');
  });

  it.each(workload.operations)('refuses a %s that is off in the eighth digit', (operation) => {
    const wrong = rowOf(0, (row) => (row[`${operation}_value9`] *= 1 + 1e-8));
    expect(() => newChecker().check(0, wrong)).toThrow(`${operation}_value9`);
  });

  it("refuses another series' numbers", () => {
    expect(() => newChecker().check(1, rowOf(0))).toThrow('series 1');
  });

  it('refuses a schema that lacks a statistic', () => {
    const shorter = JSON.stringify({ ...schema, fields: schema.fields.slice(0, -1) });
    expect(() => newChecker(shorter).check(0, rowOf(0))).toThrow('has the fields');
  });
});
