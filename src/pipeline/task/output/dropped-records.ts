import { DROP_REASONS, type DropReason } from '../../../core/ledger';
import type { OutputSpec } from '../../../core/output-spec';
import type { RecordBatch } from '../../../core/record-batch';
import type { TopicDecoder } from '../../../formats/input/topic-decoder';
import type { WorkerContext } from '../../context';
import type { Outbox } from './outbox';

const LOG_INTERVAL_MS = 10_000;
/** Twice the largest record that is decoded. The letter of a larger one only says where to find it. */
const MAX_COPIED_BYTES = 32 * 1024 * 1024;
/** A record that came compressed is copied uncompressed, and a refused copy would hold its topic. */
const DEAD_LETTER_CONFIG = { 'max.message.bytes': String(MAX_COPIED_BYTES + 2 * 1024 * 1024) };

const ADVICE: Record<DropReason, string> = {
  late: 'Its window had closed. If this goes on, raise window_expires or idle_timeout.',
  future: "Its time is more than max_future_skew ahead. Check the producer's clock and timestamp_unit.",
  undecodable: 'It could not be decoded:',
  tombstone: 'It has no value.',
  no_timestamp: 'It has no usable time',
};

interface SampleDrop {
  readonly index: number;
  readonly reason: DropReason;
  readonly spec: OutputSpec;
  readonly count: number;
}

interface Drop {
  readonly reason: DropReason;
  readonly spec: OutputSpec;
  readonly deadLetterTopics: Set<string>;
}

function copyOf(bytes: Buffer, start: number, length: number): Buffer {
  return Buffer.from(bytes.subarray(start, start + length));
}

/** Counts, logs and copies the records that outputs drop: each once, however many outputs drop it. */
export class DroppedRecordHandler {
  /** By place in the batch. */
  private readonly drops = new Map<number, Drop>();
  /** By place and reason, that of the output which dropped most. */
  private readonly sampleDrops = new Map<number, SampleDrop>();
  private readonly partitionCounts = new Map<string, number>();
  private readonly logged = new Map<DropReason, { atMs: number; unlogged: number }>();

  constructor(
    private readonly topic: string,
    private readonly outbox: Outbox,
    private readonly decoder: TopicDecoder,
    private readonly context: WorkerContext,
  ) {}

  async prepare({ deadLetterTopic: name, topicPartitions }: OutputSpec): Promise<void> {
    if (name === undefined || this.partitionCounts.has(name)) return;
    this.partitionCounts.set(
      name,
      await this.context.catalog.ensureTopic({ name, partitionCount: topicPartitions, tuning: DEAD_LETTER_CONFIG }),
    );
  }

  note(index: number, reason: DropReason, spec: OutputSpec): void {
    const { deadLetterTopic } = spec;
    const drop = this.drops.get(index) ?? { reason, spec, deadLetterTopics: new Set() };
    if (deadLetterTopic !== undefined && reason !== 'tombstone') drop.deadLetterTopics.add(deadLetterTopic);
    this.drops.set(index, drop);
  }

  /** The rest of the record is used, so it is no dead letter. */
  noteSamples(index: number, reason: DropReason, count: number, spec: OutputSpec): void {
    const key = index * DROP_REASONS.length + DROP_REASONS.indexOf(reason);
    if (count > (this.sampleDrops.get(key)?.count ?? 0)) this.sampleDrops.set(key, { index, reason, spec, count });
  }

  /** Deals with what was noted of this batch. The records that an output catches up on were counted and copied before. */
  settle(batch: RecordBatch, isFirstReading: boolean, nowMs: number): void {
    if (this.drops.size + this.sampleDrops.size === 0) return;
    for (const { index, reason, spec, count } of this.sampleDrops.values()) {
      this.log(batch, index, reason, spec, nowMs, count);
      if (isFirstReading) this.outbox.counts.samplesDropped[reason] += count;
    }
    this.sampleDrops.clear();
    for (const [index, { reason, spec, deadLetterTopics }] of [...this.drops].sort(([a], [b]) => a - b)) {
      this.log(batch, index, reason, spec, nowMs);
      if (!isFirstReading) continue;
      this.outbox.counts.dropped[reason]++;
      for (const deadLetterTopic of deadLetterTopics) this.copy(batch, index, reason, deadLetterTopic);
    }
    this.drops.clear();
  }

  private copy(batch: RecordBatch, index: number, reason: DropReason, deadLetterTopic: string): void {
    const { bytes, partition } = batch;
    const length = batch.valueLengths[index];
    const isTooLarge = length > MAX_COPIED_BYTES;
    const added = {
      reason,
      topic: this.topic,
      partition,
      offset: batch.offsets[index],
      ...(isTooLarge && { omitted_bytes: length }),
    };
    this.outbox.add({
      topic: deadLetterTopic,
      partition: partition % (this.partitionCounts.get(deadLetterTopic) ?? 1),
      key: batch.keyLengths[index] < 0 ? null : copyOf(bytes, batch.keyStarts[index], batch.keyLengths[index]),
      value: copyOf(bytes, batch.valueStarts[index], isTooLarge ? 0 : length),
      // The record's own timestamp is left behind: the broker would refuse a future one, and soon delete an old one.
      headers: [
        ...batch.headersAt(index),
        ...Object.entries(added).map(([name, value]) => ({ name, value: Buffer.from(String(value)) })),
      ],
    });
    this.outbox.counts.deadLetters++;
  }

  private log(
    batch: RecordBatch,
    index: number,
    reason: DropReason,
    spec: OutputSpec,
    nowMs: number,
    sampleCount?: number,
  ): void {
    const last = this.logged.get(reason);
    if (last && nowMs - last.atMs < LOG_INTERVAL_MS) return void last.unlogged++;
    this.logged.set(reason, { atMs: nowMs, unlogged: 0 });
    const [partition, offset] = [batch.partition, batch.offsets[index]];
    const what = sampleCount === undefined ? 'the record' : `${sampleCount} of the samples of the record`;
    let problem = '';
    if (reason === 'no_timestamp') problem = this.timeProblemText(spec, offset);
    if (reason === 'undecodable')
      problem = ` ${sampleCount ? 'it is no JSON object' : this.decoder.problemAt(batch, index)}.`;
    this.context.observer.log({
      level: reason === 'tombstone' ? 'info' : 'warn',
      source: 'input',
      topic: this.topic,
      message: `Dropped ${what} at ${this.topic}[${partition}] offset ${offset} as ${reason}. ${ADVICE[reason]}${problem}`,
      details: { reason, partition, offset, droppedSinceLastEntry: last?.unlogged ?? 0 },
    });
  }

  private timeProblemText(spec: OutputSpec, offset: number): string {
    const { problem } = this.decoder.timeFailuresOf(spec);
    if (!problem) return '. Check timestamp_field.';
    return `: ${problem.offset === offset ? '' : `at offset ${problem.offset}, `}${problem.text}. Check timestamp_field.`;
  }
}
