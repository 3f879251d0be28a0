import { isSameTimeField, type OutputSpec } from '../../core/output-spec';
import { freshProgress, rewound, type OutputProgress } from '../../core/aggregation/progress';
import type {
  OutputCheckpoint,
  ParkedOutput,
  PartitionCheckpoint,
  TaskProgress,
} from '../../storage/checkpoints/checkpoint';

/** Where a topic's first run begins in one partition. */
export interface Start {
  readonly offset: number;
  /** The records before it, which are not read, may belong to the first windows. */
  readonly leavesRecordsOut: boolean;
}

export function outputsOf(specs: readonly OutputSpec[]): OutputCheckpoint[] {
  return specs.map((spec) => ({ topic: spec.outputTopic, timeField: spec.timeField, runRows: [] }));
}

export function freshPartition(partition: number, position: number, outputs: OutputProgress[]): PartitionCheckpoint {
  return {
    partition,
    position,
    runStartOffset: position,
    runMessages: 0,
    offsetsLost: 0,
    offsetsTruncated: 0,
    unknownIds: [],
    undecodable: [],
    fatesFromOffset: position,
    lastRead: undefined,
    outputs,
    parked: [],
  };
}

/** A topic from which nothing has been read. */
export function freshTaskProgress(
  specs: readonly OutputSpec[],
  topicId: string | undefined,
  starts: readonly Start[],
  nowMs: number,
  openFromMs?: (spec: OutputSpec) => number,
): TaskProgress {
  const partitions = starts.map(({ offset, leavesRecordsOut }, partition) => {
    const gap = leavesRecordsOut ? ({ fromMs: -Infinity, toMs: nowMs, openAfter: 'start' } as const) : undefined;
    const outputs = specs.map((spec) => ({ ...freshProgress(offset, openFromMs?.(spec)), gap }));
    return freshPartition(partition, offset, outputs);
  });
  return { topicId, outputs: outputsOf(specs), partitions };
}

export function isRecreated(stored: TaskProgress, topicId: string | undefined): boolean {
  return topicId !== undefined && stored.topicId !== undefined && topicId !== stored.topicId;
}

/** A topic that was recreated is read from its start. What has closed stays closed. */
export function forTopicId(stored: TaskProgress, topicId: string | undefined): TaskProgress {
  const partitions = isRecreated(stored, topicId)
    ? stored.partitions.map(({ partition, outputs, parked, offsetsLost, offsetsTruncated }) => ({
        ...freshPartition(
          partition,
          0,
          outputs.map((progress) => rewound(progress, 0)),
        ),
        parked: parked.map((output) => ({ ...output, progress: rewound(output.progress, 0) })),
        offsetsLost,
        offsetsTruncated,
      }))
    : stored.partitions;
  return { topicId: topicId ?? stored.topicId, outputs: stored.outputs, partitions };
}

/** Keeps the outputs that are wanted, and parks the others. */
export function withOnlyOutputs(
  task: TaskProgress,
  wanted: readonly Pick<OutputCheckpoint, 'topic'>[],
  nowMs: number,
): TaskProgress {
  const kept = wanted.map(({ topic }) => task.outputs.findIndex((output) => output.topic === topic));
  const partitions = task.partitions.map((entry) => {
    const gone = task.outputs.flatMap(({ topic, timeField }, index): ParkedOutput[] =>
      kept.includes(index)
        ? []
        : [{ topic, timeField, parkedAtMs: nowMs, hasSuccessor: false, progress: entry.outputs[index] }],
    );
    return { ...entry, outputs: kept.map((index) => entry.outputs[index]), parked: [...entry.parked, ...gone] };
  });
  return { topicId: task.topicId, outputs: kept.map((index) => task.outputs[index]), partitions };
}

/** Joins the progress of a topic's tasks. An output on which their owners disagreed is parked, and so resumes. */
export function joined(progresses: readonly TaskProgress[], nowMs: number): TaskProgress {
  const common = progresses[0].outputs.filter(({ topic, timeField }) =>
    progresses.every(({ outputs }) =>
      outputs.some((other) => other.topic === topic && isSameTimeField(other.timeField, timeField)),
    ),
  );
  const parts = progresses.map((task) => withOnlyOutputs(task, common, nowMs));
  return {
    topicId: parts[0].topicId,
    outputs: common.map((output) => ({ ...output, runRows: [] })),
    partitions: parts.flatMap((part) => part.partitions.map(asRunStart)),
  };
}

export function asRunStart(entry: PartitionCheckpoint): PartitionCheckpoint {
  return { ...entry, runStartOffset: entry.position, runMessages: 0 };
}

/** Adds the missing partitions below `partitionCount`, to be read from their start. What has closed stays closed. */
export function withPartitions(task: TaskProgress, partitionCount: number): TaskProgress {
  const known = new Map(task.partitions.map((entry) => [entry.partition, entry]));
  const outputs = task.outputs.map((_, output) =>
    progressBeside(task.partitions.map((entry) => entry.outputs[output])),
  );
  const parked = parkedBeside(task.partitions);
  const partitions = Array.from(
    { length: partitionCount },
    (_, partition) => known.get(partition) ?? { ...freshPartition(partition, 0, outputs), parked },
  );
  return { ...task, partitions };
}

/** The places of the parked outputs in a partition that the topic has gained. */
export function parkedBeside(partitions: readonly Pick<PartitionCheckpoint, 'parked'>[]): ParkedOutput[] {
  const all = partitions.flatMap((entry) => entry.parked);
  return [...new Map(all.map((output) => [output.topic, output])).values()].map((output) => ({
    ...output,
    progress: progressBeside(all.filter(({ topic }) => topic === output.topic).map(({ progress }) => progress)),
  }));
}

function progressBeside(others: readonly OutputProgress[]): OutputProgress {
  const timesMs = others.flatMap((progress) => progress.openFromMs ?? []);
  const addedAtOffset = others.some((progress) => progress.addedAtOffset !== undefined) ? 0 : undefined;
  const partlyClosed = others.find((progress) => progress.partlyClosed)?.partlyClosed;
  return { ...freshProgress(0, timesMs.length > 0 ? Math.max(...timesMs) : undefined), addedAtOffset, partlyClosed };
}

export function onlyPartitions(task: TaskProgress, isWanted: (partition: number) => boolean): TaskProgress {
  const { topicId, outputs, partitions } = task;
  return { topicId, outputs, partitions: partitions.filter((entry) => isWanted(entry.partition)) };
}
