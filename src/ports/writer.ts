import type { Fault } from '../core/fault';
import type { RecordHeader } from '../core/record-batch';

export interface OutgoingRecord {
  readonly topic: string;
  readonly partition: number;
  readonly key: Buffer | null;
  readonly value: Buffer;
  /** It deletes its key, and `value` is not sent. */
  readonly isTombstone?: boolean;
  /** Absent: now. */
  readonly timestampMs?: number;
  readonly headers?: readonly RecordHeader[];
}

export type CommitOutcome =
  | { readonly kind: 'committed' }
  /** Certainly not committed, for a passing reason. The writer can be used again. */
  | { readonly kind: 'aborted'; readonly fault: Fault }
  /** Certainly not committed, because the broker won't take one of the records. The writer can be used again. */
  | { readonly kind: 'refused'; readonly fault: Fault }
  /** Fenced, or the outcome is unknown. Only a new writer and a fresh read of the checkpoints can tell. */
  | { readonly kind: 'lost'; readonly fault: Fault };

export interface ShardWriter {
  /** Writes all or nothing; under `at_least_once`, the checkpoints only once the records are stored. Never rejects. */
  commit(records: readonly OutgoingRecord[], checkpoints: readonly OutgoingRecord[]): Promise<CommitOutcome>;
  close(): Promise<void>;
}

/** Fences the shard's earlier writers and settles what they left open. Rejects with a `Fault`. */
export type OpenWriter = (shard: number) => Promise<ShardWriter>;
