import type { WorkerContext } from '../context';
import type { Run } from './run';

/** Without its last commit and snapshot a run loses nothing: the next one reads a little more again. */
const LIMIT_MS = 7000;
/** A window whose rows have begun can be finished only under the same settings, which is worth a longer wait. */
const MID_WINDOW_LIMIT_MS = 60_000;

/** Brings a run whose plan has changed to a point from which the next can start, while the shard's others go on. */
export class WindDown {
  /** It reads no more, and its next commits and snapshots are its last. */
  hasStopped = false;

  constructor(
    private readonly run: Run,
    private readonly sinceMs: number,
    private readonly context: WorkerContext,
  ) {}

  /** Gives whether the run may end. `isSettled`: all that it has read is committed, and its shard is writing nothing. */
  step(isSettled: boolean, nowMs: number): boolean {
    const { task, checkpoint } = this.run;
    const { aggregations } = task.processor;
    const isMidWindow =
      aggregations.some((each) => each.isMidWindow) ||
      checkpoint.partitions.some(({ outputs }) => outputs.some((progress) => progress.partlyClosed));
    if (nowMs - this.sinceMs > (isMidWindow ? MID_WINDOW_LIMIT_MS : LIMIT_MS)) return true;
    if (task.isReplaying && !isMidWindow) return true;
    if (!this.hasStopped && !task.isReplaying && aggregations.every((each) => !each.isMidWindow || each.isOverdue)) {
      this.hasStopped = true;
      task.stop();
    }
    task.tick(nowMs);
    if (!this.hasStopped || !isSettled || isMidWindow || task.isDirty) return false;
    return this.context.snapshots.problem !== undefined || task.dueSnapshots(nowMs, true).length === 0;
  }
}
