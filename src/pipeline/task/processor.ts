import { Aggregation } from '../../core/aggregation/aggregation';
import type { OutputProgress } from '../../core/aggregation/progress';
import { DECODED, UNDECODABLE } from '../../core/columns';
import type { ByteCounter } from '../../core/byte-counter';
import { isSameTimeField, type OutputSpec, type TimeField } from '../../core/output-spec';
import type { RecordBatch } from '../../core/record-batch';
import type { SavedFields } from '../../formats/fields/saved-fields';
import { unknownIdOf } from '../../formats/input/sample-decoder';
import { TopicDecoder } from '../../formats/input/topic-decoder';
import type { TaskProgress } from '../../storage/checkpoints/checkpoint';
import type { WorkerContext } from '../context';
import { OutputSnapshots, takesSnapshots } from '../snapshots/output-snapshots';
import { SeriesLog } from '../snapshots/series-log';
import { DroppedRecordHandler } from './output/dropped-records';
import { LogGaps } from './log-gaps';
import { Outbox } from './output/outbox';
import { OutputChannel } from './output/output-channel';
import { SchemaFinder } from './schemas/schema-finder';
import { VersionThrottle } from './schemas/version-throttle';
import type { SourcePartition } from './source-partition';

/** How far a slice of a batch got, and what the next record needs if that is why it stopped. */
export interface SliceResult {
  readonly nextIndex: number;
  readonly lookUp: (() => Promise<void>) | undefined;
}

function timeFieldsOf(taskProgress: TaskProgress): TimeField[] {
  const eras = taskProgress.partitions.flatMap((entry) => entry.outputs.flatMap((output) => output.eras));
  const fields = [...taskProgress.outputs, ...eras].flatMap((user) => user.timeField ?? []);
  return fields.filter((field, index) => fields.findIndex((other) => isSameTimeField(field, other)) === index);
}

function hasDecoded({ partitions }: TaskProgress): boolean {
  return partitions
    .flatMap(({ outputs, parked }) => [...outputs, ...parked.map((output) => output.progress)])
    .some(({ ledger: { read, dropped } }) => read > dropped.undecodable + dropped.tombstone);
}

/** Turns one task's records into rows and dead letters: one decode, then each output in turn. */
export class Processor {
  readonly aggregations: readonly Aggregation[];
  readonly channels: readonly OutputChannel[];
  readonly outbox: Outbox;
  /** Of the outputs that take them. */
  readonly snapshots: readonly OutputSnapshots[];
  /** By output. */
  readonly seriesLogs: readonly (SeriesLog | undefined)[];
  readonly schemas: SchemaFinder;
  readonly decoder: TopicDecoder;
  readonly gaps: LogGaps;
  /** Says which outputs have nothing to aggregate. */
  notice: string | undefined = undefined;
  isReleased = false;
  private readonly drops: DroppedRecordHandler;
  private readonly versions: VersionThrottle;
  private preparedRevision: number | undefined = undefined;
  private emptyOutputs: string[] = [];

  /** `taskProgress` has been fitted to `specs`. */
  constructor(
    private readonly topic: string,
    specs: readonly OutputSpec[],
    taskProgress: TaskProgress,
    readonly counter: ByteCounter,
    private readonly outboxCounter: ByteCounter,
    private readonly context: WorkerContext,
  ) {
    const timeFields = timeFieldsOf(taskProgress);
    this.outbox = new Outbox(outboxCounter);
    this.decoder = new TopicDecoder(topic, specs, timeFields);
    this.schemas = new SchemaFinder(topic, specs, this.decoder, hasDecoded(taskProgress), context);
    this.versions = new VersionThrottle(context.clock);
    this.gaps = new LogGaps(topic, this, context);
    this.drops = new DroppedRecordHandler(topic, this.outbox, this.decoder, context);
    this.channels = specs.map((spec) => new OutputChannel(spec, this.outbox));
    this.aggregations = specs.map(
      (spec, outputIndex) =>
        new Aggregation({
          spec,
          outputIndex,
          timeFields,
          progress: new Map(taskProgress.partitions.map((entry) => [entry.partition, entry.outputs[outputIndex]])),
          range: context.bounds?.range,
          counter: this.counter,
          onRow: (row): void => this.channels[outputIndex].write(row),
          isFull: (): boolean => this.isBackedUp || context.pacer.isTurnOver,
          largeWindowBytes: context.limits.largeWindowBytes,
          mostKeptSamples: context.limits.mostKeptSamples,
          onDrop: (index, reason): void => this.drops.note(index, reason, spec),
          onSampleDrop: (index, reason, count): void => this.drops.noteSamples(index, reason, count, spec),
          onReplayMismatch: (...mismatch): void => this.gaps.onReplayMismatch(spec.outputTopic, ...mismatch),
        }),
    );
    this.seriesLogs = this.aggregations.map(({ series }, index) => {
      if (!series) return undefined;
      const stored = taskProgress.partitions.flatMap(({ partition, outputs }) =>
        outputs[index].series ? [[partition, outputs[index].series] as const] : [],
      );
      return new SeriesLog(specs[index], index, series, this.decoder.catalogOf(index), new Map(stored), context);
    });
    this.snapshots = specs.flatMap((spec, index) => {
      if (!takesSnapshots(spec, context)) return [];
      const fields = (): SavedFields => this.decoder.catalogOf(index).save(index);
      return new OutputSnapshots(spec, this.aggregations[index], fields, context.limits, context.clock.nowMs());
    });
  }

  /** Whether anything has to be loaded before a record is read. */
  get hasStoredState(): boolean {
    return this.aggregations.some(
      (each, index) => each.state.addresses.length > 0 || this.seriesLogs[index]?.stored.size,
    );
  }

  /** Whether its rows have to be committed before it makes more. */
  get isBackedUp(): boolean {
    return this.context.budget.isOutboxFull(this.outboxCounter, this.outbox.bytes);
  }

  /** No record is taken until the outputs have been prepared for the fields that the decoder knows. */
  get isPrepared(): boolean {
    return this.preparedRevision === this.decoder.revision;
  }

  async prepare(): Promise<void> {
    if (this.decoder.isLearning) await this.versions.wait();
    const { revision } = this.decoder;
    const fields = this.channels.map((_, index) => this.decoder.fieldsOf(index));
    const destinations = [];
    for (const [index, channel] of this.channels.entries()) {
      await this.drops.prepare(channel.spec);
      const isNew = this.schemas.subjects.newOutputs.delete(channel.spec);
      destinations.push(await channel.prepare(fields[index], this.context, isNew));
    }
    let isNewVersion = false;
    for (const [index, channel] of this.channels.entries()) {
      if (channel.use(destinations[index])) isNewVersion = true;
      this.aggregations[index].setFields(fields[index].measured, fields[index].hasStatistics);
    }
    if (isNewVersion) this.versions.noteVersion();
    this.preparedRevision = revision;
    this.notice = undefined;
    this.emptyOutputs = this.channels.filter((_, index) => !fields[index].hasStatistics).map((c) => c.spec.outputTopic);
  }

  /** Takes the records of `batch` from `from` up to `to`, or fewer. They all lie on one side of the partition's position. */
  takeSlice(partition: SourcePartition, batch: RecordBatch, from: number, to: number): SliceResult {
    const nowMs = this.context.clock.nowMs();
    let need = this.decoder.decode(batch, from, to, partition, nowMs);
    if (!this.isPrepared) return { nextIndex: from, lookUp: undefined };
    const { decoder, aggregations } = this;
    if (decoder.recordCount > 0) {
      // Only the first output can end the slice early, since none may be ahead of another.
      const count = aggregations[0].consume(batch, from, decoder.columnsOf(0), nowMs, true);
      if (count < decoder.recordCount) need = undefined;
      decoder.keepRecords(count);
      const isFirstReading = batch.offsets[from] >= partition.position;
      const { statuses } = decoder;
      for (let index = 1; index < aggregations.length; index++)
        aggregations[index].consume(batch, from, decoder.columnsOf(index), nowMs);
      if (isFirstReading) this.count(partition, batch, from, statuses);
      if (statuses.includes(DECODED)) this.noteDecoded();
      this.drops.settle(batch, isFirstReading, nowMs);
    }
    const nextIndex = from + decoder.recordCount;
    const verdict = need && this.schemas.consider(need, batch, nextIndex, nowMs);
    if (verdict !== 'give_up') return { nextIndex, lookUp: verdict };
    if (need && need.kind !== 'json_subject') partition.giveUpOn(unknownIdOf(need), batch.offsets[nextIndex]);
    return { nextIndex, lookUp: undefined };
  }

  /** Tells the outputs how far the partition has been read, which ends the replay of those that it has reached. */
  advance(partition: SourcePartition): void {
    for (const aggregation of this.aggregations) aggregation.advance(partition.id, partition.nextOffset);
  }

  /** Not to be asked for during the replay: it forgets what the open windows no longer need. */
  progress(topicId: string | undefined, partitions: readonly SourcePartition[], nowMs: number): TaskProgress {
    const { aggregations, channels } = this;
    const progressIn = ({ id }: SourcePartition): OutputProgress[] =>
      aggregations.map((each, index) => {
        const log = this.seriesLogs[index];
        return log ? { ...each.progressOf(id), series: log.stored.get(id) } : each.progressOf(id);
      });
    return {
      topicId,
      outputs: channels.map(({ spec, runRows }) => ({
        topic: spec.outputTopic,
        timeField: spec.timeField,
        runRows: [...runRows],
      })),
      partitions: partitions.map((partition) => partition.checkpoint(progressIn(partition), nowMs)),
    };
  }

  release(): void {
    this.isReleased = true;
    for (const aggregation of this.aggregations) aggregation.release();
    this.outbox.discard();
  }

  private count(partition: SourcePartition, batch: RecordBatch, from: number, statuses: Uint8Array): void {
    const { keyLengths, valueLengths, offsets } = batch;
    const { counts } = this.outbox;
    let bytes = 0;
    for (let index = from, to = from + statuses.length; index < to; index++) {
      bytes += Math.max(0, keyLengths[index]) + Math.max(0, valueLengths[index]);
    }
    for (let row = statuses.indexOf(UNDECODABLE); row >= 0; row = statuses.indexOf(UNDECODABLE, row + 1)) {
      partition.undecodable.add(offsets[from + row]);
    }
    partition.runMessages += statuses.length;
    counts.consumed += statuses.length;
    counts.consumedBytes += bytes;
    for (const output of this.snapshots) output.noteRead(bytes);
    // Outputs mostly reject the same values, which count once.
    const byOutputs = this.aggregations.reduce((most, each) => Math.max(most, each.rejectedCount), 0);
    counts.valuesRejected += this.decoder.valuesRejected + byOutputs;
  }

  /** Only a decoded record shows that there is nothing numeric. Before one, there are just no fields yet. */
  private noteDecoded(): void {
    this.schemas.noteDecoded();
    if (this.notice !== undefined || this.emptyOutputs.length === 0) return;
    this.notice =
      `${this.topic} is skipped: it has no numeric field to aggregate, so nothing is written to ` +
      `${this.emptyOutputs.join(', ')}. If that is expected, add it to excluded_topics to save reading it.`;
    this.context.observer.log({ level: 'warn', source: 'schema', topic: this.topic, message: this.notice });
  }
}
