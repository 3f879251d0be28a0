import { randomUUID } from 'node:crypto';
import type { ProducerGlobalConfig } from '@confluentinc/kafka-javascript';
import { KafkaCluster } from '../../src/adapters/kafka/admin/cluster';
import { openReader } from '../../src/adapters/kafka/reader/open-reader';
import { Writers } from '../../src/adapters/kafka/writer/open-writer';
import type { LogEntry } from '../../src/ports/observer';
import type { Reader } from '../../src/ports/reader';
import type { ShardWriter } from '../../src/ports/writer';
import type { ClientChoice, KafkaSettings } from '../../src/settings/settings';
import { KafkaClient, TestProducer } from './kafka-client';
import { RecordingSink } from './recording-sink';
import { until } from './until';

export const READERS = ['batch', 'librdkafka'] as const;

export function plainKafka(bootstrap: string): KafkaSettings {
  return { brokers: bootstrap.split(','), tls: undefined, sasl: undefined, properties: {} };
}

export function numbered(from: number, to: number): string[] {
  return Array.from({ length: to - from }, (_, index) => `record ${from + index} of a compressible kind`);
}

/** Readers, producers and topics on real Kafka, closed together. */
export class ReaderRig {
  readonly client: KafkaClient;
  readonly logs: LogEntry[] = [];
  private readonly plainCluster: KafkaCluster;
  private readonly opened: { close(): Promise<void> }[] = [];
  private plainProducer: Promise<TestProducer> | undefined;

  constructor(private readonly bootstrap: string) {
    this.client = new KafkaClient(bootstrap);
    this.plainCluster = new KafkaCluster(plainKafka(bootstrap), () => undefined);
  }

  cluster(settings: Partial<KafkaSettings> = {}): KafkaCluster {
    const cluster = new KafkaCluster({ ...plainKafka(this.bootstrap), ...settings }, (entry) => this.logs.push(entry));
    this.opened.push(cluster);
    return cluster;
  }

  writers(choice: ClientChoice, settings: Partial<KafkaSettings> = {}): Writers {
    const kafka = { ...plainKafka(this.bootstrap), ...settings };
    return new Writers(choice, { kafka, clientId: 'writer-test', log: (entry) => this.logs.push(entry) });
  }

  async writer(choice: ClientChoice, transactionalId: string | undefined): Promise<ShardWriter> {
    const writers = this.writers(choice);
    const writer = await until(() => writers.open(transactionalId).catch(() => undefined), 'a writer');
    this.opened.push(writer);
    return writer;
  }

  async reader(choice: ClientChoice, settings: Partial<KafkaSettings> = {}): Promise<Reader> {
    const kafka = { ...plainKafka(this.bootstrap), ...settings };
    const reader = await openReader(choice, kafka, 'reader-test', (entry) => this.logs.push(entry));
    this.opened.push(reader);
    return reader;
  }

  async producer(config: ProducerGlobalConfig): Promise<TestProducer> {
    const producer = await TestProducer.connect(this.bootstrap, config);
    this.opened.push(producer);
    return producer;
  }

  async topic(partitions = 1, config: Record<string, string> = {}): Promise<string> {
    const topic = `reader-${randomUUID()}`;
    await this.client.createTopic(topic, partitions, config);
    return topic;
  }

  async write(topic: string, values: readonly string[], partition = 0): Promise<void> {
    const producer = await (this.plainProducer ??= this.producer({ 'message.max.bytes': 20_000_000 }));
    for (const value of values) producer.send(topic, partition, Buffer.from(value), undefined, Date.now());
    await producer.flush();
  }

  async sink(reader: Reader, topic: string, partition = 0): Promise<RecordingSink> {
    const topicId = await until(async () => {
      const description = (await this.plainCluster.describeTopics([topic])).get(topic);
      return typeof description === 'object' && description.id;
    }, `the id of ${topic}`);
    return new RecordingSink(reader, { topic, topicId, partition });
  }

  async close(): Promise<void> {
    await Promise.all([...this.opened, this.plainCluster, this.client].map((each) => each.close()));
  }
}
