import type { RowSeries } from '../../../src/services/status/api';
import { RecentRows } from '../../../src/observe/rows/recent-rows';
import { stagedRows } from '../../support/staged-worker';
import { observe } from './staging';

async function plotOf(env: Record<string, string>, ...batches: Parameters<typeof stagedRows>[1][]) {
  const { worker, monitoring, json } = await observe(env);
  worker.stage('a');
  for (const rows of batches) {
    const [schemaText, records] = stagedRows('a-aggregated', rows);
    monitoring.onRows('a', schemaText, records);
    // The worker's buffers are not ours to keep.
    for (const record of records) record.value.fill(0xff);
  }
  return (query = '') => json<RowSeries>(`/api/subscriptions/a/rows?${query}`);
}

const valuesOf = (series: RowSeries) => series.points.map((point) => point.values);

test('before the first row there is nothing to plot', async () => {
  expect(await (await plotOf({}))()).toMatchObject({ output: 'a-aggregated', field: null, points: [] });
});

test('NaN and infinities survive JSON, and a field that came later is null before', async () => {
  const plot = await plotOf(
    { OPERATIONS: 'mean' },
    [{ mean_x: NaN }, { mean_x: -Infinity }],
    [{ mean_x: 1, mean_y: 2 }],
  );
  expect(valuesOf(await plot())).toEqual([{ mean: 'NaN' }, { mean: '-Infinity' }, { mean: 1 }]);
  expect(valuesOf(await plot('field=y'))).toEqual([{ mean: null }, { mean: null }, { mean: 2 }]);
});

test('a group and an element can be chosen, whatever the operations and group fields are called', async () => {
  const row = (sum_id: string, values: number[]) => ({ sum_id, p99_x: values, p99_9_x: values, sum_x: values });
  const plot = await plotOf({ OPERATIONS: 'p99,p99_9,sum', GROUP_BY: 'sum_id' }, [
    row('left', [1, 2]),
    row('right', [3, 4, 5]),
    row('right', [6]),
  ]);
  const series = await plot(`key=${encodeURIComponent('{"sum_id":"right"}')}&element=2`);
  expect(series).toMatchObject({ keys: ['{"sum_id":"left"}', '{"sum_id":"right"}'], fields: ['x'], element_count: 3 });
  expect(valuesOf(series).map((values) => values.p99_9)).toEqual([5, null]);
});

describe('the kept rows', () => {
  const record = (topic: string, timestampMs: number, key?: string, size = 500) => ({
    ...{ topic, timestampMs, partition: 0 },
    ...{ key: key === undefined ? null : Buffer.from(key), value: Buffer.alloc(size) },
  });
  const times = (count: number) => Array.from({ length: count }, (_, index) => index);

  test('of a large commit are those of its last windows, with every group of each', () => {
    const rows = new RecentRows(2 ** 26);
    const keys = times(90).map(String);
    rows.add(
      'schema',
      times(50).flatMap((window) => keys.map((key) => record('t', window, key, 2000))),
    );
    expect(rows.watch('t').map(({ key }) => key)).toEqual([...keys, ...keys]);
  });

  test('stay within the budget as topics multiply, while a watched one gets its full plot', () => {
    const rows = new RecentRows(2 ** 20);
    let mostBytes = 0;
    rows.watch('t0');
    for (const topic of times(1000)) {
      const records = times(130).map((window) => record(`t${topic}`, window));
      rows.add('schema', records);
      mostBytes = Math.max(mostBytes, rows.bytes);
    }
    expect(mostBytes).toBeLessThanOrEqual(2 ** 20);
    expect(rows.watch('t0')).toHaveLength(120);
    rows.keepOnly(new Set());
    expect(rows.bytes).toBe(0);
  });

  test('are of at most 100 series, which give way once they have stopped', () => {
    const rows = new RecentRows();
    const addWindow = (window: number, prefix: string) => {
      const records = times(5000).map((series) => record('t', window, `${prefix}${series}`, 20));
      rows.add('schema', records);
    };
    for (const window of times(3)) addWindow(window, 'old');
    expect(rows.watch('t')).toHaveLength(300);
    for (const window of times(10)) addWindow(3 + window, 'new');
    expect(rows.watch('t').at(-1)?.key).toBe('new99');
  });
});
