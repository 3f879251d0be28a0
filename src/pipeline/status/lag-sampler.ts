import type { WorkerContext } from '../context';
import type { TaskSupervisor } from '../shard/task-supervisor';
import { lagOf, partitionIdsOf } from './task-view';

/** Samples grow rarer with the number of tasks, which bounds what they cost a second. */
const [SHORTEST_INTERVAL_MS, INTERVAL_MS_PER_TASK] = [2000, 2];
const END_STALE_MS = 3000;
const START_INTERVAL_MS = 60_000;

/** Samples the rates and the lag of a worker's tasks, and asks for the ends of the logs that no reader reports. */
export class LagSampler {
  private readonly startsAtMs = new WeakMap<TaskSupervisor, number>();
  private sampleAtMs = 0;
  private isLooking = false;

  constructor(private readonly context: WorkerContext) {}

  isDue(nowMs: number): boolean {
    return nowMs >= this.sampleAtMs;
  }

  sample(supervisors: readonly TaskSupervisor[], nowMs: number): void {
    this.sampleAtMs = nowMs + Math.max(SHORTEST_INTERVAL_MS, INTERVAL_MS_PER_TASK * supervisors.length);
    for (const supervisor of supervisors) supervisor.watch.sample(nowMs, supervisor.counts.consumed, lagOf(supervisor));
    if (!this.isLooking) void this.lookAtLogs(supervisors, nowMs);
  }

  private async lookAtLogs(supervisors: readonly TaskSupervisor[], nowMs: number): Promise<void> {
    const { cluster, clock, catalog } = this.context;
    const placesOf = (supervisor: TaskSupervisor): { supervisor: TaskSupervisor; topic: string; partition: number }[] =>
      partitionIdsOf(supervisor, this.context).map((partition) => ({ supervisor, topic: supervisor.topic, partition }));
    const present = supervisors.filter((supervisor) => catalog.entries.get(supervisor.topic)?.presence === 'present');
    // The reader tells the ends of the partitions that are being read.
    const unread = present
      .flatMap(placesOf)
      .filter((at) => nowMs - at.supervisor.watch.of(at.partition).endSeenAtMs > END_STALE_MS);
    // Retention may be eating what a held topic has yet to read, and no reader would tell.
    const isHeld = (supervisor: TaskSupervisor): boolean => !supervisor.run || supervisor.fault !== undefined;
    const due = present.filter((supervisor) => isHeld(supervisor) || nowMs >= (this.startsAtMs.get(supervisor) ?? 0));
    for (const supervisor of due) this.startsAtMs.set(supervisor, nowMs + START_INTERVAL_MS);
    const starts = due.flatMap(placesOf);
    this.isLooking = true;
    try {
      (await cluster.offsets(unread, 'latest')).forEach((offset, index) => {
        if (offset !== undefined)
          unread[index].supervisor.watch.noteEnd(unread[index].partition, offset, clock.nowMs());
      });
      (await cluster.offsets(starts, 'earliest')).forEach((offset, index) => {
        if (offset !== undefined) starts[index].supervisor.watch.of(starts[index].partition).startOffset = offset;
      });
    } catch {
      // Discovery reports an unreachable broker, and the next look makes up for this one.
    }
    this.isLooking = false;
  }
}
