import type { ByteCounter } from '../../../core/byte-counter';
import { noCounts } from '../../status/counts';
import type { OutgoingRecord } from '../../../ports/writer';
import type { Counts } from '../../status/views';

const RECORD_OVERHEAD_BYTES = 200;

/** Records of one topic and, if they are rows, one schema. */
export interface OutputBatch {
  readonly schemaText: string | undefined;
  readonly records: OutgoingRecord[];
}

/** All that came of the records read since the last checkpoint. */
export interface OutboxContents {
  readonly batches: readonly OutputBatch[];
  readonly counts: Counts;
  /** These stay charged to the counter until the commit has ended. */
  readonly bytes: number;
}

export class Outbox {
  counts = noCounts();
  private batches: OutputBatch[] = [];
  private readonly open = new Map<string, OutputBatch>();
  /** Of what has not been taken. */
  bytes = 0;

  constructor(private readonly counter: ByteCounter) {}

  get isEmpty(): boolean {
    return this.batches.length === 0;
  }

  add(record: OutgoingRecord, schemaText?: string): void {
    let batch = this.open.get(record.topic);
    if (batch === undefined || batch.schemaText !== schemaText) {
      batch = { schemaText, records: [] };
      this.open.set(record.topic, batch);
      this.batches.push(batch);
    }
    batch.records.push(record);
    const bytes = RECORD_OVERHEAD_BYTES + record.value.length + (record.key?.length ?? 0);
    this.bytes += bytes;
    this.counter.charge(bytes);
  }

  take(): OutboxContents {
    const contents = { batches: this.batches, counts: this.counts, bytes: this.bytes };
    this.batches = [];
    this.open.clear();
    this.counts = noCounts();
    this.bytes = 0;
    return contents;
  }

  discard(): void {
    this.counter.charge(-this.take().bytes);
  }
}
