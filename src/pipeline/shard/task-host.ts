import type { ByteCounter } from '../../core/byte-counter';
import type { Fault } from '../../core/fault';
import type { Checkpoint } from '../../storage/checkpoints/checkpoint';

/** What a task's supervisor needs of its shard. */
export interface TaskHost {
  readonly id: number;
  readonly outboxCounter: ByteCounter;
  /** Whether a commit, or the snapshots that follow it, is under way. */
  readonly isWriting: boolean;
  /** The task's latest committed checkpoint. It is right only while the shard is open. */
  checkpointOf(topic: string, taskIndex: number): Checkpoint | Fault | undefined;
  onWritten(checkpoint: Checkpoint, before: Checkpoint | undefined): void;
  /** Asks for a turn before the next tick. */
  wake(): void;
  /** Takes that turn. */
  readonly resume: () => void;
}
