import { setTimeout as sleep } from 'node:timers/promises';
import { type Rig, until } from '../../test/support/rig';
import { Bulk, doubles, valuesOf } from './loads';

const FILLED_MS = 55 * 60_000;

/**
 * Kills a worker 55 minutes into an hour's window, and starts another. Gives the seconds from the kill, and from the new
 * worker's takeover, to the row.
 */
export async function measureRecovery(rig: Rig, recordCount: number, hasSnapshots: boolean): Promise<[number, number]> {
  const fields = doubles(10);
  const topic = await Bulk.create(rig, 'hour', fields);
  const values = Array.from({ length: 1000 }, () => topic.encode(valuesOf(fields)));
  for (let index = 0; index < recordCount; index++)
    await topic.send(values[index % 1000], (index * FILLED_MS) / recordCount);
  rig.configure({ WINDOW_SIZE: '1h', OPERATIONS: 'min,mean,stdev,max', SHARDS: 1, TOPIC_PARTITIONS: 1 });
  // A topic that refuses every chunk leaves the worker to replay.
  if (!hasSnapshots) await rig.kafka.createTopic(`__${rig.groupId}-snapshots`, 1, { 'max.message.bytes': '100' });
  const first = await rig.worker({ SNAPSHOT_INTERVAL: 1 });
  await first.untilMetric('messages_consumed_total', recordCount);
  if (hasSnapshots) await first.untilMetric('snapshot_age_seconds', 0);
  await sleep(2000);
  const rows = await rig.kafka.follow(`${topic.name}-aggregated`, 1);

  await first.kill();
  const killedAtMs = Date.now();
  await topic.close(values[0]);
  const second = await rig.worker();
  await until(() => rows.length > 0, 'the row');
  const rowAtMs = Date.now();
  const { count } = rig.decodeRow(rows[0]);
  if (count !== recordCount) throw new Error(`The row counts ${count} of ${recordCount} records.`);
  const takeover = second.logRecords().find(({ msg }) => String(msg).startsWith('Took over'));
  return [(rowAtMs - killedAtMs) / 1000, (rowAtMs - new Date(String(takeover?.time)).getTime()) / 1000];
}
