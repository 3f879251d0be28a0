import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../../../../core/fault';
import { Alarm } from '../alarm';
import { readDenied, SKIP_CURE, unreadable } from '../read-faults';
import { skim } from '../records/record-set';
import type { BrokerLink } from '../../connection/broker-link';
import { returnBytes } from '../../connection/slabs';
import { ERRORS } from '../../errors';
import type { Delivery, AcceptedRecords } from './delivery';
import type { FetchCursor } from './fetch-cursor';
import { encodeFetchRequest } from './fetch-request';
import { decodeFetchResponse, type FetchResponse, type PartitionAnswer } from './fetch-response';
import { FetchSession, MAX_BOOST, type Slot } from './fetch-session';

export interface FetcherContext {
  readonly delivery: Delivery;
  responseBytes(): number;
  /** The fetcher has let go of the cursor, whose leader is to be looked up again. */
  onLost(cursor: FetchCursor): void;
  onProblem(problem: string): void;
}

/** Each fetch costs us and the broker a look at every partition, so with thousands the pauses grow. */
interface Pause {
  readonly leastMs: number;
  readonly msPerPartition: number;
  readonly mostMs: number;
}

const LONG_POLL_MS = 500;
/** The pause once everything is read, so that live traffic doesn't cost a round trip a message. */
const LINGER: Pause = { leastMs: 50, msPerPartition: 0.04, mostMs: 250 };
/** How often the sinks of idle partitions are told that those still end where they did. */
const END_INTERVAL: Pause = { leastMs: 250, msPerPartition: 0.25, mostMs: 1000 };
const ENDS_PER_TURN = 1000;
/** How long a start waits for the request in flight before it gets a request of its own. */
const PATIENCE_MS = 15;
/** A broker that takes this long counts as interrupted, though its answer is still awaited. */
const OVERDUE_MS = 3000;
const MAX_THROTTLE_MS = 60_000;
const FETCH_SESSION_TOPIC_ID_ERROR = 106;
const SESSION_ERRORS: readonly number[] = [
  ERRORS.ERR_FETCH_SESSION_ID_NOT_FOUND,
  ERRORS.ERR_INVALID_FETCH_SESSION_EPOCH,
  FETCH_SESSION_TOPIC_ID_ERROR,
];

interface End {
  readonly cursor: FetchCursor;
  readonly highWatermark: number;
}

interface Exchange {
  readonly bytes: Buffer;
  readonly response: FetchResponse;
}

/** Fetches the partitions that one broker leads. */
export class LeaderFetcher {
  /** A cursor that was served moves to the end, so that none starves when a full response can't serve all. */
  private readonly members = new Set<FetchCursor>();
  /** These were started after the request in flight left, and it does not cover them. */
  private readonly latecomers = new Set<FetchCursor>();
  private readonly session = new FetchSession('incremental');
  private readonly alarm = new Alarm();
  private readonly loop: Promise<void>;
  private isPolling = false;
  private patience: NodeJS.Timeout | undefined;
  private sideTrip: Promise<void> | undefined;
  private throttledUntilMs = 0;
  private endsToldAtMs = -Infinity;
  private isClosed = false;

  /** A broker answers one request of a connection at a time, so getting past a long poll takes `sideLink`. */
  constructor(
    private readonly link: BrokerLink,
    private readonly sideLink: BrokerLink,
    private readonly context: FetcherContext,
  ) {
    this.loop = this.fetchUntilClosed();
  }

  /** Takes a cursor, or notes that a member has started again. */
  serve(cursor: FetchCursor): void {
    this.members.add(cursor);
    this.alarm.ring();
    if (!this.isPolling || this.session.covers(cursor)) return;
    this.latecomers.add(cursor);
    this.expectLatecomers();
  }

  remove(cursor: FetchCursor): void {
    this.members.delete(cursor);
    this.latecomers.delete(cursor);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.patience);
    this.alarm.ring();
    this.link.hangUp();
    this.sideLink.hangUp();
    await Promise.all([this.loop, this.sideTrip]);
  }

  private async fetchUntilClosed(): Promise<void> {
    let ahead: Promise<Exchange | undefined> | undefined;
    while (!this.isClosed) {
      const throttleMs = this.throttleLeftMs();
      const polling = ahead ?? (throttleMs > 0 ? undefined : this.poll());
      ahead = undefined;
      if (!polling) {
        await this.alarm.wait(throttleMs > 0 ? throttleMs : undefined);
        continue;
      }
      const exchange = await polling;
      if (!exchange) continue;
      const { accepted, isBehind } = this.accept(this.session, exchange);
      const ends = this.endsToTell(this.session, exchange.response);
      const isBacklog = isBehind && accepted.length > 0;
      // The broker prepares the next response while the sinks work on this one.
      if (isBacklog) ahead = this.poll();
      await this.deliver(exchange, accepted, ends);
      if (!isBacklog && !this.isClosed && this.latecomers.size === 0) await this.alarm.wait(this.lengthMsOf(LINGER));
    }
  }

  /** Gives nothing if there is nothing to ask, or the broker has told us to wait. */
  private poll(): Promise<Exchange | undefined> | undefined {
    this.latecomers.clear();
    const cursors: FetchCursor[] = [];
    for (const cursor of this.members) if (cursor.isStarted) cursors.push(cursor);
    if (cursors.length === 0 || this.throttleLeftMs() > 0) return undefined;
    const overdue = setInterval(() => this.loseAll(), OVERDUE_MS);
    this.isPolling = true;
    return this.exchange(this.link, this.session, cursors, LONG_POLL_MS)
      .catch((error: unknown) => {
        this.session.restart();
        if (!this.isClosed) this.context.onProblem(messageOf(error));
        this.loseAll();
        return undefined;
      })
      .finally(() => {
        clearInterval(overdue);
        this.isPolling = false;
      });
  }

  private expectLatecomers(): void {
    this.patience ??= setTimeout(() => {
      this.patience = undefined;
      this.sideTrip ??= this.serveLatecomers().finally(() => (this.sideTrip = undefined));
    }, PATIENCE_MS);
  }

  private async serveLatecomers(): Promise<void> {
    while (this.isPolling && this.throttleLeftMs() === 0) {
      const cursors = [...this.latecomers].filter((cursor) => cursor.isStarted);
      this.latecomers.clear();
      if (cursors.length === 0) return;
      const session = new FetchSession('one_request');
      // After a failure the next poll serves them, or finds out what is wrong.
      const exchange = await this.exchange(this.sideLink, session, cursors, 0).catch(() => undefined);
      if (!exchange) return;
      const { accepted, isBehind } = this.accept(session, exchange);
      await this.deliver(exchange, accepted, this.endsOf(session.slots.values()));
      if (!isBehind || accepted.length === 0) continue;
      for (const cursor of cursors) if (this.members.has(cursor)) this.latecomers.add(cursor);
    }
  }

  private async exchange(
    link: BrokerLink,
    session: FetchSession,
    cursors: readonly FetchCursor[],
    maxWaitMs: number,
  ): Promise<Exchange> {
    const request = session.request(cursors, maxWaitMs, this.context.responseBytes());
    const bytes = await link.fetch(encodeFetchRequest(request));
    const response = decodeFetchResponse(bytes);
    const { errorCode, throttleMs } = response;
    if (throttleMs > 0) this.throttledUntilMs = performance.now() + Math.min(throttleMs, MAX_THROTTLE_MS);
    if (errorCode !== ERRORS.ERR_NO_ERROR && !(request.sessionEpoch > 0 && SESSION_ERRORS.includes(errorCode))) {
      throw new Error(`a broker answers fetches with the error code ${errorCode}`);
    }
    session.onResponse(response);
    return { bytes, response };
  }

  /** Moves the cursors' fetch positions past the response. `isBehind` says that some partition has more to give. */
  private accept(
    session: FetchSession,
    { bytes, response }: Exchange,
  ): { accepted: AcceptedRecords[]; isBehind: boolean } {
    const accepted: AcceptedRecords[] = [];
    const hasRoom = bytes.length < this.context.responseBytes() / 2;
    for (const answer of response.partitions) {
      const slot = session.slotOf(answer);
      if (!slot) continue;
      const { cursor } = slot;
      const isServed = answer.errorCode === ERRORS.ERR_NO_ERROR && !answer.divergence;
      slot.highWatermark = isServed ? answer.highWatermark : -1;
      slot.lastStableOffset = isServed ? answer.lastStableOffset : -1;
      if (!cursor.awaits(slot.offset) || cursor.topicId !== slot.topicId || !this.members.has(cursor)) continue;
      if (!isServed) {
        this.refuse(slot, answer);
        continue;
      }
      cursor.failures = 0;
      if (answer.start === answer.end) continue;
      skim(answer, cursor.fetched);
      accepted.push({ cursor, calls: cursor.calls, answer });
      if (!hasRoom && cursor.boost > 0) cursor.boost--;
      this.members.delete(cursor);
      this.members.add(cursor);
    }
    let isBehind = false;
    for (const { cursor, lastStableOffset } of session.slots.values()) {
      if (!cursor.isStarted || cursor.fetched.offset >= lastStableOffset) continue;
      isBehind = true;
      // A few busy partitions among thousands would crawl on an equal share.
      if (hasRoom && cursor.boost < MAX_BOOST) cursor.boost++;
    }
    return { accepted, isBehind };
  }

  private refuse({ cursor, lastFetchedEpoch }: Slot, { errorCode, divergence }: PartitionAnswer): void {
    if (errorCode === ERRORS.ERR_NO_ERROR && divergence) {
      if (lastFetchedEpoch === cursor.fetched.epoch) cursor.diverge(divergence);
    } else if (errorCode === ERRORS.ERR_OFFSET_OUT_OF_RANGE) {
      cursor.fail({ kind: 'out_of_range' });
    } else if (errorCode === ERRORS.ERR_TOPIC_AUTHORIZATION_FAILED) {
      cursor.fail(readDenied(cursor.target));
    } else if (errorCode === ERRORS.ERR_INVALID_MSG) {
      cursor.fail(unreadable(cursor.target, cursor.position, 'the broker finds its log corrupt', SKIP_CURE));
    } else {
      this.lose(cursor);
    }
  }

  /** Leaving a partition out of a response says that its end has not moved, unless the response is a refusal. */
  private endsToTell(session: FetchSession, response: FetchResponse): End[] {
    const isForAll = response.errorCode === ERRORS.ERR_NO_ERROR && response.throttleMs === 0;
    if (isForAll && performance.now() - this.endsToldAtMs >= this.lengthMsOf(END_INTERVAL)) {
      this.endsToldAtMs = performance.now();
      return this.endsOf(session.slots.values());
    }
    return this.endsOf(response.partitions.flatMap((answer) => session.slotOf(answer) ?? []));
  }

  /** The ends are copied, because the next request may change the slots before the sinks are told. */
  private endsOf(slots: Iterable<Slot>): End[] {
    return Array.from(slots, ({ cursor, highWatermark }) => ({ cursor, highWatermark }));
  }

  private async deliver(
    { bytes }: Exchange,
    accepted: readonly AcceptedRecords[],
    ends: readonly End[],
  ): Promise<void> {
    await this.context.delivery.deliver(accepted);
    returnBytes(bytes);
    for (let index = 0; index < ends.length; index++) {
      if (index % ENDS_PER_TURN === ENDS_PER_TURN - 1) await nextTurn();
      const { cursor, highWatermark } = ends[index];
      if (!cursor.isStarted || !this.members.has(cursor)) continue;
      // A new leader's high watermark may lag behind what the old one served.
      if (highWatermark >= cursor.position) cursor.sink.onEnd(highWatermark);
    }
  }

  private lengthMsOf({ leastMs, msPerPartition, mostMs }: Pause): number {
    return Math.min(mostMs, Math.max(leastMs, Math.round(msPerPartition * this.members.size)));
  }

  private throttleLeftMs(): number {
    return Math.max(0, Math.ceil(this.throttledUntilMs - performance.now()));
  }

  private loseAll(): void {
    for (const cursor of [...this.members]) this.lose(cursor);
  }

  private lose(cursor: FetchCursor): void {
    this.remove(cursor);
    this.context.onLost(cursor);
  }
}
