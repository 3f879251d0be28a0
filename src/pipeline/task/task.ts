import { asFault, type Fault } from '../../core/fault';
import type { RecordBatch } from '../../core/record-batch';
import type { TaskProgress } from '../../storage/checkpoints/checkpoint';
import type { WorkerContext } from '../context';
import { loadSnapshots } from '../snapshots/load-snapshots';
import type { OutputSnapshots } from '../snapshots/output-snapshots';
import type { BufferUser } from '../worker/memory-budget';
import type { PartitionSink, ReadStop } from '../../ports/reader';
import type { Restored } from '../restore/restore';
import { freshPartition, parkedBeside } from '../restore/task-progress';
import type { CatalogEntry } from '../worker/topic-catalog';
import { Processor } from './processor';
import { indexOfOffset, ReadLimits } from './read-limits';
import { LONG_WAIT_MS, longWait, Retrier, SHORT_WAIT_MS } from './retrier';
import { SourcePartition } from './source-partition';
import type { TaskOwner } from './task-owner';

/** One run of a task: it rebuilds the open windows from a checkpoint, then reads on. */
export class Task implements BufferUser {
  readonly topic: string;
  readonly processor: Processor;
  readonly partitions: SourcePartition[];
  /** Nothing new is read, and no checkpoint taken, until the open windows are whole again. */
  isReplaying = true;
  /** Its snapshots are being read, and no partition has been opened. */
  isLoading = true;
  /** Whether there is anything that the last checkpoint lacks. */
  isDirty = true;
  private readonly retrier: Retrier;
  private silence: Fault | undefined = undefined;
  private readonly limits: ReadLimits;
  private isPreparing = false;
  private isBackedUp = false;
  private isStopping = false;
  private isClosed = false;

  constructor(
    private entry: CatalogEntry,
    progress: TaskProgress,
    private readonly owner: TaskOwner,
    private readonly context: WorkerContext,
  ) {
    this.topic = entry.plan.topic;
    this.processor = new Processor(
      this.topic,
      entry.plan.outputs,
      progress,
      context.budget.open(this),
      owner.outboxCounter,
      context,
    );
    this.partitions = progress.partitions.map((stored) => new SourcePartition(stored, progress.partitions.length));
    this.retrier = new Retrier(this.topic, context.clock);
    this.limits = new ReadLimits(this.processor.aggregations, context.budget);
  }

  start(restored: Restored): void {
    if (!this.processor.hasStoredState) return this.open(restored);
    // A window of a snapshot may close before any record is read, so its output must be ready.
    loadSnapshots(this.processor, this.context)
      .then(() => this.prepare())
      .then(
        () => this.open(restored),
        (error: unknown) => this.fail(asFault(error)),
      );
  }

  private open({ cuts, isRecreated }: Restored): void {
    const { processor, partitions } = this;
    this.guarded(() => {
      this.isLoading = false;
      for (const partition of partitions) partition.nextOffset = this.limits.startOf(partition);
      if (isRecreated) processor.gaps.recreate(partitions);
      for (const partition of partitions) {
        const cut = cuts.get(partition.id);
        if (cut !== undefined) processor.gaps.truncate(partition, cut);
        this.reopen(partition);
      }
      this.updateReading();
    });
  }

  get isOnTrial(): boolean {
    return this.owner.isOnTrial();
  }

  /** Whether some output has yet to reach the position at which the task began. */
  get isCatchingUp(): boolean {
    return this.isReplaying || this.partitions.some((partition) => partition.nextOffset < partition.position);
  }

  /** What the task is waiting for, with its windows kept. */
  get fault(): Fault | undefined {
    return this.retrier.fault ?? this.processor.schemas.fault ?? this.silence;
  }

  /** Whether it has nothing to commit soon, and needs no `tick`. */
  get mayRest(): boolean {
    return this.processor.outbox.isEmpty && !this.isBackedUp && this.partitions.every((each) => each.cursor);
  }

  /** Whether a lookup or a silent broker keeps it from reading on, however briefly. */
  isWaiting(nowMs: number): boolean {
    return this.retrier.isWaiting || this.partitions.some((each) => each.isSilentSince(nowMs - SHORT_WAIT_MS));
  }

  dueSnapshots(nowMs: number, isLast: boolean): OutputSnapshots[] {
    // A snapshot describes the fields that the decoder knows, so the windows must know them too.
    const isReady = !this.isClosed && !this.isReplaying && this.processor.isPrepared;
    return this.processor.snapshots.filter((output) => output.isUnderWay || (isReady && output.isDue(nowMs, isLast)));
  }

  /** To be called after anything that may have changed what the task can do. */
  readonly refresh = (): void => this.guarded(() => this.updateReading());

  /** Closes what is due, and starts and stops reading to suit the task's state. */
  private updateReading(): void {
    if (this.isClosed || this.isLoading) return;
    const { processor, partitions, context } = this;
    const { aggregations } = processor;
    if (processor.gaps.fault) throw processor.gaps.fault;
    this.isReplaying &&= partitions.some((each) => each.nextOffset < each.replayEndOffset);
    if (!processor.isPrepared && !this.isPreparing) void this.prepare();
    if (!this.isReplaying) {
      if (context.bounds) for (const partition of partitions) this.checkExhausted(partition);
      for (const aggregation of aggregations) if (aggregation.closeOverdue()) this.onWork();
      this.limits.markAhead(partitions, context.clock.nowMs());
    }
    if (!processor.outbox.isEmpty) this.owner.onRows();
    const isSaving = processor.snapshots.some((output) => output.isUnderWay);
    const isOverdue = !this.isReplaying && aggregations.some((each) => each.isOverdue);
    this.isBackedUp = processor.isBackedUp;
    if (isOverdue && !isSaving && !this.isBackedUp) context.pacer.later(this.refresh);
    const mayRead = processor.isPrepared && !this.isStopping && !this.isBackedUp && !isSaving && !isOverdue;
    for (const partition of partitions) {
      const isWanted = this.isReplaying || (!partition.isAhead && !partition.isExhausted);
      const hasRoom = partition.nextOffset < this.limits.endOf(partition, this.isReplaying);
      this.setReading(partition, mayRead && isWanted && hasRoom && partition.waits === 0);
    }
  }

  /** Follows a topic that is deleted, recreated or given more partitions. Its open windows stay open. */
  follow(entry: CatalogEntry, takesNewPartitions: boolean): void {
    const hasNewId = entry.id !== this.entry.id;
    // A topic gets its first id when its brokers are upgraded.
    const isRecreated = hasNewId && this.entry.id !== undefined;
    this.entry = entry;
    if (isRecreated) {
      this.processor.gaps.recreate(this.partitions);
      this.isDirty = true;
    }
    for (const partition of this.partitions) {
      if (hasNewId || this.exists(partition) !== (partition.cursor !== undefined)) this.reopen(partition);
    }
    for (let id = this.partitions.length; takesNewPartitions && id < entry.partitionCount; id++) {
      for (const aggregation of this.processor.aggregations) aggregation.addNewPartition(id);
      const stored = { ...freshPartition(id, 0, []), parked: parkedBeside(this.partitions) };
      this.partitions.push(new SourcePartition(stored, entry.partitionCount));
      this.reopen(this.partitions[id]);
      this.isDirty = true;
    }
    this.updateReading();
  }

  /** Does what no reader event brings about. */
  tick(nowMs: number): void {
    const silent = this.partitions.find((each) => each.isSilentSince(nowMs - LONG_WAIT_MS));
    const cure = 'Check that the broker is up, and that its advertised address can be reached.';
    this.silence = silent && (this.silence ?? longWait(this.topic, `the leader of partition ${silent.id}`, cure));
    if (this.isBackedUp) this.refresh();
    if (this.isReplaying || this.isStopping) return;
    // A partition that no longer exists has been read to its end, so its windows close as those of a quiet one do.
    for (const partition of this.partitions) if (!partition.cursor) this.guarded(() => this.confirm(partition, true));
  }

  progress(nowMs: number): TaskProgress {
    return this.processor.progress(this.entry.id, this.partitions, nowMs);
  }

  stop(): void {
    this.isStopping = true;
    for (const aggregation of this.processor.aggregations) aggregation.stop();
    this.refresh();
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
    this.limits.aheadCounter.clear();
    this.context.budget.close(this);
  }

  private onBatch(partition: SourcePartition, batch: RecordBatch): void {
    const { budget } = this.context;
    const limit = this.limits.endOf(partition, this.isReplaying);
    const end = indexOfOffset(batch, limit);
    const firstNew = indexOfOffset(batch, partition.position);
    let index = 0;
    do {
      if (index < end) {
        const most = index + budget.sliceRecords(Math.max(0, batch.valueLengths[index]));
        const to = Math.min(end, most, index < firstNew ? firstNew : end);
        const { nextIndex, lookUp } = this.processor.takeSlice(partition, batch, index, to);
        index = nextIndex;
        if (lookUp) void this.waitFor(partition, 'a schema from the registry', lookUp);
      }
      const nextOffset = Math.min(limit, index < batch.count ? batch.offsets[index] : batch.nextOffset);
      if (nextOffset > partition.nextOffset) {
        partition.nextOffset = nextOffset;
        partition.position = Math.max(partition.position, nextOffset);
        partition.heardAtMs = this.context.clock.nowMs();
        this.processor.advance(partition);
        this.isDirty = true;
      }
      if (index === batch.count) partition.noteEpochOf(batch);
      // The cursor is past the end of the replay, so it has to be started anew.
      if (nextOffset === limit) this.setReading(partition, false);
      this.updateReading();
    } while (index < end && partition.isReading);
    if (!this.processor.outbox.isEmpty) this.onWork();
  }

  private onWork(): void {
    this.isDirty = true;
    if (this.owner.outboxCounter.bytes > this.context.limits.earlyCommitBytes) this.owner.onOutboxLarge();
  }

  private onEnd(partition: SourcePartition, endOffset: number): void {
    partition.heardAtMs = this.context.clock.nowMs();
    this.owner.onEndOffset(partition.id, endOffset, partition.heardAtMs);
    const isAtEnd = partition.nextOffset >= endOffset;
    if (isAtEnd && partition.nextOffset < partition.position) this.repair(partition);
    else if (!this.isReplaying) this.confirm(partition, isAtEnd);
  }

  private onStop(partition: SourcePartition, reason: ReadStop): void {
    if (reason.kind === 'fault') return this.fail(reason.fault);
    this.setReading(partition, false);
    if (reason.kind === 'out_of_range') return this.repair(partition);
    this.processor.gaps.truncate(partition, reason.offset);
    this.isDirty = true;
    this.updateReading();
  }

  private confirm(partition: SourcePartition, isAtEnd: boolean): void {
    const nowMs = this.context.clock.nowMs();
    let isOverdue = false;
    for (const aggregation of this.processor.aggregations) {
      const before = aggregation.nextStartMs;
      aggregation.confirm(partition.id, isAtEnd, nowMs);
      if (aggregation.nextStartMs !== before) this.isDirty = true;
      isOverdue ||= aggregation.isOverdue;
    }
    if (isOverdue || this.limits.aheadCounter.bytes > 0 || !this.processor.outbox.isEmpty) this.updateReading();
  }

  private checkExhausted(partition: SourcePartition): void {
    const { aggregations } = this.processor;
    const endOffset = this.context.bounds?.endOffsets.get(this.topic)?.[partition.id] ?? 0;
    if (partition.isExhausted || (partition.nextOffset < endOffset && !aggregations.every((each) => each.isComplete)))
      return;
    partition.isExhausted = this.isDirty = true;
    for (const aggregation of aggregations) aggregation.exhaust(partition.id, this.context.clock.nowMs());
  }

  private async prepare(): Promise<void> {
    this.isPreparing = true;
    await this.retrier.untilDone("its output's schema and topic to be created", () => this.processor.prepare());
    this.isPreparing = false;
    this.refresh();
  }

  private async waitFor(partition: SourcePartition, what: string, lookUp: () => Promise<void>): Promise<void> {
    partition.waits++;
    await this.retrier.untilDone(what, lookUp);
    partition.waits--;
    this.refresh();
  }

  private repair(partition: SourcePartition): void {
    const topicId = this.entry.id;
    const { cursor } = partition;
    const isCurrent = (): boolean => !this.isClosed && partition.cursor === cursor;
    void this.waitFor(partition, `the offsets of partition ${partition.id}`, async () => {
      if (await this.processor.gaps.repair(partition, topicId, isCurrent)) this.isDirty = true;
    });
    this.updateReading();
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
    partition.cursor = this.exists(partition) ? this.processor.schemas.lookAhead.open(target, sink) : undefined;
    if (!partition.cursor) {
      partition.nextOffset = partition.position;
      this.processor.gaps.isSourceGone = true;
    }
    this.processor.advance(partition);
  }

  private setReading(partition: SourcePartition, isWanted: boolean): void {
    if (partition.isReading === isWanted || !partition.cursor) return;
    partition.isReading = isWanted;
    partition.heardAtMs = this.context.clock.nowMs();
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
