import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import {
  AdminClient,
  type IAdminClient,
  IsolationLevel,
  KafkaConsumer,
  type LibrdKafkaError,
  type Message,
  type NewTopic,
  Producer,
  type ProducerGlobalConfig,
  type TopicDescription,
} from '@confluentinc/kafka-javascript';
import { until } from './until';

const TIMEOUT_MS = 30_000;
const LATEST = { timestamp: -1 };

export function call<T = void>(start: (done: (error: LibrdKafkaError | null, result: T) => void) => void): Promise<T> {
  return new Promise((resolve, reject) => {
    start((error, result) => (error ? reject(Object.assign(new Error(error.message), error)) : resolve(result)));
  });
}

function quickReconnects(bootstrap: string): Record<string, string | number | boolean> {
  return {
    'bootstrap.servers': bootstrap,
    'reconnect.backoff.max.ms': 500,
    log_level: 0,
    'allow.auto.create.topics': false,
  };
}

/** A producer that knows whether all that it was given has been stored, once and in order. */
export class TestProducer {
  /** By partition, within which answers come in order. */
  private readonly counts = new Map<string, { sent: number; answered: number }>();
  private failure: Error | undefined;

  private constructor(readonly client: Producer) {
    client.on('delivery-report', (error, { topic, partition }) => {
      this.countOf(topic, partition).answered++;
      if (error) this.failure ??= new Error(`A test record was not stored: ${error.message}`);
    });
  }

  static async connect(bootstrap: string, config: ProducerGlobalConfig = {}): Promise<TestProducer> {
    const client = new Producer({ ...quickReconnects(bootstrap), 'enable.idempotence': true, dr_cb: true, ...config });
    await call((done) => client.connect({ timeout: TIMEOUT_MS }, (error) => done(error)));
    client.setPollInterval(20);
    if (config['transactional.id']) await call((done) => client.initTransactions(TIMEOUT_MS, done));
    return new TestProducer(client);
  }

  send(topic: string, partition: number, value: Buffer | null, key: string | undefined, timeMs: number): void {
    this.client.produce(topic, partition, value, key, timeMs);
    this.countOf(topic, partition).sent++;
  }

  /** Waits for what was sent before the call, even while more is being sent. */
  async flush(): Promise<void> {
    const awaited = [...this.counts.values()].map((count) => ({ count, sent: count.sent }));
    const isStored = (): boolean => awaited.every(({ count, sent }) => count.answered >= sent);
    await until(isStored, "the broker to store the test's records");
    const failure = this.failure;
    this.failure = undefined;
    if (failure) throw failure;
  }

  async begin(): Promise<void> {
    await call((done) => this.client.beginTransaction(done));
  }

  /** Flushes first, so that aborted records too are in the log. */
  async end(outcome: 'commit' | 'abort'): Promise<void> {
    await this.flush();
    await call((done) => this.client[`${outcome}Transaction`](-1, done));
  }

  async close(): Promise<void> {
    this.client.setPollInterval(0);
    await call((done) => this.client.disconnect(1000, (error) => done(error)));
  }

  private countOf(topic: string, partition: number): { sent: number; answered: number } {
    const count = this.counts.get(`${topic}/${partition}`) ?? { sent: 0, answered: 0 };
    this.counts.set(`${topic}/${partition}`, count);
    return count;
  }
}

/** The tests' own view of Kafka. It shares no code with the product. */
export class KafkaClient {
  private readonly tails = new Map<string, Message[]>();
  private readonly readUpTo = new Map<string, number>();
  private polling: Promise<void> | undefined;
  private consumer: Promise<KafkaConsumer> | undefined;
  private isClosed = false;
  readonly admin: IAdminClient;

  constructor(readonly bootstrap: string) {
    this.admin = AdminClient.create(quickReconnects(bootstrap));
  }

  async createTopic(topic: string, partitions: number, config: Record<string, string> = {}): Promise<void> {
    const spec = { topic, num_partitions: partitions, replication_factor: -1, config } as NewTopic;
    await call((done) => this.admin.createTopic(spec, TIMEOUT_MS, done));
    await this.untilServed(topic, partitions);
  }

  async deleteTopic(topic: string): Promise<void> {
    await call((done) => this.admin.deleteTopic(topic, TIMEOUT_MS, done));
    await until(async () => (await this.partitionCount(topic)) === 0, `${topic} to go`);
  }

  async addPartitions(topic: string, total: number): Promise<void> {
    await call((done) => this.admin.createPartitions(topic, total, TIMEOUT_MS, done));
    await this.untilServed(topic, total);
  }

  /** What retention would do. */
  async deleteRecords(topic: string, partition: number, beforeOffset: number): Promise<void> {
    const records = [{ topic, partition, offset: beforeOffset }];
    const [result] = await call<{ error?: LibrdKafkaError }[]>((done) => this.admin.deleteRecords(records, {}, done));
    if (result.error) throw new Error(result.error.message);
  }

  /** 0 if there is no such topic. */
  async partitionCount(topic: string): Promise<number> {
    const [description] = await call<{ partitions: unknown[] }[]>((done) =>
      this.admin.describeTopics([topic], { timeout: TIMEOUT_MS }, done),
    );
    return description.partitions.length;
  }

  /** By partition. */
  async endOffsets(topic: string, isolationLevel = IsolationLevel.READ_UNCOMMITTED): Promise<number[]> {
    const count = await this.partitionCount(topic);
    if (count === 0) return [];
    const asked = Array.from({ length: count }, (_, partition) => ({ topic, partition, offset: LATEST }));
    const found = await call<{ partition: number; offset: number }[]>((done) =>
      this.admin.listOffsets(asked, { timeout: TIMEOUT_MS, isolationLevel }, done),
    );
    if (found.some(({ offset }) => offset < 0)) throw new Error(`A partition of ${topic} has no leader.`);
    return found.sort((a, b) => a.partition - b.partition).map(({ offset }) => offset);
  }

  /** By partition, as a lag tool reads them. Through a consumer, since the admin calls on groups can crash the process. */
  async consumerGroupOffsets(groupId: string, topic: string): Promise<number[]> {
    const asked = Array.from({ length: await this.partitionCount(topic) }, (_, partition) => ({ topic, partition }));
    const consumer = await this.connectConsumer(groupId);
    try {
      const found = await call<{ offset: number }[]>((done) => consumer.committed(asked, TIMEOUT_MS, done));
      return Array.from(found, ({ offset }) => offset);
    } finally {
      await call((done) => consumer.disconnect((error) => done(error)));
    }
  }

  async commitConsumerGroupOffsets(groupId: string, topic: string, offsets: readonly number[]): Promise<void> {
    const consumer = await this.connectConsumer(groupId);
    try {
      consumer.commitSync(offsets.map((offset, partition) => ({ topic, partition, offset })));
    } finally {
      await call((done) => consumer.disconnect((error) => done(error)));
    }
  }

  /** Every message that a read_committed consumer can see by now. None if there is no such topic yet. */
  async messages(topic: string): Promise<Message[]> {
    const askEnds = (): Promise<number[] | undefined> =>
      this.endOffsets(topic, IsolationLevel.READ_COMMITTED).catch(() => this.refreshLeaders());
    const ends = await until(askEnds, `the end offsets of ${topic}`);
    if (ends.length === 0) return [];
    const tail = await this.follow(topic, ends.length);
    const isRead = (end: number, partition: number): boolean =>
      (this.readUpTo.get(`${topic}/${partition}`) ?? 0) >= end;
    await until(() => ends.every(isRead), `${topic} to be read to its end`);
    return [...tail];
  }

  /** Keeps reading the topic. The array grows as committed messages arrive. */
  async follow(topic: string, partitionCount: number): Promise<readonly Message[]> {
    const consumer = await (this.consumer ??= this.connectConsumer(`test-reader-${randomUUID()}`));
    if (!this.tails.has(topic)) {
      this.tails.set(topic, []);
      const BEGINNING = -2;
      // The binding has this method, but its types lack it.
      (consumer as KafkaConsumer & { incrementalAssign(partitions: object[]): void }).incrementalAssign(
        Array.from({ length: partitionCount }, (_, partition) => ({ topic, partition, offset: BEGINNING })),
      );
      this.polling ??= this.poll(consumer);
    }
    return this.tails.get(topic) ?? [];
  }

  /** For the calls that librdkafka's binding lacks. @platformatic/kafka has them, but jest can't load an ES module. */
  async otherAdmin(method: 'createAcls' | 'incrementalAlterConfigs', options: object): Promise<void> {
    const script = `import { Admin } from '@platformatic/kafka';
      const [brokers, method, options] = process.argv.slice(1);
      const admin = new Admin({ clientId: 'test', bootstrapBrokers: brokers.split(',') });
      await admin[method](JSON.parse(options));
      await admin.close();`;
    const words = ['--input-type=module', '-e', script, this.bootstrap, method, JSON.stringify(options)];
    await promisify(execFile)(process.execPath, words, { cwd: __dirname });
  }

  /** Of a topic's first partition. */
  async replicasOf(topic: string): Promise<{ leader: number | undefined; inSync: number[] }> {
    await this.refreshLeaders();
    const [{ partitions }] = await call<TopicDescription[]>((done) =>
      this.admin.describeTopics([topic], { timeout: TIMEOUT_MS }, done),
    );
    return { leader: partitions[0].leader?.id, inSync: partitions[0].isr.map(({ id }) => id).sort() };
  }

  /** Moves a topic's first partition to these brokers, given in rising order, and waits until it is there. */
  async moveReplicas(topic: string, replicas: readonly number[]): Promise<void> {
    const script = `import { alterPartitionReassignmentsV0 as move, Connection } from '@platformatic/kafka';
      const [address, name, replicas] = process.argv.slice(1);
      const connection = new Connection('test');
      await connection.connect(address.split(':')[0], Number(address.split(':')[1]));
      await move.api.async(connection, 30000, true, [{ name, partitions: [{ partitionIndex: 0, replicas: JSON.parse(replicas) }] }]);
      await connection.close();`;
    const words = ['--input-type=module', '-e', script, this.bootstrap.split(',')[0], topic, JSON.stringify(replicas)];
    await promisify(execFile)(process.execPath, words, { cwd: __dirname });
    await until(async () => (await this.replicasOf(topic)).inSync.join() === replicas.join(), `${topic} to move`);
  }

  async setTopicConfig(topic: string, name: string, value: string): Promise<void> {
    const [TOPIC, SET] = [2, 0];
    const resource = { resourceType: TOPIC, resourceName: topic, configs: [{ name, configOperation: SET, value }] };
    await this.otherAdmin('incrementalAlterConfigs', { resources: [resource] });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.polling;
    const consumer = await this.consumer;
    if (consumer) await call((done) => consumer.disconnect((error) => done(error)));
    this.admin.disconnect();
  }

  /** The admin client keeps asking a former leader or controller until it has listed the topics. */
  private async refreshLeaders(): Promise<undefined> {
    await call<string[]>((done) => this.admin.listTopics({ timeout: TIMEOUT_MS }, done)).catch(() => undefined);
  }

  private async untilServed(topic: string, partitions: number): Promise<void> {
    const isServed = async (): Promise<boolean> => (await this.endOffsets(topic).catch(() => [])).length === partitions;
    await until(isServed, `the partitions of ${topic} to have leaders`);
  }

  private async connectConsumer(groupId: string): Promise<KafkaConsumer> {
    const consumer = new KafkaConsumer({
      ...quickReconnects(this.bootstrap),
      'group.id': groupId,
      'enable.auto.commit': false,
      'enable.partition.eof': true,
      'isolation.level': 'read_committed',
      'fetch.wait.max.ms': 100,
    });
    await call((done) => consumer.connect({ timeout: TIMEOUT_MS }, (error) => done(error)));
    return consumer;
  }

  private async poll(consumer: KafkaConsumer): Promise<void> {
    // The end of a partition is announced before the batch that leads up to it.
    const ends: [string, number][] = [];
    consumer.on('partition.eof', ({ topic, partition, offset }) => ends.push([`${topic}/${partition}`, offset]));
    // A waiting consume() would hold one of libuv's four threads, which concurrent tests share.
    consumer.setDefaultConsumeTimeout(1);
    while (!this.isClosed) {
      const batch = await call<Message[]>((done) => consumer.consume(2000, done)).catch(() => []);
      for (const message of batch) this.tails.get(message.topic)?.push(message);
      for (const [partition, offset] of ends.splice(0)) this.readUpTo.set(partition, offset);
      if (batch.length < 2000) await sleep(25);
    }
  }
}
