import { LEDGER_REASONS } from '../../core/ledger';
import { REPORT_NAMES } from '../../services/status/accounts';
import type { OutputLedger, Run } from '../../services/status/api';
import type { TopicAccount } from '../../services/status/status';
import { imbalanceRemarks, lossRemarks } from './status-report';
import { formatTable, printable, type Cell } from './text';

const COLUMNS = {
  consumption: ['partition', 'start_offset', 'end_offset', 'messages_read'],
  checkpoint: ['partition', 'start_offset', 'checkpoint_offset', 'messages_checkpointed', 'replay_offset'],
  production: ['output', 'partition', 'messages_written'],
} as const;

function section(title: string, header: readonly string[], rows: readonly Cell[][]): string[] {
  return ['', `  ${title}`, ...formatTable(header, rows).map((line) => `  ${line}`)];
}

function runLines(run: Run): string[] {
  return REPORT_NAMES.flatMap((name) => {
    const columns: readonly string[] = COLUMNS[name];
    const records: readonly Record<string, Cell>[] = run[name];
    const totals = columns.map((column, index) => {
      if (!column.startsWith('messages_')) return index === 0 ? 'total' : '';
      return records.reduce((sum, record) => sum + Number(record[column]), 0);
    });
    const rows = records.map((record) => columns.map((column) => record[column]));
    return section(`${name} report`, columns, [...rows, totals]);
  });
}

function ledgerLines(ledgers: readonly OutputLedger[]): string[] {
  const rows = ledgers.map(({ output, read, aggregated, skipped, filtered, pending, dropped, balanced }) => [
    ...[output, read, aggregated, skipped, filtered, pending],
    ...LEDGER_REASONS.map((reason) => dropped[reason]),
    balanced ? 'yes' : 'NO',
  ]);
  const header = ['output', 'read', 'aggregated', 'skipped', 'filtered', 'pending', ...LEDGER_REASONS, 'balanced'];
  return section(
    'ledger of all runs: read = aggregated + skipped + filtered + pending + dropped, by reason',
    header,
    rows,
  );
}

export function accountLines(account: TopicAccount): string[] {
  const { topic, reports, ledgers, unreadable } = account;
  const remarks = [...unreadable, ...imbalanceRemarks(ledgers), ...lossRemarks(account)];
  const lines = [topic, ...remarks.map((message) => `  ${message}`)];
  if (reports.length === 0 && unreadable.length === 0) lines.push('  No checkpoint yet. See the command status.');
  if (ledgers.length > 0) lines.push(...ledgerLines(ledgers));
  for (const { previous_run: before, ...run } of reports) {
    const title = `${topic}, partition group ${run.group}`;
    lines.push('', `${title}: last run, by ${run.worker}, started ${run.started}, checkpoint of ${run.checkpointed}`);
    lines.push(...runLines(run));
    if (!before) continue;
    lines.push('', `${title}: the run before, by ${before.worker}, started ${before.started}`, ...runLines(before));
  }
  return lines.map(printable);
}
