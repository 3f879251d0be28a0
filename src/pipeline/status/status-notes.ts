import { noteKey } from '../../storage/checkpoints/checkpoint-table';
import { encodeNote } from '../../storage/status/note-codec';
import type { WorkerContext } from '../context';
import type { TaskSupervisor } from '../shard/task-supervisor';
import { noteOf } from './task-view';
import type { OutgoingRecord } from '../../ports/writer';

/** The first notes come sooner, so that `status` soon has averages to show. */
const [FIRST_INTERVAL_MS, LONGEST_INTERVAL_MS] = [5000, 30_000];
/** A fault that passes within this, such as a schema arriving a moment late, is not worth a line. */
const FAULT_PATIENCE_MS = 1000;

interface Told {
  state: string;
  error: string | undefined;
  notice: string | undefined;
  noticeRevision: number;
  recordsLost: number;
  nextAtMs: number;
  intervalMs: number;
  loggedError: string | undefined;
  faultSinceMs: number | undefined;
}

/** Tells operators how a shard's partition groups are doing: in the log, and in notes beside the checkpoints. */
export class StatusNotes {
  private readonly told = new WeakMap<TaskSupervisor, Told>();

  constructor(
    private readonly shard: number,
    private readonly context: WorkerContext,
  ) {}

  logChange(supervisor: TaskSupervisor, nowMs: number): void {
    const told = this.toldOf(supervisor);
    const { fault, topic } = supervisor;
    // A runner whose source is gone may retire before the next round of notices.
    const { recordsLostWithSource } = supervisor;
    const plan = recordsLostWithSource > told.recordsLost ? this.context.catalog.entries.get(topic)?.plan : undefined;
    if (plan) this.context.notices.missingState?.onSourceDeleted(plan, recordsLostWithSource);
    told.recordsLost = recordsLostWithSource;
    told.faultSinceMs = fault && (told.faultSinceMs ?? nowMs);
    if (fault?.message === told.loggedError) return;
    if (fault?.code === 'schema_unknown' && nowMs - (told.faultSinceMs ?? nowMs) < FAULT_PATIENCE_MS) return;
    told.loggedError = fault?.message;
    this.context.observer.log({
      level: fault ? 'error' : 'info',
      source: 'subscription',
      topic,
      message: fault ? `${topic} is held, and will be tried again. ${fault.message}` : `${topic} is no longer held.`,
      error: fault,
      details: { group: supervisor.taskIndex, code: fault?.code },
    });
  }

  /** The runner's note, if it has changed or grown old. */
  takeDue(supervisor: TaskSupervisor, nowMs: number): OutgoingRecord | undefined {
    const told = this.toldOf(supervisor);
    const [error, notice] = [supervisor.fault?.message, supervisor.run?.task.processor.notice];
    const noticeRevision = this.context.notices.checksOf(supervisor).revision;
    const isSame = told.state === supervisor.state && told.error === error && told.notice === notice;
    if (nowMs < told.nextAtMs && isSame && told.noticeRevision === noticeRevision) return undefined;
    Object.assign(told, { state: supervisor.state, error, notice, noticeRevision, nextAtMs: nowMs + told.intervalMs });
    told.intervalMs = Math.min(LONGEST_INTERVAL_MS, 1.5 * told.intervalMs);
    const { place } = this.context.feed.table;
    const key = Buffer.from(noteKey(place, supervisor.topic, supervisor.taskIndex));
    return { topic: place.topic, partition: this.shard, key, value: encodeNote(noteOf(supervisor, this.context)) };
  }

  private toldOf(supervisor: TaskSupervisor): Told {
    let told = this.told.get(supervisor);
    if (!told) {
      told = {
        state: supervisor.state,
        error: undefined,
        notice: undefined,
        noticeRevision: 0,
        recordsLost: 0,
        nextAtMs: this.context.clock.nowMs() + FIRST_INTERVAL_MS,
        intervalMs: FIRST_INTERVAL_MS,
        loggedError: undefined,
        faultSinceMs: undefined,
      };
      this.told.set(supervisor, told);
    }
    return told;
  }
}
