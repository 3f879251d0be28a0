import type { PartitionCheckpoint } from '../checkpoint';
import type { Cursor } from '../ports/reader';

const MAX_UNKNOWN_IDS = 256;

/** Where a task stands in one partition, and whether it is reading it. */
export class SourcePartition {
  readonly id: number;
  /** Every record below this has been counted. */
  position: number;
  /** The next offset to read. It is below `position` while open windows are being rebuilt. */
  nextOffset: number;
  runStartOffset: number;
  runMessages = 0;
  readonly unknownIds: Map<number, number>;
  /** Absent while the broker has no such partition. */
  cursor: Cursor | undefined = undefined;
  isReading = false;
  /** Lookups under way, such as for a schema, that must end before reading goes on. */
  waits = 0;
  isAhead = false;
  /** A backfill has read all that it needs of it. */
  isExhausted = false;

  constructor(stored: Pick<PartitionCheckpoint, 'partition' | 'position' | 'unknownIds' | 'outputs'>) {
    this.id = stored.partition;
    this.position = this.runStartOffset = stored.position;
    this.nextOffset = Math.min(stored.position, ...stored.outputs.map((output) => output.replayOffset));
    this.unknownIds = new Map(stored.unknownIds);
  }

  giveUpOn(schemaId: number, offset: number): void {
    this.unknownIds.delete(schemaId);
    this.unknownIds.set(schemaId, offset + 1);
    // A forgotten id is only asked for again.
    if (this.unknownIds.size > MAX_UNKNOWN_IDS) this.unknownIds.delete([...this.unknownIds.keys()][0]);
  }

  /** From `offset` on, the log holds other records than those read. */
  rewind(offset: number): void {
    this.position = Math.min(this.position, offset);
    this.nextOffset = Math.min(this.nextOffset, offset);
    this.runStartOffset = Math.min(this.runStartOffset, offset);
    for (const [id, beforeOffset] of this.unknownIds) this.unknownIds.set(id, Math.min(beforeOffset, offset));
  }

  checkpoint(outputs: PartitionCheckpoint['outputs']): PartitionCheckpoint {
    for (const [id, beforeOffset] of this.unknownIds) {
      if (outputs.every((output) => output.replayOffset >= beforeOffset)) this.unknownIds.delete(id);
    }
    const { position, runStartOffset, runMessages } = this;
    return {
      partition: this.id,
      position,
      runStartOffset,
      runMessages,
      offsetsLost: 0,
      offsetsTruncated: 0,
      unknownIds: [...this.unknownIds],
      outputs,
    };
  }
}
