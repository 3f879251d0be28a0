import type { Cursor, PartitionSink, Reader, ReadTarget } from '../../src/ports/reader';
import { batchOf, type TestRecord } from '../support/batches';
import type { Dice } from './dice';
import type { FakeKafka } from './fake-kafka';
import type { Process } from './virtual-time';

interface FakeCursor {
  readonly target: ReadTarget;
  readonly sink: PartitionSink;
  /** Absent while it is stopped. */
  offset: number | undefined;
  starts: number;
  confirmedAtMs: number;
  /** Of the last record delivered since it was started. */
  lastRead?: { readonly offset: number; readonly leaderEpoch: number };
}

/** Delivers partitions in random order and random portions, some of them a round late. */
export class FakeReader implements Reader {
  readonly maxBatchSize = 200;
  private readonly cursors = new Set<FakeCursor>();
  private isClosed = false;

  constructor(
    private readonly kafka: FakeKafka,
    private readonly process: Process,
    private readonly dice: Dice,
    /** Changes values on their way to this reader. */
    private readonly view = (_topic: string, value: Buffer) => value,
  ) {
    this.poll();
  }

  open(target: ReadTarget, sink: PartitionSink): Cursor {
    for (const { target: other } of this.cursors) {
      if (other.topic === target.topic && other.partition === target.partition)
        throw new Error('A second cursor was opened');
    }
    const cursor: FakeCursor = { target, sink, offset: undefined, starts: 0, confirmedAtMs: 0 };
    const moveTo = (offset: number | undefined) => {
      cursor.offset = offset;
      cursor.starts++;
      cursor.lastRead = undefined;
    };
    this.cursors.add(cursor);
    return {
      start: moveTo,
      stop: () => moveTo(undefined),
      close: () => {
        moveTo(undefined);
        this.cursors.delete(cursor);
      },
    };
  }

  close(): Promise<void> {
    this.isClosed = true;
    return Promise.resolve();
  }

  private poll(): void {
    if (this.isClosed) return;
    const cursors = [...this.cursors];
    const isReachable = this.kafka.isReachableFrom(this.process);
    while (cursors.length > 0) {
      const [cursor] = cursors.splice(this.dice.between(0, cursors.length - 1), 1);
      if (cursor.offset === undefined || this.kafka.stalled.has('fetch')) continue;
      if (!isReachable) cursor.sink.onInterrupted();
      else if (this.dice.chance(0.85)) this.deliver(cursor, cursor.offset);
    }
    this.process.after(this.dice.between(40, 200), () => this.poll());
  }

  private deliver(cursor: FakeCursor, from: number): void {
    const { target, sink, starts } = cursor;
    const topic = this.kafka.topics.get(target.topic);
    const log = topic?.logs[target.partition];
    if (!log) return sink.onInterrupted();
    const { lastRead } = cursor;
    const epochEnd = lastRead ? this.kafka.epochEnd(log, lastRead.leaderEpoch) : Infinity;
    if (lastRead && epochEnd <= lastRead.offset) {
      cursor.offset = undefined;
      return sink.onStop({ kind: 'truncated', offset: epochEnd });
    }
    const isOutside = from < this.kafka.startOf(log) || from > log.length;
    if (isOutside || (target.topicId !== undefined && target.topicId !== topic.id)) {
      cursor.offset = undefined;
      return sink.onStop({ kind: 'out_of_range' });
    }
    const to = Math.min(this.kafka.stableEnd(log, from), from + this.dice.pick([3, 20, this.maxBatchSize]));
    if (to > from) {
      const records: TestRecord[] = [];
      for (let offset = from; offset < to; offset++) {
        const { record, transaction } = log[offset];
        if (record && transaction?.state !== 'aborted')
          records.push({ ...record, offset, value: record.value && this.view(target.topic, record.value) });
      }
      cursor.offset = to;
      const last = records.at(-1)?.offset;
      cursor.lastRead =
        last === undefined ? cursor.lastRead : { offset: last, leaderEpoch: this.kafka.leaderEpochAt(log, last) };
      const leaderEpoch = last === undefined ? undefined : cursor.lastRead?.leaderEpoch;
      sink.onBatch({ ...batchOf(records, { partition: target.partition, nextOffset: to }), leaderEpoch });
    }
    if (cursor.starts !== starts || (to === from && this.process.nowMs() - cursor.confirmedAtMs < 250)) return;
    cursor.confirmedAtMs = this.process.nowMs();
    sink.onEnd(log.length);
  }
}
