import type { BrokerLink, ClusterMetadata, TopicMetadata } from '../../src/adapters/kafka/connection/broker-link';
import { type BatchSpec, encodeBatch, library, simpleBatch } from './record-batches';

const ERRORS = { outOfRange: 1, notLeader: 6, noSession: 70, badSessionEpoch: 71, fencedEpoch: 74, unknownId: 100 };

/** The one partition of a topic. */
export class FakeLog {
  batches: (BatchSpec & { epoch: number; bytes: Buffer })[] = [];
  leader = 'a:1';
  epoch = 0;
  errorCode = 0;

  constructor(
    readonly topic: string,
    public id: string,
  ) {}

  get end(): number {
    return (this.batches.at(-1)?.lastOffset ?? -1) + 1;
  }

  append(count: number, valueBytes?: number): this {
    const spec = { ...simpleBatch(this.end, count, valueBytes), epoch: this.epoch };
    this.batches.push({ ...spec, bytes: encodeBatch(spec) });
    return this;
  }

  /** An unclean election keeps only the batches below `keptOffset`. */
  elect(leader: string, keptOffset = Infinity): this {
    this.batches = this.batches.filter(({ lastOffset }) => lastOffset < keptOffset);
    this.leader = leader;
    this.epoch++;
    return this;
  }
}

interface Wanted {
  id: string;
  leaderEpoch: number;
  offset: number;
  lastEpoch: number;
  maxBytes: number;
  toldEnd?: number;
}

interface Answer {
  wanted: Wanted;
  errorCode: number;
  end: number;
  records: Buffer;
  divergence?: { epoch: number; endOffset: number };
}

export interface SeenFetch {
  atMs: number;
  maxWaitMs: number;
  maxBytes: number;
  sessionId: number;
  sessionEpoch: number;
  wanted: Wanted[];
  forgotten: string[];
}

/** Brokers behind the batch reader's `BrokerLink`, with fetch sessions, size limits and epochs. It runs on timers. */
export class FakeBrokers {
  readonly logs = new Map<string, FakeLog>();
  readonly fetches: SeenFetch[] = [];
  readonly sessions = new Map<number, { epoch: number; wanted: Map<string, Wanted> }>();
  readonly down = new Set<string>();
  readonly frozen = new Set<string>();
  grantsSessions = true;
  throttleMs = 0;
  private lastNumber = 0;

  create(topic: string): FakeLog {
    const log = new FakeLog(topic, `${++this.lastNumber}`.padStart(32, '0'));
    this.logs.set(topic, log);
    return log;
  }

  readonly dial = (address: string): BrokerLink => {
    let hangUps = 0;
    const pause = async (call: number): Promise<void> => {
      do await new Promise((resolve) => setTimeout(resolve, 2));
      while (this.frozen.has(address) && call === hangUps);
      if (this.down.has(address) || call !== hangUps) throw new Error(`${address}: the connection was closed`);
    };
    return {
      hangUp: () => void hangUps++,
      metadata: (topics) => pause(hangUps).then(() => this.metadata(topics)),
      fetch: async (request) => {
        return this.fetch(address, decodeRequest(request), pause.bind(undefined, hangUps));
      },
    };
  };

  private metadata(names: readonly string[]): ClusterMetadata {
    const topics = new Map<string, TopicMetadata>();
    for (const name of names) {
      const log = this.logs.get(name);
      const leaders = new Map(log && [[0, { address: log.leader, epoch: log.epoch }]]);
      topics.set(name, { errorCode: log ? 0 : 3, id: log?.id ?? '', leaders });
    }
    return { addresses: ['a:1', 'b:1'], topics };
  }

  private async fetch(address: string, request: SeenFetch, pause: () => Promise<void>): Promise<Buffer> {
    this.fetches.push(request);
    await pause();
    const isFull = request.sessionEpoch <= 0;
    let id = request.sessionId;
    const session = isFull ? { epoch: 0, wanted: new Map<string, Wanted>() } : this.sessions.get(id);
    if (!session) return encodeResponse(0, ERRORS.noSession, 0, []);
    if (!isFull && session.epoch !== request.sessionEpoch) return encodeResponse(0, ERRORS.badSessionEpoch, 0, []);
    if (isFull) {
      this.sessions.delete(id);
      id = request.sessionEpoch === 0 && this.grantsSessions && this.throttleMs === 0 ? ++this.lastNumber : 0;
      if (id !== 0) this.sessions.set(id, session);
    }
    session.epoch++;
    for (const wanted of request.wanted) session.wanted.set(wanted.id, { ...session.wanted.get(wanted.id), ...wanted });
    for (const forgotten of request.forgotten) session.wanted.delete(forgotten);
    let answers = this.read(address, session.wanted, request.maxBytes);
    while (!answers.some(isUrgent) && performance.now() - request.atMs < request.maxWaitMs) {
      await pause();
      answers = this.read(address, session.wanted, request.maxBytes);
    }
    if (this.throttleMs > 0) return encodeResponse(this.throttleMs, 0, id, []);
    answers = answers.filter((answer) => isUrgent(answer) || answer.end !== answer.wanted.toldEnd);
    for (const { wanted, end, records } of answers) {
      wanted.toldEnd = end;
      if (records.length > 0 && session.wanted.delete(wanted.id)) session.wanted.set(wanted.id, wanted);
    }
    return encodeResponse(0, 0, id, answers);
  }

  private read(address: string, all: Map<string, Wanted>, maxBytes: number): Answer[] {
    const logs = new Map([...this.logs.values()].map((log) => [log.id, log]));
    let bytesLeft = maxBytes;
    return [...all.values()].map((wanted): Answer => {
      const refusal = (errorCode: number): Answer => ({ wanted, errorCode, end: -1, records: Buffer.alloc(0) });
      const log = logs.get(wanted.id);
      if (!log) return refusal(ERRORS.unknownId);
      if (log.errorCode !== 0) return refusal(log.errorCode);
      if (log.leader !== address) return refusal(ERRORS.notLeader);
      if (log.epoch !== wanted.leaderEpoch) return refusal(ERRORS.fencedEpoch);
      if (wanted.lastEpoch >= 0) {
        const epoch = log.batches.findLast((batch) => batch.epoch <= wanted.lastEpoch)?.epoch ?? wanted.lastEpoch;
        const endOffset = log.batches.find((batch) => batch.epoch > wanted.lastEpoch)?.baseOffset ?? log.end;
        const hasDiverged = epoch < wanted.lastEpoch || endOffset < wanted.offset;
        if (hasDiverged) return { ...refusal(0), end: log.end, divergence: { epoch, endOffset } };
      }
      if (wanted.offset > log.end) return refusal(ERRORS.outOfRange);
      const due = log.batches.filter(({ lastOffset }) => lastOffset >= wanted.offset).map(({ bytes }) => bytes);
      const limit = Math.min(wanted.maxBytes, bytesLeft);
      // Only the first partition with records is sure of a whole batch.
      const length = due[0]?.length > limit ? (bytesLeft === maxBytes ? due[0].length : 0) : limit;
      const records = Buffer.concat(
        due,
        Math.min(
          length,
          due.reduce((sum, bytes) => sum + bytes.length, 0),
        ),
      );
      bytesLeft = Math.max(0, bytesLeft - records.length);
      return { wanted, errorCode: 0, end: log.end, records };
    });
  }
}

function isUrgent({ errorCode, records, divergence }: Answer): boolean {
  return errorCode !== 0 || records.length > 0 || divergence !== undefined;
}

function decodeRequest(bytes: Buffer): SeenFetch {
  const input = library.Reader.from(bytes);
  const [, maxWaitMs, , maxBytes] = Array.from({ length: 4 }, () => input.readInt32());
  if (input.readInt8() !== 1) throw new Error('The fetch is not read_committed.');
  const [sessionId, sessionEpoch] = [input.readInt32(), input.readInt32()];
  const topicId = (): string => input.readUUID().replaceAll('-', '');
  const wanted = input.readArray(() => {
    const id = topicId();
    return input.readArray((): Wanted => {
      const leaderEpoch = input.skip(4).readInt32();
      const [offset, lastEpoch] = [Number(input.readInt64()), input.readInt32()];
      return { id, leaderEpoch, offset, lastEpoch, maxBytes: input.skip(8).readInt32() };
    });
  });
  const forgotten = input.readArray(() => {
    const id = topicId();
    input.readArray(() => input.readInt32(), true, false);
    return id;
  });
  return { atMs: performance.now(), maxWaitMs, maxBytes, sessionId, sessionEpoch, wanted: wanted.flat(), forgotten };
}

function encodeResponse(throttleMs: number, errorCode: number, sessionId: number, answers: Answer[]): Buffer {
  const out = library.Writer.create().appendInt32(throttleMs).appendInt16(errorCode).appendInt32(sessionId);
  out.appendArray(answers, (_, { wanted, errorCode: code, end, records, divergence }) => {
    out.append(Buffer.from(wanted.id, 'hex')).appendUnsignedVarInt(2).appendInt32(0).appendInt16(code);
    out.appendInt64(BigInt(end)).appendInt64(BigInt(end)).appendInt64(0n).appendUnsignedVarInt(0).appendInt32(-1);
    out.appendBytes(records).appendUnsignedVarInt(divergence ? 2 : 0);
    if (!divergence) return;
    out.append(Buffer.of(0, 13)).appendInt32(divergence.epoch).appendInt64(BigInt(divergence.endOffset)).appendInt8(0);
    // A tagged field that the reader has no use for.
    out.append(Buffer.of(9, 2, 0xff, 0xff));
  });
  return out.appendTaggedFields().buffer;
}
