import { Fault, messageOf } from '../../../core/fault';
import type { Cluster, NewTopic, PartitionEpoch, Retention } from '../../../ports/cluster';
import type { Log } from '../../../ports/observer';
import type { KafkaSettings } from '../../../settings/settings';
import { BrokerLinks } from '../connection/broker-links';
import { EPOCH_APIS, lookUpEpochEnds } from './epoch-ends';
import { kafkaFault } from '../errors';
import { joined } from './joined-calls';
import { chunksOf } from '../partition-lists';
import { CREATE_TOPICS, createTopics } from './topic-creation';
import { defaultRetentionIn, DESCRIBE_CONFIGS, lookUpConfigs, retentionIn } from './topic-retention';

const DEFAULT_RETENTION_LIFETIME_MS = 60_000;

/** Makes the calls of `Cluster` that librdkafka's binding lacks. */
export class DirectAdmin implements Pick<Cluster, 'epochEnds' | 'retentionOf' | 'defaultRetention'> {
  private readonly epochLinks: BrokerLinks;
  private readonly configLinks: BrokerLinks;
  private readonly creationLinks: BrokerLinks;
  private known: { readonly retention: Retention | undefined; readonly atMs: number } | undefined;
  private hasWarned = false;

  private readonly askEpochs = joined((partitions: readonly PartitionEpoch[]) =>
    this.attempt('look up leader epochs', this.epochLinks, (links) => lookUpEpochEnds(links, partitions)),
  );

  private readonly askConfigs = joined((topics: readonly string[]) =>
    this.attempt('read the retention of topics', this.configLinks, (links) => lookUpConfigs(links, topics)),
  );

  private readonly askToCreate = joined(async (topics: readonly NewTopic[]) => {
    const existing = new Set<string>();
    if (topics.length > 1) await createTopics(this.creationLinks, topics, existing).catch(() => undefined);
    return existing;
  });

  private readonly askDefault = joined(async () => {
    if (!this.known || performance.now() - this.known.atMs > DEFAULT_RETENTION_LIFETIME_MS) {
      this.known = { retention: await this.findDefault(), atMs: performance.now() };
    }
    return this.known.retention;
  });

  constructor(
    private readonly kafka: KafkaSettings,
    private readonly librdkafka: Pick<Cluster, 'listTopics'>,
    private readonly log: Log,
  ) {
    this.epochLinks = new BrokerLinks(kafka, EPOCH_APIS);
    this.configLinks = new BrokerLinks(kafka, [DESCRIBE_CONFIGS]);
    this.creationLinks = new BrokerLinks(kafka, [CREATE_TOPICS]);
  }

  async epochEnds(partitions: readonly PartitionEpoch[]): Promise<(number | 'unknown' | undefined)[]> {
    if (partitions.length === 0) return [];
    const ends = await this.askEpochs(partitions);
    return partitions.map((entry) => (ends ? ends.get(entry) : 'unknown'));
  }

  async retentionOf(names: readonly string[]): Promise<Map<string, Retention>> {
    const configs = await this.askConfigs(names);
    return new Map(
      names.flatMap((name) => {
        const retention = retentionIn(configs?.get(name) ?? []);
        return retention ? [[name, retention]] : [];
      }),
    );
  }

  defaultRetention(): Promise<Retention | undefined> {
    return this.askDefault([]);
  }

  /** Creates the topic together with others that are asked for meanwhile. If not, the caller must try it alone. */
  async createsWithOthers(topic: NewTopic): Promise<boolean> {
    return (await this.askToCreate([topic])).has(topic.name);
  }

  close(): void {
    this.creationLinks.close();
    this.epochLinks.close();
    this.configLinks.close();
  }

  private async findDefault(): Promise<Retention | undefined> {
    for (const topics of chunksOf([...(await this.librdkafka.listTopics()).keys()])) {
      const configs = await this.askConfigs(topics);
      const retention = configs && defaultRetentionIn(configs);
      if (retention || !configs) return retention;
    }
    return undefined;
  }

  /** An outage is a `Fault`. If only librdkafka can connect, this gives nothing, so that no topic is held for ever. */
  private async attempt<T>(
    doing: string,
    links: BrokerLinks,
    ask: (links: BrokerLinks) => Promise<T | undefined>,
  ): Promise<T | undefined> {
    try {
      return await ask(links).catch(async (error: unknown) => {
        if (links.hasConnected) throw error;
        // If librdkafka gets an answer, the cluster is up, and a second failure is our connection's.
        await this.librdkafka.listTopics();
        return ask(links);
      });
    } catch (error) {
      if (links.hasConnected || error instanceof Fault) throw kafkaFault(doing, error, this.kafka);
      return void this.warnOnce(error);
    }
  }

  private warnOnce(error: unknown): void {
    if (this.hasWarned) return;
    this.hasWarned = true;
    const message = `Only librdkafka can connect to Kafka (${messageOf(error)}), so retention and leader epochs are unknown.`;
    this.log({ level: 'warn', source: 'broker', message, error });
  }
}
