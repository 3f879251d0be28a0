import type { TaskView, PartitionView, WorkerView } from '../../pipeline/status/views';

export function ownTasksByTopic(worker: WorkerView): Map<string, TaskView[]> {
  const byTopic = new Map<string, TaskView[]>();
  for (const view of worker.ownTasks()) {
    const views = byTopic.get(view.topic);
    if (views) views.push(view);
    else byTopic.set(view.topic, [view]);
  }
  return byTopic;
}

/** Offsets between the checkpoint and the end. The two are learnt at different moments, so the end may be behind. */
export function lagOf({ position, endOffset }: Pick<PartitionView, 'position' | 'endOffset'>): number | null {
  return position === undefined || endOffset === undefined ? null : Math.max(0, endOffset - position);
}
