import { ERRORS } from '../../errors';
import type { FetchCursor } from './fetch-cursor';
import type { FetchRequest, PartitionFetch, PartitionName } from './fetch-request';
import type { FetchResponse } from './fetch-response';

const MIN_PARTITION_BYTES = 16 * 1024;
const MAX_PARTITION_BYTES = 1024 * 1024;
const SHARED_BYTES = 16 * 1024 * 1024;
export const MAX_BOOST = Math.log2(MAX_PARTITION_BYTES / MIN_PARTITION_BYTES);

const NO_SESSION_ID = 0;
const [OPENING_EPOCH, SESSIONLESS_EPOCH, MAX_EPOCH] = [0, -1, 0x7fffffff];

/** A broker fills a share with the beginning of the next batch, which is then fetched again. */
function inWholeBatches(shareBytes: number, batchBytes: number): number {
  if (batchBytes < shareBytes / 8) return shareBytes;
  return Math.max(1, Math.floor(shareBytes / batchBytes)) * batchBytes + (batchBytes >> 4);
}

/** What the broker was last asked about a partition, and what it last said. */
export class Slot implements PartitionFetch {
  leaderEpoch = -1;
  offset = -1;
  lastFetchedEpoch = -1;
  maxBytes = 0;
  /** Both are -1 until the broker has served the partition. */
  highWatermark = -1;
  lastStableOffset = -1;
  /** The last request that wanted the partition. */
  round = 0;

  constructor(
    readonly topicId: string,
    readonly partition: number,
    public cursor: FetchCursor,
  ) {}

  /** Whether the broker has to be told. */
  update(sharedBytes: number): boolean {
    const { leaderEpoch, fetched, boost } = this.cursor;
    const maxBytes = Math.min(inWholeBatches(sharedBytes << boost, fetched.batchBytes), MAX_PARTITION_BYTES);
    const isSame =
      this.offset === fetched.offset &&
      this.maxBytes === maxBytes &&
      this.leaderEpoch === leaderEpoch &&
      this.lastFetchedEpoch === fetched.epoch;
    if (isSame) return false;
    this.offset = fetched.offset;
    this.maxBytes = maxBytes;
    this.leaderEpoch = leaderEpoch;
    this.lastFetchedEpoch = fetched.epoch;
    return true;
  }
}

function keyOf({ topicId, partition }: PartitionName): string {
  return topicId + partition;
}

/**
 * Our copy of an incremental fetch session (KIP-227). Requests name only the partitions that changed and responses
 * only those with news, so idle partitions cost nothing. With a broker that grants no session, every request is full.
 */
export class FetchSession {
  readonly slots = new Map<string, Slot>();
  private readonly slotsByCursor = new WeakMap<FetchCursor, Slot>();
  private id = NO_SESSION_ID;
  private epoch: number;
  private round = 0;

  constructor(kind: 'incremental' | 'one_request') {
    this.epoch = kind === 'incremental' ? OPENING_EPOCH : SESSIONLESS_EPOCH;
  }

  /** Whether the last request asked for what the cursor needs. */
  covers(cursor: FetchCursor): boolean {
    const slot = this.slotsByCursor.get(cursor);
    return slot?.cursor === cursor && slot.round === this.round && slot.offset === cursor.fetched.offset;
  }

  slotOf(name: PartitionName): Slot | undefined {
    return this.slots.get(keyOf(name));
  }

  request(cursors: readonly FetchCursor[], maxWaitMs: number, maxBytes: number): FetchRequest {
    // The share is a power of two so that it seldom changes, because a change has to be sent for every partition.
    const share = 2 ** Math.floor(Math.log2(SHARED_BYTES / cursors.length));
    const sharedBytes = Math.min(Math.max(share, MIN_PARTITION_BYTES), MAX_PARTITION_BYTES);
    const isFull = this.epoch <= OPENING_EPOCH;
    const partitions: Slot[] = [];
    const forgotten: Slot[] = [];
    let hasNewcomer = false;
    this.round++;
    for (const cursor of cursors) {
      const slot = this.claim(cursor);
      hasNewcomer ||= slot.offset < 0;
      if (slot.update(sharedBytes) || isFull) partitions.push(slot);
      if (isFull) slot.highWatermark = slot.lastStableOffset = -1;
    }
    if (this.slots.size > cursors.length) {
      for (const [key, slot] of this.slots) {
        if (slot.round === this.round) continue;
        this.slots.delete(key);
        this.slotsByCursor.delete(slot.cursor);
        if (!isFull) forgotten.push(slot);
      }
    }
    // A newcomer's sink should hear at once where its partition ends.
    const waitMs = hasNewcomer ? 0 : maxWaitMs;
    return { maxWaitMs: waitMs, maxBytes, sessionId: this.id, sessionEpoch: this.epoch, partitions, forgotten };
  }

  onResponse({ errorCode, sessionId }: FetchResponse): void {
    if (errorCode !== ERRORS.ERR_NO_ERROR) return this.restart();
    this.id = sessionId;
    this.epoch = sessionId === NO_SESSION_ID ? OPENING_EPOCH : (this.epoch % MAX_EPOCH) + 1;
  }

  /** The next request is full. It keeps the id, which makes the broker drop the old session. */
  restart(): void {
    this.epoch = OPENING_EPOCH;
  }

  private claim(cursor: FetchCursor): Slot {
    let slot = this.slotsByCursor.get(cursor);
    if (slot?.topicId !== cursor.topicId) {
      const name = { topicId: cursor.topicId, partition: cursor.target.partition };
      // A reopened partition takes its old slot: the broker would apply "forget it" after "add it".
      slot = this.slotOf(name) ?? new Slot(name.topicId, name.partition, cursor);
      slot.cursor = cursor;
      this.slots.set(keyOf(name), slot);
      this.slotsByCursor.set(cursor, slot);
    }
    slot.round = this.round;
    return slot;
  }
}
