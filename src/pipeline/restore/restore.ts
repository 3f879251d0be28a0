import type { Checkpoint, TaskProgress } from '../../storage/checkpoints/checkpoint';
import type { WorkerContext } from '../context';
import { firstGeneration, startGeneration, type CheckpointOf, type LiveTopic, type Position } from './layout';
import { fitOutputs } from './output-changes';
import { forTopicId, freshTaskProgress, isRecreated, onlyPartitions, withPartitions } from './task-progress';
import { allAnswered, startsByOffset, startsByTime } from './start-offsets';

/** What a task starts from. */
export interface Restored {
  /** It fits the topic as it is now, and the present settings. */
  readonly progress: TaskProgress;
  /** The topic was recreated since the checkpoint. */
  readonly isRecreated: boolean;
  /** By partition, the offset to which its log was cut back since the checkpoint. */
  readonly cuts: ReadonlyMap<number, number>;
}

/** It is committed before anything is read, so that `start_from: latest` is decided only once. */
export async function firstPosition(topic: LiveTopic, peers: CheckpointOf, context: WorkerContext): Promise<Position> {
  const { bounds, findOffsets, clock } = context;
  const offsets = await context.findStart(topic);
  const starts = bounds ? await startsByTime(topic.plan.topic, offsets, findOffsets) : startsByOffset(offsets);
  const progress = freshTaskProgress(topic.plan.outputs, topic.id, starts, clock.nowMs());
  return startGeneration(progress, topic, firstGeneration(topic, peers));
}

/** Rejects with a `Fault`. */
export async function restore(stored: Checkpoint, topic: LiveTopic, context: WorkerContext): Promise<Restored> {
  const { taskCount, partitionCount } = stored.layout;
  const current = forTopicId(stored, topic.id);
  const present = onlyPartitions(current, (partition) => partition < topic.partitionCount);
  const cuts = await findCuts(present, topic.plan.topic, context);
  const whole = taskCount === 1 ? withPartitions(current, Math.max(partitionCount, topic.partitionCount)) : current;
  return { progress: await fitOutputs(whole, topic, context), cuts, isRecreated: isRecreated(stored, topic.id) };
}

/** A log that was cut and has grown again looks like any other, except to the broker's record of leader epochs. */
async function findCuts(
  { partitions }: TaskProgress,
  topic: string,
  { cluster }: WorkerContext,
): Promise<Map<number, number>> {
  const asked = partitions.flatMap(({ partition, lastRead }) => (lastRead ? [{ topic, partition, ...lastRead }] : []));
  const cuts = new Map<number, number>();
  if (asked.length === 0) return cuts;
  allAnswered(topic, await cluster.epochEnds(asked)).forEach((end, index) => {
    if (end !== 'unknown' && end < asked[index].endOffset) cuts.set(asked[index].partition, end);
  });
  return cuts;
}
