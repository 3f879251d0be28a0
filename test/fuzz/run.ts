import { parseArgs } from 'node:util';
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { loadZstd } from '../../src/adapters/kafka/reader/records/zstd';
import { runScript, UsageError, wholeNumber } from '../support/script';
import { Dice } from '../unit/formats/random-avro';
import { MESSAGE_TARGETS } from './message-targets';
import { STORAGE_TARGETS } from './storage-targets';

const TARGETS: Record<string, (dice: Dice) => void> = { ...STORAGE_TARGETS, ...MESSAGE_TARGETS };
const USAGE = `Usage: npm run fuzz -- [--cases 20000] [--from 1] [--only ${Object.keys(TARGETS).join(',')}]

Feeds damaged input to each parser. A case fails if it crashes, hangs, or takes too much memory.`;
/** A case takes milliseconds. */
const HANG_MS = 60_000;
const MAX_HEAP_MB = 256;
const MAX_BUFFER_BYTES = 1024 * 1024 * 1024;

interface Job {
  readonly names: string[];
  readonly first: number;
  readonly count: number;
  /** The target and the seed that are running. */
  readonly current: Int32Array;
}

async function runCases({ names, first, count, current }: Job): Promise<void> {
  await loadZstd();
  for (const [index, name] of names.entries()) {
    for (let seed = first; seed < first + count; seed++) {
      current.set([index, seed]);
      TARGETS[name](new Dice(`${name} ${seed}`));
      if (seed % 16 === 0 && process.memoryUsage().arrayBuffers > MAX_BUFFER_BYTES)
        throw new Error('It holds over 1 GiB of buffers.');
    }
  }
}

/** The cases run in a thread of their own, which has a small heap and can be watched. */
function watch(job: Job): Promise<void> {
  const worker = new Worker(__filename, {
    workerData: job,
    execArgv: ['-r', 'ts-node/register'],
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
  });
  const place = () => `--only ${job.names[job.current[0]]} --from ${job.current[1]} --cases 1`;
  return new Promise((resolve, reject) => {
    let last = '';
    const timer = setInterval(
      () => (last === place() ? reject(new Error(`${last} hangs.`)) : (last = place())),
      HANG_MS,
    );
    worker.on('error', (error) => reject(new Error(`${place()} fails: ${error.stack}`)));
    worker.on('exit', () => resolve(clearInterval(timer)));
  });
}

if (isMainThread) {
  runScript(USAGE, async () => {
    const text = { type: 'string' } as const;
    const { values } = parseArgs({ options: { cases: text, from: text, only: text } });
    const names = values.only?.split(',') ?? Object.keys(TARGETS);
    if (names.some((name) => !Object.hasOwn(TARGETS, name)))
      throw new UsageError(`--only names no target in "${values.only}".`);
    const [first, count] = [
      wholeNumber('from', values.from ?? '1', 1, 1e9),
      wholeNumber('cases', values.cases ?? '20000', 1, 1e9),
    ];
    await watch({ names, first, count, current: new Int32Array(new SharedArrayBuffer(8)) });
    console.log(`${names.length * count} cases passed`);
  });
} else void runCases(workerData as Job);
