import { partitionsOfTopic } from '../../pipeline/restore/start-offsets';
import type { SourceTopic, TaskView, WorkerView } from '../../pipeline/status/views';
import type { Cluster, ConsumerGroupMember } from '../../ports/cluster';
import type { Settings } from '../../settings/settings';
import { readStoredState } from '../../storage/checkpoints/checkpoint-feed';
import type { StoredState } from '../../storage/checkpoints/checkpoint-table';
import type { KafkaAccess } from '../kafka-access';
import { plannerFor } from '../source-topics';
import type { WorkerSummary } from './api';

/** Who was in the consumer group when the broker last said so. */
export interface MemberList {
  readonly members: readonly ConsumerGroupMember[];
  readonly seenAtMs: number;
  /** When a later request for the list last failed. */
  readonly failedAtMs?: number;
}

/** Where a topic's logs begin and end, by partition. */
export interface LogEnds {
  readonly startOffsets: readonly (number | undefined)[];
  readonly endOffsets: readonly (number | undefined)[];
}

/** All that is known of the consumer group at one moment, to a worker or to a command. */
export interface ConsumerGroupState {
  readonly settings: Settings;
  readonly nowMs: number;
  readonly topics: ReadonlyMap<string, SourceTopic>;
  readonly stored: StoredState | undefined;
  readonly memberList: MemberList | undefined;
  readonly maxBatchSize: number;
  /** The worker that answers. Absent for a command. */
  readonly self?: {
    readonly summary: WorkerSummary;
    readonly tasks: ReadonlyMap<string, readonly TaskView[]>;
    readonly noticesOf: WorkerView['noticesOf'];
  };
  /** Only of the topics for which the broker has just been asked. */
  readonly logEnds?: ReadonlyMap<string, LogEnds>;
}

export async function logEndsOf(
  ask: Cluster['offsets'],
  topics: readonly SourceTopic[],
): Promise<Map<string, LogEnds>> {
  const partitions = topics.flatMap(({ plan, partitionCount }) => partitionsOfTopic(plan.topic, partitionCount));
  const [starts, ends] = [await ask(partitions, 'earliest'), await ask(partitions, 'latest')];
  let next = 0;
  return new Map(
    topics.map(({ plan, partitionCount }) => {
      const [from, to] = [next, (next += partitionCount)];
      return [plan.topic, { startOffsets: starts.slice(from, to), endOffsets: ends.slice(from, to) }];
    }),
  );
}

/** The consumer group as Kafka alone shows it. The checkpoints are read first, so that no lag comes out too low. */
export async function readConsumerGroup(kafka: KafkaAccess, settings: Settings): Promise<ConsumerGroupState> {
  const { cluster, reader, clock } = kafka;
  const stored = await readStoredState(cluster, reader, clock, settings.groupId);
  const topics = sourceTopicsOf(await cluster.listTopics(), stored?.topics() ?? [], settings);
  const [logEnds, members] = await Promise.all([
    logEndsOf((...query) => cluster.offsets(...query), [...topics.values()]),
    // Without a checkpoint topic no worker has ever joined.
    stored ? cluster.consumerGroupMembers(settings.groupId) : [],
  ]);
  const nowMs = clock.nowMs();
  const memberList = { members, seenAtMs: nowMs };
  return { settings, nowMs, topics, stored, memberList, maxBatchSize: reader.maxBatchSize, logEnds };
}

function sourceTopicsOf(
  partitionCounts: ReadonlyMap<string, number>,
  storedTopics: readonly string[],
  settings: Settings,
): Map<string, SourceTopic> {
  const planned = plannerFor(settings)([...partitionCounts.keys()]);
  // Someone who gives only the broker and the group id still wants to see the consumer group's topics.
  if (!storedTopics.some((topic) => planned.has(topic))) {
    const { startFrom, maxConcurrency } = settings.rules[0];
    for (const topic of storedTopics.filter((name) => partitionCounts.has(name))) {
      planned.set(topic, { topic, outputs: [], startFrom, maxConcurrency, fault: undefined });
    }
  }
  return new Map(
    [...planned].map(([topic, plan]) => [topic, { plan, partitionCount: partitionCounts.get(topic) ?? 0 }]),
  );
}
