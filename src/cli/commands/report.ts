import { LEDGER_REASONS } from '../../core/ledger';
import { imbalanceRemarks, ledgersOf, runsOf } from '../../observe/status/accounts';
import type { GroupRuns, Losses, OutputLedger, Run } from '../../observe/api';
import { lossesOf, lossRemarks } from '../../observe/status/losses';
import { factsOf } from '../../observe/status/partition-groups';
import { REPORT_NAMES } from '../../observe/logs/report-records';
import { describeSubscriptions } from '../../observe/status/subscriptions';
import type { Survey } from '../../observe/status/survey';
import { UsageError, type Command } from '../command';
import { printable } from '../render/printable';
import { surveyOf } from './status';
import { formatTable, type Cell } from '../render/table';

export interface TopicAccount extends Losses {
  readonly topic: string;
  readonly reports: readonly GroupRuns[];
  readonly ledgers: readonly OutputLedger[];
  /** Why a checkpoint of the topic can't be read, and is missing from the figures. */
  readonly unreadable: readonly string[];
}

const COLUMNS = {
  consumption: ['partition', 'start_offset', 'end_offset', 'messages_read'],
  checkpoint: ['partition', 'start_offset', 'checkpoint_offset', 'messages_checkpointed', 'replay_offset'],
  production: ['output', 'partition', 'messages_written'],
} as const;

export function accountsOf(survey: Survey, only?: string): TopicAccount[] {
  const { stored, settings } = survey;
  const topics = (stored?.topics() ?? []).filter((topic) => only === undefined || topic === only).sort();
  if (only !== undefined && topics.length === 0) {
    throw new UsageError(
      `The group ${settings.groupId} has no checkpoint of ${printable(only)}. ` +
        'Name a source topic, or run report without one to see them all. Check GROUP_ID too.',
    );
  }
  // A topic that is gone, or that these settings don't match, has only its checkpoint to tell of losses.
  const current = new Map(describeSubscriptions(survey).map(({ subscription }) => [subscription.topic, subscription]));
  return topics.map((topic) => {
    const groups = factsOf(topic, { settings, stored, topics: new Map() });
    const unreadable = groups.flatMap((group) => group.stored?.fault?.message ?? []);
    const partitions = groups.flatMap((group) => group.taskProgress?.partitions ?? []);
    const losses =
      current.get(topic) ?? lossesOf(partitions.map((checkpoint) => ({ checkpoint, startOffset: undefined })));
    const { offsets_lost, offsets_truncated, replay_offsets_lost } = losses;
    return {
      topic,
      reports: runsOf(groups, stored),
      ledgers: ledgersOf(groups),
      offsets_lost,
      offsets_truncated,
      replay_offsets_lost,
      unreadable,
    };
  });
}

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
  const rows = ledgers.map(({ output, read, aggregated, skipped, pending, dropped, balanced }) => [
    ...[output, read, aggregated, skipped, pending],
    ...LEDGER_REASONS.map((reason) => dropped[reason]),
    balanced ? 'yes' : 'NO',
  ]);
  const header = ['output', 'read', 'aggregated', 'skipped', 'pending', ...LEDGER_REASONS, 'balanced'];
  return section('ledger of all runs: read = aggregated + skipped + pending + dropped, by reason', header, rows);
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

export const reportCommand: Command = {
  summary: 'Prints the ledger and the consumption, checkpoint and production reports of the last run.',
  operands: ['[TOPIC]'],
  options: { json: { type: 'boolean', help: 'Print JSON.' } },
  async run({ settings, options, operands, print }): Promise<void> {
    const { groupId } = settings;
    const topics = accountsOf(await surveyOf(settings), operands.at(0));
    if (options.json) print(JSON.stringify({ group_id: groupId, topics }, null, 2));
    else if (topics.length === 0) print(`The group ${groupId} has no checkpoints yet. If it should, check GROUP_ID.`);
    else print(topics.map((account) => accountLines(account).join('\n')).join('\n\n'));
  },
};
