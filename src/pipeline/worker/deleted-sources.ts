import { sumLedgers } from '../../core/ledger';
import type { TopicPlan } from '../../plan/rule';
import type { Checkpoint } from '../../storage/checkpoints/checkpoint';
import type { WorkerContext } from '../context';
import type { PlanTopics } from './topic-catalog';

export interface DeletedSource {
  readonly plan: TopicPlan;
  readonly taskIndex: number;
  readonly shard: number;
  readonly pendingCount: number;
}

/** A record counts once, however many outputs wait for it. */
export function pendingCountOf({ outputs, partitions }: Checkpoint): number {
  const counts = outputs.map((_, index) => sumLedgers(partitions.map((entry) => entry.outputs[index].ledger)).pending);
  return Math.max(0, ...counts);
}

/** The offsets stay, so the rows would still be right if the broker was wrong about the topic. */
export function withPendingLost(checkpoint: Checkpoint): Checkpoint {
  const partitions = checkpoint.partitions.map((entry) => ({
    ...entry,
    outputs: entry.outputs.map(({ ledger, ...progress }) => {
      const dropped = { ...ledger.dropped, lost: ledger.dropped.lost + ledger.pending };
      return { ...progress, snapshot: undefined, ledger: { ...ledger, pending: 0, dropped } };
    }),
  }));
  return { ...checkpoint, partitions };
}

/** The checkpoints with pending records that nobody will take, because their source is gone. Rejects with a `Fault`. */
export async function findDeletedSources(
  planTopics: PlanTopics,
  { catalog, cluster, feed }: WorkerContext,
): Promise<DeletedSource[]> {
  const unlisted = feed.table.topics().filter((topic) => catalog.partitionCountOf(topic) === undefined);
  const suspects = [...planTopics(unlisted).values()].flatMap((plan) =>
    feed.table.tasksOf(plan.topic).flatMap(({ taskIndex, shard, checkpoint }) => {
      const pendingCount = checkpoint ? pendingCountOf(checkpoint) : 0;
      return pendingCount > 0 ? [{ plan, taskIndex, shard, pendingCount }] : [];
    }),
  );
  if (suspects.length === 0) return [];
  // A topic is also unlisted when the right to see it is gone.
  const found = await cluster.describeTopics([...new Set(suspects.map(({ plan }) => plan.topic))]);
  return suspects.filter(({ plan }) => found.get(plan.topic) === 'missing');
}
