import type { Fault } from '../core/fault';
import type { PartitionOffset } from './cluster';

export interface ShardListener {
  onAssigned(shards: readonly number[]): void;
  /** The handover waits for the promise. With `lost`, another worker may own the shards already. */
  onRevoked(shards: readonly number[], lost: boolean): Promise<void>;
  /** Joining or staying in the consumer group failed, and is being tried again. */
  onTrouble(fault: Fault): void;
}

/** A place in the consumer group whose partitions are the shards. */
export interface Membership {
  /** Rejects with a `Fault`, and may then be called again. */
  join(checkpointTopic: string, listener: ShardListener): Promise<void>;
  /** For lag tools only. Gives whether the broker took them. */
  publishOffsets(offsets: readonly PartitionOffset[]): Promise<boolean>;
  leave(): Promise<void>;
}
