import type { Fault } from '../core/fault';
import type { StatusNote } from './checkpoint';
import type { WorkerContext } from './context';
import type { GroupRunner } from './group-runner';
import { reportOf } from './reports';
import type { GroupView, PartitionView } from './views';

/** The runner's partitions. Before its first checkpoint, group 0 stands for the whole topic. */
export function partitionIdsOf(runner: GroupRunner, { catalog }: WorkerContext): number[] {
  const count = catalog.entries.get(runner.topic)?.partitionCount ?? 0;
  const { committed } = runner;
  if (committed && committed.layout.groupCount > 1) return committed.partitions.map((entry) => entry.partition);
  return runner.group === 0 ? Array.from({ length: count }, (_, partition) => partition) : [];
}

function partitionsOf(runner: GroupRunner, context: WorkerContext): PartitionView[] {
  const stored = new Map(runner.committed?.partitions.map((entry) => [entry.partition, entry]));
  return partitionIdsOf(runner, context).map((partition) => {
    const entry = stored.get(partition);
    const { startOffset, endOffset } = runner.watch.of(partition);
    const replayOffset = entry && Math.min(entry.position, ...entry.outputs.map((output) => output.replayOffset));
    return { partition, position: entry?.position, endOffset, replayOffset, startOffset };
  });
}

export function lagOf(runner: GroupRunner): number | undefined {
  return runner.committed && runner.watch.lagOf(runner.committed.partitions);
}

export function viewOf(
  runner: GroupRunner,
  shard: number,
  shardFault: Fault | undefined,
  context: WorkerContext,
): GroupView {
  const { topic, group, state, counts, committed, run } = runner;
  const aggregations = run?.task.processor.aggregations ?? [];
  const timesMs = aggregations.flatMap((aggregation) => aggregation.timeMs(context.clock.nowMs()) ?? []);
  return {
    topic,
    group,
    shard,
    state,
    fault: runner.fault ?? shardFault,
    notice: run?.task.processor.notice,
    notices: context.notices.checksOf(runner).notices,
    partitions: partitionsOf(runner, context),
    counts,
    traffic: runner.watch.traffic,
    checkpoint: committed,
    checkpointFreshAtMs: runner.freshAtMs,
    watermarkMs: timesMs.length > 0 ? Math.min(...timesMs) : undefined,
    openWindows: aggregations.reduce((sum, aggregation) => sum + aggregation.openWindows, 0),
    bufferBytes: run?.task.bufferBytes ?? 0,
    report: () => run?.report() ?? (committed && reportOf(committed)),
  };
}

export function noteOf(runner: GroupRunner, { workerName, clock, notices }: WorkerContext): StatusNote {
  const { fault, state, previousRun } = runner;
  const checks = notices.checksOf(runner);
  return {
    worker: workerName,
    writtenAtMs: clock.nowMs(),
    state,
    error: fault && { code: fault.code, message: fault.message },
    notice: runner.run?.task.processor.notice,
    notices: checks.notices,
    nameFits: checks.nameFits,
    rowKeys: checks.rowKeys,
    missingState: notices.missingState?.noteOf(runner.topic),
    lag: lagOf(runner),
    averages: runner.watch.traffic.averages(),
    previousRun,
  };
}
