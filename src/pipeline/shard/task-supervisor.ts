import { asFault, Fault } from '../../core/fault';
import type { RunReport } from '../../core/run-report';
import { releaseRows } from '../../formats/output/row-slabs';
import { isSameWork } from '../../plan/plan-changes';
import type { EndOfRun } from '../../ports/observer';
import type { Checkpoint } from '../../storage/checkpoints/checkpoint';
import type { SubscriptionState } from '../../storage/status/note';
import { reportOf } from '../../storage/status/reports';
import type { WorkerContext } from '../context';
import { agreesWith, nextStep, type CheckpointOf, type Position } from '../restore/layout';
import { firstPosition, restore, type Restored } from '../restore/restore';
import { addCounts, noCounts } from '../status/counts';
import { LogWatch } from '../status/log-watch';
import { LONG_WAIT_MS, longWait } from '../task/retrier';
import { Task } from '../task/task';
import { pendingCountOf, withPendingLost } from '../worker/deleted-sources';
import type { CatalogEntry } from '../worker/topic-catalog';
import type { PendingCommit } from './committer';
import { Hold } from './hold';
import { Run } from './run';
import type { TaskHost } from './task-host';
import { WindDown } from './wind-down';

type Phase =
  /** It waits for its turn, for the topic's other tasks, or for the end of a hold. */
  | { readonly kind: 'idle' }
  | { readonly kind: 'looking_up' }
  /** The cluster has been asked all that a run from this very checkpoint and topic needs. */
  | { readonly kind: 'restored'; readonly stored: Checkpoint; readonly entry: CatalogEntry; readonly result: Restored }
  /** A checkpoint has to be committed before anything is read. */
  | { readonly kind: 'to_write'; readonly position: Position & Partial<Checkpoint> }
  | { readonly kind: 'running'; readonly run: Run }
  /** There is nothing left to do, and the shard forgets the task. */
  | { readonly kind: 'retired' };

const IDLE: Phase = { kind: 'idle' };

interface InFlight {
  readonly pending: PendingCommit;
  readonly run: Run | undefined;
  /** It is set if the run has ended meanwhile. Its report then waits for the outcome. */
  endOfRun?: EndOfRun;
}

/** Keeps one task running: starts a run from its checkpoint, holds it after a fault, and tries again. */
export class TaskSupervisor {
  readonly counts = noCounts();
  readonly watch = new LogWatch();
  committed: Checkpoint | undefined = undefined;
  previousRun: RunReport | undefined = undefined;
  /** When the committed checkpoint last held all that had been read. */
  freshAtMs: number;
  /** The broker has confirmed that the source is gone, and the checkpoint has pending records. */
  isSourceDeleted = false;
  /** Until then its shard passes it over. Rows, and the end of its run, end a rest at once. */
  restsUntilMs = 0;
  private phase = IDLE;
  private inFlight: InFlight | undefined = undefined;
  private readonly hold = new Hold();
  private entry: CatalogEntry | undefined = undefined;
  private isStopping = false;
  /** The checkpoint for which the topic was looked at again, because the two disagreed. */
  private verified: Checkpoint | undefined = undefined;
  /** Since when it has been without a run, or waiting for one commit. */
  private wait: { readonly sinceMs: number; fault?: Fault } | undefined = undefined;
  private readonly peers: CheckpointOf = (index) => this.context.feed.table.readableCheckpointOf(this.topic, index);

  constructor(
    readonly topic: string,
    readonly taskIndex: number,
    private readonly host: TaskHost,
    private readonly context: WorkerContext,
  ) {
    this.freshAtMs = context.clock.nowMs();
  }

  get run(): Run | undefined {
    return this.phase.kind === 'running' ? this.phase.run : undefined;
  }

  get fault(): Fault | undefined {
    return this.hold.fault ?? this.run?.task.fault ?? this.wait?.fault;
  }

  get state(): SubscriptionState {
    if (this.isStopping || this.entry?.presence === 'missing') return 'STOPPING';
    return this.run && !this.run.task.isCatchingUp ? 'ACTIVE' : 'REFRESHING';
  }

  get isRetired(): boolean {
    return this.phase.kind === 'retired';
  }

  get isWaitingToWrite(): boolean {
    return this.phase.kind === 'to_write';
  }

  /** Whether all that it has read is committed. */
  get isSettled(): boolean {
    return !this.inFlight && !this.isWaitingToWrite && !this.run?.task.isDirty;
  }

  /** It is called at each turn of the loop while the shard is open. */
  step(nowMs: number): void {
    const entry = this.context.catalog.entries.get(this.topic);
    const isChanged = entry !== this.entry;
    const { phase, inFlight } = this;
    this.entry = entry;
    this.restsUntilMs = 0;
    // The change may be the cure.
    if (isChanged) this.hold.retryAtMs = 0;
    this.wait = phase.kind === 'running' && !inFlight ? undefined : (this.wait ?? { sinceMs: nowMs });
    if (this.wait && nowMs - this.wait.sinceMs > LONG_WAIT_MS) this.wait.fault ??= this.longWait();
    if (phase.kind === 'running') {
      const { run } = phase;
      const isOutdated = !entry || (isChanged && !isSameWork(run.plan, entry.plan));
      if (isOutdated) run.windDown ??= new WindDown(run, nowMs, this.context);
      if (entry && !run.windDown) return this.stepRun(run, entry, isChanged, nowMs);
      if (!run.windDown?.step(this.isSettled && !this.host.isWriting, nowMs)) return;
      this.leavePhase('reload');
      return this.host.wake();
    }
    if (inFlight || phase.kind === 'to_write' || phase.kind === 'looking_up') return;
    if (!entry || entry.presence === 'missing') this.giveUpPending();
    else if (phase.kind !== 'restored' && nowMs < this.hold.retryAtMs) return;
    else if (this.context.pacer.isTurnOver) this.context.pacer.later(this.host.resume);
    else this.tryToStart(entry);
  }

  /** It rests only if it does nothing but read, or wait for a lookup. */
  rest(untilMs: number): void {
    const { run } = this;
    const isSteady = run && !run.windDown && run.layout.taskCount === 1 && !this.inFlight && !this.isStopping;
    if (isSteady && run.task.mayRest) this.restsUntilMs = untilMs;
  }

  /** Takes what is due to be committed. It takes nothing more until `finishCommit`. */
  prepareCommit(nowMs: number): PendingCommit | undefined {
    const { phase, run } = this;
    if (this.inFlight) return undefined;
    const position = phase.kind === 'to_write' ? phase.position : run?.takePosition(this.isStopping, this.peers, nowMs);
    if (!position) return undefined;
    if (!run) this.phase = IDLE;
    const checkpoint = this.stamp(position, run?.checkpoint ?? (position as Partial<Checkpoint>));
    const pending = { checkpoint, outbox: run?.task.processor.outbox.take(), isSuspect: this.hold.isRefusal };
    this.inFlight = { pending, run };
    return pending;
  }

  finishCommit(pending: PendingCommit, outcome: 'committed' | Fault): void {
    if (this.inFlight?.pending !== pending) return;
    if (outcome === 'committed') this.onCommitted(this.inFlight);
    else {
      this.holdFor(outcome);
      this.hold.isRefusal = (pending.outbox?.batches.length ?? 0) > 0;
    }
    this.endCommit();
  }

  /** Reads no more, so that the next commit is the last. */
  stop(): void {
    this.isStopping = true;
    this.restsUntilMs = 0;
    this.run?.task.stop();
  }

  /** The shard is given up or lost. Whatever was not committed is dropped, and will be read again. */
  abandon(why: EndOfRun): void {
    this.leavePhase(why);
    this.endCommit();
  }

  private onCommitted({ pending: { checkpoint, outbox }, run }: InFlight): void {
    this.host.onWritten(checkpoint, this.committed);
    this.committed = checkpoint;
    if (outbox && run) addCounts(this.counts, outbox.counts);
    // The first commits are samples too, so that a topic has its rates by the time that it has rows.
    if (this.watch.traffic.isEmpty) {
      this.watch.sample(this.context.clock.nowMs(), this.counts.consumed, this.watch.lagOf(checkpoint.partitions));
    }
    if (!outbox || !run) return this.host.wake();
    run.checkpoint = checkpoint;
    this.freshAtMs = checkpoint.writtenAtMs;
    addCounts(this.context.totalsOf(this.topic), outbox.counts);
    for (const { schemaText, records } of outbox.batches) {
      if (schemaText === undefined) continue;
      this.context.observer.onRows(this.topic, schemaText, records);
      releaseRows(records);
    }
    if (this.run && outbox.batches.length > 0) this.hold.end();
  }

  private endCommit(): void {
    const { pending, run, endOfRun } = this.inFlight ?? {};
    this.inFlight = this.wait = undefined;
    this.host.outboxCounter.charge(-(pending?.outbox?.bytes ?? 0));
    if (run && endOfRun) this.context.observer.onReport(endOfRun, run.report());
  }

  private stepRun(run: Run, entry: CatalogEntry, isChanged: boolean, nowMs: number): void {
    const { task } = run;
    if (this.isSettled) {
      if (!this.fault && !task.isWaiting(nowMs)) this.freshAtMs = nowMs;
      if (this.hold.fault && this.watch.lagOf(run.checkpoint.partitions) === 0) this.hold.onCaughtUp();
    }
    if (isChanged || run.layout.taskCount > 1) {
      const fault = faultOf(entry);
      if (fault) return this.holdFor(fault);
      const { kind } = nextStep(this.taskIndex, run.checkpoint, this.peers, entry);
      if (kind !== 'run') return this.leavePhase('handover');
    }
    if (isChanged && task.isLoading) return this.leavePhase('handover');
    if (isChanged) task.guarded(() => task.follow(entry, run.layout.taskCount === 1));
    task.tick(nowMs);
    const isDrained = (): boolean => task.processor.aggregations.every((each) => each.openWindows === 0);
    if (entry.presence === 'missing' && this.isSettled && isDrained()) this.retire();
  }

  private tryToStart(entry: CatalogEntry): void {
    const { phase, context } = this;
    this.phase = IDLE;
    const stored = this.host.checkpointOf(this.topic, this.taskIndex);
    if (stored instanceof Fault) return this.holdFor(stored);
    this.committed = stored;
    const fault = faultOf(entry);
    if (fault) return this.holdFor(fault);
    if (stored && stored !== this.verified && !agreesWith(stored, entry)) return this.lookUp(this.verify(stored));
    const step = nextStep(this.taskIndex, stored, this.peers, entry);
    if (step.kind === 'start') {
      this.lookUp(firstPosition(entry, this.peers, context).then((position) => ({ kind: 'to_write', position })));
    } else if (step.kind === 'write') this.phase = { kind: 'to_write', position: step.position };
    else if (step.kind === 'retire') this.retire();
    else if (step.kind === 'run' && stored) {
      if (phase.kind === 'restored' && phase.stored === stored && phase.entry === entry) this.startRun(phase);
      else this.lookUp(restore(stored, entry, context).then((result) => ({ kind: 'restored', stored, entry, result })));
    }
  }

  /** The checkpoint's writer may have known of partitions, or a recreation, that this worker has yet to discover. */
  private async verify(stored: Checkpoint): Promise<Phase> {
    await this.context.catalog.refresh();
    this.verified = stored;
    return IDLE;
  }

  /** The answer is thrown away if the shard was lost meanwhile, since another owner may have moved the checkpoint. */
  private lookUp(work: Promise<Phase>): void {
    const waiting = (this.phase = { kind: 'looking_up' });
    void work.catch(asFault).then((next) => {
      if (this.phase !== waiting) return;
      if (next instanceof Fault) this.holdFor(next);
      else this.phase = next;
      this.host.wake();
    });
  }

  private startRun({ stored, entry, result }: Extract<Phase, { kind: 'restored' }>): void {
    const { layout, handoff } = stored;
    if (!this.context.claims.take(this.topic, this, layout.generation, () => this.leavePhase('failure'))) return;
    const owner = {
      outboxCounter: this.host.outboxCounter,
      isOnTrial: (): boolean => this.hold.fault?.code === 'over_max_buffer',
      onEndOffset: this.watch.noteEnd.bind(this.watch),
      onRows: (): void => void (this.restsUntilMs = 0),
      onOutboxLarge: (): void => this.host.wake(),
      onFailure: (fault: Fault): void => this.holdFor(fault),
    };
    const first = this.stamp({ layout, handoff, sealed: false, ...result.progress }, {});
    const run = new Run(new Task(entry, result.progress, owner, this.context), entry.plan, first, this.host.id);
    this.phase = { kind: 'running', run };
    // A run that read nothing, such as a retry that failed, is not worth remembering.
    if (stored.partitions.some((each) => each.runMessages > 0)) this.previousRun = reportOf(stored);
    this.hold.onStarted();
    this.wait = undefined;
    this.context.observer.onReport('takeover', run.report(), this.previousRun);
    run.task.start(result);
  }

  private leavePhase(why: EndOfRun): void {
    const { run } = this;
    if (!this.isRetired) this.phase = IDLE;
    this.restsUntilMs = 0;
    if (!run) return;
    run.task.close();
    this.context.claims.release(this.topic, this);
    if (this.inFlight) this.inFlight.endOfRun = why;
    else this.context.observer.onReport(why, run.report());
  }

  private holdFor(fault: Fault): void {
    this.leavePhase('failure');
    this.hold.begin(fault, this.context.clock.nowMs());
  }

  private retire(): void {
    this.leavePhase('handover');
    this.phase = { kind: 'retired' };
  }

  private giveUpPending(): void {
    const stored = this.isSourceDeleted ? this.host.checkpointOf(this.topic, this.taskIndex) : undefined;
    if (!stored || stored instanceof Fault || pendingCountOf(stored) === 0) return this.retire();
    this.leavePhase('handover');
    this.phase = { kind: 'to_write', position: withPendingLost(stored) };
  }

  private longWait(): Fault {
    const cure = 'Check that all brokers are up.';
    if (this.inFlight || this.isWaitingToWrite) return longWait(this.topic, 'a commit', cure);
    if (this.phase.kind === 'looking_up') return longWait(this.topic, 'its offsets', cure);
    return longWait(this.topic, 'its other partition groups to regroup', 'Check that each has an owner and no error.');
  }

  /** `origin` names the run that led to the position. By default that is one of this worker's, which begins now. */
  private stamp(position: Position, origin: Partial<Checkpoint>): Checkpoint {
    const { clock, feed, workerName } = this.context;
    const writtenAtMs = clock.nowMs();
    const { worker = workerName, runStartedAtMs = writtenAtMs } = origin;
    const { shardCount } = feed.table.place;
    const { topicId, outputs, partitions, layout, sealed, handoff } = position;
    return {
      topicId,
      outputs,
      partitions,
      layout,
      sealed,
      handoff,
      topic: this.topic,
      taskIndex: this.taskIndex,
      shardCount,
      worker,
      runStartedAtMs,
      writtenAtMs,
    };
  }
}

function faultOf({ plan, presence }: CatalogEntry): Fault | undefined {
  if (presence !== 'denied') return plan.fault;
  return new Fault('not_authorized', `The Kafka user may no longer see ${plan.topic}. Grant it Read on that topic.`);
}
