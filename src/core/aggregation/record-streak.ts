import { DECODED, type Columns } from '../columns';
import type { RecordBatch } from '../record-batch';

/** Consecutive rows that need no decision of their own. */
export class RecordStreak {
  /** The row after the last. */
  end = 0;
  latestMs = -Infinity;

  /**
   * Becomes the rows from `firstRow` on that are decoded, timed within `[fromMs, beforeMs)` and not ahead of their
   * Kafka timestamps. Gives whether there are any.
   */
  find(
    batch: RecordBatch,
    firstIndex: number,
    columns: Columns,
    timesMs: Float64Array | undefined,
    firstRow: number,
    fromMs: number,
    beforeMs: number,
  ): boolean {
    const { statuses, count } = columns;
    const { timestampsMs } = batch;
    let latestMs = -Infinity;
    let row = firstRow;
    for (; row < count && statuses[row] === DECODED; row++) {
      const stampMs = timestampsMs[firstIndex + row];
      const timeMs = timesMs === undefined ? stampMs : timesMs[row];
      if (!(timeMs >= fromMs && timeMs < beforeMs && timeMs <= stampMs)) break;
      if (timeMs > latestMs) latestMs = timeMs;
    }
    this.end = row;
    this.latestMs = latestMs;
    return row > firstRow;
  }
}
