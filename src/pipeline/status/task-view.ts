import { restartOffsetOf } from '../../core/aggregation/progress';
import type { Fault } from '../../core/fault';
import type { StatusNote } from '../../storage/status/note';
import type { WorkerContext } from '../context';
import type { TaskSupervisor } from '../shard/task-supervisor';
import { reportOf } from '../../storage/status/reports';
import type { TaskView, PartitionView } from './views';

/** The task's partitions. Before its first checkpoint, task 0 stands for the whole topic. */
export function partitionIdsOf(supervisor: TaskSupervisor, { catalog }: WorkerContext): number[] {
  const count = catalog.entries.get(supervisor.topic)?.partitionCount ?? 0;
  const { committed } = supervisor;
  if (committed && committed.layout.taskCount > 1) return committed.partitions.map((entry) => entry.partition);
  return supervisor.taskIndex === 0 ? Array.from({ length: count }, (_, partition) => partition) : [];
}

function partitionsOf(supervisor: TaskSupervisor, context: WorkerContext): PartitionView[] {
  const stored = new Map(supervisor.committed?.partitions.map((entry) => [entry.partition, entry]));
  return partitionIdsOf(supervisor, context).map((partition) => {
    const entry = stored.get(partition);
    const { startOffset, endOffset } = supervisor.watch.of(partition);
    const replayOffset = entry && Math.min(entry.position, ...entry.outputs.map(restartOffsetOf));
    return { partition, position: entry?.position, endOffset, replayOffset, startOffset };
  });
}

export function lagOf(supervisor: TaskSupervisor): number | undefined {
  return supervisor.committed && supervisor.watch.lagOf(supervisor.committed.partitions);
}

export function viewOf(
  supervisor: TaskSupervisor,
  shard: number,
  shardFault: Fault | undefined,
  context: WorkerContext,
): TaskView {
  const { topic, taskIndex, state, counts, committed, run } = supervisor;
  const aggregations = run?.task.processor.aggregations ?? [];
  const timesMs = aggregations.flatMap((aggregation) => aggregation.timeMs(context.clock.nowMs()) ?? []);
  const savedTimesMs = run?.task.processor.snapshots.map((output) => output.savedAtMs(context.clock.nowMs())) ?? [];
  return {
    topic,
    taskIndex,
    shard,
    state,
    fault: supervisor.fault ?? shardFault,
    notice: run?.task.processor.notice,
    notices: context.notices.checksOf(supervisor).notices,
    partitions: partitionsOf(supervisor, context),
    counts,
    traffic: supervisor.watch.traffic,
    checkpoint: committed,
    checkpointFreshAtMs: supervisor.freshAtMs,
    watermarkMs: timesMs.length > 0 ? Math.min(...timesMs) : undefined,
    openWindows: aggregations.reduce((sum, aggregation) => sum + aggregation.openWindows, 0),
    bufferBytes: run?.task.processor.counter.bytes ?? 0,
    savedAtMs: savedTimesMs.length > 0 ? Math.min(...savedTimesMs) : undefined,
    report: () => run?.report() ?? (committed && reportOf(committed)),
  };
}

export function noteOf(supervisor: TaskSupervisor, { workerName, clock, notices }: WorkerContext): StatusNote {
  const { fault, state, previousRun } = supervisor;
  const checks = notices.checksOf(supervisor);
  return {
    worker: workerName,
    writtenAtMs: clock.nowMs(),
    state,
    error: fault && { code: fault.code, message: fault.message },
    notice: supervisor.run?.task.processor.notice,
    notices: checks.notices,
    nameFits: checks.nameFits,
    rowKeys: checks.rowKeys,
    missingState: notices.missingState?.noteOf(supervisor.topic),
    rules: notices.members?.note,
    lag: lagOf(supervisor),
    averages: supervisor.watch.traffic.averages(),
    previousRun,
  };
}
