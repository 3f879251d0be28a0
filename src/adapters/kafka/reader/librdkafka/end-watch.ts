import type { LibrdKafkaError } from '@confluentinc/kafka-javascript';
import type { Cluster, OffsetQuery } from '../../../../ports/cluster';
import { Alarm } from '../alarm';
import { readDenied } from '../read-faults';
import { isLasting, stopFor } from './consume-errors';
import type { MessageCursor } from './message-cursor';

type OffsetSource = Pick<Cluster, 'offsets' | 'describeTopics'>;

/** A client makes one call at a time, so partitions without a leader get their own, and hold up nobody else. */
export interface OffsetSources {
  readonly routine: OffsetSource;
  readonly troubled: OffsetSource;
}

const POLL_INTERVAL_MS = 400;
/** How long a partition may give nothing, with records to read and an empty queue, before it is fetched afresh. */
const STALL_MS = 3000;
/** This many fresh fetches in vain make a fault. One is enough if librdkafka has named a lasting error. */
const MAX_REFETCHES = 4;
/**
 * librdkafka goes through all its partitions for each one that is assigned, so thousands keep it busy for long. That
 * looks like a stall, and fetching afresh must not add work faster than it is done.
 */
const MAX_REFETCHES_A_ROUND = 8;

interface Suspicion {
  readonly generation: number;
  readonly fetchOffset: number;
  readonly sinceMs: number;
  readonly isPastEnd: boolean;
}

/**
 * Asks the brokers where the partitions end, and looks into those that don't get there. librdkafka alone can't tell
 * us: its cached high watermarks outlive a broker, and its errors name no partition and are often dropped.
 */
export class EndWatch {
  private readonly unanswered = new WeakSet<MessageCursor>();
  private readonly suspicions = new WeakMap<MessageCursor, Suspicion>();
  private readonly suspects = new Set<MessageCursor>();
  /** These were interrupted since their topic's id was last seen, so the topic may have been replaced. */
  private readonly unverified = new Set<MessageCursor>();
  private readonly stalls = new WeakMap<MessageCursor, { readonly offset: number; readonly refetches: number }>();
  /** It is never cleared, because librdkafka reports a partition's error only the first time. */
  private lastingError: LibrdKafkaError | undefined;
  private drainedAtMs = 0;
  private refetchesThisRound = 0;
  private isClosed = false;
  private readonly alarms: Alarm[] = [];
  private readonly loops: Promise<void>[];

  constructor(
    private readonly sources: OffsetSources,
    private readonly cursors: ReadonlySet<MessageCursor>,
  ) {
    this.loops = [
      this.repeat(() => this.pollEnds(false)),
      this.repeat(() => this.pollEnds(true)),
      this.repeat(() => this.examineSuspects()),
    ];
  }

  /** librdkafka's queue has run empty, so no partition is merely waiting for its turn. */
  onDrained(): void {
    this.drainedAtMs = performance.now();
  }

  onError(error: LibrdKafkaError): void {
    if (isLasting(error)) this.lastingError = error;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    for (const alarm of this.alarms) alarm.ring();
    await Promise.all(this.loops);
  }

  private async repeat(step: () => Promise<void>): Promise<void> {
    const alarm = new Alarm();
    this.alarms.push(alarm);
    while (!this.isClosed) {
      await alarm.wait(POLL_INTERVAL_MS);
      await step();
    }
  }

  private async pollEnds(ofUnanswered: boolean): Promise<void> {
    const cursors = [...this.cursors].filter((each) => each.isStarted && this.unanswered.has(each) === ofUnanswered);
    // We note the positions before asking, because a cursor may rightly move past an answer that is on its way.
    const before = cursors.map(({ generation, fetchOffset }) => ({ generation, fetchOffset }));
    const ends = await this.offsets(cursors, 'latest', ofUnanswered ? this.sources.troubled : this.sources.routine);
    cursors.forEach((cursor, index) => {
      if (!cursor.isStarted) return;
      const end = ends[index];
      const { generation, fetchOffset } = before[index];
      if (generation !== cursor.generation) return;
      const isPastEnd = end !== undefined && fetchOffset > end;
      const hasMoved = fetchOffset !== cursor.fetchOffset;
      if (ofUnanswered) this.unverified.add(cursor);
      if (isPastEnd || (end !== fetchOffset && !hasMoved)) this.suspect(cursor, isPastEnd);
      else this.suspicions.delete(cursor);
      if (end === undefined) {
        this.unanswered.add(cursor);
        cursor.sink.onInterrupted();
      } else {
        this.unanswered.delete(cursor);
        if (!isPastEnd) cursor.sink.onEnd(end);
      }
    });
  }

  private suspect(cursor: MessageCursor, isPastEnd: boolean): void {
    const sinceMs = this.standingSuspicion(cursor)?.sinceMs ?? performance.now();
    this.suspicions.set(cursor, { generation: cursor.generation, fetchOffset: cursor.fetchOffset, sinceMs, isPastEnd });
    this.suspects.add(cursor);
  }

  private standingSuspicion(cursor: MessageCursor): Suspicion | undefined {
    const suspicion = this.suspicions.get(cursor);
    const stands =
      cursor.isStarted && suspicion?.generation === cursor.generation && suspicion.fetchOffset === cursor.fetchOffset;
    return stands ? suspicion : undefined;
  }

  private async examineSuspects(): Promise<void> {
    const cursors = [...this.suspects].filter((cursor) => this.standingSuspicion(cursor));
    this.suspects.clear();
    const answering = cursors.filter((cursor) => !this.unanswered.has(cursor));
    const [, starts, stableEnds] = await Promise.all([
      this.verifyTopics(cursors),
      this.offsets(answering, 'earliest'),
      this.offsets(answering, 'stable'),
    ]);
    this.refetchesThisRound = 0;
    answering.forEach((cursor, index) => this.judge(cursor, starts[index], stableEnds[index]));
  }

  private async verifyTopics(suspects: readonly MessageCursor[]): Promise<void> {
    const cursors = [...new Set([...suspects, ...this.unverified])].filter((cursor) => this.cursors.has(cursor));
    const wereUnverified = new Set(this.unverified);
    this.unverified.clear();
    if (cursors.length === 0) return;
    const names = [...new Set(cursors.map(({ target }) => target.topic))];
    const topics = await this.sources.troubled.describeTopics(names).catch(() => undefined);
    for (const cursor of cursors) {
      const { target } = cursor;
      const topic = topics?.get(target.topic);
      if (topic === 'denied') cursor.fail(readDenied(target));
      else if (typeof topic !== 'object') {
        if (wereUnverified.has(cursor) && target.topicId) this.unverified.add(cursor);
      } else if (topic.id && target.topicId && topic.id !== target.topicId) cursor.fail({ kind: 'out_of_range' });
    }
  }

  private judge(cursor: MessageCursor, start: number | undefined, stableEnd: number | undefined): void {
    const suspicion = this.standingSuspicion(cursor);
    if (!suspicion || cursor.hasUndelivered || start === undefined || stableEnd === undefined) return;
    const { fetchOffset, sinceMs, isPastEnd } = suspicion;
    if (isPastEnd || fetchOffset < start) return cursor.fail({ kind: 'out_of_range' });
    // A partition that waits behind an open transaction is not stalled.
    if (fetchOffset >= stableEnd) return void this.suspicions.delete(cursor);
    const stall = this.stalls.get(cursor);
    const refetches = stall?.offset === fetchOffset ? stall.refetches : 0;
    if (this.drainedAtMs - sinceMs < STALL_MS * (this.lastingError ? 1 : 2 ** refetches)) return;
    if (refetches >= (this.lastingError ? 1 : MAX_REFETCHES)) {
      cursor.fail(stopFor(this.lastingError, cursor.target, fetchOffset));
    } else if (this.refetchesThisRound++ < MAX_REFETCHES_A_ROUND) {
      this.stalls.set(cursor, { offset: fetchOffset, refetches: refetches + 1 });
      cursor.refetch();
    }
  }

  /** A failed call is the same as no answer: the sinks hear of it, and it is made again. */
  private async offsets(
    cursors: readonly MessageCursor[],
    query: OffsetQuery,
    source = this.sources.routine,
  ): Promise<(number | undefined)[]> {
    if (cursors.length === 0) return [];
    const partitions = cursors.map(({ target }) => target);
    return source.offsets(partitions, query).catch(() => []);
  }
}
