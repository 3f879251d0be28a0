import type { Notice } from '../../core/notices/notice';
import type { FaultCode } from '../../core/fault';
import type { TimeField } from '../../core/output-spec';
import type { OutputProgress } from '../../core/aggregation/progress';
import type { Averages, Span } from '../../core/traffic';
import type { NameFit } from '../../plan/notices/field-names';
import type { RunReport } from '../status/reports';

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

/** How a topic's partitions are split into groups. Group 0 decides it, and each change is a new generation. */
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

/** Where one partition group stands. It is committed together with the rows that led there. */
export interface Checkpoint extends TaskProgress {
  readonly topic: string;
  readonly taskIndex: number;
  readonly layout: Layout;
  /** The partition count of the checkpoint topic, on which the choice of shard depends. */
  readonly shardCount: number;
  /** The last checkpoint of its generation: the partitions are about to be regrouped. */
  readonly sealed: boolean;
  /** Only in group 0: what the other groups of a new generation start from, until each has a checkpoint. */
  readonly handoff: TaskProgress | undefined;
  readonly worker: string;
  readonly runStartedAtMs: number;
  readonly writtenAtMs: number;
}

export type SubscriptionState = 'ACTIVE' | 'REFRESHING' | 'STOPPING';

export interface MissingStateNote {
  readonly message: string;
  readonly untilMs: number;
}

/** A few keys of the rows that one group of a split topic writes. No other group should have any of them. */
export interface RowKeysNote {
  readonly generation: number;
  readonly partitions: readonly number[];
  readonly outputs: readonly { readonly topic: string; readonly keys: readonly string[] }[];
}

/** What the owner of a partition group last said of it. It is for operators only: no row depends on it. */
export interface StatusNote {
  readonly worker: string;
  readonly writtenAtMs: number;
  readonly state: SubscriptionState;
  readonly error: { readonly code: FaultCode; readonly message: string } | undefined;
  /** Something worth knowing that is no error, such as that the topic has nothing numeric. */
  readonly notice: string | undefined;
  readonly notices: readonly Notice[];
  /** These three are what other workers, and the next owner, need for their notices. */
  readonly nameFits?: readonly NameFit[];
  readonly rowKeys?: RowKeysNote;
  readonly missingState?: MissingStateNote;
  /** Absent while the end offsets are unknown. */
  readonly lag: number | undefined;
  readonly averages: Readonly<Record<Span, Averages>>;
  /** The run before the checkpoint's. */
  readonly previousRun: RunReport | undefined;
}
