import { hostname } from 'node:os';
import type { DestinationStream } from 'pino';
import { KafkaCluster } from '../../adapters/kafka/admin/cluster';
import { GroupMembership } from '../../adapters/kafka/group-membership';
import { systemClock as clock } from '../../adapters/system-clock';
import { createLogger } from '../../observe/logs/logger';
import { Monitoring } from '../../observe/monitoring';
import { startOffsets } from '../../pipeline/restore/start-offsets';
import { Worker } from '../../pipeline/worker/worker';
import { within } from '../../ports/clock';
import type { Cluster } from '../../ports/cluster';
import { checkpointTopicOf, snapshotTopicOf } from '../../storage/names';
import type { Command, Invocation } from '../command';
import { followConfig } from '../reload/follow-config';
import { ruleOptionsOf } from '../reload/reloader';
import { Wiring } from '../wiring';

/** An admin call to a broker that is down must not hold up the exit. */
const CLOSING_LIMIT_MS = 1000;

/** What the demo replaces. */
interface Overrides {
  readonly cluster?: Cluster;
  readonly logTo?: DestinationStream;
  readonly onListening?: (url: string) => void;
}

export async function runWorker(invocation: Invocation, overrides: Overrides = {}): Promise<void> {
  const { settings, signal, own } = invocation;
  const { kafka, groupId, rulesFingerprint, sessionTimeoutMs } = settings;
  const name = `${hostname()}-${process.pid}`;
  const observer = new Monitoring(settings, createLogger(settings, overrides.logTo), clock);
  const { log } = observer;
  const wiring = new Wiring(invocation, log);
  for (const message of settings.notices) log({ level: 'info', source: 'settings', message });
  wiring.checkClient();
  const cluster = overrides.cluster ?? new KafkaCluster(kafka, log);
  if (!overrides.cluster) own({ close: () => within(clock, CLOSING_LIMIT_MS, cluster.close()) });
  own({ close: () => observer.stop() });
  const worker = new Worker(
    {
      ...settings,
      name,
      checkpointTopic: checkpointTopicOf(groupId),
      snapshotTopic: snapshotTopicOf(groupId),
      keyPrefix: '',
      shardCount: settings.shards,
      ...ruleOptionsOf(settings),
      findStart: startOffsets(cluster, clock, groupId),
    },
    {
      ...wiring.registries((...request) => observer.onRegistryRequest(...request)),
      clock,
      cluster,
      observer,
      membership: new GroupMembership({ kafka, groupId, workerName: name, rulesFingerprint, sessionTimeoutMs, log }),
      guardHeap: wiring.heapGuard(),
      openReader: wiring.openReader,
      openWriter: wiring.writers(groupId, name),
    },
  );
  // The demo has changed its settings from the file's, and should end with its terminal.
  if (!overrides.cluster) followConfig(invocation, worker, clock, log);
  signal.addEventListener('abort', () => worker.stop());
  if (signal.aborted) worker.stop();
  const url = await observer.start(
    worker,
    () => cluster.consumerGroupMembers(groupId),
    (...query) => cluster.offsets(...query),
  );
  overrides.onListening?.(url);
  const message = `Worker ${name} of the group ${groupId} has started. Its status page is ${url}`;
  log({ level: 'info', source: 'worker', message });
  await worker.run();
  log({ level: 'info', source: 'worker', message: 'The worker has stopped.' });
}

export const workerCommand: Command = {
  summary: 'Aggregate the matching topics until stopped',
  run: (invocation) => runWorker(invocation),
};
