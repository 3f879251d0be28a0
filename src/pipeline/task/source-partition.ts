import { rewound } from '../../core/aggregation/progress';
import type { RecordBatch } from '../../core/record-batch';
import type { RecordFates } from '../../formats/input/record-fates';
import type { SchemaId } from '../../formats/registered-schema';
import type { ParkedOutput, PartitionCheckpoint } from '../../storage/checkpoints/checkpoint';
import { canResume, latestParked } from '../restore/parked-outputs';
import type { Cursor } from '../../ports/reader';
import { UndecodableOffsets } from './undecodable-offsets';

const MAX_UNKNOWN_IDS = 256;
/** Shared among a task's partitions, which keeps their part of a checkpoint under about 60 kB. */
const MAX_UNDECODABLE_RANGES = 10_000;

/** Where a task stands in one partition, and whether it is reading it. */
export class SourcePartition implements RecordFates {
  readonly id: number;
  /** Every record below this has been counted. */
  position: number;
  /** The next offset to read. It is below `position` while open windows are rebuilt, or an output catches up. */
  nextOffset: number;
  /** Below this, no output takes a record for the first time. */
  replayEndOffset: number;
  runStartOffset: number;
  runMessages = 0;
  offsetsLost: number;
  offsetsTruncated: number;
  parked: readonly ParkedOutput[];
  readonly unknownIds: Map<SchemaId, number>;
  readonly undecodable: UndecodableOffsets;
  /** Absent while the broker has no such partition. */
  cursor: Cursor | undefined = undefined;
  isReading = false;
  /** When reading was started, or the broker last answered it. */
  heardAtMs = 0;
  /** Lookups under way, such as for a schema, that must end before reading goes on. */
  waits = 0;
  isAhead = false;
  /** A backfill has read all that it needs of it. */
  isExhausted = false;
  private lastRead: PartitionCheckpoint['lastRead'];

  constructor(stored: PartitionCheckpoint, partitionCount: number) {
    this.id = stored.partition;
    this.position = this.nextOffset = this.runStartOffset = stored.position;
    this.replayEndOffset = Math.min(stored.position, ...stored.outputs.map((output) => output.position));
    this.offsetsLost = stored.offsetsLost;
    this.offsetsTruncated = stored.offsetsTruncated;
    this.parked = latestParked(stored.parked);
    this.unknownIds = new Map(stored.unknownIds);
    const maxRanges = Math.ceil(MAX_UNDECODABLE_RANGES / partitionCount);
    this.undecodable = new UndecodableOffsets(stored.undecodable, stored.fatesFromOffset, maxRanges);
    this.lastRead = stored.lastRead;
  }

  get knownBeforeOffset(): number {
    return this.nextOffset < this.position ? this.position : 0;
  }

  wasDecoded(offset: number): boolean | undefined {
    const wasDropped = this.undecodable.has(offset);
    return wasDropped === undefined ? undefined : !wasDropped;
  }

  isSilentSince(timeMs: number): boolean {
    return this.isReading && this.heardAtMs < timeMs;
  }

  giveUpOn(schemaId: SchemaId, offset: number): void {
    this.unknownIds.delete(schemaId);
    this.unknownIds.set(schemaId, offset + 1);
    // A forgotten id is only asked for again.
    if (this.unknownIds.size > MAX_UNKNOWN_IDS) this.unknownIds.delete([...this.unknownIds.keys()][0]);
  }

  /** A batch tells only the epoch of its last record, so that is noted once the record has been taken. */
  noteEpochOf({ leaderEpoch, offsets, count }: RecordBatch): void {
    if (leaderEpoch === undefined || count === 0) return;
    const endOffset = offsets[count - 1] + 1;
    if (endOffset > (this.lastRead?.endOffset ?? 0)) this.lastRead = { leaderEpoch, endOffset };
  }

  /** From `offset` on, the log holds other records than those read. */
  rewind(offset: number): void {
    this.position = Math.min(this.position, offset);
    this.nextOffset = Math.min(this.nextOffset, offset);
    this.replayEndOffset = Math.min(this.replayEndOffset, offset);
    this.runStartOffset = Math.min(this.runStartOffset, offset);
    this.lastRead = undefined;
    this.parked = this.parked.map((output) => ({ ...output, progress: rewound(output.progress, offset) }));
    this.undecodable.rewind(offset);
    for (const [id, beforeOffset] of this.unknownIds) this.unknownIds.set(id, Math.min(beforeOffset, offset));
  }

  /** It forgets what no output can need again. */
  checkpoint(outputs: PartitionCheckpoint['outputs'], nowMs: number): PartitionCheckpoint {
    const { position, runStartOffset, runMessages, offsetsLost, offsetsTruncated, lastRead, parked } = this;
    let replayOffset = position;
    for (const progress of outputs) replayOffset = Math.min(replayOffset, progress.replayOffset);
    for (const [id, beforeOffset] of this.unknownIds) if (replayOffset >= beforeOffset) this.unknownIds.delete(id);
    for (const output of parked) {
      if (canResume(output, nowMs)) replayOffset = Math.min(replayOffset, output.progress.replayOffset);
    }
    const undecodable = this.undecodable.keepFrom(replayOffset);
    return {
      partition: this.id,
      position,
      runStartOffset,
      runMessages,
      offsetsLost,
      offsetsTruncated,
      // The records of other ids are among `undecodable`, which is enough for a replay.
      unknownIds: [...this.unknownIds].filter((entry): entry is [number, number] => typeof entry[0] === 'number'),
      undecodable,
      fatesFromOffset: this.undecodable.fromOffset,
      lastRead,
      outputs,
      parked,
    };
  }
}
