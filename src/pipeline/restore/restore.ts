import type { TaskProgress } from '../../storage/checkpoints/checkpoint';
import type { WorkerContext } from '../context';
import type { LiveTopic } from './layout';
import { fitOutputs } from './output-changes';
import { forTopicId, isRecreated, onlyPartitions, withPartitions } from './task-progress';
import { allAnswered } from './start-offsets';

/** What a task starts from. */
export interface Restored {
  /** It fits the topic as it is now, and the present settings. */
  readonly taskProgress: TaskProgress;
  /** The topic was recreated since the checkpoint. */
  readonly isRecreated: boolean;
  /** By partition, the offset to which its log was cut back since the checkpoint. */
  readonly cuts: ReadonlyMap<number, number>;
}

/** `partitionCount` is given where the task is to read all partitions. Rejects with a `Fault`. */
export async function restore(
  stored: TaskProgress,
  topic: LiveTopic,
  partitionCount: number | undefined,
  context: WorkerContext,
): Promise<Restored> {
  const current = forTopicId(stored, topic.id);
  const present = onlyPartitions(current, (partition) => partition < topic.partitionCount);
  const cuts = await findCuts(present, topic.plan.topic, context);
  const whole = partitionCount === undefined ? current : withPartitions(current, partitionCount);
  const taskProgress = await fitOutputs(whole, topic, context);
  return { taskProgress, cuts, isRecreated: isRecreated(stored, topic.id) };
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
