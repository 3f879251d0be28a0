import { execFile } from 'node:child_process';
import { join } from 'node:path';
import type { Sabotage } from '../../simulation/simulate';

const [SEEDS, SIGNAL_SEEDS] = [500, 60];
const TIME_LIMIT_MS = 600_000;

jest.setTimeout(TIME_LIMIT_MS);

/** The seeds run in a process of their own, since jest's sandbox makes globals such as Math slow. */
function simulate(...flags: string[]): Promise<string> {
  const script = join(__dirname, '../../simulation/run.ts');
  return new Promise((resolve) =>
    execFile(
      process.execPath,
      ['-r', 'ts-node/register', script, ...flags],
      { timeout: TIME_LIMIT_MS },
      (_, out, errors) => resolve(out + errors),
    ),
  );
}

// A failure is replayed with `npm run simulate -- --seed N`.
test(`${SEEDS} seeds lose nothing and repeat nothing`, async () => {
  expect(await simulate('--seeds', String(SEEDS))).toBe(`${SEEDS} passed, 0 failed\n`);
});

test(`${SIGNAL_SEEDS} seeds give the right counters, angles and states`, async () => {
  expect(await simulate('--signals', '--seeds', String(SIGNAL_SEEDS))).toBe(`${SIGNAL_SEEDS} passed, 0 failed\n`);
});

test('without the state per series it finds a wrong row', async () => {
  expect(await simulate('--signals', '--sabotage', 'no-series', '--until', ', not ')).toContain(', not ');
});

test('one seed always gives one history', async () => {
  const first = await simulate('--seed', '3');
  expect(first.split('\n').length).toBeGreaterThan(10);
  expect(await simulate('--seed', '3')).toBe(first);
});

test.each<[Sabotage, string]>([
  ['no-fencing', 'repeated'],
  ['no-skipping-of-closed-windows', 'repeated'],
  ['no-parking', 'lacks the row'],
  ['no-marks', 'unmarked'],
  ['no-snapshots', 'marked incomplete'],
  ['no-partly-closed', 'repeated'],
])('with %s it finds a fault: %s', async (sabotage, fault) => {
  expect(await simulate('--sabotage', sabotage, '--until', fault)).toContain(fault);
});
