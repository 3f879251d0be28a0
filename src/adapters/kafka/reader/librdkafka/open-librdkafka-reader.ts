import { type ConsumerGlobalConfig, KafkaConsumer } from '@confluentinc/kafka-javascript';
import type { Log } from '../../../../ports/observer';
import type { Reader } from '../../../../ports/reader';
import type { KafkaSettings } from '../../../../settings/settings';
import { connect, disconnect } from '../../client';
import { clientConfig } from '../../client-config';
import { KafkaCluster } from '../../admin/cluster';
import type { Assignee } from './assignment';
import { LibrdkafkaReader } from './librdkafka-reader';

/** The consumer has these methods, though its declared type lacks them. */
interface FullConsumer extends KafkaConsumer, Assignee {
  setDefaultIsTimeoutOnlyForFirstMessage(isOnlyForFirst: boolean): void;
}

/** Assignments change only between two consume calls, so this is how long a start may have to wait. */
const CONSUME_TIMEOUT_MS = 20;

const TUNABLE: ConsumerGlobalConfig = {
  // A newly assigned partition waits for the fetch in flight.
  'fetch.wait.max.ms': 40,
  // Live records then come in bursts, which saves round trips and lets consume(n) return between two of them.
  'fetch.min.bytes': 16 * 1024,
  // librdkafka spends some 400 bytes on each prefetched message, so small messages take five times these sizes.
  'fetch.max.bytes': 4 * 1024 * 1024,
  'max.partition.fetch.bytes': 256 * 1024,
  'queued.max.messages.kbytes': 16 * 1024,
  'queued.min.messages': 30_000,
  'fetch.queue.backoff.ms': 10,
  'fetch.error.backoff.ms': 200,
  'check.crcs': true,
};

export async function openLibrdkafkaReader(kafka: KafkaSettings, groupId: string, log: Log): Promise<Reader> {
  const configured = clientConfig(kafka);
  const consumer = new KafkaConsumer(
    {
      ...TUNABLE,
      // librdkafka refuses a fetch size below the message size, which users raise for the producers' sake.
      'fetch.max.bytes': Math.max(Number(TUNABLE['fetch.max.bytes']), Number(configured['message.max.bytes'] ?? 0)),
      ...configured,
      // The client demands a consumer group. This consumer neither joins it nor commits to it.
      'group.id': groupId,
      'group.protocol': 'classic',
      'enable.auto.commit': false,
      'enable.auto.offset.store': false,
      'enable.partition.eof': true,
      'isolation.level': 'read_committed',
      'allow.auto.create.topics': false,
    },
    // Any other policy would jump over lost offsets in silence.
    { 'auto.offset.reset': 'error' },
  ) as FullConsumer;
  consumer.setDefaultConsumeTimeout(CONSUME_TIMEOUT_MS);
  // Otherwise the timeout starts again with every message.
  consumer.setDefaultIsTimeoutOnlyForFirstMessage(true);
  await connect(consumer, kafka, log);
  const sources = { routine: new KafkaCluster(kafka, log), troubled: new KafkaCluster(kafka, log) };
  const release = async (): Promise<void> => {
    await Promise.all([disconnect(consumer), sources.routine.close(), sources.troubled.close()]);
  };
  return new LibrdkafkaReader(consumer, sources, release, log);
}
