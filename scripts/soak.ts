import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { describeComparison, isFlawless } from '../test/support/expected-rows';
import { KafkaServers } from '../test/support/kafka-cluster';
import type { ProductProcess } from '../test/support/product-process';
import { Rig } from '../test/support/rig';
import { runScript, wholeNumber } from '../test/support/script';
import { randomFrom } from '../test/support/source-topic';
import { Load } from './chaos/load';

const USAGE = `Usage: [READER=…] [WRITER=…] npm run soak -- [--minutes 30]

Runs one broker and one worker under a steady load on 127.0.0.1. Checks every row, and that memory stays flat.`;

const SAMPLES = 120;
const ALLOWED_GROWTH = 0.05;
const MEGABYTE = 1024 * 1024;

async function processMetric(worker: ProductProcess, name: string): Promise<number> {
  const value = new RegExp(`^(?:kafkaaggregator_)?process_${name} (\\S+)$`, 'm').exec(
    (await worker.get('/metrics')).body,
  );
  if (!value)
    throw new Error(`The worker's /metrics has no process_${name}. It printed:\n${worker.output.slice(-3000)}`);
  return Number(value[1]);
}

async function sampleMegabytes(worker: ProductProcess, minutes: number): Promise<number[]> {
  const startMs = Date.now();
  const samples: number[] = [];
  while (samples.length < SAMPLES) {
    await sleep(Math.max(0, startMs + ((samples.length + 1) * minutes * 60_000) / SAMPLES - Date.now()));
    // The status page's API is part of what must not leak.
    await worker.get('/api/subscriptions');
    samples.push((await processMetric(worker, 'resident_memory_bytes')) / MEGABYTE);
    if (samples.length % 8 > 0) continue;
    console.log(
      `${((Date.now() - startMs) / 60_000).toFixed(1).padStart(6)} min  ${samples.at(-1)?.toFixed(1)} MB resident`,
    );
  }
  return samples;
}

runScript(USAGE, async (defer) => {
  const { values } = parseArgs({ options: { minutes: { type: 'string', default: '30' } } });
  // The script keeps every record, to check the rows.
  const minutes = wholeNumber('minutes', values.minutes, 1, 180);
  const servers = await KafkaServers.start();
  defer(() => servers.stop());
  const environment = {
    TOPIC_PARTITIONS: 1,
    DISCOVERY_INTERVAL: undefined,
    SESSION_TIMEOUT: undefined,
    IDLE_TIMEOUT: undefined,
    TOPIC_REGEX: undefined,
  };
  const rig = await Rig.start({ bootstrap: servers.bootstrap, environment });
  defer(() => rig.stop());
  const load = await Load.start(rig, randomFrom('soak'));
  const worker = await rig.worker({ CONFIG_FILE: rig.file('soak.json', load.config) });
  await rig.untilRowsFrom(load.steady, 0);

  const cpuBefore = await processMetric(worker, 'cpu_seconds_total');
  const samples = await sampleMegabytes(worker, minutes);
  const cores = ((await processMetric(worker, 'cpu_seconds_total')) - cpuBefore) / (minutes * 60);
  await load.stop();
  const verdict = await load.judge();

  // The first third is warm-up. Full collections can be nine minutes apart, so a leak shows in the lowest points.
  const lowestOf = (third: number): number =>
    Math.min(...samples.slice((third * SAMPLES) / 3, ((third + 1) * SAMPLES) / 3));
  const [early, late] = [lowestOf(1), lowestOf(2)];
  const growth = late / early - 1;
  console.log(`
${minutes} min, reader ${process.env.READER || 'auto'}, writer ${process.env.WRITER || 'auto'}, the worker used ${(100 * cores).toFixed(0)}% of a core
lowest resident memory: ${early.toFixed(1)} MB in the second third, ${late.toFixed(1)} MB in the last, peak ${Math.max(...samples).toFixed(1)} MB
growth: ${(100 * growth).toFixed(1)}% (flat is at most ${100 * ALLOWED_GROWTH}%)
${verdict.records} records, ${verdict.expected} rows expected: ${describeComparison(verdict)}`);
  if (!isFlawless(verdict)) throw new Error('The rows differ from the batch calculation.');
  if (growth > ALLOWED_GROWTH) throw new Error("The worker's memory is not flat.");
});
