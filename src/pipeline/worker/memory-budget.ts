import { Fault } from '../../core/fault';
import { ByteCounter } from '../../core/byte-counter';
import { limitSpareArrays } from '../../core/statistics/array-pool';
import { labelCache } from '../../formats/input/groups/label-cache';
import { MB, type Limits } from '../limits';

/** A topic may always run this far ahead: pausing for less would cost more than it saves. */
const FREE_AHEAD_BYTES = 32 * 1024;
const SHARED_AHEAD_BYTES = 32 * MB;
/** Partitions are fetched in turn, so each topic's are a batch apart in any case. A pause wastes what was fetched. */
const AHEAD_BYTES_PER_TOPIC = MB / 2;
const [FEWEST_SLICE_RECORDS, MOST_SLICE_RECORDS] = [64, 4096];
/** A record that opens a window of its own costs about this, plus eight bytes for each of its bytes. */
const WORST_RECORD_BYTES = 1000;
/** With this much waiting to be committed in all shards, each takes only a little more. */
const MOST_OUTBOX_BYTES = 24 * MB;
/** Growth is half forgotten once others have grown by this share of the limit, or after this time. */
const [GROWTH_HALF_LIFE_SHARE, GROWTH_HALF_LIFE_MS] = [1 / 12, 20_000];
/** What a topic's size counts for beside its growth. It decides where none has grown of late. */
const SIZE_WEIGHT = 1 / 32;
const TRIAL_WEIGHT = 4;
const GUARD_INTERVAL_BYTES = 4 * MB;

export interface BufferUser {
  readonly topic: string;
  /** It is rebuilding windows for which there was room before. */
  readonly isReplaying: boolean;
  /** It was held for its memory, and is being tried again. */
  readonly isOnTrial: boolean;
  fail(fault: Fault): void;
}

interface Account {
  readonly user: BufferUser;
  readonly counter: ByteCounter;
  peakBytes: number;
  /** By how much it has gone beyond its earlier peaks, as of `grownAt`. A window that fills as usual is no growth. */
  growthBytes: number;
  grownAt: number;
}

/** A worker's limits on open windows, on how far partitions run ahead, and on rows waiting to be committed. */
export class MemoryBudget {
  readonly windows = new ByteCounter();
  /** The part of `windows` that their topics' time has not reached. */
  readonly ahead = new ByteCounter();
  readonly outbox = new ByteCounter();
  private readonly accounts = new Map<BufferUser, Account>();
  /** The clock by which growth is forgotten. */
  private halfLives = 0;
  private unguardedBytes = 0;
  private tickedAtMs: number | undefined = undefined;

  constructor(
    private readonly limitBytes: number,
    private readonly limits: Limits,
    /** Collects garbage if there is too much of it. */
    private readonly guardHeap: (windowBytes: number) => void,
  ) {}

  /** Whether so much waits to be committed that only what is urgent should be added. */
  get isOutboxCrowded(): boolean {
    return this.outbox.bytes > MOST_OUTBOX_BYTES / 2;
  }

  private get freeBytes(): number {
    return this.limitBytes - this.windows.bytes;
  }

  private get aheadLimitBytes(): number {
    return Math.min(SHARED_AHEAD_BYTES + this.accounts.size * AHEAD_BYTES_PER_TOPIC, this.limitBytes / 4);
  }

  /** A charge that doesn't fit fails the topic that is to blame. If that is the user's own, the charge throws a `Fault`. */
  open(user: BufferUser): ByteCounter {
    const counter = new ByteCounter(this.windows, (bytes) => this.admit(account, bytes));
    const account: Account = { user, counter, peakBytes: 0, growthBytes: 0, grownAt: this.halfLives };
    this.accounts.set(user, account);
    return counter;
  }

  close(user: BufferUser): void {
    this.accounts.get(user)?.counter.clear();
    this.accounts.delete(user);
  }

  tick(nowMs: number): void {
    this.halfLives += Math.max(0, nowMs - (this.tickedAtMs ?? nowMs)) / GROWTH_HALF_LIFE_MS;
    this.tickedAtMs = nowMs;
    this.guardHeap(this.windows.bytes);
  }

  /** How many records may be taken before the limits are looked at again. */
  sliceRecords(recordBytes: number): number {
    this.fitCaches(this.freeBytes);
    const roomBytes = Math.min(this.aheadLimitBytes - this.ahead.bytes, this.freeBytes);
    const records = Math.floor(roomBytes / (WORST_RECORD_BYTES + 8 * recordBytes));
    return Math.min(MOST_SLICE_RECORDS, Math.max(records, recordBytes > 1024 ? 1 : FEWEST_SLICE_RECORDS));
  }

  /** A paused partition waits for half the limit, so that it isn't started for a few records. */
  isTooFarAhead(ownAheadBytes: number, isPaused: boolean): boolean {
    const share = isPaused ? 0.5 : 1;
    return ownAheadBytes > share * FREE_AHEAD_BYTES && this.ahead.bytes > share * this.aheadLimitBytes;
  }

  /** Each topic may always add its share of a small commit, so one with many rows can't crowd out its neighbours. */
  isOutboxFull(shardOutbox: ByteCounter, ownBytes: number): boolean {
    const { earlyCommitBytes, shardOutboxBytes } = this.limits;
    const limitBytes = this.outbox.bytes > MOST_OUTBOX_BYTES ? earlyCommitBytes / 4 : shardOutboxBytes;
    return shardOutbox.bytes > limitBytes && ownBytes > earlyCommitBytes / this.accounts.size;
  }

  private admit(account: Account, bytes: number): void {
    const grownBytes = account.counter.bytes + bytes - account.peakBytes;
    if (grownBytes > 0) this.noteGrowth(account, grownBytes);
    if (bytes > this.freeBytes) this.makeRoom(account, bytes);
    this.unguardedBytes += bytes;
    if (this.unguardedBytes < GUARD_INTERVAL_BYTES) return;
    this.unguardedBytes = 0;
    this.fitCaches(this.freeBytes - bytes);
    this.guardHeap(this.windows.bytes);
  }

  /** What is kept only for speed gets the room that the windows leave. */
  private fitCaches(freeBytes: number): void {
    labelCache.limitTo(freeBytes);
    limitSpareArrays(freeBytes - labelCache.bytes);
  }

  private makeRoom(account: Account, bytes: number): void {
    while (bytes > this.freeBytes) {
      const neededBytesOf = (one: Account): number => one.counter.bytes + (one === account ? bytes : 0);
      let culprit = account;
      if (neededBytesOf(account) <= this.limitBytes) {
        for (const one of this.accounts.values()) {
          if (this.blameOf(one, neededBytesOf(one)) > this.blameOf(culprit, neededBytesOf(culprit))) culprit = one;
        }
      }
      const fault = this.faultOf(culprit.user.topic, neededBytesOf(culprit));
      if (culprit === account) throw fault;
      culprit.user.fail(fault);
    }
  }

  private noteGrowth(account: Account, bytes: number): void {
    account.peakBytes += bytes;
    if (account.user.isReplaying && !account.user.isOnTrial) return;
    this.halfLives += Math.min(bytes, this.freeBytes) / (GROWTH_HALF_LIFE_SHARE * this.limitBytes);
    account.growthBytes = this.recentGrowthOf(account) + bytes;
    account.grownAt = this.halfLives;
  }

  private recentGrowthOf({ growthBytes, grownAt }: Account): number {
    return growthBytes * 2 ** (grownAt - this.halfLives);
  }

  /** The largest topic may be steady, and the last to ask may want little. The one to stop has taken the last of the room. */
  private blameOf(account: Account, neededBytes: number): number {
    const blame = Math.min(this.recentGrowthOf(account), neededBytes) + SIZE_WEIGHT * neededBytes;
    return account.user.isOnTrial ? TRIAL_WEIGHT * blame : blame;
  }

  private faultOf(topic: string, neededBytes: number): Fault {
    return new Fault(
      'over_max_buffer',
      `The open windows of ${topic} need ${(neededBytes / MB).toFixed(1)} MB or more, which takes the worker over ` +
        `max_buffer_mb (${this.limitBytes / MB}). Raise max_buffer_mb, set quantile_method to sketch, shorten ` +
        'window_size or exclude fields. `kafkaaggregator plan` shows what each topic needs.',
    );
  }
}
