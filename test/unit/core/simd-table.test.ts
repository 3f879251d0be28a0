import { ByteCounter } from '../../../src/core/byte-counter';
import { MOMENT_CELLS, Moments } from '../../../src/core/statistics/moments';
import { SampleBlock } from '../../../src/core/statistics/sample-block';
import { STRIP_COLUMNS, table } from '../../../src/core/statistics/simd/table';
import { Summariser } from '../../../src/core/statistics/summariser';
import { Dice } from '../../simulation/dice';
import { summarise } from './support';

const range = (length: number) => Array.from({ length }, (_, index) => index);

function randomColumn(dice: Dice, rows: number): number[] {
  const valueOf = dice.pick([
    () => dice.next() - 0.5,
    () => 1.7e9 + dice.between(0, 999) / 1000,
    () => dice.between(1, 3),
    () => 0,
    () => dice.pick([1e16, -1e16, 1.5]),
    () => dice.pick([Infinity, -Infinity, 1, 2]),
    () => (dice.next() - 0.5) * dice.pick([1e308, 1e-310]),
  ]);
  const missingShare = dice.pick([0, 0, 0.3, 1]);
  return range(rows).map(() => (dice.chance(missingShare) ? NaN : valueOf()));
}

function cellsOf(moments: Moments): number[] {
  const cells = new Float64Array(MOMENT_CELLS);
  moments.store(cells, 0);
  return [...cells];
}

test('any table is sorted, and measured to the same bits as one column at a time', () => {
  const dice = new Dice(1);
  let adopted = 0;
  for (const rows of [...range(140).map((index) => index + 1), 255, 256, 257, 1000, 1024]) {
    // A strip of nothing but floats is sorted as floats.
    const round = dice.pick([(value: number) => Math.fround(value) + 0, (value: number) => value]);
    const columns = range(dice.between(1, 35)).map(() => randomColumn(dice, rows).map(round));
    table.begin(columns.length);
    const cells = Float64Array.from(range(rows).flatMap((row) => columns.map((column) => column[row])));
    expect(table.append(cells, rows, columns.length)).toBe(true);
    columns.forEach((column, index) => {
      if (index % STRIP_COLUMNS === 0) {
        table.measureStrip(index);
        table.sortStrip();
      }
      const valid = Float64Array.from(column.filter((value) => !Number.isNaN(value)));
      const [expected, actual] = [new Moments(), new Moments()];
      expected.measure(valid, valid.length);
      if (actual.adopt(table.cells, table.momentsAt(index)) && valid.length > 0) {
        adopted++;
        expect(cellsOf(actual)).toEqual(cellsOf(expected));
      }
      const ranked = valid.map((_, rank) => table.valueAt(index, rank));
      expect([actual.count, ...ranked]).toEqual([valid.length, ...valid.sort()]);
    });
  }
  expect(adopted).toBeGreaterThan(1000);
});

test.each([
  ['fit the table', 90, 21],
  ['have too many rows for it', 600, 3],
  ['have too many cells for it', 500, 300],
])('columns that %s get the statistics that they would get alone', (_, rows, width) => {
  const dice = new Dice(rows);
  const operations = ['min', 'q1', 'mean', 'median', 'stdev', 'p95', 'first', 'last', 'count'] as const;
  const settings = { quantileMethod: 'exclusive', minSampleSize: 2, minSampleAction: 'first' } as const;
  const partitions = [0, 1].map(() => range(width).map(() => randomColumn(dice, rows)));
  const blocks = partitions.map((columns) => {
    const block = new SampleBlock(width, 1, 'samples', new ByteCounter());
    const values = Float64Array.from(range(rows).flatMap((row) => columns.map((column) => column[row])));
    block.addRows(values, 0, Float64Array.from(range(rows)), 0, rows);
    return block;
  });
  const out = new Float64Array(width * operations.length);
  new Summariser({ ...settings, operations }).summarise(blocks, width, out, 0);
  const alone = range(width).map((column) => summarise([partitions[0][column], partitions[1][column]], operations));
  expect([...out]).toEqual(alone.flatMap((row) => Object.values(row)));
});

test('without SIMD instructions the plain code gives the same bits', async () => {
  const dice = new Dice(7);
  const operations = ['min', 'q1', 'mean', 'median', 'stdev', 'p95', 'sum', 'first', 'count'] as const;
  const samples = range(60).map(() => [randomColumn(dice, dice.between(1, 200)), randomColumn(dice, 30)]);
  const run = (calculate: typeof summarise) =>
    samples.flatMap((sample) => [calculate(sample, operations), calculate(sample, ['mean', 'stdev', 'last'])]);
  const validate = jest.spyOn(WebAssembly, 'validate').mockReturnValue(false);
  await jest.isolateModulesAsync(async () => {
    const plain = await import('../../../src/core/statistics/simd/table');
    expect(plain.table.begin(1)).toBe(false);
    expect(run((await import('./support')).summarise)).toEqual(run(summarise));
  });
  validate.mockRestore();
});
