import type pino from 'pino';
import type { Observer } from '../../ports/observer';
import type { RunReport } from '../../core/run-report';
import { REPORT_NAMES } from '../../services/status/accounts';
import { isoTime } from '../../services/status/json-values';

export type Occasion = Parameters<Observer['onReport']>[0];

/**
 * One record per report. The previous run's rows stay out of `partitions`: whoever sums that key over the log must
 * not count a run twice.
 */
export function logReports(logger: pino.Logger, occasion: Occasion, report: RunReport, previous?: RunReport): void {
  for (const name of REPORT_NAMES) {
    logger.info(
      {
        source: 'report',
        report: name,
        topic: report.topic,
        group: report.group,
        occasion,
        worker: report.worker,
        started: isoTime(report.startedAtMs),
        partitions: report[name],
        previous_run: previous && {
          worker: previous.worker,
          started: isoTime(previous.startedAtMs),
          partitions: previous[name],
        },
      },
      `The ${name} report at ${occasion}`,
    );
  }
}

/** The reports in a line, for the consumer log. */
export function summaryOf(occasion: Occasion, report: RunReport): string {
  if (occasion === 'takeover') return `Took over partition group ${report.group}.`;
  const read = report.consumption.reduce((sum, row) => sum + row.messages_read, 0);
  const checkpointed = report.checkpoint.reduce((sum, row) => sum + row.messages_checkpointed, 0);
  const written = report.production.reduce((sum, row) => sum + row.messages_written, 0);
  return (
    `The run of partition group ${report.group} ended (${occasion}). ` +
    `Messages read: ${read}, checkpointed: ${checkpointed}. Rows written: ${written}.`
  );
}
