import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Rig, until } from '../../test/support/rig';
import type { Load } from './loads';

const BUFFER_MIB = 512;
/** A held topic is tried again, which must fit beside what its first run has left to the collector. */
const HELD_FOR_MS = 15_000;

export function statusMib(pid: number | undefined, name: string): number {
  const line = readFileSync(`/proc/${pid}/status`, 'utf8').match(new RegExp(`^${name}:\\s*(\\d+)`, 'm'));
  return Number(line?.[1]) / 1024;
}

/** Gives a line of the table. Throws if the worker passes the bound, dies, or ends otherwise than the load says. */
export async function measureMemory(rig: Rig, load: Load): Promise<string[]> {
  const boundMib = BUFFER_MIB + 200 + 0.25 * (load.topicCount ?? 1);
  // The first row shows that the worker has all its threads, whose stacks count towards the cap but are never touched.
  const opener = await rig.topic('opener', { partitions: 1 });
  opener.send(0, 0);
  opener.send(3700, 0);
  const settings = { WINDOW_SIZE: '1h', SHARDS: 1, TOPIC_PARTITIONS: 1, SNAPSHOT_INTERVAL: 5, ...load.settings };
  const worker = await rig.worker(settings);
  await worker.untilMetric('rows_produced_total', 1);
  const untouchedMib = statusMib(worker.pid, 'VmData') - statusMib(worker.pid, 'VmRSS');
  execFileSync('prlimit', [`--pid=${worker.pid}`, `--data=${Math.round((boundMib + untouchedMib) * 2 ** 20)}`]);

  let longestMs = 0;
  let isWatching = true;
  const watching = (async (): Promise<void> => {
    for (; isWatching; await sleep(20)) {
      const askedAtMs = performance.now();
      await worker.get('/healthz');
      longestMs = Math.max(longestMs, performance.now() - askedAtMs);
    }
  })();
  try {
    await load.fill(rig);
    await rig.producer.flush();
    longestMs = 0;
    const isOver = async (): Promise<boolean> => {
      rig.checkWorkers();
      await sleep(1000);
      if (load.outcome === 'held') return Boolean(await worker.metric('topic_error_info', { code: 'over_max_buffer' }));
      return (await worker.metric('rows_produced_total')) === load.outcome + 1;
    };
    await until(isOver, () => `${load.name} to end:\n${worker.digest(5)}`, 120_000);
    if (load.outcome === 'held') await sleep(HELD_FOR_MS);
  } finally {
    isWatching = false;
    await watching;
  }
  rig.checkWorkers();
  const peakMib = Math.round(statusMib(worker.pid, 'VmHWM'));
  if (peakMib > boundMib) throw new Error(`${load.name}: ${peakMib} MiB resident, over the bound of ${boundMib}.`);
  const outcome = load.outcome === 'held' ? 'Held' : `${load.outcome.toLocaleString('en')} rows`;
  return [load.name, outcome, `${peakMib} MiB`, `${Math.floor(boundMib)} MiB`, `${Math.round(longestMs)} ms`];
}
