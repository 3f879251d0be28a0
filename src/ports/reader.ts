import type { Fault } from '../core/fault';
import type { RecordBatch } from '../core/record-batch';

export interface ReadTarget {
  readonly topic: string;
  /** As `Cluster.describeTopics` gives it. A reader delivers nothing that it knows to be of another id. */
  readonly topicId: string | undefined;
  readonly partition: number;
}

/** Why a cursor stopped by itself. */
export type ReadStop =
  /** The offset is outside the partition's log, or the topic now has another id. */
  | { readonly kind: 'out_of_range' }
  /** The log was cut back to `offset` by a leader change, below what had been delivered. */
  | { readonly kind: 'truncated'; readonly offset: number }
  /** No rights, a corrupt batch, or one past the size limit. */
  | { readonly kind: 'fault'; readonly fault: Fault };

/** Called only while its cursor is started, never from inside a call to the cursor. It does not throw. */
export interface PartitionSink {
  onBatch(batch: RecordBatch): void;
  /**
   * The broker has just said that the partition's high watermark is `endOffset`. It comes about once a second or more
   * often for as long as the broker answers, with or without new records, and after the batches that came with it.
   */
  onEnd(endOffset: number): void;
  /** The partition's leader could not be reached or did not serve it. The reader keeps trying. */
  onInterrupted(): void;
  onStop(reason: ReadStop): void;
}

/** A place in one partition. Its methods are cheap, and may be called from inside the sink. */
export interface Cursor {
  /** Delivers from `offset` on, each record once, and nothing that was fetched for an earlier start. */
  start(offset: number): void;
  /** Delivers nothing more, from this moment until the next start. */
  stop(): void;
  close(): void;
}

/** Reads committed records by manual assignment. A partition has at most one open cursor. */
export interface Reader {
  /** The most records in one batch. */
  readonly maxBatchSize: number;
  /** The cursor begins stopped. */
  open(target: ReadTarget, sink: PartitionSink): Cursor;
  close(): Promise<void>;
}
