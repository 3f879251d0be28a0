import fc from 'fast-check';
import { ByteCounter } from '../../../src/core/byte-counter';
import type { Operation } from '../../../src/core/statistics/operations';
import { selectRanks, sortShort } from '../../../src/core/statistics/selection';
import { Dice } from '../../simulation/dice';
import { summarise } from './support';

const SEVEN: Operation[] = ['min', 'q1', 'mean', 'median', 'stdev', 'q3', 'max'];
const SEED = { seed: 1, numRuns: 200 };

function expectClose(actual: number, expected: number) {
  expect(Math.abs(actual - expected)).toBeLessThanOrEqual(1e-12 * Math.abs(expected));
}

describe('values that CPython gives', () => {
  test('the quartiles of two values lie outside them', () => {
    expect(summarise([[1, 2]], SEVEN)).toEqual({
      min: 1,
      q1: 0.75,
      mean: 1.5,
      median: 1.5,
      stdev: Math.SQRT1_2,
      q3: 2.25,
      max: 2,
    });
  });

  test('a sample over two partitions', () => {
    const row = summarise(
      [
        [9, 2, 4, 4],
        [5, 7, 4, 5],
      ],
      ['q1', 'median', 'q3', 'var', 'sem', 'sum', 'count', 'p10', 'p95'],
    );
    expect(row).toEqual({
      q1: 4,
      median: 4.5,
      q3: 6.5,
      var: 32 / 7,
      sem: Math.sqrt(32 / 7) / Math.sqrt(8),
      sum: 40,
      count: 8,
      p10: 2,
      p95: 9,
    });
  });

  test('inclusive quantiles', () => {
    const row = summarise([[1, 2, 3, 10]], ['q1', 'q3', 'p99_9'], { quantileMethod: 'inclusive' });
    expect(row).toEqual({ q1: 1.75, q3: 4.75, p99_9: 9.979 });
  });

  test('infinities are values', () => {
    const operations: Operation[] = ['min', 'mean', 'median', 'max', 'sum', 'stdev', 'count'];
    expect(summarise([[1, Infinity, 2]], operations)).toEqual({
      ...{ min: 1, mean: Infinity, median: 2, max: Infinity },
      ...{ sum: Infinity, stdev: NaN, count: 3 },
    });
    expect(summarise([[Infinity, Infinity, Infinity]], ['p95'])).toEqual({ p95: Infinity });
    expect(summarise([[-Infinity, Infinity]], ['mean', 'sum'])).toEqual({ mean: NaN, sum: NaN });
  });
});

describe('small samples', () => {
  const all: Operation[] = [...SEVEN, 'p95', 'sum', 'var', 'sem', 'first', 'last', 'count'];

  test('without a valid value everything is NaN, and the count is 0', () => {
    expect(summarise([[NaN, NaN]], all)).toEqual({ ...Object.fromEntries(all.map((name) => [name, NaN])), count: 0 });
  });

  test('below min_sample_size the seven and the percentiles give the first valid value', () => {
    expect(
      summarise(
        [
          [NaN, 5],
          [NaN, 3],
        ],
        all,
        { minSampleSize: 3 },
      ),
    ).toEqual({
      ...Object.fromEntries([...SEVEN, 'p95'].map((name) => [name, 5])),
      ...{ sum: 8, var: 2, sem: 1, first: 5, last: 3, count: 2 },
    });
  });

  test('or NaN, if asked', () => {
    expect(summarise([[5]], ['mean', 'p95', 'sum'], { minSampleAction: 'nan' })).toEqual({
      mean: NaN,
      p95: NaN,
      sum: 5,
    });
  });

  test('one value has no deviation when it is enough', () => {
    expect(summarise([[5]], ['q1', 'stdev', 'var', 'sem'], { minSampleSize: 1 })).toEqual({
      q1: 5,
      stdev: NaN,
      var: NaN,
      sem: NaN,
    });
  });
});

describe.each([
  ['kept samples', ['median']],
  ['running numbers', []],
] as const)('precision with %s', (_, more) => {
  const operations: Operation[] = ['mean', 'stdev', 'sum', 'first', 'last', ...more];

  test('agrees with exact arithmetic for values near 1.7e9 that differ by milliseconds', () => {
    const unit = 2 ** -22;
    const ticks = fc.array(fc.integer({ min: 0, max: 20_000 }), { minLength: 2, maxLength: 400, size: 'max' });
    fc.assert(
      fc.property(fc.array(ticks, { minLength: 1, maxLength: 3 }), (partitions) => {
        const all = partitions.flat();
        const [sum, squares] = [all.reduce((a, b) => a + b), all.reduce((a, b) => a + b * b, 0)];
        const row = summarise(
          partitions.map((each) => each.map((tick) => 1.7e9 + tick * unit)),
          operations,
        );
        expectClose(row.mean, 1.7e9 + (sum / all.length) * unit);
        expectClose(row.stdev, Math.sqrt((all.length * squares - sum * sum) / (all.length * (all.length - 1))) * unit);
        expect(row.first).toBe(1.7e9 + partitions[0][0] * unit);
      }),
      SEED,
    );
  });

  test('large values that cancel leave the small ones', () => {
    const values = Array.from({ length: 300 }, (_, index) => [1e100, 1, -1e100][index % 3]);
    expect(summarise([values], operations)).toMatchObject({ sum: 100, mean: 1 / 3, last: -1e100 });
  });

  test.each([1e308, 1e200, 1e-200, 1e-310])('values of the size %d neither overflow nor vanish', (size) => {
    const values = Array.from({ length: 200 }, (_, index) => (index < 100 ? 0 : size));
    const row = summarise([values], operations);
    expectClose(row.mean, size / 2);
    expectClose(row.stdev, (size / 2) * Math.sqrt(200 / 199));
  });

  test('equal values have exactly their own mean, and no deviation', () => {
    expect(summarise([new Array(333).fill(0.1)], operations)).toMatchObject({ mean: 0.1, stdev: 0 });
  });
});

describe('selection', () => {
  function expectSelected(list: readonly number[], ranks: number[]) {
    const sorted = Float64Array.from(list).sort();
    const selected = selectRanks(Float64Array.from(list), list.length, sorted[0], sorted[list.length - 1], ranks);
    expect(ranks.map((rank) => selected[rank] + 0)).toEqual(ranks.map((rank) => sorted[rank] + 0));
  }

  test('agrees with sorting', () => {
    const value = fc.oneof(fc.double({ noNaN: true }), fc.integer({ min: 0, max: 5 }));
    const values = (item: fc.Arbitrary<number>) => fc.array(item, { minLength: 1, maxLength: 300, size: 'max' });
    fc.assert(
      fc.property(
        fc.oneof(values(value), values(fc.integer())),
        fc.array(fc.nat(), { minLength: 1 }),
        (list, picks) => {
          expect(Array.from(sortShort(Float64Array.from(list)), (each) => each + 0)).toEqual(
            Array.from(Float64Array.from(list).sort(), (each) => each + 0),
          );
          expectSelected(
            list,
            [...new Set(picks.map((pick) => pick % list.length))].sort((a, b) => a - b),
          );
        },
      ),
      SEED,
    );
  });

  // Quadratic work on any of these would take minutes.
  const count = 400_000;
  test.each<[string, (index: number) => number]>([
    ['ascending', (index) => index],
    ['two values', (index) => index % 2],
    ['an organ pipe', (index) => Math.min(index, count - index)],
    ['a saw', (index) => index % 1000],
    [
      'the median-of-three killer',
      (index) => (index < count / 2 ? (index % 2 ? count / 2 + index : index + 1) : 2 * (index - count / 2)),
    ],
  ])('handles %s behind an outlier that defeats the buckets', (_, valueAt) => {
    const list = Array.from({ length: count }, (_, index) => valueAt(index));
    expectSelected([...list, 1e30], [count / 4, count / 2, count / 2 + 1]);
  });
});

describe('the sketch', () => {
  const operations: Operation[] = ['p1', 'q1', 'median', 'q3', 'p99'];
  const shares = [0.01, 0.25, 0.5, 0.75, 0.99];
  const count = 300_000;
  const dice = new Dice(7);

  test.each<[string, (index: number) => number]>([
    ['ascending', (index) => index],
    ['descending', (index) => count - index],
    ['heavy-tailed', () => 1 / dice.next()],
    ['periodic', (index) => (index % 512) + index / count],
  ])('is within 1%% in rank on %s values, in a twentieth of the memory', (_, valueAt) => {
    const values = Array.from({ length: count }, (_, index) => valueAt(index));
    const counter = new ByteCounter();
    const row = summarise(
      [values.slice(0, 1000), values.slice(1000)],
      operations,
      { quantileMethod: 'sketch' },
      counter,
    );
    operations.forEach((operation, index) => {
      const rank = values.reduce((below, value) => below + Number(value <= row[operation]), 0);
      expect(Math.abs(rank / count - shares[index])).toBeLessThan(0.01);
    });
    expect(counter.bytes).toBeLessThan((8 * count) / 20);
  });

  test('is exact on a few hundred values', () => {
    const values = Array.from({ length: 500 }, () => dice.next());
    expect(summarise([values], operations, { quantileMethod: 'sketch' })).toEqual(summarise([values], operations));
  });
});
