import { KafkaConsumer, type TopicPartitionOffset } from '@confluentinc/kafka-javascript';
import type { TopicPartition } from '../../../ports/cluster';
import type { Log } from '../../../ports/observer';
import type { KafkaSettings } from '../../../settings/settings';
import { called, CALL_TIMEOUT_MS, connect, disconnect } from '../client';
import { clientConfig } from '../client-config';
import { kafkaFault } from '../errors';
import { chunksOf, keyOf } from '../partition-lists';

/** A worker commits its offsets with this metadata, to tell them from another program's. */
export const OWN_OFFSET_MARK = 'kafkaaggregator';

type CommittedOffset = TopicPartitionOffset & { readonly metadata?: string };

/** It asks through a consumer that never joins: the admin call for this can crash while a coordinator is moving. */
export async function committedOffsets(
  groupId: string,
  partitions: readonly TopicPartition[],
  kafka: KafkaSettings,
  log: Log,
): Promise<(CommittedOffset | undefined)[]> {
  const consumer = new KafkaConsumer({
    ...clientConfig(kafka),
    'group.id': groupId,
    'group.protocol': 'classic',
    'enable.auto.commit': false,
  });
  await connect(consumer, kafka, log);
  const found = new Map<string, CommittedOffset>();
  try {
    for (const chunk of chunksOf(partitions.map(({ topic, partition }) => ({ topic, partition })))) {
      const answers = await called<TopicPartitionOffset[]>((done) => consumer.committed(chunk, CALL_TIMEOUT_MS, done));
      for (const answer of answers) {
        // An error stands in place of its partition. If we took it for "no offset", history would be aggregated again.
        if (answer.topic === undefined) throw answer;
        if (answer.offset >= 0) found.set(keyOf(answer), answer);
      }
    }
  } catch (error) {
    throw kafkaFault(`read the offsets of the consumer group ${groupId}`, error, kafka);
  } finally {
    await disconnect(consumer);
  }
  return partitions.map((entry) => found.get(keyOf(entry)));
}
