import type { RecordBatch } from '../../../core/record-batch';
import { Frame, isSchemaId } from '../../../formats/input/frame';
import type { SchemaId } from '../../../formats/registered-schema';

/** So many records with one id are no accident. */
export const MANY_RECORDS = 10;
const MAX_IDS_PER_PARTITION = 1000;
const frame = new Frame();

interface Hand {
  /** The record at which the partition stands, or a little before it, and the end of what has been seen. */
  offset: number;
  nextOffset: number;
  readonly counts: Map<SchemaId, number>;
}

/** The schema ids of the records that a topic's partitions have fetched and not yet taken. */
export class IdsInHand {
  private readonly hands = new Map<number, Hand>();
  /** Per partition, the records with one id that were given up with no other between them. */
  private readonly runs = new Map<number, { id: SchemaId; count: number; nextOffset: number }>();

  /** The partition stands at the record at `index`, which carries `id`. */
  survey(id: SchemaId, batch: RecordBatch, index: number): void {
    const { partition, nextOffset } = batch;
    const offset = batch.offsets[index];
    const run = this.runs.get(partition);
    if (run?.id !== id || run.nextOffset !== offset) this.runs.delete(partition);
    const hand = this.hands.get(partition);
    // A shorter batch of the same records must not make them look stray.
    if (hand && hand.nextOffset >= nextOffset && hand.offset <= offset && hand.counts.has(id)) return;
    this.hands.set(partition, { offset, nextOffset: offset, counts: new Map() });
    this.extend(batch);
  }

  /** Adds the records of `batch` that lie beyond those of its partition's last survey. */
  extend(batch: RecordBatch): void {
    const { offsets } = batch;
    const hand = this.hands.get(batch.partition);
    if (!hand) return;
    const { counts } = hand;
    for (let at = 0; at < batch.count; at++) {
      if (offsets[at] < hand.nextOffset) continue;
      const id = frame.enterValue(batch, at);
      if (!isSchemaId(id) || (counts.size >= MAX_IDS_PER_PARTITION && !counts.has(id))) continue;
      counts.set(id, (counts.get(id) ?? 0) + 1);
    }
    hand.nextOffset = Math.max(hand.nextOffset, batch.nextOffset);
  }

  idsOf(partition: number): SchemaId[] {
    return [...(this.hands.get(partition)?.counts.keys() ?? [])];
  }

  /** It includes the partition's unbroken run, since slow or large records are never many at once. */
  countOf(id: SchemaId, partition: number): number {
    let count = this.runs.get(partition)?.count ?? 0;
    for (const hand of this.hands.values()) count += hand.counts.get(id) ?? 0;
    return count;
  }

  /** For the record that was last surveyed. */
  noteGivenUp(id: SchemaId, partition: number, offset: number): void {
    const hand = this.hands.get(partition);
    if (hand) {
      hand.offset = offset + 1;
      hand.counts.set(id, (hand.counts.get(id) ?? 1) - 1);
    }
    this.runs.set(partition, { id, count: (this.runs.get(partition)?.count ?? 0) + 1, nextOffset: offset + 1 });
  }
}
