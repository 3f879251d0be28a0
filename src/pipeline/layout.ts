import type { TopicPlan } from '../plan/rule';
import type { Checkpoint, Layout, Standing } from './checkpoint';
import { forTopicId, joined, onlyPartitions, withPartitions } from './standing';

/** The part of a checkpoint that says where a partition group stands, without who wrote it and when. */
export type Position = Standing & Pick<Checkpoint, 'layout' | 'sealed' | 'bequest'>;

/** A source topic as the broker has it now. */
export interface LiveTopic {
  readonly plan: TopicPlan;
  readonly id: string | undefined;
  readonly partitionCount: number;
}

/** What the feed has of another partition group of the same topic. */
type CheckpointOf = (group: number) => Checkpoint | undefined;

export type Step =
  /** Nothing is stored: look up where to start, and `found` the topic. */
  | { readonly kind: 'found' }
  | { readonly kind: 'write'; readonly position: Position }
  | { readonly kind: 'run'; readonly position: Position }
  | { readonly kind: 'wait' }
  /** The topic has fewer groups now. */
  | { readonly kind: 'retire' };

export function partitionsOf({ groupCount, partitionCount }: Layout, group: number): number[] {
  const boundary = (index: number): number => Math.floor((index * partitionCount) / groupCount);
  return Array.from({ length: boundary(group + 1) - boundary(group) }, (_, index) => boundary(group) + index);
}

/** The first checkpoint of a generation, from the standing of all partitions. It belongs to group 0. */
export function found(all: Standing, topic: LiveTopic, generation: number): Position {
  const partitionCount = Math.max(topic.partitionCount, all.partitions.length);
  const layout = { generation, partitionCount, groupCount: Math.min(topic.plan.maxConcurrency, partitionCount) };
  const whole = withPartitions(all, partitionCount);
  const own = new Set(partitionsOf(layout, 0));
  return {
    ...onlyPartitions(whole, (partition) => own.has(partition)),
    layout,
    sealed: false,
    bequest: layout.groupCount > 1 ? onlyPartitions(whole, (partition) => !own.has(partition)) : undefined,
  };
}

function fits(layout: Layout, topic: LiveTopic): boolean {
  const partitionCount = Math.max(topic.partitionCount, layout.partitionCount);
  if (layout.groupCount !== Math.min(topic.plan.maxConcurrency, partitionCount)) return false;
  return layout.groupCount === 1 || layout.partitionCount === partitionCount;
}

/**
 * What a partition group does next. Groups commit apart, so regrouping goes in turns that each can see in the others'
 * checkpoints: group 0 seals, then the others do, then group 0 founds a generation from all the sealed checkpoints.
 * Only the settings of group 0's owner count, so workers that disagree during a rollout can't overlap.
 */
export function nextStep(
  group: number,
  own: Checkpoint | undefined,
  checkpointOf: CheckpointOf,
  topic: LiveTopic,
): Step {
  return group === 0 ? nextStepOfFirst(own, checkpointOf, topic) : nextStepOfOther(group, own, checkpointOf(0));
}

function nextStepOfFirst(own: Checkpoint | undefined, checkpointOf: CheckpointOf, topic: LiveTopic): Step {
  if (!own) return { kind: 'found' };
  if (!own.sealed) {
    return fits(own.layout, topic)
      ? { kind: 'run', position: own }
      : { kind: 'write', position: { ...own, sealed: true } };
  }
  const { generation, groupCount } = own.layout;
  const standings: Standing[] = [];
  for (let group = 0; group < groupCount; group++) {
    const sealed = group === 0 ? own : checkpointOf(group);
    if (!sealed?.sealed || sealed.layout.generation !== generation) return { kind: 'wait' };
    standings.push(forTopicId(sealed, topic.id));
  }
  const all = joined(standings, own.writtenAtMs);
  return { kind: 'write', position: found(all, topic, generation + 1) };
}

function nextStepOfOther(group: number, own: Checkpoint | undefined, first: Checkpoint | undefined): Step {
  if (!first || group >= first.layout.groupCount) return { kind: 'retire' };
  const { layout, bequest, sealed } = first;
  if (!own || own.layout.generation < layout.generation) {
    if (!bequest) return { kind: 'wait' };
    const partitions = new Set(partitionsOf(layout, group));
    const standing = onlyPartitions(bequest, (partition) => partitions.has(partition));
    return { kind: 'write', position: { ...standing, layout, sealed, bequest: undefined } };
  }
  if (own.sealed || own.layout.generation > layout.generation) return { kind: 'wait' };
  return sealed ? { kind: 'write', position: { ...own, sealed } } : { kind: 'run', position: own };
}

/** Whether the topic is the one that the standing was taken of, with all its partitions. */
export function agreesWith(standing: Standing, topic: LiveTopic): boolean {
  return standing.topicId === topic.id && standing.partitions.every((entry) => entry.partition < topic.partitionCount);
}

/** Other groups' checkpoints are left over if an operator has removed that of group 0. */
export function firstGeneration(topic: LiveTopic, checkpointOf: CheckpointOf): number {
  let highest = 0;
  for (let group = 1; group < topic.partitionCount; group++) {
    highest = Math.max(highest, checkpointOf(group)?.layout.generation ?? 0);
  }
  return highest + 1;
}

export function isBequestNeeded({ layout }: Pick<Checkpoint, 'layout'>, checkpointOf: CheckpointOf): boolean {
  for (let group = 1; group < layout.groupCount; group++) {
    if (checkpointOf(group)?.layout.generation !== layout.generation) return true;
  }
  return false;
}
