import { asFault, Fault } from '../../core/fault';
import { ByteCounter } from '../../core/byte-counter';
import { backoffMs } from '../../ports/retry';
import type { Checkpoint } from '../../storage/checkpoints/checkpoint';
import { Committer, type PendingCommit } from './committer';
import type { WorkerContext } from '../context';
import type { Run } from './run';
import type { TaskHost } from './task-host';
import { TaskSupervisor } from './task-supervisor';
import { ShardSnapshots } from '../snapshots/shard-snapshots';
import { takesSnapshots } from '../snapshots/output-snapshots';
import { sleep, within } from '../../ports/clock';
import type { EndOfRun, LogLevel } from '../../ports/observer';
import type { OutgoingRecord } from '../../ports/writer';
import { StatusNotes } from '../status/status-notes';
import { viewOf } from '../status/task-view';
import type { TaskView } from '../status/views';

const BACKOFF = { firstMs: 200, longestMs: 5000 };
/** How long a last checkpoint may take. Nothing is lost without it: the next owner reads a little more again. */
const LAST_COMMIT_LIMIT_MS = 10_000;
/** Of that, how long it may go on with snapshots, and with a large window whose rows have begun. */
const [LAST_WORK_LIMIT_MS, LAST_WORK_PAUSE_MS] = [7000, 2];
/** An attempt to open that takes longer is left to itself, and another is made. */
const OPEN_LIMIT_MS = 60_000;
const [PATIENCE_MS, REMINDER_INTERVAL_MS] = [30_000, 60_000];
const NAMED_TOPICS = 5;
const LONGEST_REST_MS = 10_000;

function runsOf(supervisors: readonly TaskSupervisor[]): Run[] {
  return supervisors.map(({ run }) => run).filter((run) => run !== undefined);
}

/** One partition of the checkpoint topic while this worker owns it, with the tasks that hash to it. */
export class Shard implements TaskHost {
  readonly supervisors = new Map<string, TaskSupervisor>();
  readonly outboxCounter: ByteCounter;
  private readonly notes: StatusNotes;
  private readonly snapshots: ShardSnapshots;
  private committer: Committer | undefined = undefined;
  /** The feed may be behind what was committed since the shard was opened. */
  private readonly written = new Map<string, Checkpoint>();
  /** The opening or commit that is under way. */
  private work: Promise<void> | undefined = undefined;
  /** Why it is not open. */
  private failure: Fault | undefined = undefined;
  private closedSinceMs: number | undefined = undefined;
  /** It is set while the shard has waited too long to open, or for a commit. */
  private overdue: { readonly fault: Fault; readonly remindAtMs: number } | undefined = undefined;
  private failures = 0;
  private openAtMs = 0;
  private commitAtMs = 0;
  private catalogRevision = 0;
  private isAwake = false;
  private isGivenUp = false;

  constructor(
    readonly id: number,
    private readonly context: WorkerContext,
  ) {
    this.outboxCounter = new ByteCounter(context.budget.outbox);
    this.notes = new StatusNotes(id, context);
    this.snapshots = new ShardSnapshots(id, context);
  }

  get isOpen(): boolean {
    return this.committer !== undefined;
  }

  get isWriting(): boolean {
    return this.work !== undefined;
  }

  /** Why its topics stand still. */
  get fault(): Fault | undefined {
    return this.failure ?? this.overdue?.fault;
  }

  private get isOutboxLarge(): boolean {
    return this.outboxCounter.bytes > this.context.limits.earlyCommitBytes;
  }

  checkpointOf(topic: string, taskIndex: number): Checkpoint | Fault | undefined {
    return this.written.get(`${topic}/${taskIndex}`) ?? this.context.feed.table.checkpointOf(topic, taskIndex);
  }

  onWritten(checkpoint: Checkpoint, before: Checkpoint | undefined): void {
    if (before) this.snapshots.sweeper.onReplaced(before, checkpoint);
    this.written.set(`${checkpoint.topic}/${checkpoint.taskIndex}`, checkpoint);
  }

  /** Whoever sees a fault in a view also finds it in the log, which would otherwise wait for the next tick. */
  *views(): Generator<TaskView> {
    for (const supervisor of [...this.supervisors.values()]) {
      if (this.committer) this.notes.logChange(supervisor, this.context.clock.nowMs());
      yield viewOf(supervisor, this.id, this.fault, this.context);
    }
  }

  adopt(topic: string, taskIndex: number): void {
    const key = `${topic}/${taskIndex}`;
    if (this.supervisors.has(key) || this.isGivenUp) return;
    const { context } = this;
    this.supervisors.set(key, new TaskSupervisor(topic, taskIndex, this, context));
    // A missing right shows at start-up, not only when the first snapshot is due.
    const outputs = context.catalog.entries.get(topic)?.plan.outputs ?? [];
    if (outputs.some((spec) => takesSnapshots(spec, context))) void context.snapshots.lookUp(this.id);
  }

  wake(): void {
    if (this.isAwake) return;
    this.isAwake = true;
    this.context.clock.after(0, () => {
      this.isAwake = false;
      this.resume();
    });
  }

  readonly resume = (): void => this.tick(this.context.clock.nowMs());

  tick(nowMs: number): void {
    if (this.isGivenUp) return;
    this.watchWait(nowMs);
    if (!this.committer) {
      if (!this.work && this.supervisors.size > 0 && nowMs >= this.openAtMs) this.begin(this.open());
      return;
    }
    this.snapshots.sweeper.tick(nowMs);
    let isWaitedFor = this.isOutboxLarge || this.snapshots.hasMore;
    const isRevised = this.catalogRevision !== this.context.catalog.revision;
    this.catalogRevision = this.context.catalog.revision;
    for (const supervisor of this.supervisors.values()) {
      if (nowMs < supervisor.restsUntilMs && !isRevised) continue;
      supervisor.step(nowMs);
      this.notes.logChange(supervisor, nowMs);
      if (supervisor.isRetired) this.supervisors.delete(`${supervisor.topic}/${supervisor.taskIndex}`);
      isWaitedFor ||= supervisor.isWaitingToWrite || supervisor.run?.windDown !== undefined;
    }
    if (!this.work && (isWaitedFor || nowMs >= this.commitAtMs)) this.beginCommit(this.committer, nowMs);
  }

  /** Writes a last checkpoint, unless the shard has a new owner already. `closed` resolves when the writer has closed. */
  async giveUp(occasion: EndOfRun): Promise<{ closed: Promise<void> }> {
    this.isGivenUp = true;
    for (const supervisor of this.supervisors.values()) supervisor.stop();
    if (occasion !== 'failure' && this.committer) {
      const last = this.commitLast().catch((error: unknown) => this.logLastCommit(asFault(error)));
      if (!(await within(this.context.clock, LAST_COMMIT_LIMIT_MS, last))) {
        const cause = `Kafka gave no answer in ${LAST_COMMIT_LIMIT_MS / 1000} s.`;
        this.logLastCommit(new Fault('broker_unreachable', cause));
      }
    }
    return { closed: this.drop(occasion) };
  }

  private async commitLast(): Promise<void> {
    const { clock } = this.context;
    const endMs = clock.nowMs() + LAST_WORK_LIMIT_MS;
    const isUnfinished = ({ task }: Run): boolean =>
      !task.isReplaying &&
      (task.isDirty || task.processor.aggregations.some((each) => each.isMidWindow && each.isOverdue));
    const runs = (): Run[] => runsOf([...this.supervisors.values()]);
    await this.work;
    while (this.committer) {
      this.beginCommit(this.committer, clock.nowMs());
      await this.work;
      if (clock.nowMs() > endMs || !(this.snapshots.hasMore || runs().some(isUnfinished))) return;
      await sleep(clock, LAST_WORK_PAUSE_MS);
      for (const { task } of runs()) task.refresh();
    }
  }

  private begin(work: Promise<void>): void {
    this.work = work.finally(() => (this.work = undefined));
  }

  private async open(): Promise<void> {
    const opening = this.fenceAndCatchUp();
    try {
      if (!(await within(this.context.clock, OPEN_LIMIT_MS, opening))) {
        opening.then((committer) => committer.close()).catch(() => undefined);
        throw new Fault('waiting', `Opening took over ${OPEN_LIMIT_MS / 1000} s. Check that all brokers are up.`);
      }
      const committer = await opening;
      if (this.isGivenUp) return await committer.close();
      [this.committer, this.failure, this.closedSinceMs] = [committer, undefined, undefined];
      this.wake();
    } catch (error) {
      if (!this.isGivenUp) this.retryLater(asFault(error), 0);
    }
  }

  /** Fencing comes first: only then can no earlier owner add to the checkpoints that are about to be read. */
  private async fenceAndCatchUp(): Promise<Committer> {
    const writer = await this.context.openWriter(this.id);
    try {
      await this.context.feed.catchUpFully(this.id);
    } catch (error) {
      void writer.close();
      throw error;
    }
    return new Committer(this.id, writer, this.context);
  }

  /** Prepares each task, commits, and tells each task its outcome. */
  private async commit(committer: Committer, active: readonly TaskSupervisor[], nowMs: number): Promise<void> {
    const prepared = new Map<PendingCommit, TaskSupervisor>();
    const notes: OutgoingRecord[] = [];
    for (const supervisor of active) {
      const [pending, note] = [supervisor.prepareCommit(nowMs), this.notes.takeDue(supervisor, nowMs)];
      if (pending) prepared.set(pending, supervisor);
      if (note) notes.push(note);
    }
    if (prepared.size + notes.length === 0) return;
    // Timers may fire a little early, which must not cost a whole tick.
    this.commitAtMs = nowMs + 0.9 * this.context.commitIntervalMs;
    const isLarge = this.isOutboxLarge;

    const { outcomes, fault } = await committer.commit([...prepared.keys()], notes);

    for (const [pending, outcome] of outcomes) {
      prepared.get(pending)?.finishCommit(pending, outcome);
      // At other times the topic's hold is logged.
      if (this.isGivenUp && outcome !== 'committed') this.logLastCommit(outcome, pending.checkpoint.topic);
    }
    if (fault) throw fault;
    this.failures = 0;
    const isBehind = this.outboxCounter.bytes > 0 && this.context.clock.nowMs() >= this.commitAtMs;
    if (isLarge || isBehind || this.isOutboxLarge) this.wake();
  }

  /** `startMs` is when the commit before it began. */
  private async save(committer: Committer, active: readonly TaskSupervisor[], startMs: number): Promise<void> {
    const [first] = this.supervisors.values();
    if (!first || committer !== this.committer) return;
    const lead = (): OutgoingRecord => this.notes.recordOf(first);
    await this.snapshots.write(committer, runsOf(active), lead, this.isGivenUp);
    const ending = runsOf(active).filter((run) => run.windDown?.hasStopped);
    if (ending.length > 0 && !this.snapshots.hasMore && committer === this.committer) {
      await this.snapshots.write(committer, ending, lead, true);
    }
    if (this.snapshots.hasMore) return this.wake();
    // Looking at thousands of tasks five times a second would cost more than their records do.
    const restMs = Math.min(LONGEST_REST_MS, this.context.limits.restMsPerTask * this.supervisors.size);
    for (const supervisor of active) supervisor.rest(startMs + restMs);
  }

  private beginCommit(committer: Committer, nowMs: number): void {
    // Only a task that has had its part in a commit may rest again.
    const active = [...this.supervisors.values()].filter(({ restsUntilMs }) => nowMs >= restsUntilMs);
    const work = this.commit(committer, active, nowMs).then(() => this.save(committer, active, nowMs));
    this.begin(work.catch((error: unknown) => this.loseWriter(asFault(error))));
  }

  private loseWriter(fault: Fault): void {
    if (this.isGivenUp) this.logLastCommit(fault);
    void this.drop('failure');
    // Opening fences whoever else has the shard, so the consumer group first gets time to name a new owner.
    if (!this.isGivenUp) this.retryLater(fault, this.context.sessionTimeoutMs / 4);
  }

  private drop(occasion: EndOfRun): Promise<void> {
    const { committer } = this;
    this.committer = undefined;
    this.written.clear();
    for (const supervisor of this.supervisors.values()) supervisor.abandon(occasion);
    return committer?.close() ?? Promise.resolve();
  }

  private retryLater(fault: Fault, leastMs: number): void {
    this.openAtMs = this.context.clock.nowMs() + Math.max(leastMs, backoffMs(BACKOFF, ++this.failures));
    if (fault.message !== this.failure?.message) {
      this.log('warn', `${fault.message} Its topics will go on from their checkpoints.`, fault);
    }
    this.failure = fault;
  }

  /** A failure that repeats is logged only once, and a call that hangs logs nothing, so a long wait is logged here. */
  private watchWait(nowMs: number): void {
    if (!this.committer && this.supervisors.size > 0) this.closedSinceMs ??= nowMs;
    const sinceMs = this.committer ? this.committer.writingSinceMs : this.closedSinceMs;
    if (sinceMs === undefined || nowMs - sinceMs <= PATIENCE_MS) this.overdue = undefined;
    else if (nowMs >= (this.overdue?.remindAtMs ?? 0)) {
      const what = this.committer ? 'Kafka to answer a commit' : 'its writer and its checkpoints';
      const cause = this.failure?.message ?? 'Check that all brokers are up.';
      const fault = new Fault(
        'waiting',
        `Shard ${this.id} has waited over ${PATIENCE_MS / 1000} s for ${what}. ${cause}`,
        this.failure,
      );
      this.overdue = { fault, remindAtMs: nowMs + REMINDER_INTERVAL_MS };
      const topics = [...new Set([...this.supervisors.values()].map((supervisor) => supervisor.topic))];
      const more = topics.length > NAMED_TOPICS ? ` and ${topics.length - NAMED_TOPICS} more` : '';
      const waited = `It has waited ${Math.round((nowMs - sinceMs) / 1000)} s for ${what}`;
      this.log('error', `${waited}, which holds ${topics.slice(0, NAMED_TOPICS).join(', ')}${more}. ${cause}`, fault);
    }
  }

  private logLastCommit(fault: Fault, topic?: string): void {
    const message = `The last commit${topic ? ` of ${topic}` : ''} failed. ${fault.message}`;
    this.log('warn', `${message} The next owner starts from the last checkpoint that Kafka took.`, fault, topic);
  }

  private log(level: LogLevel, message: string, fault: Fault, topic?: string): void {
    this.context.observer.log({
      level,
      source: 'commit',
      topic,
      message: `Shard ${this.id}: ${message}`,
      error: fault,
      details: { shard: this.id, code: fault.code },
    });
  }
}
