import { Fault } from '../../../core/fault';
import type { ReadTarget } from '../../../ports/reader';

/** Holds the open cursors by topic and partition. */
export class CursorTable<C extends { readonly target: ReadTarget }> {
  readonly all = new Set<C>();
  private readonly byTopic = new Map<string, Map<number, C>>();

  get(topic: string, partition: number): C | undefined {
    return this.byTopic.get(topic)?.get(partition);
  }

  add(cursor: C): void {
    const { topic, partition } = cursor.target;
    const partitions = this.byTopic.get(topic) ?? new Map<number, C>();
    if (partitions.has(partition)) {
      throw new Fault('internal', `Partition ${partition} of ${topic} was opened twice. Please report this.`);
    }
    this.byTopic.set(topic, partitions.set(partition, cursor));
    this.all.add(cursor);
  }

  delete(cursor: C): void {
    if (!this.all.delete(cursor)) return;
    const partitions = this.byTopic.get(cursor.target.topic);
    partitions?.delete(cursor.target.partition);
    if (partitions?.size === 0) this.byTopic.delete(cursor.target.topic);
  }
}
