import type { PartitionOffset, TopicPartition } from '../../../../ports/cluster';
import type { MessageCursor } from './message-cursor';

export interface Assignee {
  incrementalAssign(partitions: PartitionOffset[]): void;
  incrementalUnassign(partitions: TopicPartition[]): void;
}

/**
 * Keeps librdkafka's assignment in step with the cursors, in two calls however many changed. It unassigns rather than
 * pauses or seeks: that voids what was prefetched at once, and leaves no state behind.
 */
export class Assignment {
  private readonly assignedGenerations = new Map<MessageCursor, number>();
  private readonly changed = new Set<MessageCursor>();

  constructor(private readonly consumer: Assignee) {}

  /** Whether what librdkafka now gives for the partition is meant for the cursor's present generation. */
  isCurrent(cursor: MessageCursor): boolean {
    return this.assignedGenerations.get(cursor) === cursor.generation;
  }

  note(cursor: MessageCursor): void {
    this.changed.add(cursor);
  }

  /** Call this only between two consume calls, because one that spanned a change would mix old and new messages. */
  apply(): void {
    if (this.changed.size === 0) return;
    const changed = [...this.changed];
    // A stopped cursor stays assigned until records pile up for it, which makes most restarts free.
    const leaving = changed.filter(
      (cursor) =>
        this.assignedGenerations.has(cursor) && (!this.isCurrent(cursor) || (!cursor.isStarted && cursor.isHolding)),
    );
    if (leaving.length > 0) {
      this.consumer.incrementalUnassign(leaving.map(({ target: { topic, partition } }) => ({ topic, partition })));
      for (const cursor of leaving) this.assignedGenerations.delete(cursor);
    }
    const joining = changed.filter((cursor) => cursor.isStarted && !this.assignedGenerations.has(cursor));
    if (joining.length > 0) {
      this.consumer.incrementalAssign(
        joining.map(({ target: { topic, partition }, fetchOffset }) => ({ topic, partition, offset: fetchOffset })),
      );
      for (const cursor of joining) this.assignedGenerations.set(cursor, cursor.generation);
    }
    this.changed.clear();
  }
}
