import { int64At, LAST_OFFSET_DELTA_AT, LEADER_EPOCH_AT, LENGTH_AT, MAGIC, MAGIC_AT, RECORDS_AT } from './layout';

export interface AbortedTransaction {
  readonly producerId: number;
  readonly firstOffset: number;
}

/** One partition's part of a fetch response: whole record batches, and perhaps the beginning of another. */
export interface RecordSet {
  readonly bytes: Buffer;
  /** A view of exactly `bytes`. */
  readonly view: DataView;
  readonly start: number;
  readonly end: number;
  readonly highWatermark: number;
  /** They are ordered by first offset. */
  readonly aborted: readonly AbortedTransaction[];
}

/** How far reading has come, in the terms that let a new leader tell whether its log is the same. */
export interface LogPosition {
  offset: number;
  /** The leader epoch of the batch before `offset`, or -1. */
  epoch: number;
  /** The first offset seen in that epoch. */
  epochStart: number;
  /** The size of the batch before `offset`, or 0. */
  batchBytes: number;
}

/** Moves past the set's whole batches by their headers alone, so that the next fetch can leave before they are read. */
export function skim({ view, start, end }: RecordSet, position: LogPosition): void {
  for (let at = start; end - at >= RECORDS_AT;) {
    const size = LEADER_EPOCH_AT + view.getInt32(at + LENGTH_AT);
    if (size < RECORDS_AT || size > end - at || view.getInt8(at + MAGIC_AT) !== MAGIC) return;
    const baseOffset = int64At(view, at);
    const epoch = view.getInt32(at + LEADER_EPOCH_AT);
    const nextOffset = baseOffset + view.getInt32(at + LAST_OFFSET_DELTA_AT) + 1;
    if (nextOffset > position.offset) {
      if (epoch !== position.epoch) position.epochStart = baseOffset;
      position.epoch = epoch;
      position.offset = nextOffset;
      position.batchBytes = size;
    }
    at += size;
  }
}
