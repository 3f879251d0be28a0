import { Fault } from '../../core/fault';
import type { RecordBatch } from '../../core/record-batch';
import { partitionsOfTopic } from '../../pipeline/restore/start-offsets';
import type { Cluster } from '../../ports/cluster';
import type { ReadTarget } from '../../ports/reader';
import { type Arrivals, type PartitionTail, arrivalsIn, ratePerSecond } from '../../plan/forecast';
import type { KafkaAccess } from '../kafka-access';

const SAMPLED_BYTES_PER_TOPIC = 1024 * 1024;
const MIN_RECORDS_PER_PARTITION = 10;
const READ_TIMEOUT_MS = 20_000;
/** A sample that spans less says more about bursts than about the rate. */
const SHORTEST_SPAN_MS = 5000;
const LOOK_BACK_MS = 60_000;

export interface PartitionRange {
  readonly target: ReadTarget;
  readonly startOffset: number;
  readonly endOffset: number;
}

export interface TopicSample {
  /** Each is a copy of one record, since the reader reuses its buffers. */
  readonly records: readonly RecordBatch[];
  readonly messagesPerSecond: number | undefined;
  /** Why a partition could not be read to its end. */
  readonly problem: Error | undefined;
}

export interface TopicLog {
  readonly partitionCount: number;
  readonly ranges: readonly PartitionRange[];
  readonly problem: Error | undefined;
}

/** Where the partitions of each topic begin and end. */
export async function logsOf(topics: readonly string[], cluster: Cluster): Promise<TopicLog[]> {
  const descriptions = await cluster.describeTopics(topics);
  const targetLists = topics.map((topic) => {
    const description = descriptions.get(topic);
    if (typeof description !== 'object') return [];
    return partitionsOfTopic(topic, description.partitionCount).map((each) => ({ ...each, topicId: description.id }));
  });
  const targets = targetLists.flat();
  const [starts, ends] = await Promise.all([cluster.offsets(targets, 'earliest'), cluster.offsets(targets, 'stable')]);
  let position = 0;
  return targetLists.map((own, index) => {
    const ranges = own.flatMap((target) => {
      const [startOffset, endOffset] = [starts[position], ends[position++]];
      return startOffset === undefined || endOffset === undefined ? [] : [{ target, startOffset, endOffset }];
    });
    const topic = topics[index];
    let problem: Error | undefined;
    if (descriptions.get(topic) === 'denied') {
      problem = new Fault('not_authorized', `Topic ${topic} may not be read. Grant Describe and Read on it.`);
    } else if (own.length === 0 || ranges.length < own.length) {
      problem = new Error('The broker gave no offsets for some of its partitions, so the rate is unknown.');
    }
    return { partitionCount: own.length, ranges, problem };
  });
}

function copyOf(batch: RecordBatch, index: number): RecordBatch {
  const [keyLength, valueLength] = [batch.keyLengths[index], batch.valueLengths[index]];
  const part = (start: number, length: number): Buffer => batch.bytes.subarray(start, start + Math.max(0, length));
  const key = part(batch.keyStarts[index], keyLength);
  const bytes = Buffer.concat([key, part(batch.valueStarts[index], valueLength)]);
  // A schema's id may be in a header.
  const headers = batch.headersAt(index);
  return {
    partition: batch.partition,
    count: 1,
    nextOffset: batch.offsets[index] + 1,
    bytes,
    view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
    offsets: Float64Array.of(batch.offsets[index]),
    timestampsMs: Float64Array.of(batch.timestampsMs[index]),
    keyStarts: Int32Array.of(0),
    keyLengths: Int32Array.of(keyLength),
    valueStarts: Int32Array.of(key.length),
    valueLengths: Int32Array.of(valueLength),
    headersAt: () => headers,
  };
}

function isFilled(range: PartitionRange): boolean {
  return range.endOffset > range.startOffset;
}

function shareOf(recordCount: number, filled: readonly PartitionRange[]): number {
  return Math.max(MIN_RECORDS_PER_PARTITION, Math.ceil(recordCount / filled.length));
}

/** The part of a sample that `Sampler.sample` gives for a smaller count, and its usual bytes. */
export function endOfSample(sample: TopicSample, ranges: readonly PartitionRange[], recordCount: number): TopicSample {
  const filled = ranges.filter(isFilled);
  const share = shareOf(recordCount, filled);
  const records = filled.flatMap(({ target, endOffset }) => {
    const own = sample.records.filter(
      (each) => each.partition === target.partition && each.offsets[0] >= endOffset - share,
    );
    let first = own.length;
    for (let bytes = 0; first > 0 && bytes < SAMPLED_BYTES_PER_TOPIC / filled.length;)
      bytes += own[--first].bytes.length;
    return own.slice(first);
  });
  return { ...sample, records };
}

/** Reads the last messages of topics, and measures their rate from the messages' own timestamps. */
export class Sampler {
  constructor(private readonly ports: KafkaAccess & { readonly signal: AbortSignal }) {}

  /** Keeps the newest records that fit in `maxBytes`, so a smaller sample is the end of a larger one. */
  async sample(
    ranges: readonly PartitionRange[],
    recordCount: number,
    maxBytes = SAMPLED_BYTES_PER_TOPIC,
  ): Promise<TopicSample> {
    const filled = ranges.filter(isFilled);
    const share = shareOf(recordCount, filled);
    const kept = filled.map((): RecordBatch[] => []);
    let problem: Error | undefined;
    let sampledOffsets = 0;
    const tails = await Promise.all(
      filled.map(async (range, position): Promise<PartitionTail> => {
        const startOffset = Math.max(range.startOffset, range.endOffset - share);
        const timestampsMs: number[] = [];
        const own = kept[position];
        let bytes = 0;
        const failure = await this.read({ ...range, startOffset }, (batch, index) => {
          timestampsMs.push(batch.timestampsMs[index]);
          bytes += own[own.push(copyOf(batch, index)) - 1].bytes.length;
          while (bytes - own[0].bytes.length >= maxBytes / filled.length) bytes -= own.splice(0, 1)[0].bytes.length;
          return true;
        });
        problem ??= failure;
        sampledOffsets += range.endOffset - startOffset;
        return { timestampsMs, hasOlder: startOffset > range.startOffset };
      }),
    );
    let arrivals = arrivalsIn(tails);
    if (arrivals && arrivals.toMs - arrivals.fromMs < SHORTEST_SPAN_MS && tails.some((tail) => tail.hasOlder)) {
      // Transaction markers and compaction leave offsets that hold no message.
      const density = tails.reduce((sum, tail) => sum + tail.timestampsMs.length, 0) / sampledOffsets;
      arrivals = (await this.arrivalsByOffsets(filled, arrivals.toMs, density)) ?? arrivals;
    }
    return { records: kept.flat(), messagesPerSecond: problem ? undefined : ratePerSecond(arrivals), problem };
  }

  /** Estimates a fast topic's arrivals from the offsets that its last minute spans. */
  private async arrivalsByOffsets(
    ranges: readonly PartitionRange[],
    toMs: number,
    density: number,
  ): Promise<Arrivals | undefined> {
    const targets = ranges.map((range) => range.target);
    const offsets = await this.ports.cluster.offsets(targets, Math.max(0, toMs - LOOK_BACK_MS)).catch(() => undefined);
    if (!offsets || offsets.includes(undefined)) return undefined;
    const recent = ranges
      .map((range, index) => ({ ...range, startOffset: offsets[index] ?? range.endOffset }))
      .filter((range) => range.startOffset < range.endOffset);
    let fromMs = toMs;
    const noteFirst = (batch: RecordBatch, index: number): boolean => {
      fromMs = Math.min(fromMs, batch.timestampsMs[index]);
      return false;
    };
    const failures = await Promise.all(recent.map((range) => this.read(range, noteFirst)));
    if (fromMs === toMs || failures.some((failure) => failure)) return undefined;
    const spanned = recent.reduce((sum, range) => sum + range.endOffset - range.startOffset, 0);
    return { messages: spanned * density - 1, fromMs, toMs };
  }

  /** Reads until `take` says no or the range ends. Resolves with the reason if it got no further before that. */
  private read(
    { target, startOffset, endOffset }: PartitionRange,
    take: (batch: RecordBatch, index: number) => boolean,
  ): Promise<Error | undefined> {
    return new Promise((resolve) => {
      const fail = (why: string): void => finish(new Error(`Partition ${target.partition} was not sampled: ${why}.`));
      const onAbort = (): void => fail('interrupted');
      const finish = (failure?: Error): void => {
        cancelTimeout();
        this.ports.signal.removeEventListener('abort', onAbort);
        cursor.close();
        resolve(failure);
      };
      const cursor = this.ports.reader.open(target, {
        onBatch: (batch) => {
          for (let index = 0; index < batch.count && batch.offsets[index] < endOffset; index++) {
            if (!take(batch, index)) return finish();
          }
          if (batch.nextOffset >= endOffset) finish();
        },
        onEnd: () => undefined,
        onInterrupted: () => undefined,
        onStop: (stop) => (stop.kind === 'fault' ? finish(stop.fault) : fail('its log changed meanwhile')),
      });
      const cancelTimeout = this.ports.clock.after(READ_TIMEOUT_MS, () =>
        fail(`no answer within ${READ_TIMEOUT_MS / 1000} s`),
      );
      this.ports.signal.addEventListener('abort', onAbort);
      cursor.start(startOffset);
    });
  }
}
