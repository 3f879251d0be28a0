import { droppedIn } from '../../services/status/accounts';
import type { BackfillSummary } from '../../services/backfill/backfill';
import type { BackfillProgress } from '../../services/backfill/backfill-job';
import { AGAIN_ADVICE } from '../../services/backfill/backfill-state';
import { printable } from './text';

export function progressText({ topicsDone, topicCount, waits, rowsWritten }: BackfillProgress): string {
  const [firstWait] = waits.values();
  const waiting = firstWait ? `, ${waits.size} waiting (${firstWait.code})` : '';
  return `${topicsDone} of ${topicCount} topics done${waiting}, ${rowsWritten} rows`;
}

export function backfillJson(summary: BackfillSummary): unknown {
  return {
    topics: summary.topicsDone,
    rows_written: summary.rowsWritten,
    messages_aggregated: summary.ledger.aggregated,
    messages_skipped: summary.ledger.skipped,
    messages_filtered: summary.ledger.filtered,
    messages_dropped: droppedIn(summary.ledger),
    already_complete: summary.wasComplete,
    outputs_without_rows: [...summary.emptyOutputs.keys()],
    warnings: summary.warnings,
    notices: summary.notices,
  };
}

export function resultLine({ topicsDone, rowsWritten, ledger, emptyOutputs, wasComplete }: BackfillSummary): string {
  const state = emptyOutputs.size > 0 ? 'has ended' : wasComplete ? 'was already complete' : 'is complete';
  const skipped = ledger.skipped > 0 ? `, ${ledger.skipped} skipped` : '';
  const filtered = ledger.filtered > 0 ? `, ${ledger.filtered} filtered` : '';
  return (
    `The backfill ${state}: ${ledger.aggregated} messages of ${topicsDone} topics aggregated${skipped}${filtered} and ${droppedIn(ledger)} dropped. ` +
    `This run wrote ${rowsWritten} rows.${wasComplete && emptyOutputs.size === 0 ? ` ${AGAIN_ADVICE}` : ''}`
  );
}

export function noticeLines({ notices }: BackfillSummary): string[] {
  return notices.map(({ topic, code, message }) =>
    printable(`Notice ${code}${topic ? ` for ${topic}` : ''}: ${message}`),
  );
}

/** Any such line makes the exit code 1. */
export function failureLines({ topicsDone, topicCount, faults, waits, emptyOutputs }: BackfillSummary): string[] {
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
