import { hostname } from 'node:os';
import type { DestinationStream } from 'pino';
import { checkClientFeatures } from '../../adapters/kafka/client-config';
import { KafkaCluster } from '../../adapters/kafka/admin/cluster';
import { GroupMembership } from '../../adapters/kafka/group-membership';
import { systemClock as clock } from '../../adapters/system-clock';
import { createLogger } from '../../observe/logs/logger';
import { Monitoring } from '../../observe/monitoring';
import { checkpointTopicOf } from '../../storage/names';
import { within } from '../../ports/clock';
import type { Cluster } from '../../ports/cluster';
import { startOffsets } from '../../pipeline/restore/start-offsets';
import { Worker } from '../../pipeline/worker/worker';
import type { Settings } from '../../settings/settings';
import type { Command } from '../command';
import {
  closeRegistries,
  noMatchMessage,
  openRegistries,
  plannerFor,
  readerFor,
  writersFor,
} from '../wiring/worker-wiring';

const CLOSING_LIMIT_MS = 1000;

export interface WorkerRunOptions {
  readonly signal: AbortSignal;
  /** In place of the broker's own admin calls. The caller closes it. */
  readonly cluster?: Cluster;
  readonly logTo?: DestinationStream;
  readonly onListening?: (url: string) => void;
}

export async function runWorker(settings: Settings, options: WorkerRunOptions): Promise<void> {
  const { kafka, groupId, rulesFingerprint, sessionTimeoutMs } = settings;
  const name = `${hostname()}-${process.pid}`;
  const observer = new Monitoring(settings, createLogger(settings, options.logTo), clock);
  const { log } = observer;
  for (const message of settings.notices) log({ level: 'info', source: 'settings', message });
  for (const message of checkClientFeatures(kafka)) log({ level: 'warn', source: 'kafka', message });

  const cluster = options.cluster ?? new KafkaCluster(kafka, log);
  const registries = openRegistries(settings, (...request) => observer.onRegistryRequest(...request));
  const worker = new Worker(
    {
      name,
      checkpointTopic: checkpointTopicOf(groupId),
      keyPrefix: '',
      shardCount: settings.shards,
      discoveryIntervalMs: settings.discoveryIntervalMs,
      commitIntervalMs: settings.commitIntervalMs,
      sessionTimeoutMs,
      maxBufferBytes: settings.maxBufferBytes,
      plan: plannerFor(settings),
      noMatchMessage: noMatchMessage(settings),
      ownRules: { groupId, fingerprint: rulesFingerprint },
      findStart: startOffsets(cluster, clock, groupId),
    },
    {
      ...registries,
      clock,
      cluster,
      observer,
      membership: new GroupMembership({ kafka, groupId, workerName: name, rulesFingerprint, sessionTimeoutMs, log }),
      openReader: readerFor(settings, log),
      openWriter: writersFor(settings, groupId, name, log),
    },
  );
  options.signal.addEventListener('abort', () => worker.stop());
  if (options.signal.aborted) worker.stop();
  try {
    const url = await observer.start(
      worker,
      () => cluster.consumerGroupMembers(groupId),
      (...query) => cluster.offsets(...query),
    );
    options.onListening?.(url);
    log({
      level: 'info',
      source: 'worker',
      message: `Worker ${name} of the group ${groupId} has started. Its status page is ${url}`,
    });
    await worker.run();
    log({ level: 'info', source: 'worker', message: 'The worker has stopped.' });
  } finally {
    closeRegistries(registries);
    await observer.stop();
    if (!options.cluster) await within(clock, CLOSING_LIMIT_MS, cluster.close());
  }
}

export const workerCommand: Command = {
  summary: 'Aggregate the matching topics until stopped',
  run: ({ settings, signal }) => runWorker(settings, { signal }),
};
