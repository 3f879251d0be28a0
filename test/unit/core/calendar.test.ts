import type { Calendar } from '../../../src/core/time/calendar';
import { gridOf } from '../../../src/core/time/window-grid';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;

const grid = (sizeMs: number, calendar: Calendar) => gridOf({ windowSizeMs: sizeMs, windowStepMs: sizeMs, calendar });

test.each<[string, number, Calendar, string, string, number]>([
  ['a long day', DAY_MS, { timeZone: 'Europe/Berlin' }, '2026-10-25T12:00Z', '2026-10-24T22:00Z', 25],
  ['a short day', DAY_MS, { timeZone: 'Europe/Berlin' }, '2026-03-29T12:00Z', '2026-03-28T23:00Z', 23],
  ['a day without a midnight', DAY_MS, { timeZone: 'America/Santiago' }, '2025-09-07T12:00Z', '2025-09-07T04:00Z', 23],
  ['a day with two', DAY_MS, { timeZone: 'America/Havana' }, '2025-11-02T05:30Z', '2025-11-02T04:00Z', 25],
  ['the day after a skipped one', DAY_MS, { timeZone: 'Pacific/Apia' }, '2011-12-30T10:00Z', '2011-12-30T10:00Z', 24],
  ['an hour that comes twice', 2 * HOUR_MS, { timeZone: 'Europe/Berlin' }, '2026-10-25T01:30Z', '2026-10-25T00:00Z', 3],
  [
    'a night',
    DAY_MS,
    { timeZone: 'Europe/Berlin', offsetMs: 12 * HOUR_MS },
    '2026-10-25T03:00Z',
    '2026-10-24T10:00Z',
    25,
  ],
  ['a leap February', 31 * DAY_MS, { months: 1 }, '2024-02-29T23:00Z', '2024-02-01T00:00Z', 29 * 24],
  [
    'a quarter',
    93 * DAY_MS,
    { months: 3, timeZone: 'Asia/Kolkata' },
    '2026-05-05T00:00Z',
    '2026-03-31T18:30Z',
    91 * 24,
  ],
])('%s', (_, sizeMs, calendar, time, start, hours) => {
  const windows = grid(sizeMs, calendar);
  const startMs = windows.paneStartMs(Date.parse(time));
  expect([new Date(startMs), (windows.windowEndMs(startMs) - startMs) / HOUR_MS]).toEqual([new Date(start), hours]);
});

test('in every zone, months tile two years, and days and parts of days tile the changes of the clock', () => {
  const faults: string[] = [];
  let changeCount = 0;
  for (const timeZone of Intl.supportedValuesOf('timeZone')) {
    const dates = new Intl.DateTimeFormat('en-US', { timeZone, day: 'numeric' });
    const walk = (sizeMs: number, months: number | undefined, fromMs: number, toMs: number): [number, number][] => {
      const calendar = { timeZone, months };
      const spans: [number, number][] = [];
      for (
        let startMs = grid(sizeMs, calendar).paneStartMs(fromMs);
        startMs < toMs;
        startMs = spans[spans.length - 1][1]
      ) {
        const endMs = grid(sizeMs, calendar).paneEndMs(startMs);
        const isTiled = [startMs, endMs - 1].every((timeMs) => grid(sizeMs, calendar).paneStartMs(timeMs) === startMs);
        const isAtMidnight = sizeMs < DAY_MS || dates.format(startMs) !== dates.format(startMs - 1);
        if (!isTiled || !isAtMidnight || (months && dates.format(startMs) !== '1'))
          faults.push(`${timeZone} ${startMs}`);
        spans.push([startMs, Math.max(endMs, startMs + HOUR_MS / 2)]);
      }
      return spans;
    };
    const isUneven = ([startMs, endMs]: [number, number]) => (endMs - startMs) % DAY_MS !== 0;
    for (const month of walk(31 * DAY_MS, 1, Date.UTC(2025, 0), Date.UTC(2027, 0)).filter(isUneven)) {
      for (const [startMs, endMs] of walk(DAY_MS, undefined, ...month).filter(isUneven)) {
        changeCount++;
        walk(2 * HOUR_MS, undefined, startMs - 3 * HOUR_MS, endMs + 3 * HOUR_MS);
      }
    }
  }
  expect(faults).toEqual([]);
  expect(changeCount).toBeGreaterThan(300);
}, 120_000);
