import { noteKey } from '../../storage/checkpoints/checkpoint-table';
import { encodeNote } from '../../storage/status/note-codec';
import type { WorkerContext } from '../context';
import type { TaskSupervisor } from '../shard/task-supervisor';
import { noteOf } from './task-view';
import type { OutgoingRecord } from '../../ports/writer';

/** The first notes come sooner, since the averages that `status` shows change most at first. */
const [FIRST_INTERVAL_MS, LONGEST_INTERVAL_MS] = [5000, 30_000];
/** A fault that passes within this, such as a schema arriving a moment late, is not worth a line. */
const FAULT_PATIENCE_MS = 1000;

interface Reported {
  state: string;
  error: string | undefined;
  notice: string | undefined;
  noticeRevision: number;
  fingerprint: string | undefined;
  hasAverages: boolean;
  recordsLost: number;
  nextAtMs: number;
  intervalMs: number;
  loggedError: string | undefined;
  faultSinceMs: number | undefined;
}

/** Tells operators how a shard's tasks are doing: in the log, and in notes beside the checkpoints. */
export class StatusNotes {
  private readonly reported = new WeakMap<TaskSupervisor, Reported>();

  constructor(
    private readonly shard: number,
    private readonly context: WorkerContext,
  ) {}

  logChange(supervisor: TaskSupervisor, nowMs: number): void {
    const reported = this.reportedOf(supervisor);
    const { fault, topic } = supervisor;
    // A task whose source is gone may retire before the next round of notices.
    const recordsLostWithSource = supervisor.run?.task.processor.gaps.recordsLostWithSource ?? 0;
    const plan =
      recordsLostWithSource > reported.recordsLost ? this.context.catalog.entries.get(topic)?.plan : undefined;
    if (plan) this.context.notices.missingState?.onSourceDeleted(plan, recordsLostWithSource);
    reported.recordsLost = recordsLostWithSource;
    reported.faultSinceMs = fault && (reported.faultSinceMs ?? nowMs);
    if (fault?.message === reported.loggedError) return;
    if (fault?.code === 'schema_unknown' && nowMs - (reported.faultSinceMs ?? nowMs) < FAULT_PATIENCE_MS) return;
    reported.loggedError = fault?.message;
    this.context.observer.log({
      level: fault ? 'error' : 'info',
      source: 'subscription',
      topic,
      message: fault ? `${topic} is held, and will be tried again. ${fault.message}` : `${topic} is no longer held.`,
      error: fault,
      details: { group: supervisor.taskIndex, code: fault?.code },
    });
  }

  /** The task's note, if it has changed or grown old. */
  takeDue(supervisor: TaskSupervisor, nowMs: number): OutgoingRecord | undefined {
    const reported = this.reportedOf(supervisor);
    const [error, notice] = [supervisor.fault?.message, supervisor.run?.task.processor.notice];
    const noticeRevision = this.context.notices.checksOf(supervisor).revision;
    const isSame = reported.state === supervisor.state && reported.error === error && reported.notice === notice;
    const fingerprint = this.context.notices.members?.note?.fingerprint;
    const isTold = reported.noticeRevision === noticeRevision && reported.fingerprint === fingerprint;
    const hasAverages = !supervisor.watch.traffic.isEmpty;
    if (nowMs < reported.nextAtMs && isSame && isTold && reported.hasAverages === hasAverages) return undefined;
    Object.assign(reported, {
      state: supervisor.state,
      error,
      notice,
      noticeRevision,
      fingerprint,
      hasAverages,
      nextAtMs: nowMs + reported.intervalMs,
    });
    reported.intervalMs = Math.min(LONGEST_INTERVAL_MS, 1.5 * reported.intervalMs);
    return this.recordOf(supervisor);
  }

  recordOf(supervisor: TaskSupervisor): OutgoingRecord {
    const { place } = this.context.feed.table;
    const key = Buffer.from(noteKey(place, supervisor.topic, supervisor.taskIndex));
    return { topic: place.topic, partition: this.shard, key, value: encodeNote(noteOf(supervisor, this.context)) };
  }

  private reportedOf(supervisor: TaskSupervisor): Reported {
    let reported = this.reported.get(supervisor);
    if (!reported) {
      reported = {
        state: supervisor.state,
        error: undefined,
        notice: undefined,
        noticeRevision: 0,
        fingerprint: undefined,
        hasAverages: false,
        recordsLost: 0,
        nextAtMs: this.context.clock.nowMs() + FIRST_INTERVAL_MS,
        intervalMs: FIRST_INTERVAL_MS,
        loggedError: undefined,
        faultSinceMs: undefined,
      };
      this.reported.set(supervisor, reported);
    }
    return reported;
  }
}
