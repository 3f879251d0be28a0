import { Fault } from '../../core/fault';
import { ByteCounter } from '../../core/byte-counter';

const MB = 1024 * 1024;
/** A topic may always run this far ahead: pausing for less would cost more than it saves. */
const FREE_AHEAD_BYTES = 32 * 1024;
const SHARED_AHEAD_BYTES = 32 * MB;
/** Partitions are fetched in turn, so each topic's are a batch apart in any case. A pause wastes what was fetched. */
const AHEAD_BYTES_PER_TOPIC = MB / 2;
const [FEWEST_SLICE_RECORDS, MOST_SLICE_RECORDS] = [64, 4096];
/** A record that opens a window of its own costs about this, plus eight bytes for each of its bytes. */
const WORST_RECORD_BYTES = 1000;
/** Rows waiting for a commit: at the first figure it starts early, at the others reading stops. */
export const EARLY_COMMIT_BYTES = 2 * MB;
const MOST_SHARD_OUTBOX_BYTES = 16 * MB;
const MOST_OUTBOX_BYTES = 48 * MB;

export interface BufferUser {
  readonly topic: string;
  readonly bufferBytes: number;
  fail(fault: Fault): void;
}

/** A worker's limits on open windows, on how far partitions run ahead, and on rows waiting to be committed. */
export class MemoryBudget {
  readonly windows = new ByteCounter();
  /** The part of `windows` that their topics' time has not reached. */
  readonly ahead = new ByteCounter();
  readonly outbox = new ByteCounter();
  readonly users = new Set<BufferUser>();

  constructor(private readonly limitBytes: number) {}

  private get aheadLimitBytes(): number {
    return Math.min(SHARED_AHEAD_BYTES + this.users.size * AHEAD_BYTES_PER_TOPIC, this.limitBytes / 4);
  }

  /** How many records may be taken before the limits are looked at again. */
  sliceRecords(recordBytes: number): number {
    const roomBytes = Math.min(this.aheadLimitBytes - this.ahead.bytes, this.limitBytes - this.windows.bytes);
    const records = Math.floor(roomBytes / (WORST_RECORD_BYTES + 8 * recordBytes));
    return Math.min(MOST_SLICE_RECORDS, Math.max(records, recordBytes > 1024 ? 1 : FEWEST_SLICE_RECORDS));
  }

  /** A paused partition waits for half the limit, so that it isn't started for a few records. */
  isTooFarAhead(ownAheadBytes: number, isPaused: boolean): boolean {
    const share = isPaused ? 0.5 : 1;
    return ownAheadBytes > share * FREE_AHEAD_BYTES && this.ahead.bytes > share * this.aheadLimitBytes;
  }

  isOutboxFull(shardOutbox: ByteCounter): boolean {
    const limitBytes = this.outbox.bytes > MOST_OUTBOX_BYTES ? EARLY_COMMIT_BYTES : MOST_SHARD_OUTBOX_BYTES;
    return shardOutbox.bytes > limitBytes;
  }

  /** Over the limit, the topic that holds the most is the one to stop. */
  enforce(): void {
    if (this.windows.bytes <= this.limitBytes) return;
    const largest = [...this.users].reduce((a, b) => (b.bufferBytes > a.bufferBytes ? b : a));
    largest.fail(
      new Fault(
        'over_max_buffer',
        `The open windows of ${largest.topic} hold ${(largest.bufferBytes / MB).toFixed(1)} MB, which takes the worker over ` +
          `max_buffer_mb (${this.limitBytes / MB}). Raise max_buffer_mb, set quantile_method to sketch, shorten ` +
          'window_size or exclude fields. `kafkaaggregator plan` shows what each topic needs.',
      ),
    );
  }
}
