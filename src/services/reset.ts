import { Fault } from '../core/fault';
import type { OutputSpec } from '../core/output-spec';
import type { Checkpoint } from '../storage/checkpoints/checkpoint';
import type { CheckpointFeed } from '../storage/checkpoints/checkpoint-feed';
import { encodeCheckpoint } from '../storage/checkpoints/checkpoint-codec';
import { checkpointKey } from '../storage/checkpoints/checkpoint-table';
import type { Ports } from '../pipeline/context';
import { firstGeneration, startGeneration, type LiveTopic } from '../pipeline/restore/layout';
import { shardOf } from '../storage/names';
import { freshTaskProgress } from '../pipeline/restore/task-progress';
import { allAnswered, partitionsOfTopic, startsByOffset, startsByTime } from '../pipeline/restore/start-offsets';

export type ResetTarget = 'earliest' | 'latest' | number;

export interface ResetResult {
  readonly before: ReadonlyMap<number, number>;
  readonly after: readonly number[];
}

/** Starts the topic afresh at the target: its open windows, what has closed and its ledger are forgotten. */
export async function resetTopic(
  topic: LiveTopic,
  target: ResetTarget,
  feed: CheckpointFeed,
  { cluster, clock, openWriter }: Pick<Ports, 'cluster' | 'clock' | 'openWriter'>,
): Promise<ResetResult> {
  const { plan, id, partitionCount } = topic;
  const { table } = feed;
  // A time is moved back to the start of the longest step, so that the first rows are of whole windows.
  const longestStepMs = Math.max(...plan.outputs.map((spec) => spec.windowStepMs));
  const startMs = typeof target === 'number' ? target - (target % longestStepMs) : undefined;
  const query = startMs ?? (target === 'latest' ? 'stable' : 'earliest');
  const offsets = allAnswered(plan.topic, await cluster.offsets(partitionsOfTopic(plan.topic, partitionCount), query));
  const openFromMs =
    startMs === undefined
      ? undefined
      : ({ windowStepMs }: OutputSpec): number => Math.ceil(startMs / windowStepMs) * windowStepMs;

  const starts =
    startMs === undefined
      ? startsByOffset(offsets)
      : await startsByTime(plan.topic, offsets, (partitions, at) => cluster.offsets(partitions, at));

  const shard = shardOf(plan.topic, 0, table.place.shardCount);
  const writer = await openWriter(shard);
  try {
    await feed.catchUpFully(shard);
    const groups = table.tasksOf(plan.topic);
    for (const { fault } of groups) if (fault) throw fault;
    const peer = (group: number): Checkpoint | undefined => table.readableCheckpointOf(plan.topic, group);
    const generation = Math.max((peer(0)?.layout.generation ?? 0) + 1, firstGeneration(topic, peer));
    const checkpoint: Checkpoint = {
      ...startGeneration(freshTaskProgress(plan.outputs, id, starts, clock.nowMs(), openFromMs), topic, generation),
      ...{ topic: plan.topic, taskIndex: 0, shardCount: table.place.shardCount, worker: 'reset' },
      ...{ runStartedAtMs: clock.nowMs(), writtenAtMs: clock.nowMs() },
    };
    const key = Buffer.from(checkpointKey(table.place, plan.topic, 0));
    const outcome = await writer.commit(
      [],
      [{ topic: table.place.topic, partition: shard, key, value: encodeCheckpoint(checkpoint) }],
    );
    if (outcome.kind !== 'committed')
      throw new Fault(outcome.fault.code, `${outcome.fault.message} Run the command again.`);
    const partitions = groups.flatMap((group) => group.checkpoint?.partitions ?? []);
    return { before: new Map(partitions.map((entry) => [entry.partition, entry.position])), after: offsets };
  } finally {
    await writer.close();
  }
}
