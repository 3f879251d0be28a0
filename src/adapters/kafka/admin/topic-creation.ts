import type { NewTopic } from '../../../ports/cluster';
import { CALL_TIMEOUT_MS } from '../client';
import type { BrokerLinks } from '../connection/broker-links';
import { platformatic } from '../connection/platformatic';
import type { Api } from '../connection/kafka-socket';
import { parserOf } from '../connection/socket-link';
import { ERRORS } from '../errors';
import { chunksOf } from '../partition-lists';

export const CREATE_TOPICS: Api = { name: 'CreateTopics', key: 19, version: 7, timeoutMs: CALL_TIMEOUT_MS + 2000 };
/** A controller takes 10,000 partitions a request, and brokers serve none of a request's until they have made all. */
const TOPICS_PER_REQUEST = 100;
const DEFAULT_REPLICAS = -1;

/** Adds to `existing` the names of the topics that are there now, whoever made them. */
export async function createTopics(
  links: BrokerLinks,
  topics: readonly NewTopic[],
  existing: Set<string>,
): Promise<void> {
  const api = platformatic().createTopicsV7;
  for (const chunk of chunksOf(topics, TOPICS_PER_REQUEST)) {
    const asked = chunk.map(({ name, partitionCount, config, tuning }) => ({
      name,
      numPartitions: partitionCount,
      replicationFactor: DEFAULT_REPLICAS,
      assignments: [],
      configs: Object.entries({ ...tuning, ...config }).map(([key, value]) => ({ name: key, value })),
    }));
    const response = await links.askAny((link) =>
      link.call(CREATE_TOPICS, api.createRequest(asked, CALL_TIMEOUT_MS, false), parserOf(api)),
    );
    for (const { name, errorCode } of response?.topics ?? []) {
      if (errorCode === ERRORS.ERR_NO_ERROR || errorCode === ERRORS.ERR_TOPIC_ALREADY_EXISTS) existing.add(name);
    }
  }
}
