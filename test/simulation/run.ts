import { parseArgs } from 'node:util';
import { messageOf } from '../../src/core/fault';
import { simulate, type Sabotage } from './simulate';

const USAGE = `npm run simulate -- [--seeds 500] [--from 1] [--signals] [--sabotage NAME] [--until TEXT_OF_A_FAILURE]
npm run simulate -- --seed N     replays one seed and prints all that happens
A sabotage shows that a fault would be noticed: no-fencing, no-skipping-of-closed-windows, no-parking, no-marks,
no-snapshots, no-partly-closed, or with --signals no-series.`;

async function main() {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({
    options: {
      seed: text,
      seeds: text,
      from: text,
      sabotage: text,
      until: text,
      signals: { type: 'boolean' },
      help: { type: 'boolean' },
    },
  });
  if (values.help) return console.log(USAGE);
  const first = Number(values.seed ?? values.from ?? 1);
  const count = values.seed === undefined ? Number(values.seeds ?? 500) : 1;
  const options = {
    sabotage: values.sabotage as Sabotage,
    signals: values.signals,
    trace: values.seed === undefined ? undefined : console.log,
  };
  let [passed, failed] = [0, 0];
  for (let seed = first; seed < first + count; seed++) {
    try {
      await simulate(seed, options);
      passed++;
    } catch (error) {
      failed++;
      console.log(`seed ${seed}: ${messageOf(error).split('\n')[0]}`);
      if (values.until !== undefined && messageOf(error).includes(values.until)) break;
    }
  }
  console.log(`${passed} passed, ${failed} failed`);
  process.exitCode = failed > 0 || !(count > 0) ? 1 : 0;
}

void main();
