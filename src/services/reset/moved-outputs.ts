import type { LiveTopic } from '../../pipeline/restore/layout';
import { freshProgress } from '../../core/aggregation/progress';
import { isRecreated, withPartitions } from '../../pipeline/restore/task-progress';
import type { Checkpoint, TaskProgress } from '../../storage/checkpoints/checkpoint';

/** Puts the outputs of `moved` where it has them. All else stays: the partitions' positions, and the other outputs. */
export function withMovedOutputs(stored: TaskProgress, moved: TaskProgress): TaskProgress {
  const movedIndexOf = (topic: string): number => moved.outputs.findIndex((output) => output.topic === topic);
  const added = moved.outputs.filter(({ topic }) => !stored.outputs.some((output) => output.topic === topic));
  const outputs = [...stored.outputs, ...added].map((output) => {
    const index = movedIndexOf(output.topic);
    return index < 0 ? output : { ...output, timeField: moved.outputs[index].timeField };
  });
  const partitions = stored.partitions.map((entry) => ({
    ...entry,
    outputs: outputs.map(({ topic }, index) =>
      movedIndexOf(topic) < 0
        ? entry.outputs[index]
        : // A topic that was recreated may have fewer partitions than its checkpoint.
          (moved.partitions.at(entry.partition)?.outputs[movedIndexOf(topic)] ?? freshProgress(entry.position)),
    ),
    parked: entry.parked.filter(({ topic }) => movedIndexOf(topic) < 0),
  }));
  return { topicId: stored.topicId, outputs, partitions };
}

/** Throws if the checkpoint of task 0 is of other logs than those whose offsets an output is about to get. */
export function checkSameLogs(first: Checkpoint, topic: LiveTopic): void {
  const hasGrown = first.layout.taskCount > 1 && first.layout.partitionCount < topic.partitionCount;
  if (!hasGrown && !isRecreated(first, topic.id)) return;
  throw new Error(
    `${first.topic} has ${hasGrown ? 'gained partitions' : 'been recreated'} since its checkpoint, so one output ` +
      "can't be moved alone. Let a worker take the topic once, or leave out --output to move them all.",
  );
}

/** One task's checkpoint with the outputs moved. Its generation stays, since its snapshots are still in use. */
export function checkpointWithMovedOutputs(stored: Checkpoint, moved: TaskProgress): Checkpoint {
  const { layout, handoff } = stored;
  const isWhole = layout.taskCount === 1;
  const partitionCount = isWhole ? Math.max(layout.partitionCount, moved.partitions.length) : layout.partitionCount;
  return {
    ...stored,
    ...withMovedOutputs(isWhole ? withPartitions(stored, partitionCount) : stored, moved),
    layout: { ...layout, partitionCount },
    handoff: handoff && withMovedOutputs(handoff, moved),
  };
}
