import { asFault, Fault } from '../../core/fault';
import type { ByteCounter } from '../../core/byte-counter';
import type { Checkpoint } from '../../storage/checkpoints/checkpoint';
import type { SubscriptionState } from '../../storage/status/note';
import type { WorkerContext } from '../context';
import { addCounts, noCounts } from '../status/counts';
import { pendingCountOf, withPendingLost } from '../worker/deleted-sources';
import { Hold } from './hold';
import {
  agreesWith,
  firstGeneration,
  startGeneration,
  isHandoffNeeded,
  nextStep,
  type Position,
} from '../restore/layout';
import { LogWatch } from '../status/log-watch';
import type { Observer } from '../../ports/observer';
import { reportOf } from '../../storage/status/reports';
import type { RunReport } from '../../core/run-report';
import { restore, type Restored } from '../restore/restore';
import { Run } from './run';
import { freshTaskProgress } from '../restore/task-progress';
import { startsByOffset, startsByTime } from '../restore/start-offsets';
import type { Delivery } from '../task/output/outbox';
import { LONG_WAIT_MS, longWait } from '../task/retrier';
import { Task } from '../task/task';
import type { CatalogEntry } from '../worker/topic-catalog';

/** Progress that brings no rows is worth a transaction only now and then. */
const QUIET_COMMIT_INTERVAL_MS = 1000;

type Occasion = Parameters<Observer['onReport']>[0];

/** A checkpoint with all that has to be committed together with it. */
export interface PendingCommit {
  readonly supervisor: TaskSupervisor;
  readonly checkpoint: Checkpoint;
  readonly delivery: Delivery | undefined;
}

export interface TaskHost {
  readonly outboxCounter: ByteCounter;
  readonly isOpen: boolean;
  /** The group's latest committed checkpoint. It is right only while the shard is open. */
  checkpointOf(topic: string, taskIndex: number): Checkpoint | Fault | undefined;
  onWritten(checkpoint: Checkpoint): void;
  /** Asks for a turn before the next tick. */
  wake(): void;
}

/** Keeps one partition group running: starts a run from its checkpoint, holds it after a fault, and tries again. */
export class TaskSupervisor {
  readonly counts = noCounts();
  readonly watch = new LogWatch();
  readonly holding = new Hold();
  run: Run | undefined = undefined;
  committed: Checkpoint | undefined = undefined;
  previousRun: RunReport | undefined = undefined;
  /** When the committed checkpoint last held all that had been read. */
  freshAtMs: number;
  /** There is nothing left for it to do, and the shard forgets it. */
  isRetired = false;
  /** Set once the broker has confirmed it, for a group whose checkpoint has pending records. */
  isSourceDeleted = false;
  private entry: CatalogEntry | undefined = undefined;
  private isLookingUp = false;
  private isStopping = false;
  private toWrite: Position | undefined = undefined;
  private inFlight: PendingCommit | undefined = undefined;
  /** A run that has ended, whose report waits for the commit in flight. */
  private ended: { readonly run: Run; readonly occasion: Occasion } | undefined = undefined;
  private packedAtMs = -Infinity;
  private verified: Checkpoint | undefined = undefined;

  private restored:
    { readonly stored: Checkpoint; readonly entry: CatalogEntry; readonly result: Restored } | undefined;
  /** Since when it has been without a run, or waiting for one commit. */
  private stuckSinceMs: number | undefined = undefined;
  private stall: Fault | undefined = undefined;
  private readonly peer = (taskIndex: number): Checkpoint | undefined =>
    this.context.feed.table.readableCheckpointOf(this.topic, taskIndex);

  constructor(
    readonly topic: string,
    readonly taskIndex: number,
    private readonly home: TaskHost,
    private readonly context: WorkerContext,
  ) {
    this.freshAtMs = context.clock.nowMs();
  }

  get fault(): Fault | undefined {
    return this.holding.fault ?? this.run?.task.fault ?? this.stall;
  }

  /** Records that were pending when the source was deleted, and could not be read again. */
  get recordsLostWithSource(): number {
    return this.run?.task.processor.gaps.recordsLostWithSource ?? 0;
  }

  get state(): SubscriptionState {
    if (this.isStopping || this.entry?.presence === 'missing') return 'STOPPING';
    return this.run && !this.run.task.isCatchingUp ? 'ACTIVE' : 'REFRESHING';
  }

  get isWaitingToWrite(): boolean {
    return this.toWrite !== undefined;
  }

  /** Whether all that it has read is committed. */
  get isSettled(): boolean {
    return !this.inFlight && !this.toWrite && !this.run?.task.isDirty;
  }

  /** Called at each turn of the loop while the shard is open. */
  step(nowMs: number): void {
    const entry = this.context.catalog.entries.get(this.topic);
    const isChanged = entry !== this.entry;
    this.entry = entry;
    const { run } = this;
    this.stuckSinceMs = run && !this.inFlight ? undefined : (this.stuckSinceMs ?? nowMs);
    this.stall = nowMs - (this.stuckSinceMs ?? nowMs) > LONG_WAIT_MS ? (this.stall ?? this.stallFault()) : undefined;
    if (run && entry) return this.stepRun(run, entry, isChanged, nowMs);
    if (this.inFlight || this.toWrite || this.isLookingUp) return;
    if (!entry || entry.presence === 'missing') this.giveUpPending();
    else if (isChanged || this.restored || nowMs >= this.holding.retryAtMs) this.tryToStart(entry);
  }

  /** Takes what is due to be committed. Until the parcel is settled, no other is made. */
  pack(nowMs: number): PendingCommit | undefined {
    const { run, toWrite } = this;
    if (this.inFlight) return undefined;
    if (toWrite) {
      this.toWrite = undefined;
      const { worker = this.context.workerName, runStartedAtMs = nowMs } = toWrite as Partial<Checkpoint>;
      return (this.inFlight = {
        supervisor: this,
        checkpoint: this.stamp(toWrite, worker, runStartedAtMs),
        delivery: undefined,
      });
    }
    if (!run || run.task.isReplaying || !run.task.isDirty) return undefined;
    const { outbox } = run.task.processor;
    if (outbox.isEmpty && !this.isStopping && nowMs - this.packedAtMs < QUIET_COMMIT_INTERVAL_MS) return undefined;
    run.task.isDirty = false;
    this.packedAtMs = nowMs;
    const taskProgress = run.task.taskProgress(nowMs);
    const layout =
      run.layout.taskCount === 1 ? { ...run.layout, partitionCount: taskProgress.partitions.length } : run.layout;
    if (run.handoff && !isHandoffNeeded(run, this.peer)) run.handoff = undefined;
    const position = { ...taskProgress, layout, sealed: false, handoff: run.handoff };
    const checkpoint = this.stamp(position, this.context.workerName, run.checkpoint.runStartedAtMs);
    return (this.inFlight = { supervisor: this, checkpoint, delivery: outbox.take() });
  }

  onCommitted({ checkpoint, delivery }: PendingCommit): void {
    const run = this.run ?? this.ended?.run;
    this.committed = checkpoint;
    this.home.onWritten(checkpoint);
    if (delivery && run) {
      run.checkpoint = checkpoint;
      this.freshAtMs = checkpoint.writtenAtMs;
      addCounts(this.counts, delivery.counts);
      addCounts(this.context.totalsOf(this.topic), delivery.counts);
      for (const { schemaText, records } of delivery.shipments) {
        if (schemaText !== undefined) this.context.observer.onRows(this.topic, schemaText, records);
      }
      if (this.run && delivery.shipments.length > 0) this.holding.end();
    } else this.home.wake();
    this.land();
  }

  onRefused({ delivery }: PendingCommit, fault: Fault): void {
    this.hold(fault);
    this.holding.isRefusal = (delivery?.shipments.length ?? 0) > 0;
    this.land();
  }

  /** Reads no more, so that the next parcel is the last. */
  stop(): void {
    this.isStopping = true;
    this.run?.task.stop();
  }

  /** The shard is given up or lost: whatever was not committed is dropped, and will be read again. */
  abandon(occasion: Occasion): void {
    this.endRun(occasion);
    this.toWrite = this.restored = undefined;
    this.land();
  }

  private stepRun(run: Run, entry: CatalogEntry, isChanged: boolean, nowMs: number): void {
    const { task } = run;
    if (this.isSettled) {
      if (!this.fault && !task.isWaiting(nowMs)) this.freshAtMs = nowMs;
      if (this.holding.fault && this.watch.lagOf(run.checkpoint.partitions) === 0) this.holding.onCaughtUp();
    }
    if (isChanged || run.layout.taskCount > 1) {
      const fault = faultOf(entry);
      if (fault) return this.hold(fault);
      if (nextStep(this.taskIndex, run.checkpoint, this.peer, entry).kind !== 'run') return this.endRun('handover');
    }
    if (isChanged) task.guarded(() => task.follow(entry, run.layout.taskCount === 1));
    task.tick(nowMs);
    const isDrained = (): boolean => task.processor.aggregations.every((each) => each.openWindows === 0);
    if (entry.presence === 'missing' && this.isSettled && isDrained()) this.retire();
  }

  private tryToStart(entry: CatalogEntry): void {
    const own = this.home.checkpointOf(this.topic, this.taskIndex);
    if (own instanceof Fault) return this.hold(own);
    this.committed = own;
    const fault = faultOf(entry);
    if (fault) return this.hold(fault);
    if (own && own !== this.verified && !agreesWith(own, entry)) return this.lookUp(this.verify(own));
    const step = nextStep(this.taskIndex, own, this.peer, entry);
    if (step.kind === 'found') this.lookUp(this.findStart(entry));
    else if (step.kind === 'write') this.toWrite = step.position;
    else if (step.kind === 'run' && own) this.resume(own, entry);
    else if (step.kind === 'retire') this.retire();
  }

  /** The start is committed before anything is read, so that `start_from: latest` is decided only once. */
  private async findStart(entry: CatalogEntry): Promise<void> {
    const offsets = await this.context.findStart(entry);
    const { bounds, findOffsets, clock } = this.context;
    const starts = bounds ? await startsByTime(this.topic, offsets, findOffsets) : startsByOffset(offsets);
    // The shard may have been lost and regained meanwhile, with another owner's checkpoint in it.
    if (this.home.checkpointOf(this.topic, this.taskIndex) !== undefined || !this.home.isOpen) return;
    const taskProgress = freshTaskProgress(entry.plan.outputs, entry.id, starts, clock.nowMs());
    this.toWrite = startGeneration(taskProgress, entry, firstGeneration(entry, this.peer));
  }

  /** Its writer may have known of partitions, or a recreation, that this worker has yet to discover. */
  private async verify(stored: Checkpoint): Promise<void> {
    await this.context.catalog.refresh();
    this.verified = stored;
  }

  private lookUp(work: Promise<void>): void {
    this.isLookingUp = true;
    void work
      .catch((error: unknown) => this.hold(asFault(error)))
      .finally(() => {
        this.isLookingUp = false;
        this.home.wake();
      });
  }

  /** Starts a run, once what it needs from the cluster has been looked up for this very checkpoint and topic. */
  private resume(stored: Checkpoint, entry: CatalogEntry): void {
    const { restored } = this;
    this.restored = undefined;
    if (restored?.stored === stored && restored.entry === entry) return this.startRun(stored, entry, restored.result);
    const { taskCount, partitionCount } = stored.layout;
    const wholeCount = taskCount === 1 ? Math.max(partitionCount, entry.partitionCount) : undefined;
    this.lookUp(
      restore(stored, entry, wholeCount, this.context).then(
        (result) => void (this.restored = { stored, entry, result }),
      ),
    );
  }

  private startRun(stored: Checkpoint, entry: CatalogEntry, restored: Restored): void {
    const { clock, workerName, observer } = this.context;
    const { layout, handoff } = stored;
    const { taskProgress } = restored;
    if (!this.context.claims.take(this.topic, this, layout.generation, () => this.endRun('failure'))) return;
    const owner = {
      outboxCounter: this.home.outboxCounter,
      onEndOffset: this.watch.noteEnd.bind(this.watch),
      onOutboxLarge: (): void => this.home.wake(),
      onFailure: (fault: Fault): void => this.hold(fault),
    };
    const first = this.stamp({ ...taskProgress, layout, handoff, sealed: false }, workerName, clock.nowMs());
    this.run = new Run(new Task(entry, taskProgress, owner, this.context), layout, handoff, first);
    // A run that read nothing, such as a retry that failed, is not worth remembering.
    if (stored.partitions.some((each) => each.runMessages > 0)) this.previousRun = reportOf(stored);
    this.holding.onStarted();
    this.stuckSinceMs = this.stall = undefined;
    observer.onReport('takeover', this.run.report(), this.previousRun);
    this.run.task.start(restored);
  }

  private endRun(occasion: Occasion): void {
    if (!this.run) return;
    this.run.task.close();
    this.context.claims.release(this.topic, this);
    this.ended = { run: this.run, occasion };
    this.run = undefined;
    if (!this.inFlight) this.land();
  }

  /** Nothing is in flight any more. */
  private land(): void {
    this.home.outboxCounter.charge(-(this.inFlight?.delivery?.bytes ?? 0));
    this.inFlight = this.stuckSinceMs = this.stall = undefined;
    if (this.ended) this.context.observer.onReport(this.ended.occasion, this.ended.run.report());
    this.ended = undefined;
  }

  private stallFault(): Fault {
    const cure = 'Check that all brokers are up.';
    if (this.inFlight || this.toWrite) return longWait(this.topic, 'a commit', cure);
    if (this.isLookingUp) return longWait(this.topic, 'its offsets', cure);
    return longWait(this.topic, 'its other partition groups to regroup', 'Check that each has an owner and no error.');
  }

  private hold(fault: Fault): void {
    this.endRun('failure');
    this.restored = undefined;
    this.holding.begin(fault, this.context.clock.nowMs());
  }

  private giveUpPending(): void {
    const own = this.isSourceDeleted ? this.home.checkpointOf(this.topic, this.taskIndex) : undefined;
    if (own && !(own instanceof Fault) && pendingCountOf(own) > 0) this.toWrite = withPendingLost(own);
    else this.retire();
  }

  private retire(): void {
    this.endRun('handover');
    this.isRetired = true;
  }

  private stamp(position: Position, worker: string, runStartedAtMs: number): Checkpoint {
    const { clock, feed } = this.context;
    const { topicId, outputs, partitions, layout, sealed, handoff } = position;
    const { topic, taskIndex } = this;
    const { shardCount } = feed.table.place;
    return {
      topic,
      taskIndex,
      topicId,
      outputs,
      partitions,
      layout,
      sealed,
      handoff,
      shardCount,
      worker,
      runStartedAtMs,
      writtenAtMs: clock.nowMs(),
    };
  }
}

function faultOf({ plan, presence }: CatalogEntry): Fault | undefined {
  if (presence !== 'denied') return plan.fault;
  return new Fault('not_authorized', `The Kafka user may no longer see ${plan.topic}. Grant it Read on that topic.`);
}
