import type { ByteCounter } from '../../core/byte-counter';
import type { Fault } from '../../core/fault';

export interface TaskOwner {
  /** What the task's shard has waiting to be committed. */
  readonly outboxCounter: ByteCounter;
  /** Whether it was held for its memory, and has not yet got past that. */
  isOnTrial(): boolean;
  onEndOffset(partition: number, endOffset: number, nowMs: number): void;
  /** There is something to commit that should not wait. */
  onRows(): void;
  onOutboxLarge(): void;
  /** The task has closed, and what it had not handed over is gone. */
  onFailure(fault: Fault): void;
}
