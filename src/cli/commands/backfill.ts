import { createHash } from 'node:crypto';
import { checkClientFeatures } from '../../adapters/kafka/client-config';
import { KafkaCluster } from '../../adapters/kafka/admin/cluster';
import { systemClock as clock } from '../../adapters/system-clock';
import type { TimeRange } from '../../core/aggregation/aggregation';
import { LEDGER_REASONS } from '../../core/ledger';
import {
  BackfillJob,
  soleMembership,
  type BackfillProgress,
  type BackfillResult,
} from '../../services/backfill/backfill-job';
import { BackfillObserver, type LoggedNotice } from '../../services/backfill/backfill-observer';
import { AGAIN_ADVICE, type BackfillStart } from '../../services/backfill/backfill-state';
import { backfillTopicOf } from '../../storage/names';
import type { Cluster } from '../../ports/cluster';
import type { Log } from '../../ports/observer';
import { Worker, type WorkerOptions, type WorkerPorts } from '../../pipeline/worker/worker';
import type { Settings } from '../../settings/settings';
import { UsageError, type Command, type Invocation } from '../command';
import { printable } from '../render/printable';
import { ProgressBar } from '../render/progress-bar';
import { parseTime } from '../time-argument';
import { warningLog } from '../wiring/wiring';
import {
  closeRegistries,
  noMatchMessage,
  openRegistries,
  plannerFor,
  readerFor,
  writersFor,
} from '../wiring/worker-wiring';

const PROGRESS_INTERVAL_MS = 200;

function rangeOf({ options, settings }: Invocation): TimeRange {
  const [fromMs, toMs] = [parseTime('--from', options.from), parseTime('--to', options.to)];
  if (toMs <= fromMs) throw new UsageError('--to must be later than --from.');
  const latestMs = clock.nowMs() - Math.max(...settings.rules.map((rule) => rule.windowExpiresMs));
  if (toMs > latestMs) {
    throw new UsageError(
      `--to must be at least window_expires in the past (${new Date(latestMs).toISOString()} or earlier), or its last windows could be partial.`,
    );
  }
  if (
    settings.rules.every((rule) => Math.ceil(fromMs / rule.windowStepMs) * rule.windowStepMs + rule.windowSizeMs > toMs)
  ) {
    throw new UsageError('No whole window lies between --from and --to. Widen the range.');
  }
  return { fromMs, toMs };
}

/** It leaves out the settings that cure a fault, such as limits, so that changing them resumes the same job. */
function jobIdOf({ fromMs, toMs }: TimeRange, { rules }: Settings): string {
  const outputs = rules.map((rule) => [rule.topicRenameFormat, rule.windowSizeMs, rule.windowStepMs]);
  return createHash('sha256')
    .update(JSON.stringify([fromMs, toMs, outputs]))
    .digest('hex')
    .slice(0, 12);
}

interface Ending extends BackfillProgress, BackfillResult {
  readonly rowsWritten: number;
}

/** Runs the worker until the job is over or interrupted. */
async function runJob(
  job: BackfillJob,
  start: BackfillStart,
  worker: Worker,
  signal: AbortSignal,
  bar: ProgressBar,
): Promise<Ending> {
  const rowsWritten = (): number => [...worker.totals().values()].reduce((sum, counts) => sum + counts.rows, 0);
  let [progress, result] = [job.progressOf(worker), job.resultOf(worker, start)];
  const timer = setInterval(() => {
    progress = job.progressOf(worker);
    const [firstWait] = progress.waits.values();
    const waiting = firstWait ? `, ${progress.waits.size} waiting (${firstWait.code})` : '';
    bar.show(
      progress.fraction,
      `${progress.topicsDone} of ${job.topicCount} topics done${waiting}, ${rowsWritten()} rows`,
    );
    if (!progress.isOver && !signal.aborted) return;
    clearInterval(timer);
    result = job.resultOf(worker, start);
    worker.stop();
  }, PROGRESS_INTERVAL_MS);
  try {
    await worker.run();
  } finally {
    clearInterval(timer);
    bar.clear();
  }
  return { ...progress, ...result, rowsWritten: rowsWritten() };
}

function printResult(
  { options, print }: Invocation,
  { wasComplete, warnings }: BackfillStart,
  ending: Ending,
  notices: readonly LoggedNotice[],
): void {
  const { topicsDone, rowsWritten, ledger, emptyOutputs } = ending;
  const dropped = LEDGER_REASONS.reduce((sum, reason) => sum + ledger.dropped[reason], 0);
  if (options.json) {
    const messages = {
      messages_aggregated: ledger.aggregated,
      messages_skipped: ledger.skipped,
      messages_dropped: dropped,
    };
    const remarks = { outputs_without_rows: [...emptyOutputs.keys()], warnings, notices };
    return print(
      JSON.stringify({
        topics: topicsDone,
        rows_written: rowsWritten,
        ...messages,
        already_complete: wasComplete,
        ...remarks,
      }),
    );
  }
  const state = emptyOutputs.size > 0 ? 'has ended' : wasComplete ? 'was already complete' : 'is complete';
  const skipped = ledger.skipped > 0 ? `, ${ledger.skipped} skipped` : '';
  print(
    `The backfill ${state}: ${ledger.aggregated} messages of ${topicsDone} topics aggregated${skipped} and ${dropped} dropped. ` +
      `This run wrote ${rowsWritten} rows.${wasComplete && emptyOutputs.size === 0 ? ` ${AGAIN_ADVICE}` : ''}`,
  );
}

/** What makes the exit code 1. */
function failuresOf({ topicsDone, faults, waits, emptyOutputs }: Ending, topicCount: number): string[] {
  const lines: string[] = [];
  if (topicsDone < topicCount) {
    lines.push(`The backfill stopped with ${topicsDone} of ${topicCount} topics done. Run the same command to resume.`);
    for (const [topic, fault] of [...faults, ...waits]) lines.push(`${topic}: ${fault.message}`);
  }
  if (emptyOutputs.size > 0) {
    lines.push('These outputs got no row, although their sources had records in the range:');
    for (const [output, cause] of emptyOutputs) lines.push(`${output}: ${cause}`);
    lines.push(
      'After the cure, add --again. Narrow topic_regex to their sources, or the other rows are written twice.',
    );
  }
  return lines;
}

async function backfill(
  invocation: Invocation,
  range: TimeRange,
  cluster: Cluster,
  bar: ProgressBar,
  log: Log,
): Promise<void> {
  const { settings, signal, options, print } = invocation;
  const job = await BackfillJob.survey(range, plannerFor(settings), cluster, clock);
  if (job.topicCount === 0) throw new Error(noMatchMessage(settings));
  const id = jobIdOf(range, settings);
  const name = `backfill-${id}`;
  const registries = openRegistries(settings);
  const observer = new BackfillObserver(log);
  const workerOptions: WorkerOptions = {
    ...settings,
    ...job.workerOptions,
    name,
    checkpointTopic: backfillTopicOf(settings.groupId),
    keyPrefix: `${id}:`,
    shardCount: 1,
    noMatchMessage: noMatchMessage(settings),
  };
  const ports: WorkerPorts = {
    ...registries,
    clock,
    cluster,
    observer,
    membership: soleMembership(cluster),
    openReader: readerFor(settings, log),
    openWriter: writersFor(settings, `${settings.groupId}-${name}`, name, log),
  };
  try {
    const start = await job.begin(workerOptions, ports, options.again === true);
    for (const message of start.warnings) log({ level: 'warn', source: 'group', message });
    const ending = await runJob(job, start, new Worker(workerOptions, ports), signal, bar);
    if (ending.topicsDone === job.topicCount) printResult(invocation, start, ending, observer.notices);
    for (const { topic, code, message } of options.json ? [] : observer.notices) {
      print(printable(`Notice ${code}${topic ? ` for ${topic}` : ''}: ${message}`));
    }
    const failures = failuresOf(ending, job.topicCount);
    if (failures.length > 0) throw new Error(failures.join('\n'));
  } finally {
    closeRegistries(registries);
  }
}

export const backfillCommand: Command = {
  summary: 'Aggregate the whole windows of a past range, and exit. Run again, it resumes',
  options: {
    from: {
      type: 'string',
      placeholder: 'TIME',
      help: 'The start of the range: ISO 8601, or seconds since the epoch.',
    },
    to: { type: 'string', placeholder: 'TIME', help: 'The end of the range, which is not part of it.' },
    again: { type: 'boolean', help: 'Do the range afresh. Rows that were already written stay in the outputs.' },
    json: { type: 'boolean', help: 'Print the result as JSON.' },
  },
  async run(invocation: Invocation): Promise<void> {
    const range = rangeOf(invocation);
    const { settings } = invocation;
    const [bar, warn] = [new ProgressBar(process.stderr), warningLog(settings)];
    const log: Log = (entry) => {
      if (entry.level !== 'debug') bar.clear();
      warn(entry);
    };
    for (const message of checkClientFeatures(settings.kafka)) log({ level: 'warn', source: 'kafka', message });
    const cluster = new KafkaCluster(settings.kafka, log);
    try {
      await backfill(invocation, range, cluster, bar, log);
    } finally {
      await cluster.close();
    }
  },
};
