import { Fault } from '../../core/fault';
import type { LiveTopic } from './layout';
import { sleep, type Clock } from '../../ports/clock';
import type { Cluster, OffsetQuery, TopicPartition } from '../../ports/cluster';
import type { Start } from './task-progress';

/** Where a topic without a checkpoint starts, by partition. Rejects with a `Fault`. */
export type FindStart = (topic: LiveTopic) => Promise<number[]>;

type Lookup<T = number | undefined> = (partitions: readonly TopicPartition[]) => Promise<T[]>;

export function partitionsOfTopic(topic: string, partitionCount: number): TopicPartition[] {
  return Array.from({ length: partitionCount }, (_, partition) => ({ topic, partition }));
}

/** Joins the lookups made in one turn of the loop into one request: thousands of topics start together. */
export function batched<T>(clock: Clock, lookUp: Lookup<T>): Lookup<T> {
  let batch: { readonly partitions: TopicPartition[]; readonly answers: Promise<T[]> } | undefined;
  return async (partitions) => {
    if (!batch) {
      const joined: TopicPartition[] = [];
      const answers = sleep(clock, 0).then(() => {
        batch = undefined;
        return lookUp(joined);
      });
      batch = { partitions: joined, answers };
    }
    const from = batch.partitions.length;
    batch.partitions.push(...partitions);
    return (await batch.answers).slice(from, from + partitions.length);
  };
}

/** As `Cluster.offsets`, with the lookups of one turn and query joined. */
export function batchedOffsets(cluster: Cluster, clock: Clock): Cluster['offsets'] {
  const lookups = new Map<OffsetQuery, Lookup>();
  return (partitions, query) => {
    const lookUp =
      lookups.get(query) ??
      batched(clock, (joined) => {
        lookups.delete(query);
        return cluster.offsets(joined, query);
      });
    lookups.set(query, lookUp);
    return lookUp(partitions);
  };
}

export function allAnswered<T>(topic: string, offsets: readonly (T | undefined)[]): T[] {
  return offsets.map((offset) => {
    if (offset !== undefined) return offset;
    throw new Fault('broker_unreachable', `A partition of ${topic} has no leader. Check that all brokers are up.`);
  });
}

/** The consumer group's offsets, which the original leaves behind, come before `start_from`. */
export function startOffsets(cluster: Cluster, clock: Clock, groupId: string): FindStart {
  const findOffsets = batchedOffsets(cluster, clock);
  const committed = batched(clock, (partitions) => cluster.consumerGroupOffsets(groupId, partitions));
  return async ({ plan, partitionCount }) => {
    const partitions = partitionsOfTopic(plan.topic, partitionCount);
    const ofGroup = await committed(partitions);
    const isNew = ofGroup.every((offset) => offset === undefined);
    const ofLog = await findOffsets(partitions, isNew && plan.startFrom === 'latest' ? 'stable' : 'earliest');
    return allAnswered(
      plan.topic,
      ofGroup.map((offset, partition) => offset ?? ofLog[partition]),
    );
  };
}

/** Offsets that were looked up by time leave nothing out, unless retention has removed what came before them. */
export async function startsByTime(
  topic: string,
  offsets: readonly number[],
  findOffsets: Cluster['offsets'],
): Promise<Start[]> {
  const logStarts = allAnswered(topic, await findOffsets(partitionsOfTopic(topic, offsets.length), 'earliest'));
  return offsets.map((offset, partition) => ({
    offset,
    leavesRecordsOut: offset > 0 && offset <= logStarts[partition],
  }));
}

export function startsByOffset(offsets: readonly number[]): Start[] {
  return offsets.map((offset) => ({ offset, leavesRecordsOut: offset > 0 }));
}
