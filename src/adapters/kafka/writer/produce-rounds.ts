import type { OutgoingRecord } from '../../../ports/writer';

/** These keep a round within one of librdkafka's batches, of a million bytes or 10,000 records. */
const ROUND_BYTES = 950_000;
/** This is more than the framing of a record and of its batch together. */
export const RECORD_OVERHEAD_BYTES = 100;
const HEADER_OVERHEAD_BYTES = 5;

export function sizeOf({ key, value, headers }: OutgoingRecord): number {
  let bytes = value.length + (key?.length ?? 0);
  for (const header of headers ?? []) {
    bytes += HEADER_OVERHEAD_BYTES + Buffer.byteLength(header.name) + (header.value?.length ?? 0);
  }
  return bytes;
}

/**
 * Cuts records into rounds that give no partition more than one batch, each to be flushed before the next. While a
 * second batch waits for the first, librdkafka's broker thread spins, and it would not send both at once anyway.
 * A topic's `max.message.bytes` limits the batch, and is learnt from refusals, since reading it takes a further right.
 */
export class ProduceRounds {
  private readonly limitsBytes = new Map<string, number>();

  cut(records: readonly OutgoingRecord[]): (readonly OutgoingRecord[])[] {
    const rounds: (readonly OutgoingRecord[])[] = [];
    const bytesByTopic = new Map<string, number[]>();
    let start = 0;
    for (let index = 0; index < records.length; index++) {
      const { topic, partition } = records[index];
      const bytes = RECORD_OVERHEAD_BYTES + sizeOf(records[index]);
      const usedBytes = bytesByTopic.get(topic)?.[partition] ?? 0;
      if (usedBytes > 0 && usedBytes + bytes > this.limitOf(topic)) {
        rounds.push(records.slice(start, index));
        start = index;
        bytesByTopic.clear();
      }
      let byPartition = bytesByTopic.get(topic);
      if (!byPartition) bytesByTopic.set(topic, (byPartition = []));
      byPartition[partition] = (byPartition[partition] ?? 0) + bytes;
    }
    return [...rounds, records.slice(start)];
  }

  /** Halves the topic's batches. Gives false if they hold only one record already. */
  shrink(topic: string, refusedBatchBytes: number): boolean {
    if (this.limitOf(topic) < RECORD_OVERHEAD_BYTES) return false;
    this.limitsBytes.set(topic, Math.min(this.limitOf(topic), refusedBatchBytes) / 2);
    return true;
  }

  limitOf(topic: string): number {
    return this.limitsBytes.get(topic) ?? ROUND_BYTES;
  }
}
