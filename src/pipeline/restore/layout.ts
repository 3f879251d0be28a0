import type { TopicPlan } from '../../plan/rule';
import type { Checkpoint, Layout, TaskProgress } from '../../storage/checkpoints/checkpoint';
import { forTopicId, joined, onlyPartitions, withPartitions } from './task-progress';

/** The part of a checkpoint that says where a task stands, without who wrote it and when. */
export type Position = TaskProgress & Pick<Checkpoint, 'layout' | 'sealed' | 'handoff'>;

/** A source topic as the broker has it now. */
export interface LiveTopic {
  readonly plan: TopicPlan;
  readonly id: string | undefined;
  readonly partitionCount: number;
}

/** What the feed has of another task of the same topic. */
export type CheckpointOf = (taskIndex: number) => Checkpoint | undefined;

export type Step =
  /** Nothing is stored, so the offsets to start from have to be looked up. */
  | { readonly kind: 'start' }
  | { readonly kind: 'write'; readonly position: Position }
  | { readonly kind: 'run'; readonly position: Position }
  | { readonly kind: 'wait' }
  /** The topic has fewer tasks now. */
  | { readonly kind: 'retire' };

export function partitionsOf({ taskCount, partitionCount }: Layout, taskIndex: number): number[] {
  const boundary = (index: number): number => Math.floor((index * partitionCount) / taskCount);
  return Array.from(
    { length: boundary(taskIndex + 1) - boundary(taskIndex) },
    (_, index) => boundary(taskIndex) + index,
  );
}

/** The first checkpoint of a generation, made from the progress in all partitions. It belongs to task 0. */
export function startGeneration(all: TaskProgress, topic: LiveTopic, generation: number): Position {
  const partitionCount = Math.max(topic.partitionCount, all.partitions.length);
  const layout = { generation, partitionCount, taskCount: Math.min(topic.plan.maxConcurrency, partitionCount) };
  const whole = withPartitions(all, partitionCount);
  const own = new Set(partitionsOf(layout, 0));
  return {
    ...onlyPartitions(whole, (partition) => own.has(partition)),
    layout,
    sealed: false,
    handoff: layout.taskCount > 1 ? onlyPartitions(whole, (partition) => !own.has(partition)) : undefined,
  };
}

function fits(layout: Layout, topic: LiveTopic): boolean {
  const partitionCount = Math.max(topic.partitionCount, layout.partitionCount);
  if (layout.taskCount !== Math.min(topic.plan.maxConcurrency, partitionCount)) return false;
  return layout.taskCount === 1 || layout.partitionCount === partitionCount;
}

/** A window whose rows have begun is finished by the task that began it. */
function isMidWindow({ outputs, partitions }: TaskProgress, { plan }: LiveTopic): boolean {
  const isWanted = (index: number): boolean => plan.outputs.some((spec) => spec.outputTopic === outputs[index].topic);
  return partitions.some((entry) => entry.outputs.some((progress, index) => progress.partlyClosed && isWanted(index)));
}

/**
 * What a task does next. Tasks commit apart, so a new split goes in turns that each can see in the others'
 * checkpoints: task 0 seals, then the others do, then task 0 starts a generation from all the sealed checkpoints.
 * Only the settings of task 0's owner count, so workers that disagree during a rollout can't overlap.
 */
export function nextStep(
  taskIndex: number,
  own: Checkpoint | undefined,
  checkpointOf: CheckpointOf,
  topic: LiveTopic,
): Step {
  return taskIndex === 0
    ? nextStepOfFirst(own, checkpointOf, topic)
    : nextStepOfOther(taskIndex, own, checkpointOf(0), topic);
}

function nextStepOfFirst(own: Checkpoint | undefined, checkpointOf: CheckpointOf, topic: LiveTopic): Step {
  if (!own) return { kind: 'start' };
  if (!own.sealed) {
    return fits(own.layout, topic) || isMidWindow(own, topic)
      ? { kind: 'run', position: own }
      : { kind: 'write', position: { ...own, sealed: true } };
  }
  const { generation, taskCount } = own.layout;
  const progresses: TaskProgress[] = [];
  for (let taskIndex = 0; taskIndex < taskCount; taskIndex++) {
    const sealed = taskIndex === 0 ? own : checkpointOf(taskIndex);
    if (!sealed?.sealed || sealed.layout.generation !== generation) return { kind: 'wait' };
    progresses.push(forTopicId(sealed, topic.id));
  }
  const all = joined(progresses, own.writtenAtMs);
  return { kind: 'write', position: startGeneration(all, topic, generation + 1) };
}

function nextStepOfOther(
  taskIndex: number,
  own: Checkpoint | undefined,
  first: Checkpoint | undefined,
  topic: LiveTopic,
): Step {
  if (!first || taskIndex >= first.layout.taskCount) return { kind: 'retire' };
  const { layout, handoff, sealed } = first;
  if (!own || own.layout.generation < layout.generation) {
    if (!handoff) return { kind: 'wait' };
    const partitions = new Set(partitionsOf(layout, taskIndex));
    const task = onlyPartitions(handoff, (partition) => partitions.has(partition));
    return { kind: 'write', position: { ...task, layout, sealed, handoff: undefined } };
  }
  if (own.sealed || own.layout.generation > layout.generation) return { kind: 'wait' };
  return sealed && !isMidWindow(own, topic)
    ? { kind: 'write', position: { ...own, sealed } }
    : { kind: 'run', position: own };
}

/** Whether the topic is the one that the progress was made in, with all its partitions. */
export function agreesWith(task: TaskProgress, topic: LiveTopic): boolean {
  return task.topicId === topic.id && task.partitions.every((entry) => entry.partition < topic.partitionCount);
}

/** The other tasks' checkpoints are left over if an operator has removed that of task 0. */
export function firstGeneration(topic: LiveTopic, checkpointOf: CheckpointOf): number {
  let highest = 0;
  for (let taskIndex = 1; taskIndex < topic.partitionCount; taskIndex++) {
    highest = Math.max(highest, checkpointOf(taskIndex)?.layout.generation ?? 0);
  }
  return highest + 1;
}

export function isHandoffNeeded({ layout }: Pick<Checkpoint, 'layout'>, checkpointOf: CheckpointOf): boolean {
  for (let taskIndex = 1; taskIndex < layout.taskCount; taskIndex++) {
    if (checkpointOf(taskIndex)?.layout.generation !== layout.generation) return true;
  }
  return false;
}
