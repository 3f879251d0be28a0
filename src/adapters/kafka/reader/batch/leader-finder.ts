import { messageOf } from '../../../../core/fault';
import { backoffMs } from '../../../../ports/retry';
import { Alarm } from '../alarm';
import { readDenied, unreadable } from '../read-faults';
import type { BrokerLink, ClusterMetadata, Dial, TopicMetadata } from '../../connection/broker-link';
import { ERRORS } from '../../errors';
import type { FetchCursor } from './fetch-cursor';

const BACKOFF = { firstMs: 50, longestMs: 1000 };
/** Retries fall due on this grid, so that they share a request. */
const GRID_MS = 50;
const NO_TOPIC_ID = '0'.repeat(32);

export interface FinderContext {
  onFound(cursor: FetchCursor, address: string): void;
  onProblem(problem: string): void;
}

/** Looks up the leaders of started cursors until it finds them. */
export class LeaderFinder {
  private readonly dueAtMs = new Map<FetchCursor, number>();
  private readonly alarm = new Alarm();
  private readonly loop: Promise<void>;
  private addresses: readonly string[];
  private attempts = 0;
  private link: BrokerLink;
  private isClosed = false;

  constructor(
    private readonly bootstrap: readonly string[],
    private readonly dial: Dial,
    private readonly context: FinderContext,
  ) {
    this.addresses = bootstrap;
    this.link = dial(bootstrap[0]);
    this.loop = this.lookUpUntilClosed();
  }

  find(cursor: FetchCursor): void {
    if (!this.dueAtMs.has(cursor)) this.dueAtMs.set(cursor, 0);
    this.alarm.ring();
  }

  /** Tells the sink, and looks again after a pause that grows with each failure. */
  retry(cursor: FetchCursor): void {
    if (!cursor.isStarted) return;
    const pauseMs = backoffMs(BACKOFF, ++cursor.failures);
    const gridMs = Math.max(GRID_MS, pauseMs / 2);
    this.dueAtMs.set(cursor, Math.floor((performance.now() + pauseMs) / gridMs) * gridMs);
    this.alarm.ring();
    cursor.sink.onInterrupted();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.alarm.ring();
    this.link.hangUp();
    await this.loop;
  }

  private async lookUpUntilClosed(): Promise<void> {
    while (!this.isClosed) {
      const nowMs = performance.now();
      const due: FetchCursor[] = [];
      let nextMs = Infinity;
      for (const [cursor, atMs] of this.dueAtMs) {
        if (!cursor.isStarted) this.dueAtMs.delete(cursor);
        else if (atMs <= nowMs) due.push(cursor);
        else nextMs = Math.min(nextMs, atMs);
      }
      if (due.length > 0) await this.lookUp(due);
      else await this.alarm.wait(nextMs === Infinity ? undefined : Math.ceil(nextMs - nowMs));
    }
  }

  private async lookUp(cursors: readonly FetchCursor[]): Promise<void> {
    const metadata = await this.ask([...new Set(cursors.map(({ target }) => target.topic))]);
    let isDoubtful = false;
    for (const cursor of cursors) {
      this.dueAtMs.delete(cursor);
      isDoubtful ||= cursor.failures % 8 === 7;
      if (cursor.isStarted) this.place(cursor, metadata?.topics.get(cursor.target.topic));
    }
    // A broker that is cut off from its cluster goes on naming the old leaders.
    if (!this.isClosed && (!metadata || isDoubtful)) this.turnToNextBroker();
  }

  private async ask(topics: readonly string[]): Promise<ClusterMetadata | undefined> {
    try {
      const metadata = await this.link.metadata(topics);
      this.addresses = [...new Set([...this.bootstrap, ...metadata.addresses])];
      return metadata;
    } catch (error) {
      if (!this.isClosed) this.context.onProblem(messageOf(error));
      return undefined;
    }
  }

  private turnToNextBroker(): void {
    this.link.hangUp();
    this.link = this.dial(this.addresses[++this.attempts % this.addresses.length]);
  }

  private place(cursor: FetchCursor, topic: TopicMetadata | undefined): void {
    const { target } = cursor;
    if (topic?.errorCode === ERRORS.ERR_TOPIC_AUTHORIZATION_FAILED) return cursor.fail(readDenied(target));
    if (topic?.errorCode !== ERRORS.ERR_NO_ERROR) return this.retry(cursor);
    if (topic.id === NO_TOPIC_ID) {
      return cursor.fail(unreadable(target, cursor.position, 'the topic has no id', 'Set READER=librdkafka.'));
    }
    if (cursor.topicId !== '' && cursor.topicId !== topic.id) {
      cursor.topicId = target.topicId ?? '';
      return cursor.fail({ kind: 'out_of_range' });
    }
    const leader = topic.leaders.get(target.partition);
    if (!leader) return this.retry(cursor);
    cursor.topicId = topic.id;
    cursor.leaderEpoch = leader.epoch;
    this.context.onFound(cursor, leader.address);
  }
}
