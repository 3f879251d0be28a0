import { asFault, type Fault } from '../../core/fault';
import { Meter } from '../../core/meter';
import type { RecordBatch } from '../../core/record-batch';
import type { Standing } from '../checkpoint';
import type { WorkerContext } from '../context';
import { EARLY_COMMIT_BYTES, type BufferUser } from '../memory-budget';
import type { PartitionSink, ReadStop } from '../ports/reader';
import type { CatalogEntry } from '../topic-catalog';
import { LogGaps } from './log-gaps';
import { Processor } from './processor';
import { Retrier } from './retrier';
import { SourcePartition } from './source-partition';

export interface TaskOwner {
  /** What the task's shard has waiting to be committed. */
  readonly outboxMeter: Meter;
  onEndOffset(partition: number, endOffset: number, nowMs: number): void;
  onOutboxLarge(): void;
  /** The task has closed, and what it had not handed over is gone. */
  onFailure(fault: Fault): void;
}

/** One run of a partition group: it rebuilds the open windows from a checkpoint, then reads on. */
export class Task implements BufferUser {
  readonly topic: string;
  readonly processor: Processor;
  readonly partitions: SourcePartition[];
  /** No checkpoint can be taken until the windows are whole again. */
  isReplaying = true;
  /** Whether there is anything that the last checkpoint lacks. */
  isDirty = true;
  private readonly retrier: Retrier;
  private readonly gaps: LogGaps;
  private readonly aheadMeter: Meter;
  private isPreparing = false;
  private isBackedUp = false;
  private isStopping = false;
  private isClosed = false;

  constructor(
    private entry: CatalogEntry,
    standing: Standing,
    private readonly owner: TaskOwner,
    private readonly context: WorkerContext,
  ) {
    this.topic = entry.plan.topic;
    this.processor = new Processor(this.topic, entry.plan.outputs, standing, owner.outboxMeter, context);
    this.partitions = standing.partitions.map((stored) => new SourcePartition(stored));
    this.gaps = new LogGaps(this.topic, this.processor, context);
    this.retrier = new Retrier(context.clock);
    this.aheadMeter = new Meter(context.budget.ahead);
    context.budget.users.add(this);
  }

  start(): void {
    this.guarded(() => {
      for (const partition of this.partitions) this.reopen(partition);
      this.steer();
    });
  }

  get bufferBytes(): number {
    return this.processor.meter.bytes;
  }

  /** What the task is waiting for, with its windows kept. */
  get fault(): Fault | undefined {
    return this.retrier.fault ?? this.processor.schemas.fault;
  }

  /** Starts and stops reading to suit the task's state. It is called after anything that may have changed that. */
  private steer(): void {
    if (this.isClosed) return;
    const { processor, partitions } = this;
    if (this.isReplaying && partitions.every((each) => each.nextOffset >= each.position)) {
      this.isReplaying = false;
      this.gaps.afterReplay();
    }
    if (!processor.isPrepared && !this.isPreparing) void this.prepare();
    if (!this.isReplaying) {
      if (this.context.bounds) for (const partition of partitions) this.checkExhausted(partition);
      for (const aggregation of processor.aggregations) if (aggregation.closeOverdue()) this.isDirty = true;
      this.markAhead();
    }
    this.isBackedUp = this.context.budget.isOutboxFull(this.owner.outboxMeter);
    const mayRead = processor.isPrepared && !this.isStopping && !this.isBackedUp;
    for (const partition of partitions) {
      const isWanted = this.isReplaying
        ? partition.nextOffset < partition.position
        : !partition.isAhead && !partition.isExhausted;
      this.setReading(partition, mayRead && isWanted && partition.waits === 0);
    }
  }

  /** Follows a topic that is deleted, recreated or given more partitions. Its open windows stay open. */
  follow(entry: CatalogEntry, takesNewPartitions: boolean): void {
    const hasNewId = entry.id !== this.entry.id;
    // A topic gets its first id when its brokers are upgraded.
    const isRecreated = hasNewId && this.entry.id !== undefined;
    this.entry = entry;
    if (isRecreated) {
      this.gaps.recreate(this.partitions);
      this.isDirty = true;
    }
    for (const partition of this.partitions) {
      if (hasNewId || this.exists(partition) !== (partition.cursor !== undefined)) this.reopen(partition);
    }
    for (let id = this.partitions.length; takesNewPartitions && id < entry.partitionCount; id++) {
      for (const aggregation of this.processor.aggregations) aggregation.addNewPartition(id);
      this.partitions.push(new SourcePartition({ partition: id, position: 0, unknownIds: [], outputs: [] }));
      this.reopen(this.partitions[id]);
      this.isDirty = true;
    }
    this.steer();
  }

  /** Does what no reader event brings about. */
  tick(): void {
    if (this.isBackedUp) this.guarded(() => this.steer());
    if (this.isReplaying || this.isStopping) return;
    // A partition that no longer exists has been read to its end, so its windows close as those of a quiet one do.
    for (const partition of this.partitions) if (!partition.cursor) this.guarded(() => this.confirm(partition, true));
  }

  /** Not to be asked for during the replay: it forgets what the open windows no longer need. */
  standing(): Standing {
    const { aggregations, channels } = this.processor;
    return {
      topicId: this.entry.id,
      outputs: channels.map(({ spec, runRows }) => ({
        topic: spec.outputTopic,
        timeField: spec.timeField,
        runRows: [...runRows],
      })),
      partitions: this.partitions.map((partition) =>
        partition.checkpoint(aggregations.map((each) => each.progressOf(partition.id, partition.position))),
      ),
    };
  }

  stop(): void {
    this.isStopping = true;
    this.steer();
  }

  fail(fault: Fault): void {
    if (this.isClosed) return;
    this.close();
    this.owner.onFailure(fault);
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = this.retrier.isStopped = true;
    for (const partition of this.partitions) {
      partition.isReading = false;
      partition.cursor?.close();
    }
    this.processor.release();
    this.aheadMeter.clear();
    this.context.budget.users.delete(this);
  }

  private onBatch(partition: SourcePartition, batch: RecordBatch): void {
    const { budget } = this.context;
    const isReplay = this.isReplaying;
    const limit = isReplay ? partition.position : Infinity;
    let end = batch.count;
    while (end > 0 && batch.offsets[end - 1] >= limit) end--;
    let index = 0;
    do {
      if (index < end) {
        const to = Math.min(end, index + budget.sliceRecords(Math.max(0, batch.valueLengths[index])));
        const { nextIndex, lookUp } = this.processor.takeSlice(partition, batch, index, to, isReplay);
        index = nextIndex;
        if (lookUp) void this.waitFor(partition, lookUp);
      }
      partition.nextOffset = Math.min(limit, index < batch.count ? batch.offsets[index] : batch.nextOffset);
      if (partition.nextOffset > partition.position) {
        partition.position = partition.nextOffset;
        this.isDirty = true;
      }
      // The cursor is past the end of the replay, so it has to be started anew.
      if (isReplay && partition.nextOffset === limit) this.setReading(partition, false);
      budget.enforce();
      this.steer();
    } while (index < end && partition.isReading);
    if (this.owner.outboxMeter.bytes > EARLY_COMMIT_BYTES) this.owner.onOutboxLarge();
  }

  private onEnd(partition: SourcePartition, endOffset: number): void {
    this.owner.onEndOffset(partition.id, endOffset, this.context.clock.nowMs());
    if (!this.isReplaying) this.confirm(partition, partition.position >= endOffset);
    else if (endOffset < partition.position && partition.nextOffset >= endOffset) this.repair(partition);
  }

  private onStop(partition: SourcePartition, reason: ReadStop): void {
    if (reason.kind === 'fault') return this.fail(reason.fault);
    this.setReading(partition, false);
    if (reason.kind === 'out_of_range') return this.repair(partition);
    this.gaps.truncate(partition, reason.offset);
    this.isDirty = true;
    this.steer();
  }

  private confirm(partition: SourcePartition, isAtEnd: boolean): void {
    const nowMs = this.context.clock.nowMs();
    for (const aggregation of this.processor.aggregations) {
      const before = aggregation.nextStartMs;
      aggregation.confirm(partition.id, isAtEnd, nowMs);
      if (aggregation.nextStartMs !== before) this.isDirty = true;
    }
    if (this.aheadMeter.bytes > 0 || !this.processor.outbox.isEmpty) this.steer();
  }

  private markAhead(): void {
    const { aggregations } = this.processor;
    const nowMs = this.context.clock.nowMs();
    let bytes = 0;
    for (const aggregation of aggregations) bytes += aggregation.bytesAhead(nowMs);
    this.aheadMeter.charge(bytes - this.aheadMeter.bytes);
    for (const partition of this.partitions) {
      partition.isAhead =
        this.context.budget.isTooFarAhead(bytes, partition.isAhead) &&
        aggregations.every((aggregation) => aggregation.isAhead(partition.id, nowMs));
    }
  }

  private checkExhausted(partition: SourcePartition): void {
    const { aggregations } = this.processor;
    const endOffset = this.context.bounds?.endOffsets.get(this.topic)?.[partition.id] ?? 0;
    if (partition.isExhausted || (partition.position < endOffset && !aggregations.every((each) => each.isComplete)))
      return;
    partition.isExhausted = this.isDirty = true;
    for (const aggregation of aggregations) aggregation.exhaust(partition.id, this.context.clock.nowMs());
  }

  private async prepare(): Promise<void> {
    this.isPreparing = true;
    await this.retrier.untilDone(() => this.processor.prepare());
    this.isPreparing = false;
    this.guarded(() => this.steer());
  }

  private async waitFor(partition: SourcePartition, lookUp: () => Promise<void>): Promise<void> {
    partition.waits++;
    await this.retrier.untilDone(lookUp);
    partition.waits--;
    this.guarded(() => this.steer());
  }

  private repair(partition: SourcePartition): void {
    const topicId = this.entry.id;
    const { cursor } = partition;
    const isCurrent = (): boolean => !this.isClosed && partition.cursor === cursor;
    void this.waitFor(partition, async () => {
      if (await this.gaps.repair(partition, topicId, isCurrent)) this.isDirty = true;
    });
    this.steer();
  }

  private exists(partition: SourcePartition): boolean {
    return this.entry.presence !== 'missing' && partition.id < this.entry.partitionCount;
  }

  private reopen(partition: SourcePartition): void {
    this.setReading(partition, false);
    partition.cursor?.close();
    const sink: PartitionSink = {
      onBatch: (batch) => this.guarded(() => this.onBatch(partition, batch)),
      onEnd: (endOffset) => this.guarded(() => this.onEnd(partition, endOffset)),
      onInterrupted: () => this.processor.aggregations.forEach((each) => each.interrupt(partition.id)),
      onStop: (reason) => this.guarded(() => this.onStop(partition, reason)),
    };
    const target = { topic: this.topic, topicId: this.entry.id, partition: partition.id };
    partition.cursor = this.exists(partition) ? this.context.reader.open(target, sink) : undefined;
    if (!partition.cursor) partition.nextOffset = partition.position;
  }

  private setReading(partition: SourcePartition, isWanted: boolean): void {
    if (partition.isReading === isWanted || !partition.cursor) return;
    partition.isReading = isWanted;
    if (isWanted) return partition.cursor.start(partition.nextOffset);
    partition.cursor.stop();
    for (const aggregation of this.processor.aggregations) aggregation.pause(partition.id);
  }

  /** Whatever goes wrong while records are handled stops this topic and no other. */
  guarded(action: () => void): void {
    if (this.isClosed) return;
    try {
      action();
    } catch (error) {
      this.fail(asFault(error));
    }
  }
}
