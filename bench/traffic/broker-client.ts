import { createRequire } from 'node:module';
import type { Library } from '../../src/adapters/kafka/connection/platformatic';
import { until } from '../../test/support/until';

const library = createRequire(__filename)('@platformatic/kafka') as typeof Library;
const { Connection, createAPI, createTopicsV7, deleteTopicsV6, listOffsetsV7, metadataV12, produceV9, Writer } =
  library;

export interface TopicBatches {
  readonly topic: string;
  /** One record batch for each partition, from 0 on. */
  readonly batches: readonly Buffer[];
}

const TIMEOUT_MS = 120_000;
const READ_COMMITTED = 1;
const TOPICS_AT_ONCE = 500;

function produceRequest(topics: TopicBatches[]): Library.Writer {
  return Writer.create()
    .appendString(null)
    .appendInt16(1)
    .appendInt32(TIMEOUT_MS)
    .appendArray(topics, (writer, { topic, batches }) => {
      writer.appendString(topic).appendArray([...batches], (inner, batch, partition) => {
        inner.appendInt32(partition).appendBytes(batch);
      });
    })
    .appendTaggedFields();
}

const produce = createAPI<[TopicBatches[]], unknown>(0, 9, produceRequest, produceV9.parseResponse);

/** The few requests that the harness makes of one broker, without the cost of a client for each message. */
export class BrokerClient {
  private constructor(
    private readonly connection: Library.Connection,
    private readonly nodeId: number,
  ) {}

  static async connect(address: string, nodeId = 0): Promise<BrokerClient> {
    const [host, port] = address.split(':');
    const connection = new Connection('bench', { requestTimeout: TIMEOUT_MS });
    // The requests in flight fail with the same error.
    connection.on('error', () => undefined);
    await connection.connect(host, Number(port));
    return new BrokerClient(connection, nodeId);
  }

  async topicNames(): Promise<string[]> {
    const { topics } = await metadataV12.api.async(this.connection, null, false, false);
    return topics.map(({ name }) => name ?? '');
  }

  /** Resolves once the broker serves every partition. */
  async createTopics(names: readonly string[], partitions: number): Promise<void> {
    for (let from = 0; from < names.length; from += TOPICS_AT_ONCE) {
      const some = names.slice(from, from + TOPICS_AT_ONCE);
      const assignments = Array.from({ length: partitions }, (_, partitionIndex) => ({
        partitionIndex,
        brokerIds: [this.nodeId],
      }));
      const layout = { numPartitions: -1, replicationFactor: -1, assignments, configs: [] };
      const requests = some.map((name) => ({ name, ...layout }));
      await createTopicsV7.api.async(this.connection, requests, TIMEOUT_MS, false);
      await until(() => this.stableOffsets(some, partitions).catch(() => undefined), `${some[0]} to be served`);
    }
  }

  async deleteTopicsWith(text: string): Promise<void> {
    const topics = (await this.topicNames()).filter((name) => name.includes(text)).map((name) => ({ name }));
    if (topics.length > 0) await deleteTopicsV6.api.async(this.connection, topics, TIMEOUT_MS);
  }

  /** Requests are written in the order of the calls, so several may be in flight. */
  async produce(topics: TopicBatches[]): Promise<void> {
    await produce.async(this.connection, topics);
  }

  /**
   * How far a `read_committed` consumer can read now, at `topic * partitions + partition`. A partition that is not
   * served yet is an error, or 0 if it `mayBeMissing`.
   */
  async stableOffsets(names: readonly string[], partitions: number, mayBeMissing = false): Promise<Float64Array> {
    const latest = Array.from({ length: partitions }, (_, partitionIndex) => ({
      partitionIndex,
      currentLeaderEpoch: -1,
      timestamp: -1n,
    }));
    const request = names.map((name) => ({ name, partitions: latest }));
    const response = await listOffsetsV7.api.async(this.connection, -1, READ_COMMITTED, request).catch((error) => {
      if (!mayBeMissing || !(error instanceof library.ResponseError)) throw error;
      return error.response as Library.listOffsetsV7.ListOffsetsResponse;
    });
    const indexes = new Map(names.map((name, index) => [name, index]));
    const offsets = new Float64Array(names.length * partitions);
    for (const topic of response.topics) {
      const first = (indexes.get(topic.name) ?? NaN) * partitions;
      for (const { partitionIndex, offset } of topic.partitions)
        offsets[first + partitionIndex] = Math.max(0, Number(offset));
    }
    return offsets;
  }

  close(): Promise<void> {
    return this.connection.close();
  }
}
