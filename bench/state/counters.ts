import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../../test/support/product-process';
import { type Rig, until } from '../../test/support/rig';
import { Bulk } from './loads';
import { statusMib } from './memory';

const METERS = 100_000;
const [WINDOWS, READINGS_PER_WINDOW] = [4, 6];
const ROUNDS = 2;
const TICKS_PER_SECOND = 100;
const RULES: Record<string, Environment> = {
  '`min, mean, max`': { OPERATIONS: 'min,mean,max' },
  'A counter': { FIELDS: '[{match: kwh, kind: counter}]' },
  'A counter, `close_by: group`': { FIELDS: '[{match: kwh, kind: counter}]', CLOSE_BY: 'group' },
};

function cpuSecondsOf(pid: number | undefined): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return (Number(user) + Number(system)) / TICKS_PER_SECOND;
}

/** Gives a line for each rule: messages per CPU second over one backlog, the ratio to the first, and peak memory. */
export async function measureCounters(rig: Rig): Promise<string[][]> {
  const topic = await Bulk.create(rig, 'meters', { kwh: 'double' });
  // The last reading closes the last window.
  const readings = WINDOWS * READINGS_PER_WINDOW + 1;
  for (let reading = 0; reading < readings; reading++) {
    const atMs = (reading * 60_000) / READINGS_PER_WINDOW + 2000;
    for (let meter = 0; meter < METERS; meter++)
      await topic.send(topic.encode({ kwh: meter + 0.37 * reading }), atMs, `meter-${meter}`);
  }
  await rig.producer.flush();
  const totals = Object.keys(RULES).map((name) => ({ name, cpuSeconds: 0, peakMib: 0 }));
  for (let round = 0; round < ROUNDS; round++) {
    for (const total of round % 2 === 0 ? totals : totals.toReversed()) {
      const run = `${round}-${totals.indexOf(total)}`;
      const worker = await rig.worker({
        ...{ WINDOW_SIZE: '1m', GROUP_BY: '$key', SHARDS: 1, IDLE_TIMEOUT: '1h', ...RULES[total.name] },
        ...{ GROUP_ID: `${rig.groupId}-${run}`, TOPIC_RENAME_FORMAT: `out-${run}-{source_topic_name}` },
      });
      const isOver = async (): Promise<boolean> => {
        await sleep(250);
        const isRead = (await worker.metric('messages_consumed_total')) === readings * METERS;
        return isRead && (await worker.metric('rows_produced_total')) === WINDOWS * METERS;
      };
      await until(isOver, () => `all rows:\n${worker.digest(5)}`, 180_000);
      total.cpuSeconds += cpuSecondsOf(worker.pid);
      total.peakMib = Math.max(total.peakMib, statusMib(worker.pid, 'VmHWM'));
      await worker.kill();
    }
  }
  return totals.map(({ name, cpuSeconds, peakMib }) => [
    name,
    (1000 * Math.round((ROUNDS * readings * METERS) / cpuSeconds / 1000)).toLocaleString('en'),
    (totals[0].cpuSeconds / cpuSeconds).toFixed(2),
    `${Math.round(peakMib)} MiB`,
  ]);
}
