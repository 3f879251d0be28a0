import type { PartitionEpoch, TopicPartition } from '../../../ports/cluster';
import type { BrokerLinks } from '../connection/broker-links';
import { CALL_TIMEOUT_MS } from '../client';
import { ERRORS, isDenied } from '../errors';
import { keyOf } from '../partition-lists';
import type { Api } from '../connection/kafka-socket';
import { METADATA } from '../connection/socket-link';
import { type Library, platformatic } from '../connection/platformatic';

const OFFSET_FOR_LEADER_EPOCH: Api = { name: 'OffsetForLeaderEpoch', key: 23, version: 4, timeoutMs: CALL_TIMEOUT_MS };
export const EPOCH_APIS = [METADATA, OFFSET_FOR_LEADER_EPOCH];
/** We ask as a consumer, because any other replica id would need rights on the cluster. */
const CONSUMER_REPLICA_ID = -1;
/** Only these errors pass by themselves. Waiting for any other would hold a topic for ever. */
const LEADER_IS_MOVING: readonly number[] = [
  ERRORS.ERR_UNKNOWN_TOPIC_OR_PART,
  ERRORS.ERR_LEADER_NOT_AVAILABLE,
  ERRORS.ERR_NOT_LEADER_FOR_PARTITION,
  ERRORS.ERR_REQUEST_TIMED_OUT,
  ERRORS.ERR_REPLICA_NOT_AVAILABLE,
  ERRORS.ERR_KAFKA_STORAGE_ERROR,
  ERRORS.ERR_FENCED_LEADER_EPOCH,
  ERRORS.ERR_UNKNOWN_LEADER_EPOCH,
];

export type EpochEnds = Map<PartitionEpoch, number | 'unknown'>;

interface Question {
  readonly entry: PartitionEpoch;
  /** A broker that is no longer the leader in this epoch refuses to answer. */
  readonly currentLeaderEpoch: number;
}

interface Answer extends TopicPartition {
  readonly code: number;
  readonly endOffset: number;
}

/** Leaves out the partitions whose leader gave no answer. Gives nothing where the cluster can't be asked. */
export async function lookUpEpochEnds(
  links: BrokerLinks,
  partitions: readonly PartitionEpoch[],
): Promise<EpochEnds | undefined> {
  const metadata = await links.askAny((link) => link.metadata([...new Set(partitions.map(({ topic }) => topic))]));
  if (!metadata) return undefined;
  const ends: EpochEnds = new Map();
  const byLeader = new Map<string, Map<string, Question>[]>();
  for (const entry of partitions) {
    const topic = metadata.topics.get(entry.topic);
    const leader = topic?.leaders.get(entry.partition);
    if (isDenied({ code: topic?.errorCode })) ends.set(entry, 'unknown');
    if (!leader) continue;
    // An answer doesn't name the epoch that was asked for, so a request holds each partition once.
    const requests = byLeader.get(leader.address) ?? [];
    let request = requests.find((each) => !each.has(keyOf(entry)));
    if (!request) requests.push((request = new Map<string, Question>()));
    request.set(keyOf(entry), { entry, currentLeaderEpoch: leader.epoch });
    byLeader.set(leader.address, requests);
  }
  await Promise.allSettled(
    [...byLeader].map(async ([address, requests]) => {
      for (const questions of requests) await askLeader(links, address, questions, ends);
    }),
  );
  return ends;
}

async function askLeader(
  links: BrokerLinks,
  address: string,
  questions: ReadonlyMap<string, Question>,
  ends: EpochEnds,
): Promise<void> {
  const byTopic = new Map<string, { partitionIndex: number; currentLeaderEpoch: number; leaderEpoch: number }[]>();
  for (const { entry, currentLeaderEpoch } of questions.values()) {
    const partitions = byTopic.get(entry.topic) ?? [];
    partitions.push({ partitionIndex: entry.partition, currentLeaderEpoch, leaderEpoch: entry.leaderEpoch });
    byTopic.set(entry.topic, partitions);
  }
  const topics = [...byTopic].map(([name, partitions]) => ({ name, partitions }));
  const request = platformatic().offsetForLeaderEpochV4.createRequest(CONSUMER_REPLICA_ID, topics);
  for (const answer of await links.to(address).call(OFFSET_FOR_LEADER_EPOCH, request, parseAnswers)) {
    const { code, endOffset } = answer;
    const entry = questions.get(keyOf(answer))?.entry;
    if (entry && !LEADER_IS_MOVING.includes(code))
      ends.set(entry, code === 0 && endOffset >= 0 ? endOffset : 'unknown');
  }
}

/** The library's parser takes the error code and the partition in the wrong order. */
function parseAnswers(reader: Library.Reader): Answer[] {
  reader.readInt32(); // Throttle time.
  const readTopic = (): Answer[] => {
    const topic = reader.readString();
    return reader.readArray(() => {
      const [code, partition] = [reader.readInt16(), reader.readInt32()];
      reader.readInt32(); // The epoch that ends there.
      return { topic, partition, code, endOffset: Number(reader.readInt64()) };
    });
  };
  return reader.readArray(readTopic).flat();
}
