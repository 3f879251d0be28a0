import { isSameTimeField, type OutputSpec } from '../core/output-spec';
import { freshProgress, type OutputProgress } from '../core/progress';
import type { OutputCheckpoint, PartitionCheckpoint, Standing } from './checkpoint';

function outputsOf(specs: readonly OutputSpec[]): OutputCheckpoint[] {
  return specs.map((spec) => ({ topic: spec.outputTopic, timeField: spec.timeField, runRows: [] }));
}

function partitionAt(partition: number, position: number, outputs: OutputProgress[]): PartitionCheckpoint {
  return {
    partition,
    position,
    runStartOffset: position,
    runMessages: 0,
    offsetsLost: 0,
    offsetsTruncated: 0,
    unknownIds: [],
    outputs,
  };
}

/** A topic from which nothing has been read. */
export function freshStanding(
  specs: readonly OutputSpec[],
  topicId: string | undefined,
  offsets: readonly number[],
  openFromMs?: (spec: OutputSpec) => number,
): Standing {
  const partitions = offsets.map((offset, partition) =>
    partitionAt(
      partition,
      offset,
      specs.map((spec) => freshProgress(offset, openFromMs?.(spec))),
    ),
  );
  return { topicId, outputs: outputsOf(specs), partitions };
}

/**
 * For each output, the stored one that it continues. A name that is gone is paired with a name that is new, so that
 * renaming an output, as `{window_size}` does with a change of size, loses no open window.
 */
function pairOutputs(stored: readonly OutputCheckpoint[], specs: readonly OutputSpec[]): (number | undefined)[] {
  const spare = stored
    .map((_, index) => index)
    .filter((index) => !specs.some((spec) => spec.outputTopic === stored[index].topic));
  return specs.map((spec) => {
    const same = stored.findIndex((output) => output.topic === spec.outputTopic);
    return same >= 0 ? same : spare.shift();
  });
}

/** Fits what was stored to the present settings and topic, as the start of a new run. */
export function carryOver(stored: Standing, specs: readonly OutputSpec[], topicId: string | undefined): Standing {
  const isRecreated = topicId !== undefined && stored.topicId !== undefined && topicId !== stored.topicId;
  const pairs = pairOutputs(stored.outputs, specs);
  const partitions = stored.partitions.map((entry): PartitionCheckpoint => {
    const position = isRecreated ? 0 : entry.position;
    const outputs = pairs.map((pair, index): OutputProgress => {
      if (pair === undefined) return freshProgress(position);
      const progress = entry.outputs[pair];
      if (isRecreated) return { ...progress, replayOffset: 0, futureSpans: [], eras: [] };
      const { timeField } = stored.outputs[pair];
      if (isSameTimeField(timeField, specs[index].timeField)) return progress;
      return { ...progress, eras: [...progress.eras, { beforeOffset: position, timeField }] };
    });
    return { ...partitionAt(entry.partition, position, outputs), unknownIds: isRecreated ? [] : entry.unknownIds };
  });
  return { topicId: topicId ?? stored.topicId, outputs: outputsOf(specs), partitions };
}

/** Adds the missing partitions below `partitionCount`, to be read from their start. What has closed stays closed. */
export function withPartitions(standing: Standing, partitionCount: number): Standing {
  const known = new Map(standing.partitions.map((entry) => [entry.partition, entry]));
  const closedMs = standing.outputs.map((_, output) => {
    const times = standing.partitions.flatMap((entry) => entry.outputs[output].openFromMs ?? []);
    return times.length > 0 ? Math.max(...times) : undefined;
  });
  const partitions = Array.from(
    { length: partitionCount },
    (_, partition) =>
      known.get(partition) ??
      partitionAt(
        partition,
        0,
        closedMs.map((openFromMs) => freshProgress(0, openFromMs)),
      ),
  );
  return { ...standing, partitions };
}

export function onlyPartitions(standing: Standing, isWanted: (partition: number) => boolean): Standing {
  const { topicId, outputs, partitions } = standing;
  return { topicId, outputs, partitions: partitions.filter((entry) => isWanted(entry.partition)) };
}
