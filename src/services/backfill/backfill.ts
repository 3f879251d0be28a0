import { createHash } from 'node:crypto';
import { gridOf, wholeWindowsOf, type TimeRange } from '../../core/time/window-grid';
import { Worker, type WorkerOptions, type WorkerPorts } from '../../pipeline/worker/worker';
import { withVariants } from '../../plan/overrides';
import { within } from '../../ports/clock';
import type { Log, Observer } from '../../ports/observer';
import type { OpenWriter } from '../../ports/writer';
import type { Settings } from '../../settings/settings';
import { backfillTopicOf, snapshotTopicOf } from '../../storage/names';
import { noMatchMessage, plannerFor } from '../source-topics';
import { UsageError } from '../usage-error';
import { BackfillJob, soleMembership, type BackfillProgress, type BackfillResult } from './backfill-job';
import type { BackfillStart } from './backfill-state';

const PROGRESS_INTERVAL_MS = 200;
const MAX_NOTICES = 10_000;
const WINDOW_KEYS = ['window_size', 'window_step', 'window_offset', 'time_zone', 'window_includes'] as const;

export interface BackfillRequest {
  readonly range: TimeRange;
  readonly isAgain: boolean;
  readonly signal: AbortSignal;
  readonly onProgress: (progress: BackfillProgress) => void;
}

export interface BackfillPorts extends Omit<WorkerPorts, 'observer' | 'membership' | 'openWriter'> {
  readonly log: Log;
  readonly writersFor: (jobName: string) => OpenWriter;
}

export interface LoggedNotice {
  /** Null for a notice about several topics. */
  readonly topic: string | null;
  readonly code: string;
  readonly message: string;
}

export interface BackfillSummary extends BackfillStart, BackfillProgress, BackfillResult {
  /** Includes those whose cause has passed, since the rows that they are about stay in the outputs. */
  readonly notices: readonly LoggedNotice[];
}

/** Throws unless the range holds a whole window, and can get no more records. */
export function checkRange({ fromMs, toMs }: TimeRange, settings: Settings, nowMs: number): void {
  const rules = withVariants(settings.rules, ['window_expires', ...WINDOW_KEYS]);
  if (toMs <= fromMs) throw new UsageError('--to must be later than --from.');
  const latestMs = nowMs - Math.max(...rules.map((rule) => rule.windowExpiresMs));
  if (toMs > latestMs) {
    throw new UsageError(
      `--to must be at least window_expires in the past (${new Date(latestMs).toISOString()} or earlier), or its last windows could be partial.`,
    );
  }
  if (
    rules
      .map(gridOf)
      .every((grid) => grid.windowEndMs(wholeWindowsOf(grid, { fromMs, toMs }).fromMs) - grid.shiftMs > toMs)
  ) {
    throw new UsageError('No whole window lies between --from and --to. Widen the range.');
  }
}

/** Runs a worker of its own over the range, until every topic is done or given up, or the signal comes. */
export async function backfill(
  request: BackfillRequest,
  settings: Settings,
  given: BackfillPorts,
): Promise<BackfillSummary> {
  const { clock, cluster, log } = given;
  const job = await BackfillJob.survey(request.range, plannerFor(settings), cluster, clock);
  if (job.topicCount === 0) throw new Error(noMatchMessage(settings));
  const id = jobIdOf(request.range, settings);
  const options: WorkerOptions = {
    ...settings,
    ...job.workerOptions,
    name: `backfill-${id}`,
    checkpointTopic: backfillTopicOf(settings.groupId),
    snapshotTopic: snapshotTopicOf(settings.groupId),
    keyPrefix: `${id}:`,
    shardCount: 1,
    noMatchMessage: noMatchMessage(settings),
  };
  const notices: LoggedNotice[] = [];
  const observer = noticeCollector(notices, log);
  const ports = { ...given, observer, membership: soleMembership(cluster), openWriter: given.writersFor(options.name) };
  const start = await job.begin(options, ports, request.isAgain);
  for (const message of start.warnings) log({ level: 'warn', source: 'group', message });

  const worker = new Worker(options, ports);
  const running = worker.run();
  let progress = job.progressOf(worker);
  while (!progress.isOver && !request.signal.aborted && !(await within(clock, PROGRESS_INTERVAL_MS, running))) {
    progress = job.progressOf(worker);
    request.onProgress(progress);
  }
  const result = job.resultOf(worker, start);
  worker.stop();
  await running;
  // Stopping commits what was left, so the rows are counted once more.
  return { ...start, ...progress, ...result, rowsWritten: job.progressOf(worker).rowsWritten, notices };
}

/** Leaves out the settings that cure a fault, such as limits, so that changing them resumes the same job. */
function jobIdOf({ fromMs, toMs }: TimeRange, { rules }: Settings): string {
  const outputs = withVariants(rules, ['topic_rename_format', ...WINDOW_KEYS]).map((rule) => [
    rule.topicRenameFormat,
    rule.windowSizeMs,
    rule.windowStepMs,
    ...(rule.calendar ? [rule.calendar] : []),
  ]);
  return createHash('sha256')
    .update(JSON.stringify([fromMs, toMs, outputs]))
    .digest('hex')
    .slice(0, 12);
}

function noticeCollector(notices: LoggedNotice[], write: Log): Observer {
  const ignore = (): void => undefined;
  const log: Log = (entry) => {
    const { source, topic = null, message, details } = entry;
    if (source === 'notice' && typeof details?.code === 'string' && notices.length < MAX_NOTICES) {
      notices.push({ topic, code: details.code, message });
    }
    write(entry);
  };
  return { log, onReport: ignore, onCommit: ignore, onRebalance: ignore, onRows: ignore };
}
