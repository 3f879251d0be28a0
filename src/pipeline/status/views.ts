import type { Notice } from '../../core/notices/notice';
import type { Fault } from '../../core/fault';
import type { LedgerReason } from '../../core/ledger';
import type { Traffic } from '../../core/traffic';
import type { TopicPlan } from '../../plan/rule';
import type { StoredState } from '../../storage/checkpoints/checkpoint-table';
import type { Checkpoint } from '../../storage/checkpoints/checkpoint';
import type { SubscriptionState } from '../../storage/status/note';
import type { RunReport } from '../../core/run-report';

/** Counted when a commit succeeds, so that nothing read again is counted again. */
export interface Counts {
  consumed: number;
  consumedBytes: number;
  /** A record counts once, however many outputs dropped it. */
  dropped: Record<LedgerReason, number>;
  /** From messages that were otherwise used. */
  samplesDropped: Record<LedgerReason, number>;
  /** Values that counted as missing because of what they held. */
  valuesRejected: number;
  rows: number;
  deadLetters: number;
  /** Offsets that retention removed before they were read. */
  offsetsLost: number;
  snapshotBytes: number;
  snapshotFailures: number;
}

export interface PartitionView {
  readonly partition: number;
  /** The checkpointed read position. Absent before the first checkpoint. */
  readonly position: number | undefined;
  readonly endOffset: number | undefined;
  /** The oldest offset that a restart would need. */
  readonly replayOffset: number | undefined;
  /** The oldest offset that the broker still has. */
  readonly startOffset: number | undefined;
}

/** A task that this worker owns, at this moment. */
export interface TaskView {
  readonly topic: string;
  readonly taskIndex: number;
  readonly shard: number;
  readonly state: SubscriptionState;
  readonly fault: Fault | undefined;
  readonly notice: string | undefined;
  /** Without the muted ones. */
  readonly notices: readonly Notice[];
  readonly partitions: readonly PartitionView[];
  /** Since this worker was given the task. */
  readonly counts: Readonly<Counts>;
  readonly traffic: Pick<Traffic, 'averages' | 'history'>;
  readonly checkpoint: Checkpoint | undefined;
  /** When the checkpoint was last known to hold everything read. It is the present while there is nothing to commit. */
  readonly checkpointFreshAtMs: number;
  /** The watermark, the lowest of its outputs'. Absent while it has none, or nothing waits for it. */
  readonly watermarkMs: number | undefined;
  readonly openWindows: number;
  readonly bufferBytes: number;
  /** Since when a restart would have to read records again. Absent where the topic takes no snapshots. */
  readonly savedAtMs: number | undefined;
  /** Slow: not for every scrape. */
  report(): RunReport | undefined;
}

export interface SourceTopic {
  readonly plan: TopicPlan;
  readonly partitionCount: number;
}

/** What came of the last reading of the config file. Its texts hold no secret. */
export interface ReloadState {
  readonly file: string;
  readonly trigger: 'start' | 'file' | 'signal';
  readonly atMs: number;
  /** Why the file was refused. Empty if it was taken. */
  readonly errors: readonly string[];
  /** When the rules in force were read. */
  readonly loadedAtMs: number;
  /** What that reading changed, as numbers of source topics. */
  readonly topics: { readonly added: number; readonly changed: number; readonly removed: number };
  /** The keys of the settings that have changed since the start, and take effect only at the next. */
  readonly restartNeeded: readonly string[];
}

/** A worker, for those who only look. */
export interface WorkerView {
  readonly name: string;
  /** When the loop last turned. It turns through any outage. */
  readonly lastTickMs: number;
  /** It has reached the broker, joined the consumer group and is not stopping. */
  readonly isReady: boolean;
  /** What is wrong with the worker as a whole, such as an unreachable broker or a regex that matches nothing. */
  readonly problems: readonly string[];
  /** The notices of a topic that come from the settings or the consumer group as a whole, and need no owner. */
  noticesOf(topic: string): readonly Notice[];
  /** Absent without a config file. */
  readonly lastReload?: ReloadState;
  readonly shardsOwned: number;
  readonly maxBatchSize: number;
  readonly stored: StoredState;
  /** Every source topic of the consumer group, whoever owns it. */
  sourceTopics(): ReadonlyMap<string, SourceTopic>;
  /** Each is made only when it is asked for. */
  ownTasks(): Iterable<TaskView>;
  /** By source topic, since the process started. */
  totals(): ReadonlyMap<string, Readonly<Counts>>;
}
