import type { Cursor, PartitionSink, ReadStop, ReadTarget } from '../../../../ports/reader';
import type { LogPosition } from '../records/record-set';
import type { Divergence } from './fetch-response';

export interface CursorOwner {
  onStart(cursor: FetchCursor): void;
  onClose(cursor: FetchCursor): void;
}

/** One partition of the batch reader. */
export class FetchCursor implements Cursor {
  isStarted = false;
  isClosed = false;
  /** It grows with each start and stop, which voids what was accepted and not yet delivered. */
  calls = 0;
  /** The next offset to deliver. */
  position = -1;
  /** The next fetch begins here. That is past `position` while a response waits to be delivered. */
  readonly fetched: LogPosition = { offset: -1, epoch: -1, epochStart: -1, batchBytes: 0 };
  /** This is the target's id, or else the first that the brokers name. It is empty until then. */
  topicId: string;
  leaderEpoch = -1;
  /** How often the share of a response that the partition may take has been doubled. */
  boost = 0;
  /** Attempts to reach the partition that failed in a row. */
  failures = 0;

  constructor(
    readonly target: ReadTarget,
    readonly sink: PartitionSink,
    private readonly owner: CursorOwner,
  ) {
    this.topicId = target.topicId ?? '';
  }

  start(offset: number): void {
    if (this.isClosed) return;
    const { fetched } = this;
    if (offset <= fetched.epochStart || offset > fetched.offset) fetched.epoch = -1;
    this.position = fetched.offset = offset;
    this.isStarted = true;
    this.calls++;
    this.owner.onStart(this);
  }

  stop(): void {
    this.isStarted = false;
    this.calls++;
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.stop();
    this.owner.onClose(this);
  }

  /** Whether the answer to a fetch from `offset` is what the cursor needs next. */
  awaits(offset: number): boolean {
    return this.isStarted && this.position === offset && this.fetched.offset === offset;
  }

  fail(reason: ReadStop): void {
    if (!this.isStarted) return;
    this.stop();
    this.fetched.epoch = -1;
    this.sink.onStop(reason);
  }

  diverge({ epoch, endOffset }: Divergence): void {
    const { fetched } = this;
    // If the leader has never heard of our epoch, all that was read in it is gone.
    const offset = epoch < fetched.epoch ? Math.min(endOffset, fetched.epochStart) : endOffset;
    fetched.epoch = -1;
    if (offset < this.position) this.fail({ kind: 'truncated', offset });
  }
}
