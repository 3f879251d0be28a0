import type { TaskView, WorkerView } from '../pipeline/status/views';
import { mapInSlices } from '../services/status/slices';

export function ownTasksOf(worker: WorkerView): Promise<TaskView[]> {
  return mapInSlices(worker.ownTasks(), (view) => view);
}

export async function ownTasksByTopic(worker: WorkerView): Promise<Map<string, TaskView[]>> {
  const byTopic = new Map<string, TaskView[]>();
  for (const view of await ownTasksOf(worker)) {
    const views = byTopic.get(view.topic);
    if (views) views.push(view);
    else byTopic.set(view.topic, [view]);
  }
  return byTopic;
}

/** The topics that have a checkpoint and are no source any more. One that was deleted may have a notice. */
export function formerTopicsOf(worker: WorkerView): string[] {
  const sources = worker.sourceTopics();
  return worker.stored.topics().filter((topic) => !sources.has(topic));
}
