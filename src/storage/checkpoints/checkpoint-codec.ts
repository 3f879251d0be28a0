import { Fault, messageOf } from '../../core/fault';
import {
  type Checkpoint,
  hasProgress,
  type OutputCheckpoint,
  type PartitionCheckpoint,
  type TaskProgress,
} from './checkpoint';
import {
  partitionExtra,
  partitionExtraOf,
  partitionFrom,
  partitionList,
  partitionListOf,
  timeField,
} from './partition-codec';
import { finite, flag, listOf, mapped, natural, object, objectOf, optional, text } from '../../core/shapes';

/**
 * The format is described in docs/checkpoint-format.md. A change that older readers may pass over gets a new minor
 * version, and any other a new version and a migration. Each needs a fixture.
 */
export const CHECKPOINT_VERSION = 3;
/** It is written wherever an older release could go on from it, by replay. */
const REPLAYABLE_VERSION = 1;
const STATEFUL_VERSION = 2;
const MINOR_VERSION = 3;

const UNSPLIT_START = Buffer.from(`{"version":${REPLAYABLE_VERSION},"groups":1,`);
const MAX_PARTITIONS = 1_000_000;

const output = objectOf<OutputCheckpoint>({ topic: text, timeField: optional(timeField), runRows: listOf(natural) });

const taskProgress = mapped(
  objectOf({
    topicId: optional(text),
    outputs: listOf(output),
    partitions: listOf(partitionList),
    extras: optional(listOf(partitionExtra)),
  }),
  ({ topicId, outputs, partitions, extras }): TaskProgress => ({
    topicId,
    outputs,
    partitions: partitions.map((list, index) => partitionFrom(list, extras?.[index])),
  }),
);

/** Stored keys keep their first names: `group` is the task's index, `groups` their count, and `bequest` the handoff. */
const heading = objectOf({
  groups: natural,
  generation: natural,
  partitionCount: natural,
  shards: natural,
  sealed: flag,
  topic: text,
  group: natural,
  worker: text,
  runStartedAtMs: finite,
  writtenAtMs: finite,
  bequest: optional(taskProgress),
});

function storedFormOf({ topicId, outputs, partitions }: TaskProgress): Record<string, unknown> {
  return { topicId, outputs, partitions: partitions.map(partitionListOf), extras: partitions.map(partitionExtraOf) };
}

function hasOutputAhead({ position, outputs }: PartitionCheckpoint): boolean {
  return outputs.some((output) => output.position > position);
}

/** The oldest from which a release that reads it can go on rightly. */
function versionFor(checkpoint: Checkpoint): number {
  if (checkpoint.partitions.some(hasOutputAhead) || checkpoint.handoff?.partitions.some(hasOutputAhead))
    return CHECKPOINT_VERSION;
  // An older release would write the whole of a window again that is partly closed, and lose state per series.
  return hasProgress(checkpoint, (one) => one.partlyClosed ?? one.series) ? STATEFUL_VERSION : REPLAYABLE_VERSION;
}

export function encodeCheckpoint(checkpoint: Checkpoint): Buffer {
  const { layout, handoff } = checkpoint;
  const { topicId, outputs, partitions, extras } = storedFormOf(checkpoint);
  return Buffer.from(
    JSON.stringify({
      version: versionFor(checkpoint),
      groups: layout.taskCount,
      minor: MINOR_VERSION,
      generation: layout.generation,
      partitionCount: layout.partitionCount,
      shards: checkpoint.shardCount,
      sealed: checkpoint.sealed,
      topic: checkpoint.topic,
      group: checkpoint.taskIndex,
      worker: checkpoint.worker,
      runStartedAtMs: checkpoint.runStartedAtMs,
      writtenAtMs: checkpoint.writtenAtMs,
      topicId,
      outputs,
      partitions,
      extras,
      bequest: handoff && storedFormOf(handoff),
    }),
  );
}

/** True only if the topic has one task. It spares parsing the checkpoints of other workers' topics. */
export function isPlainlyUnsplit(value: Buffer): boolean {
  return value.length > UNSPLIT_START.length && UNSPLIT_START.compare(value, 0, UNSPLIT_START.length) === 0;
}

function checkSense({ outputs, partitions }: TaskProgress, partitionCount: number): void {
  if (new Set(partitions.map((entry) => entry.partition)).size !== partitions.length)
    throw new Error('a partition is repeated');
  for (const entry of partitions) {
    if (entry.partition >= partitionCount) throw new Error('a partition is out of range');
    if (entry.outputs.length !== outputs.length) throw new Error('a partition lacks an output');
  }
}

/** `place` names the record in the message of the `Fault` that is thrown if it can't be used. */
export function decodeCheckpoint(value: Buffer, place: string): Checkpoint {
  try {
    const fields = object(JSON.parse(value.toString()));
    if (natural(fields.version) < 1 || natural(fields.version) > CHECKPOINT_VERSION) {
      throw new Fault(
        'checkpoint_unreadable',
        `The checkpoint ${place} has format version ${Number(fields.version)}, and this release reads up to version ` +
          `${CHECKPOINT_VERSION}. It is left as it is. Run the release that wrote it, or a later one.`,
      );
    }
    const { group, groups, generation, partitionCount, shards, bequest: handoff, ...rest } = heading(fields);
    const own = taskProgress(fields);
    if (group >= groups || groups > partitionCount || partitionCount > MAX_PARTITIONS || own.partitions.length === 0) {
      throw new Error('its groups make no sense');
    }
    for (const each of handoff ? [own, handoff] : [own]) checkSense(each, partitionCount);
    const layout = { generation, taskCount: groups, partitionCount };
    return { ...rest, ...own, taskIndex: group, shardCount: shards, layout, handoff };
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw new Fault(
      'checkpoint_unreadable',
      `The checkpoint ${place} is damaged (${messageOf(error)}). It is left as it is. To go on from the group's ` +
        "offsets, without the windows that were open, write a tombstone for that key and, if it doesn't end in /0, for the one that does.",
    );
  }
}
