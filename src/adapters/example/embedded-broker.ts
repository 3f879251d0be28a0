import { Producer, type Metadata } from '@confluentinc/kafka-javascript';
import type { Cluster, ConsumerGroupMember, NewTopic, Retention, TopicDescription } from '../../ports/cluster';
import type { Log } from '../../ports/observer';
import type { KafkaSettings } from '../../settings/settings';
import { called, CALL_TIMEOUT_MS, connect, disconnect } from '../kafka/client';
import { KafkaCluster } from '../kafka/admin/cluster';

/** The mock broker gives every topic this many partitions. */
export const EMBEDDED_PARTITION_COUNT = 4;

/** A fetch gets one batch of each partition, so a reader keeps up only if the batches are few. */
export const EMBEDDED_FEED_PROPERTIES = { 'linger.ms': '500' };

/** The mock broker deletes by size alone. This is what Kafka would say. */
const RETENTION: Retention = { retentionMs: 7 * 86_400_000, isStampedByBroker: false };

const PLAIN_TEXT: KafkaSettings = { brokers: [], tls: undefined, sasl: undefined, properties: {} };

/** librdkafka's mock broker, on a free loopback port. It lives inside a client, and for as long as that does. */
export class EmbeddedBroker {
  private constructor(
    private readonly host: Producer,
    readonly kafka: KafkaSettings,
  ) {}

  static async start(log: Log): Promise<EmbeddedBroker> {
    // The property is missing from the client's types.
    const config = { 'client.id': 'kafkaaggregator-embedded-broker', 'test.mock.num.brokers': 1 };
    const host = new Producer(config);
    await connect(host, PLAIN_TEXT, log);
    const { brokers } = await metadataOf(host, undefined);
    return new EmbeddedBroker(host, { ...PLAIN_TEXT, brokers: brokers.map((each) => `${each.host}:${each.port}`) });
  }

  /** The caller closes it, before the broker is stopped. */
  openCluster(log: Log): Cluster {
    return new EmbeddedCluster(this.host, this.kafka, log);
  }

  stop(): Promise<void> {
    return disconnect(this.host);
  }
}

function metadataOf(client: Producer, topic: string | undefined): Promise<Metadata> {
  const options = topic === undefined ? { allTopics: true } : { topic };
  return called<Metadata>((done) => client.getMetadata({ ...options, timeout: CALL_TIMEOUT_MS }, done));
}

/** Stands in for the admin calls that the mock broker leaves unanswered. */
class EmbeddedCluster extends KafkaCluster {
  constructor(
    private readonly host: Producer,
    kafka: KafkaSettings,
    log: Log,
  ) {
    super(kafka, log);
  }

  /** The mock broker creates any topic that a producer asks about. */
  override async createTopic({ name }: NewTopic): Promise<void> {
    await metadataOf(this.host, name);
  }

  override async describeTopics(names: readonly string[]): Promise<Map<string, TopicDescription | 'missing'>> {
    const partitionCounts = await this.listTopics();
    return new Map(
      names.map((name) => {
        const partitionCount = partitionCounts.get(name);
        return [name, partitionCount === undefined ? 'missing' : { id: undefined, partitionCount }];
      }),
    );
  }

  override retentionOf(names: readonly string[]): Promise<Map<string, Retention>> {
    return Promise.resolve(new Map(names.map((name) => [name, RETENTION])));
  }

  override defaultRetention(): Promise<Retention> {
    return Promise.resolve(RETENTION);
  }

  /** The members serve only to name other workers, and the demo has none. */
  override consumerGroupMembers(): Promise<ConsumerGroupMember[]> {
    return Promise.resolve([]);
  }
}
