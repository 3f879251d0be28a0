import type { Checkpoint, Layout, TaskProgress } from '../../storage/checkpoints/checkpoint';
import { reportOf } from '../../storage/status/reports';
import type { RunReport } from '../../core/run-report';
import type { Task } from '../task/task';

/** From a worker's taking a partition group over to its giving it up. */
export class Run {
  constructor(
    readonly task: Task,
    readonly layout: Layout,
    public handoff: TaskProgress | undefined,
    /** The run's last committed checkpoint, or at first the one that it starts from, with nothing counted. */
    public checkpoint: Checkpoint,
  ) {}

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
