import { setTimeout as sleep } from 'node:timers/promises';
import type { EofEvent, KafkaConsumer, LibrdKafkaError, Message } from '@confluentinc/kafka-javascript';
import { messageOf } from '../../../../core/fault';
import type { Log } from '../../../../ports/observer';
import type { Cursor, PartitionSink, Reader, ReadTarget } from '../../../../ports/reader';
import { CursorTable } from '../cursor-table';
import { MAX_BATCH_RECORDS } from '../limits';
import { ProblemLog } from '../problem-log';
import { type Assignee, Assignment } from './assignment';
import { isDamage, stopFor } from './consume-errors';
import { EndWatch, type OffsetSources } from './end-watch';
import { MessageBatch, sizeOf } from './message-batch';
import { type CursorOwner, MessageCursor } from './message-cursor';

export interface MessageSource extends Assignee, Pick<KafkaConsumer, 'consume'> {
  on(event: 'partition.eof', listener: (end: EofEvent) => void): unknown;
}

const MAX_CONSUME_MESSAGES = 2000;
const CONSUME_BYTES = 4 * 1024 * 1024;
const MAX_HELD_BYTES = 48 * 1024 * 1024;
const RETRY_DELAY_MS = 100;

interface Consumed {
  readonly error: LibrdKafkaError | undefined;
  readonly messages: readonly Message[];
  readonly ends: readonly EofEvent[];
}

/** The reader on the Confluent client's `consume(n)`. */
export class LibrdkafkaReader implements Reader {
  readonly maxBatchSize = MAX_BATCH_RECORDS;
  private readonly cursors = new CursorTable<MessageCursor>();
  private readonly assignment: Assignment;
  private readonly watch: EndWatch;
  private readonly batch = new MessageBatch();
  private readonly due = new Set<MessageCursor>();
  /** These are the stopped cursors that hold messages, oldest first, with their bytes. */
  private readonly holders = new Map<MessageCursor, number>();
  private heldBytes = 0;
  private ends: EofEvent[] = [];
  private consumeCount = 16;
  private damage: LibrdKafkaError | undefined;
  private readonly problems: ProblemLog;
  private delivery: NodeJS.Immediate | undefined;
  private closing: Promise<void> | undefined;
  private readonly loop: Promise<void>;
  private readonly owner: CursorOwner = {
    onChange: (cursor) => {
      this.assignment.note(cursor);
      this.due.add(cursor);
      this.delivery ??= setImmediate(() => {
        this.delivery = undefined;
        this.deliver();
      });
    },
    onClose: (cursor) => this.cursors.delete(cursor),
  };

  /** `release` disconnects the clients. It is called once, when no call to any is under way. */
  constructor(
    private readonly consumer: MessageSource,
    sources: OffsetSources,
    private readonly release: () => Promise<void>,
    log: Log,
  ) {
    this.problems = new ProblemLog(log);
    this.assignment = new Assignment(consumer);
    this.watch = new EndWatch(sources, this.cursors.all);
    consumer.on('partition.eof', (end) => this.ends.push(end));
    this.loop = this.consumeUntilClosed();
  }

  open(target: ReadTarget, sink: PartitionSink): Cursor {
    const cursor = new MessageCursor(target, sink, this.owner);
    this.cursors.add(cursor);
    return cursor;
  }

  close(): Promise<void> {
    for (const cursor of this.cursors.all) cursor.close();
    this.closing ??= Promise.all([this.loop, this.watch.close()]).then(this.release);
    return this.closing;
  }

  private async consumeUntilClosed(): Promise<void> {
    while (!this.closing) {
      try {
        this.assignment.apply();
      } catch (error) {
        this.problems.report(messageOf(error));
        await sleep(RETRY_DELAY_MS);
      }
      // librdkafka fills the next result on its own thread while the sinks work on the last.
      const next = this.consume();
      this.deliver();
      this.distribute(await next);
    }
  }

  private consume(): Promise<Consumed> {
    return new Promise((resolve) => {
      this.consumer.consume(this.consumeCount, (error, messages) => {
        resolve({ error: error ?? undefined, messages: messages ?? [], ends: this.ends });
        this.ends = [];
      });
    });
  }

  private distribute({ error, messages, ends }: Consumed): void {
    if (messages.length < this.consumeCount) this.watch.onDrained();
    if (error) {
      this.watch.onError(error);
      if (isDamage(error)) this.damage = error;
      return this.problems.report(messageOf(error));
    }
    if (this.damage && messages.length > 0) this.refuseGap(this.damage, messages[0]);
    this.damage = undefined;
    let topic = '';
    let partition = -1;
    let cursor: MessageCursor | undefined;
    let bytes = 0;
    for (const message of messages) {
      if (message.partition !== partition || message.topic !== topic) {
        ({ topic, partition } = message);
        cursor = this.recipient(topic, partition);
      }
      cursor?.receive(message);
      bytes += sizeOf(message);
    }
    for (const end of ends) this.recipient(end.topic, end.partition)?.receiveEnd(end.offset);
    if (messages.length > 0) {
      const fitting = Math.ceil((CONSUME_BYTES * messages.length) / (bytes + 1));
      this.consumeCount = Math.min(fitting, this.consumeCount * 2, MAX_CONSUME_MESSAGES);
    }
  }

  private recipient(topic: string, partition: number): MessageCursor | undefined {
    const cursor = this.cursors.get(topic, partition);
    if (!cursor || !this.assignment.isCurrent(cursor)) return undefined;
    this.due.add(cursor);
    if (!cursor.isStarted) this.assignment.note(cursor);
    return cursor;
  }

  /** A gap right behind an error about a bad batch is that batch, which librdkafka has skipped. */
  private refuseGap(damage: LibrdKafkaError, next: Message): void {
    const cursor = this.recipient(next.topic, next.partition);
    if (cursor && next.offset > cursor.fetchOffset) cursor.fail(stopFor(damage, cursor.target, cursor.fetchOffset));
  }

  private deliver(): void {
    const due = [...this.due];
    this.due.clear();
    for (const cursor of due) {
      cursor.deliver(this.batch);
      this.account(cursor);
    }
    for (const cursor of this.holders.keys()) {
      if (this.heldBytes <= MAX_HELD_BYTES) break;
      if (!cursor.isStarted) cursor.forget();
      this.account(cursor);
    }
  }

  private account(cursor: MessageCursor): void {
    const bytes = cursor.isStarted ? 0 : cursor.heldBytes();
    this.heldBytes += bytes - (this.holders.get(cursor) ?? 0);
    if (bytes > 0) this.holders.set(cursor, bytes);
    else this.holders.delete(cursor);
  }
}
