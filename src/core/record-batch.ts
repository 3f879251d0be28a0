export interface RecordHeader {
  readonly name: string;
  readonly value: Buffer | null;
}

/**
 * Consecutive committed records of one partition, in offset order, as bytes and positions.
 * It is lent for the length of one call: the reader reuses all of it afterwards.
 */
export interface RecordBatch {
  readonly partition: number;
  /** May be 0, when only transaction markers, aborted records or compacted gaps were passed. */
  readonly count: number;
  /** Where reading goes on after this batch. */
  readonly nextOffset: number;
  /** The leader epoch in which its last record was written. Absent where the reader can't tell. */
  readonly leaderEpoch?: number;
  readonly bytes: Buffer;
  /** A view of exactly `bytes`. */
  readonly view: DataView;
  readonly offsets: Float64Array;
  /** Negative where a record has no timestamp. */
  readonly timestampsMs: Float64Array;
  readonly keyStarts: Int32Array;
  /** -1 for a null key. */
  readonly keyLengths: Int32Array;
  readonly valueStarts: Int32Array;
  /** -1 for a tombstone. */
  readonly valueLengths: Int32Array;
  /** False where no record has a header. */
  readonly hasHeaders?: boolean;
  /** As `copyHeader`, without making an object. */
  copyHeader?(index: number, name: Buffer, target: Buffer): number;
  /** Copies a record's headers. Slow, and meant for dead letters. */
  headersAt(index: number): RecordHeader[];
}

/** Copies as much as fits of the value of the record's last header of that name. Gives its whole length, or -1. */
export function copyHeader(batch: RecordBatch, index: number, name: Buffer, target: Buffer): number {
  if (batch.hasHeaders === false) return -1;
  if (batch.copyHeader) return batch.copyHeader(index, name, target);
  const value = batch.headersAt(index).findLast((header) => header.name === name.toString())?.value;
  value?.copy(target);
  return value?.length ?? -1;
}
