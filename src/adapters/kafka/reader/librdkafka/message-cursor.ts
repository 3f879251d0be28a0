import type { Message } from '@confluentinc/kafka-javascript';
import type { Cursor, PartitionSink, ReadStop, ReadTarget } from '../../../../ports/reader';
import { type MessageBatch, sizeOf } from './message-batch';

/** A message's object and Buffer take about this much beside its bytes. */
const MESSAGE_OVERHEAD_BYTES = 400;

export interface CursorOwner {
  onChange(cursor: MessageCursor): void;
  onClose(cursor: MessageCursor): void;
}

/**
 * One partition of the librdkafka reader. Turning a message into an object is most of what that reader costs, so a
 * stopped cursor keeps the unbroken range of offsets that it has received, and a start inside that range reuses it.
 */
export class MessageCursor implements Cursor {
  isStarted = false;
  /** The offset that librdkafka's next message must follow on from. */
  fetchOffset = -1;
  /** It grows when the range is broken. What librdkafka fetched under an earlier number is void. */
  generation = 0;
  /** This is every committed record from `heldFrom` up to `fetchOffset`. */
  private held: Message[] = [];
  private heldFrom = -1;
  private position = -1;
  private calls = 0;
  private isClosed = false;

  constructor(
    readonly target: ReadTarget,
    readonly sink: PartitionSink,
    private readonly owner: CursorOwner,
  ) {}

  get isHolding(): boolean {
    return this.held.length > 0;
  }

  get hasUndelivered(): boolean {
    return this.isStarted && this.position < this.fetchOffset;
  }

  start(offset: number): void {
    if (this.isClosed) return;
    if (offset < this.heldFrom || offset > this.fetchOffset) this.beginGeneration(offset);
    this.position = offset;
    this.isStarted = true;
    this.calls++;
    this.owner.onChange(this);
  }

  stop(): void {
    if (!this.isStarted) return;
    this.isStarted = false;
    this.calls++;
    this.owner.onChange(this);
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.stop();
    this.forget();
    this.owner.onClose(this);
  }

  fail(reason: ReadStop): void {
    const wasStarted = this.isStarted;
    this.stop();
    this.forget();
    if (wasStarted) this.sink.onStop(reason);
  }

  /** Drops what a stopped cursor holds. */
  forget(): void {
    this.beginGeneration(-1);
    this.owner.onChange(this);
  }

  /** Makes librdkafka fetch again from the present offset. */
  refetch(): void {
    this.generation++;
    this.owner.onChange(this);
  }

  receive(message: Message): void {
    if (message.offset < this.fetchOffset) return;
    this.held.push(message);
    this.fetchOffset = message.offset + 1;
  }

  receiveEnd(offset: number): void {
    if (offset > this.fetchOffset) this.fetchOffset = offset;
  }

  heldBytes(): number {
    return this.held.reduce((bytes, message) => bytes + sizeOf(message) + MESSAGE_OVERHEAD_BYTES, 0);
  }

  /** Delivers until nothing is left, or the sink has called the cursor. */
  deliver(batch: MessageBatch): void {
    const { calls } = this;
    while (this.hasUndelivered && calls === this.calls) {
      this.dropDelivered();
      batch.pack(this.target.partition, this.held, this.fetchOffset);
      this.position = batch.nextOffset;
      this.sink.onBatch(batch);
    }
    if (this.isStarted && calls === this.calls) this.dropDelivered();
  }

  private dropDelivered(): void {
    if (this.heldFrom === this.position) return;
    const first = this.position < this.fetchOffset ? this.held.findIndex(({ offset }) => offset >= this.position) : -1;
    this.held = first < 0 ? [] : this.held.slice(first);
    this.heldFrom = this.position;
  }

  private beginGeneration(offset: number): void {
    this.generation++;
    this.held = [];
    this.heldFrom = this.fetchOffset = offset;
  }
}
