import type { Notice } from '../../core/notices/notice';
import type { WorkerView } from '../../pipeline/status/views';
import { redact } from '../../settings/redact';
import type { Problem } from '../api';

/** One notice may come from several partition groups, and from the worker that looks as well. */
export function mergeNotices(notices: readonly Notice[], secrets: readonly string[]): Problem[] {
  const distinct = new Map(notices.map((notice) => [`${notice.code} ${notice.message}`, notice]));
  return [...distinct.values()].map(({ code, message }) => ({ code, message: redact(message, secrets) }));
}

/** The topics that have a checkpoint and are no source any more. One that was deleted may have a notice. */
export function formerTopicsOf(worker: WorkerView): string[] {
  const sources = worker.sourceTopics();
  return worker.stored.topics().filter((topic) => !sources.has(topic));
}
