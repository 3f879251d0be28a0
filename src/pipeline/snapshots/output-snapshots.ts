import { randomBytes } from 'node:crypto';
import type { Aggregation } from '../../core/aggregation/aggregation';
import type { SnapshotAddress } from '../../core/aggregation/progress';
import type { OutputSpec } from '../../core/output-spec';
import { closesByGroup } from '../../core/signals/signal-settings';
import { PartKind, type OutgoingPart } from '../../core/snapshots/part';
import type { Coverage } from '../../core/snapshots/window-state';
import type { SavedFields } from '../../formats/fields/saved-fields';
import { savedTextOf } from '../../formats/input/groups/group-value';
import type { OutgoingRecord } from '../../ports/writer';
import { hashOf } from '../../storage/names';
import { chunkKey, encodeChunk, payloadsOf } from '../../storage/snapshots/chunk-codec';
import type { WorkerContext } from '../context';
import { MB, type Limits } from '../limits';
import { encodeHeader } from './snapshot-header';
import type { SnapshotPlace } from './snapshot-store';

/** A snapshot is also due once a replay would be longer than this, and several times what there is to save. */
const [LONG_REPLAY_BYTES, LONG_REPLAY_RATIO] = [64 * MB, 4];
/** A snapshot is written anew once its segments hold this many times what is still of use. */
const MOST_GROWTH = 1.5;
/** What a segment's header and its chunk count for. */
const SEGMENT_BYTES = 2000;
const RETRY_MS = 10_000;

/** A snapshot of this run. Each later segment adds what has changed. */
interface Chain {
  address: SnapshotAddress;
  readonly topicId: string | undefined;
  readonly bytes: number;
}

interface Segment extends Chain {
  readonly payloads: Iterator<Buffer>;
  readonly coverage: Coverage;
  isTaken: boolean;
}

/** A backfill takes none: all that it reads has to be in the source anyway. */
export function takesSnapshots(
  spec: OutputSpec,
  { bounds, limits }: Pick<WorkerContext, 'bounds' | 'limits'>,
): boolean {
  return bounds === undefined && (spec.windowSizeMs >= limits.shortestSavedWindowMs || closesByGroup(spec));
}

/** Decides when one output's windows are saved, and cuts them into chunks. */
export class OutputSnapshots {
  private readonly intervalMs: number;
  private dueAtMs: number;
  private retryAtMs = 0;
  /** When all was last known to be saved. */
  private wholeAtMs: number;
  private readBytes = 0;
  private measureAtBytes = LONG_REPLAY_BYTES;
  private chain: Chain | undefined = undefined;
  private segment: Segment | undefined = undefined;

  constructor(
    private readonly spec: OutputSpec,
    private readonly aggregation: Aggregation,
    private readonly fields: () => SavedFields,
    private readonly limits: Limits,
    nowMs: number,
  ) {
    // Thousands of topics start together, and should not all save together.
    this.intervalMs = spec.snapshotIntervalMs * (1 - (hashOf(spec.outputTopic) % 1000) / 5000);
    // The wait goes on from the last run, or a worker that is often killed would never save.
    const lastAtMs = aggregation.state.addresses.at(0)?.takenAtMs ?? -Infinity;
    this.wholeAtMs = aggregation.isReplaying && lastAtMs > -Infinity ? lastAtMs : nowMs;
    this.dueAtMs = (aggregation.isReplaying ? Math.min(lastAtMs, nowMs) : nowMs) + this.intervalMs;
  }

  /** A segment takes more than one commit, and its windows must not change meanwhile. */
  get isUnderWay(): boolean {
    return this.segment?.isTaken === false;
  }

  /** The records since then are in no snapshot. */
  savedAtMs(nowMs: number): number {
    const { isReplaying, state } = this.aggregation;
    return isReplaying || state.hasUnsaved ? this.wholeAtMs : nowMs;
  }

  noteRead(bytes: number): void {
    this.readBytes += bytes;
  }

  /** With `isLast` the run is about to end. */
  isDue(nowMs: number, isLast: boolean): boolean {
    if (this.segment) return this.isUnderWay;
    if (nowMs < this.retryAtMs || (nowMs < this.dueAtMs && !isLast && this.readBytes < this.measureAtBytes))
      return false;
    const { isReplaying, isMidWindow, state } = this.aggregation;
    if (isReplaying || isMidWindow) return false;
    if (!state.hasUnsaved) {
      this.restartWait((this.wholeAtMs = nowMs));
      return false;
    }
    if (nowMs >= this.dueAtMs || isLast) return true;
    this.measureAtBytes = Math.max(
      this.readBytes + LONG_REPLAY_BYTES,
      LONG_REPLAY_RATIO * state.measure().changedBytes,
    );
    if (this.measureAtBytes > this.readBytes + LONG_REPLAY_BYTES) return false;
    this.dueAtMs = nowMs;
    return true;
  }

  /** The next chunks of a snapshot that is due. `finish` must follow before the task's next checkpoint is taken. */
  take(topic: string, place: SnapshotPlace | undefined, generation: number, nowMs: number): OutgoingRecord[] {
    const segment = (this.segment ??= place && this.beginSegment(place, generation, nowMs));
    if (!segment) return [];
    const { id, partition, chunkCount } = segment.address;
    const records: OutgoingRecord[] = [];
    for (let bytes = 0; bytes < this.limits.snapshotBytesPerCommit && !segment.isTaken;) {
      const next = segment.payloads.next();
      segment.isTaken = next.done === true;
      if (next.done) break;
      const key = chunkKey({ topic: this.spec.sourceTopic, id, index: chunkCount + records.length });
      records.push({ topic, partition, key: Buffer.from(key), value: encodeChunk(key, next.value) });
      bytes += next.value.length;
    }
    segment.address = { ...segment.address, chunkCount: chunkCount + records.length };
    this.aggregation.state.isFrozen = !segment.isTaken;
    return records;
  }

  /** Gives whether the snapshot is now whole, so that the next checkpoint points to it. */
  finish(isCommitted: boolean, nowMs: number): boolean {
    const { segment } = this;
    if (!isCommitted) {
      this.abandon();
      this.retryAtMs = nowMs + Math.min(this.intervalMs, RETRY_MS);
    }
    if (!isCommitted || !segment?.isTaken) return false;
    const { address, topicId, bytes, coverage } = segment;
    this.aggregation.state.onSaved(address, coverage);
    this.wholeAtMs = address.takenAtMs;
    [this.chain, this.segment] = [{ address, topicId, bytes }, undefined];
    return true;
  }

  /** The log has lost records that the windows hold, and only a new snapshot can keep them. */
  onRewound(): void {
    this.abandon();
    this.dueAtMs = -Infinity;
  }

  /** Its keys may be in use, and its series count as saved, so the next snapshot is a new one. */
  private abandon(): void {
    if (this.segment) this.dueAtMs = -Infinity;
    this.chain = this.segment = undefined;
    this.aggregation.state.isFrozen = false;
  }

  private restartWait(nowMs: number): void {
    [this.dueAtMs, this.readBytes, this.measureAtBytes] = [nowMs + this.intervalMs, 0, LONG_REPLAY_BYTES];
  }

  private beginSegment({ topicId, partition, endOffset }: SnapshotPlace, generation: number, nowMs: number): Segment {
    const { state } = this.aggregation;
    const { wholeBytes, changedBytes } = state.measure();
    // Once no checkpoint points to a chain, its chunks are deleted.
    const isKept = this.chain?.topicId === topicId && state.addresses.some(({ id }) => id === this.chain?.address.id);
    const grownBytes = (this.chain?.bytes ?? 0) + changedBytes + SEGMENT_BYTES;
    const chain = isKept && grownBytes < MOST_GROWTH * wholeBytes ? this.chain : undefined;
    const address = chain?.address ?? {
      ...{ id: randomBytes(8).toString('hex'), partition, fromOffset: endOffset },
      ...{ chunkCount: 0, generation },
    };
    this.restartWait(nowMs);
    return {
      address: { ...address, takenAtMs: nowMs },
      topicId,
      bytes: chain ? grownBytes : wholeBytes + SEGMENT_BYTES,
      payloads: payloadsOf(this.partsOf(chain === undefined), this.limits.chunkBytes),
      coverage: state.coverage(),
      isTaken: false,
    };
  }

  private *partsOf(isWhole: boolean): Generator<OutgoingPart> {
    const { state } = this.aggregation;
    yield { kind: PartKind.Header, text: encodeHeader(this.spec, state.fields, this.fields()), numbers: [] };
    yield* state.save(isWhole, savedTextOf);
  }
}
