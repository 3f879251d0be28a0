import { DECODED, EMPTY, FILTERED, TOMBSTONE, type Columns, type GroupLabel } from '../columns';
import type { DropReason } from '../ledger';
import type { RecordBatch } from '../record-batch';
import type { Watermark } from '../time/watermark';
import type { TimeRange, WindowGrid } from '../time/window-grid';
import type { WindowStore } from '../windows/window-store';
import { exampleAt, type Evidence } from './evidence';
import type { PartitionState } from './partition-state';
import type { WindowCloser } from './window-closer';

/** Decoded records as one output sees them. Record `r` of the columns is record `from + r` of the batch. */
export interface Slice {
  readonly batch: RecordBatch;
  readonly from: number;
  readonly columns: Columns;
  /** Absent where the Kafka timestamp is the time. */
  readonly timesMs: Float64Array | undefined;
  readonly groups: readonly GroupLabel[] | undefined;
}

/** Why a sample is in no window. `outside`: it belongs to none of those that the output is to write. */
export type Refusal = DropReason | 'filtered' | 'skipped' | 'outside';

export function isDrop(refusal: Refusal): refusal is DropReason {
  return refusal !== 'filtered' && refusal !== 'skipped' && refusal !== 'outside';
}

/** Finds out why a sample joins no window, and books the records of which none does. `index` is a place in the batch. */
export class Refusals {
  constructor(
    private readonly grid: WindowGrid,
    private readonly range: TimeRange,
    private readonly watermark: Watermark,
    private readonly store: WindowStore,
    private readonly closer: WindowCloser,
    private readonly evidence: Evidence,
    private readonly onDrop: (index: number, reason: DropReason) => void,
  ) {}

  /** For a sample with a usable time. */
  ofClosed(state: PartitionState, slice: Slice, index: number, row: number, timeMs: number, nowMs: number): Refusal {
    const { batch, columns, groups } = slice;
    const isEarlier = timeMs < this.range.fromMs || (timeMs < state.floorMs && isHistory(state, batch, index));
    if (isEarlier) this.store.addEarlier(timeMs, batch.partition, groups?.[row], columns, row);
    if (isEarlier || timeMs >= this.range.toMs) return this.outside();
    const reachedMs = Math.max(
      this.closer.reachedMs,
      Math.min(state.watermark.timeMs, this.watermark.lowestMs(nowMs, state.watermark)),
    );
    const neededMs = reachedMs - this.grid.windowEndMs(this.grid.paneStartMs(timeMs)) + 1;
    this.evidence.neededExpiresMs = Math.max(this.evidence.neededExpiresMs, neededMs);
    this.evidence.noteDrop('late', exampleAt(batch, index, timeMs));
    return 'late';
  }

  ofUnusable(state: PartitionState, batch: RecordBatch, index: number, status: number, timeMs: number): Refusal {
    const placeMs = status === FILTERED && timeMs >= 0 ? timeMs : batch.timestampsMs[index];
    if (placeMs < this.range.fromMs || placeMs >= this.range.toMs || isHistory(state, batch, index))
      return this.outside();
    if (status === FILTERED || status === EMPTY) return status === EMPTY ? 'skipped' : 'filtered';
    const untimely = timeMs >= 0 ? 'future' : 'no_timestamp';
    const reason = status === DECODED ? untimely : status === TOMBSTONE ? 'tombstone' : 'undecodable';
    this.evidence.noteDrop(reason, exampleAt(batch, index, timeMs));
    return reason;
  }

  /** The record has been counted as read. */
  book({ ledger }: PartitionState, index: number, refusal: Refusal): void {
    if (refusal === 'outside') ledger.read--;
    else if (!isDrop(refusal)) ledger[refusal]++;
    else {
      ledger.dropped[refusal]++;
      this.onDrop(index, refusal);
    }
  }

  private outside(): Refusal {
    this.evidence.recordCount--;
    return 'outside';
  }
}

/** Whether the record is from before the output was added, and is only read to make its first window whole. */
function isHistory({ addedAtOffset }: PartitionState, batch: RecordBatch, index: number): boolean {
  return addedAtOffset !== undefined && batch.offsets[index] < addedAtOffset;
}
