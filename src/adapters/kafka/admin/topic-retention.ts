import type { Retention } from '../../../ports/cluster';
import type { BrokerLinks } from '../connection/broker-links';
import { CALL_TIMEOUT_MS } from '../client';
import { chunksOf } from '../partition-lists';
import type { Api } from '../connection/kafka-socket';
import { parserOf } from '../connection/socket-link';
import { type Library, platformatic } from '../connection/platformatic';

export const DESCRIBE_CONFIGS: Api = { name: 'DescribeConfigs', key: 32, version: 4, timeoutMs: CALL_TIMEOUT_MS };
const TOPIC_RESOURCE = 2;
const SET_ON_THE_TOPIC = 1;
const KEYS = ['retention.ms', 'cleanup.policy', 'message.timestamp.type'];

type Config = Library.describeConfigsV4.DescribeConfigsResponseConfig;
export type TopicConfigs = Map<string, readonly Config[]>;

/** Leaves out the topics that the broker won't describe. Gives nothing where the cluster can't be asked. */
export async function lookUpConfigs(links: BrokerLinks, topics: readonly string[]): Promise<TopicConfigs | undefined> {
  const api = platformatic().describeConfigsV4;
  const found: TopicConfigs = new Map();
  for (const chunk of chunksOf([...new Set(topics)])) {
    const request = (): Library.Writer =>
      api.createRequest(
        chunk.map((resourceName) => ({ resourceType: TOPIC_RESOURCE, resourceName, configurationKeys: KEYS })),
        false,
        false,
      );
    const response = await links.askAny((link) => link.call(DESCRIBE_CONFIGS, request(), parserOf(api)));
    if (!response) return undefined;
    for (const { errorCode, resourceName, configs } of response.results) {
      if (errorCode === 0) found.set(resourceName, configs);
    }
  }
  return found;
}

export function retentionIn(configs: readonly Config[]): Retention | undefined {
  const [retentionMs, policy, stamping] = KEYS.map((key) => configs.find(({ name }) => name === key)?.value);
  if (!retentionMs) return undefined;
  const isDeleting = Number(retentionMs) >= 0 && (policy ?? 'delete').includes('delete');
  return { retentionMs: isDeleting ? Number(retentionMs) : Infinity, isStampedByBroker: stamping === 'LogAppendTime' };
}

/** A topic that doesn't set a value shows the broker's, which could otherwise be read only with a right on the cluster. */
export function defaultRetentionIn(topics: TopicConfigs): Retention | undefined {
  return retentionIn([...topics.values()].flat().filter(({ configSource }) => configSource !== SET_ON_THE_TOPIC));
}
