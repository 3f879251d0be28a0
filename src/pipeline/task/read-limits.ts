import type { Aggregation } from '../../core/aggregation/aggregation';
import { ByteCounter } from '../../core/byte-counter';
import type { RecordBatch } from '../../core/record-batch';
import type { MemoryBudget } from '../worker/memory-budget';
import type { SourcePartition } from './source-partition';

/** The index of the batch's first record at or after the offset. */
export function indexOfOffset({ offsets, count }: RecordBatch, offset: number): number {
  if (count === 0 || offsets[0] >= offset) return 0;
  let index = count;
  while (offsets[index - 1] >= offset) index--;
  return index;
}

/** Says from where and how far each of a task's partitions may be read for now. */
export class ReadLimits {
  readonly aheadCounter: ByteCounter;

  constructor(
    private readonly aggregations: readonly Aggregation[],
    private readonly budget: MemoryBudget,
  ) {
    this.aheadCounter = new ByteCounter(budget.ahead);
  }

  /** Once it is known which snapshots could be loaded. */
  startOf({ id, position }: SourcePartition): number {
    return Math.min(position, ...this.aggregations.map((each) => each.replayFromOffset(id)));
  }

  endOf(partition: SourcePartition, isReplaying: boolean): number {
    if (isReplaying) return partition.replayEndOffset;
    let endOffset = Infinity;
    for (const each of this.aggregations) endOffset = Math.min(endOffset, each.endOffsetOf(partition.id));
    return endOffset;
  }

  /** Marks the partitions that hold much, and whose records could close no window. */
  markAhead(partitions: readonly SourcePartition[], nowMs: number): void {
    // An output that waits for its replay can't say what is ahead, since another must catch up first.
    const aggregations = this.aggregations.filter((aggregation) => !aggregation.isReplaying);
    let bytes = 0;
    for (const aggregation of aggregations) bytes += aggregation.bytesAhead(nowMs);
    this.aheadCounter.charge(bytes - this.aheadCounter.bytes);
    for (const partition of partitions) {
      partition.isAhead =
        this.budget.isTooFarAhead(bytes, partition.isAhead) &&
        aggregations.every((aggregation) => aggregation.isAhead(partition.id, nowMs));
    }
  }
}
