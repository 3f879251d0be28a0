import type { GroupLabel } from '../columns';
import type { DropReason } from '../ledger';
import type { RecordBatch } from '../record-batch';

const REMEMBERED_STEPS = 10_000;

/** A record that a notice can point to. */
export interface ExampleRecord {
  readonly partition: number;
  readonly offset: number;
  /** The time that the output gave it, or NaN. */
  readonly timeMs: number;
  /** Negative where it has none. */
  readonly kafkaTimestampMs: number;
}

export function exampleAt(batch: RecordBatch, index: number, timeMs: number): ExampleRecord {
  const { partition, offsets, timestampsMs } = batch;
  return { partition, offset: offsets[index], timeMs, kafkaTimestampMs: timestampsMs[index] };
}

/** A partition that is read to its end, and whose time keeps the watermark from moving on. */
export interface Laggard {
  readonly partition: number;
  readonly timeMs: number;
  /** How far it is behind the partition with the highest time. */
  readonly behindMs: number;
}

/**
 * What one output has seen since its task began, for the notices. Replayed records are left out. It is updated once for
 * each slice of a batch, each dropped record and each row, so a record that is aggregated costs nothing.
 */
export class Evidence {
  /** Of a record with several samples, each counts. */
  recordCount = 0;
  hasSamples = false;
  readonly dropCounts: Partial<Record<DropReason, number>> = {};
  readonly lastDrops: Partial<Record<DropReason, ExampleRecord>> = {};
  /** The `window_expires` that would have kept every late record. Whoever reads it may set it back to 0. */
  neededExpiresMs = 0;
  /** A recent record that had a usable time. */
  lastTimed: ExampleRecord | undefined = undefined;
  /** Windows and groups that held records, also those that `min_sample_action: skip` left without a row. */
  rowCount = 0;
  /** Those of them with fewer records than `min_sample_size`. */
  smallRowCount = 0;
  /** The latest group that had records in two partitions within one window, and how many rows were like that. */
  spreadGroup: { readonly group: GroupLabel; readonly partitions: readonly [number, number] } | undefined = undefined;
  spreadRowCount = 0;
  /** Rows that lack a sample which came too far out of order. */
  disorderedRowCount = 0;
  /** By counter field. Old steps count for less and less. */
  readonly counterSteps = new Map<string, { steps: number; resets: number }>();

  noteDrop(reason: DropReason, example: ExampleRecord): void {
    this.dropCounts[reason] = (this.dropCounts[reason] ?? 0) + 1;
    this.lastDrops[reason] = example;
  }

  noteSteps(field: string, steps: number, resets: number): void {
    let known = this.counterSteps.get(field);
    if (!known) this.counterSteps.set(field, (known = { steps: 0, resets: 0 }));
    const weight = known.steps > REMEMBERED_STEPS ? 0.5 : 1;
    known.steps = weight * known.steps + steps;
    known.resets = weight * known.resets + resets;
  }
}
