import { checkClientFeatures } from '../../adapters/kafka/client-config';
import { KafkaCluster } from '../../adapters/kafka/admin/cluster';
import { openReader } from '../../adapters/kafka/reader/open-reader';
import { systemClock as clock } from '../../adapters/system-clock';
import type { KafkaAccess } from '../../services/kafka-access';
import type { Log } from '../../ports/observer';
import type { Reader } from '../../ports/reader';
import { redact } from '../../settings/redact';
import type { Settings } from '../../settings/settings';

/** For commands whose standard output is their result: warnings go to standard error, as plain lines. */
export function warningLog(settings: Settings): Log {
  const isVerbose = settings.logLevel === 'debug' || settings.logLevel === 'trace';
  return ({ level, topic, message }) => {
    if (!isVerbose && (level === 'debug' || level === 'info')) return;
    process.stderr.write(`${redact(`${level}: ${topic ? `${topic}: ` : ''}${message}`, settings.secrets)}\n`);
  };
}

/** Connects for a short command, which fails rather than waits if the broker doesn't answer. */
export async function withKafka<T>(settings: Settings, use: (kafka: KafkaAccess) => Promise<T>): Promise<T> {
  const log = warningLog(settings);
  for (const message of checkClientFeatures(settings.kafka)) log({ level: 'warn', source: 'kafka', message });
  const cluster = new KafkaCluster(settings.kafka, log);
  let reader: Reader | undefined;
  try {
    await cluster.listTopics();
    reader = await openReader(settings.reader, settings.kafka, settings.groupId, log);
    return await use({ clock, cluster, reader, log });
  } finally {
    await Promise.all([reader?.close(), cluster.close()]);
  }
}
