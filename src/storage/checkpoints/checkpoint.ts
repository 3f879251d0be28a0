import type { OutputProgress, SnapshotAddress } from '../../core/aggregation/progress';
import type { TimeField } from '../../core/output-spec';

export type OffsetRange = readonly [first: number, last: number];

/** Where an output stood in a partition when the settings stopped asking for it. */
export interface ParkedOutput {
  readonly topic: string;
  readonly timeField: TimeField | undefined;
  readonly parkedAtMs: number;
  /** An output that was added since has begun with the records that this one left pending. */
  readonly hasSuccessor: boolean;
  readonly progress: OutputProgress;
}

export interface PartitionCheckpoint {
  readonly partition: number;
  /** The next offset to read. */
  readonly position: number;
  /** Where the run that wrote this began. */
  readonly runStartOffset: number;
  /** Messages that this run has read for the first time. */
  readonly runMessages: number;
  /** Over all runs, the offsets that retention removed before they were read. */
  readonly offsetsLost: number;
  /** Over all runs, the offsets that had been read and were then cut from the log. */
  readonly offsetsTruncated: number;
  /** Schema ids that the registry didn't know, each with the offset below which that made records undecodable. */
  readonly unknownIds: readonly (readonly [id: number, beforeOffset: number])[];
  /** The records that were undecodable, of those from `fatesFromOffset` on. All the others were decoded. */
  readonly undecodable: readonly OffsetRange[];
  readonly fatesFromOffset: number;
  /** The leader epoch of the last record read, and the offset after that record. */
  readonly lastRead: { readonly leaderEpoch: number; readonly endOffset: number } | undefined;
  /** In the order of the checkpoint's outputs. */
  readonly outputs: readonly OutputProgress[];
  readonly parked: readonly ParkedOutput[];
}

export interface OutputCheckpoint {
  readonly topic: string;
  readonly timeField: TimeField | undefined;
  /** Rows written in this run, by partition of the output topic. */
  readonly runRows: readonly number[];
}

/** How a topic's partitions are split into tasks. Task 0 decides it, and each change is a new generation. */
export interface Layout {
  readonly generation: number;
  readonly taskCount: number;
  readonly partitionCount: number;
}

/** The outputs and partitions that a run starts from. */
export interface TaskProgress {
  readonly topicId: string | undefined;
  readonly outputs: readonly OutputCheckpoint[];
  readonly partitions: readonly PartitionCheckpoint[];
}

/** Where one task stands. It is committed together with the rows that led there. */
export interface Checkpoint extends TaskProgress {
  readonly topic: string;
  readonly taskIndex: number;
  readonly layout: Layout;
  /** The partition count of the checkpoint topic, on which the choice of shard depends. */
  readonly shardCount: number;
  /** The last checkpoint of its generation: the partitions are about to be regrouped. */
  readonly sealed: boolean;
  /** Only in task 0: what the other tasks of a new generation start from, until each has a checkpoint. */
  readonly handoff: TaskProgress | undefined;
  readonly worker: string;
  readonly runStartedAtMs: number;
  readonly writtenAtMs: number;
}

/** Every progress that the checkpoint holds, those of parked outputs and of the handoff too. */
function allProgressOf({ partitions, handoff }: Pick<Checkpoint, 'partitions' | 'handoff'>): OutputProgress[] {
  const all: OutputProgress[] = [];
  for (const { outputs, parked } of handoff ? [...partitions, ...handoff.partitions] : partitions) {
    for (const progress of outputs) all.push(progress);
    for (const { progress } of parked) all.push(progress);
  }
  return all;
}

/** Whether any of `allProgressOf` passes the test. It is asked of every checkpoint, so it makes no list. */
export function hasProgress({ partitions, handoff }: Checkpoint, test: (progress: OutputProgress) => unknown): boolean {
  const isIn = ({ outputs, parked }: PartitionCheckpoint): boolean =>
    outputs.some(test) || parked.some(({ progress }) => test(progress));
  return partitions.some(isIn) || (handoff?.partitions.some(isIn) ?? false);
}

/** By id, the snapshots that a restart from the checkpoint may need. */
export function snapshotsOf(checkpoint: Checkpoint): Map<string, SnapshotAddress> {
  const addresses = new Map<string, SnapshotAddress>();
  for (const { snapshot, series } of allProgressOf(checkpoint)) {
    if (snapshot) addresses.set(snapshot.address.id, snapshot.address);
    if (series?.address) addresses.set(series.address.id, series.address);
  }
  return addresses;
}
