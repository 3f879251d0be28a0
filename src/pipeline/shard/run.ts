import type { RunReport } from '../../core/run-report';
import type { TopicPlan } from '../../plan/rule';
import { backoffMs } from '../../ports/retry';
import type { Checkpoint, Layout, TaskProgress } from '../../storage/checkpoints/checkpoint';
import { reportOf } from '../../storage/status/reports';
import { isHandoffNeeded, type CheckpointOf, type Position } from '../restore/layout';
import type { Task } from '../task/task';
import type { WindDown } from './wind-down';

/** Progress that brings no rows is worth a transaction only now and then. */
const QUIET_COMMIT_INTERVAL_MS = 1000;

/** How far a quiet topic's time has run on is stored soon, in case runs are short, and then ever more rarely. */
const IDLE_BACKOFF = { firstMs: 1000, longestMs: 30_000 };

/** A run lasts from a worker's taking a task over to its giving it up. */
export class Run {
  readonly layout: Layout;
  /** It is set once the topic has another plan, or none. */
  windDown: WindDown | undefined = undefined;
  private handoff: TaskProgress | undefined;
  private takenAtMs = -Infinity;
  private idle = { ms: 0, commits: 0 };

  constructor(
    readonly task: Task,
    readonly plan: TopicPlan,
    /** The run's last committed checkpoint, or at first the one that it starts from, with nothing counted. */
    public checkpoint: Checkpoint,
    private readonly shard: number,
  ) {
    ({ layout: this.layout, handoff: this.handoff } = checkpoint);
  }

  /** A snapshot is of use only once a checkpoint points to it. */
  onSaved(): void {
    this.task.isDirty = true;
    this.takenAtMs = -Infinity;
  }

  /** Where the task stands, if a checkpoint is due. The caller commits it together with the task's outbox. */
  takePosition(isStopping: boolean, peers: CheckpointOf, nowMs: number): Position | undefined {
    const { task } = this;
    const isLast = isStopping || this.windDown !== undefined;
    if (task.isReplaying || !(task.isDirty || this.hasIdled(isLast, nowMs))) return undefined;
    if (task.processor.outbox.isEmpty && !isLast && nowMs - this.takenAtMs < QUIET_COMMIT_INTERVAL_MS) return undefined;
    if (!this.storeSeries()) return undefined;
    task.isDirty = false;
    this.takenAtMs = nowMs;
    const { topicId, outputs, partitions } = task.progress(nowMs);
    const partitionCount = this.layout.taskCount === 1 ? partitions.length : this.layout.partitionCount;
    if (this.handoff && !isHandoffNeeded(this, peers)) this.handoff = undefined;
    const layout = partitionCount === this.layout.partitionCount ? this.layout : { ...this.layout, partitionCount };
    return { topicId, outputs, partitions, layout, sealed: false, handoff: this.handoff };
  }

  /** Gives whether all state per series is ready to be committed. */
  private storeSeries(): boolean {
    const { task, shard, layout } = this;
    const { seriesLogs, outbox } = task.processor;
    if (seriesLogs.every((log) => log === undefined)) return true;
    const ids = task.partitions.map((partition) => partition.id);
    let isStored = false;
    task.guarded(
      () => (isStored = seriesLogs.every((log) => log?.store(ids, shard, layout.generation, outbox) ?? true)),
    );
    return isStored;
  }

  private hasIdled(isLast: boolean, nowMs: number): boolean {
    const { ms, commits } = this.idle;
    if (!isLast && nowMs - this.takenAtMs < backoffMs(IDLE_BACKOFF, commits)) return false;
    const idleMs = Math.max(...this.task.processor.aggregations.map((each) => each.idleMs));
    if (idleMs === 0 || idleMs === ms) return false;
    this.idle = { ms: idleMs, commits: commits + 1 };
    return true;
  }

  /** Unlike a checkpoint, it also knows what has been read but not committed. */
  report(): RunReport {
    const consumption = this.task.partitions.map((partition) => ({
      partition: partition.id,
      start_offset: partition.runStartOffset,
      end_offset: partition.position - 1,
      messages_read: partition.runMessages,
    }));
    return { ...reportOf(this.checkpoint), consumption };
  }
}
