import { DemoDisplay } from '../../../src/cli/render/demo-display';
import { jsonOf, rowLines, withFields } from '../../../src/cli/render/row-text';

const ROW = {
  time: 1_700_000_000.5,
  window_size: 1,
  count: 10,
  sensor_name: 'dome\u001b[2J',
  mean_wind_speed: 1 / 3,
  p99_9_wind_speed: NaN,
  mean_force: [1, 2.5, 3, 4, 5],
  p99_9_force: null,
};

test('a row reads as a table of fields by operations', () => {
  expect(rowLines('out', ROW)).toEqual([
    'out  2023-11-14T22:13:20.500Z  window_size=1  count=10  sensor_name="dome\\u001b[2J"',
    '  field       mean                      p99_9',
    '  wind_speed  0.333333                  NaN',
    '  force       [1, 2.50000, 3, +2 more]  -',
  ]);
});

test('a record that is no summary is shown as it is', () => {
  expect(rowLines('in', { time: 'noon', value0: 1_700_000_000.123 })).toEqual(['in  "noon"  value0=1700000000.123']);
});

test('choosing fields keeps the window and the group', () => {
  const kept = ['time', 'window_size', 'count', 'sensor_name', 'mean_wind_speed', 'p99_9_wind_speed'];
  expect(Object.keys(withFields(ROW, ['wind*']))).toEqual(kept);
});

test('JSON loses nothing that JSON.stringify would', () => {
  const row = { key: Buffer.from([1, 255]), values: [NaN, -Infinity, 0.1], absent: null };
  expect(jsonOf(row)).toBe('{"key":"01ff","values":["NaN","-Infinity",0.1],"absent":null}');
});

test("the demo repeats its heading, with the page's address", () => {
  const lines: string[] = [];
  const display = new DemoDisplay((line) => lines.push(line));
  display.showPage('http://127.0.0.1:1');
  lines.length = 0;
  for (let count = 0; count < 21; count++) display.showRow('some-topic', ROW);
  expect(lines.slice(1, 3)).toEqual([
    'topic       time (UTC)      count     mean    p99_9',
    'some-topic  22:13:20.500       10   0.3333      NaN',
  ]);
  expect(lines.filter((line) => /wind_speed.*http:\/\/127.0.0.1:1$/.test(line))).toHaveLength(2);
});

test.each([1_767_225_600_000, '2026-01-01T00:00:00.000Z'])('shows the bound %j as a time', (bound) => {
  expect(rowLines('out', { window_start: bound })).toEqual(['out  window_start=2026-01-01T00:00:00.000Z']);
});
