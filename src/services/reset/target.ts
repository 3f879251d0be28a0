import type { OutputSpec } from '../../core/output-spec';
import { lookBackMsOf } from '../../core/signals/signal-settings';
import { gridOf, nextWindowMs } from '../../core/time/window-grid';
import type { LiveTopic } from '../../pipeline/restore/layout';
import { earliestStampOf } from '../../pipeline/restore/output-changes';
import { allAnswered, partitionsOfTopic, startsByOffset, startsByTime } from '../../pipeline/restore/start-offsets';
import { freshTaskProgress } from '../../pipeline/restore/task-progress';
import type { Cluster } from '../../ports/cluster';
import type { TaskProgress } from '../../storage/checkpoints/checkpoint';

/** A number is a time in milliseconds. */
export type ResetTarget = 'earliest' | 'latest' | number;

type Offsets = Pick<Cluster, 'offsets'>;

/** The progress of a topic whose outputs have read nothing, and begin at the target. */
export async function progressAt(
  target: ResetTarget,
  topic: LiveTopic,
  cluster: Offsets,
  nowMs: number,
): Promise<TaskProgress> {
  const { plan, id, partitionCount } = topic;
  const startMs = typeof target === 'number' ? alignedMs(target, plan.outputs) : undefined;
  const query = startMs ?? (target === 'latest' ? 'stable' : 'earliest');
  const offsets = allAnswered(plan.topic, await cluster.offsets(partitionsOfTopic(plan.topic, partitionCount), query));
  if (startMs === undefined) return freshTaskProgress(plan.outputs, id, startsByOffset(offsets), nowMs);
  const starts = await startsByTime(plan.topic, offsets, cluster.offsets);
  const fresh = freshTaskProgress(plan.outputs, id, starts, nowMs, (spec) => nextWindowMs(gridOf(spec), startMs));
  return withLookBack(fresh, topic, startMs, cluster);
}

/** Moves a time back to the start of the longest pane that holds it, so that the first rows are of whole windows. */
function alignedMs(timeMs: number, outputs: readonly OutputSpec[]): number {
  const panes = outputs.map(gridOf).map((grid) => {
    const startMs = grid.paneStartMs(timeMs + grid.shiftMs);
    return { startMs: startMs - grid.shiftMs, lengthMs: grid.paneEndMs(startMs) - startMs };
  });
  return panes.sort((a, b) => b.lengthMs - a.lengthMs)[0].startMs;
}

/** An output that carries values from window to window reads further back, as one does that is added to a running topic. */
async function withLookBack(
  fresh: TaskProgress,
  { plan, partitionCount }: LiveTopic,
  startMs: number,
  cluster: Offsets,
): Promise<TaskProgress> {
  const places = partitionsOfTopic(plan.topic, partitionCount);
  const startsByOutput: (number[] | undefined)[] = [];
  for (const spec of plan.outputs) {
    const fromMs = earliestStampOf(spec, startMs - lookBackMsOf(spec));
    const found = lookBackMsOf(spec) > 0 ? await cluster.offsets(places, fromMs > 0 ? fromMs : 'earliest') : undefined;
    startsByOutput.push(found && allAnswered(plan.topic, found));
  }
  const partitions = fresh.partitions.map((entry) => ({
    ...entry,
    outputs: entry.outputs.map((progress, index) => {
      const position = Math.min(startsByOutput[index]?.[entry.partition] ?? Infinity, entry.position);
      if (position === entry.position) return progress;
      return { ...progress, position, replayOffset: position, addedAtOffset: entry.position };
    }),
  }));
  return { ...fresh, partitions };
}
