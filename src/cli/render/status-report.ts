import { SPAN_NAMES } from '../../core/traffic';
import { droppedIn } from '../../services/status/accounts';
import type { Losses, OutputLedger } from '../../services/status/api';
import { WORST_FIRST } from '../../services/status/health';
import { hasProblem, passesNothing, type Status, type StatusEntry } from '../../services/status/status';
import { remarkLines, type Remark } from './remarks';
import { counted, formatTable, printable, type Cell } from './text';

const UNKNOWN = '-';
const MOST_ROWS = 50;

export interface StatusView {
  /** The first subscription in full, in place of the list. */
  readonly isDetailed?: boolean;
  readonly onlyProblems?: boolean;
  /** However long the lists are. */
  readonly showsAll?: boolean;
}

function durationText(seconds: number): string {
  if (seconds < 120) return `${Math.max(0, Math.round(seconds))}s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86_400)}d`;
}

function ageText(time: string | null, now: string): string {
  return time === null ? UNKNOWN : `${durationText((Date.parse(now) - Date.parse(time)) / 1000)} ago`;
}

function averageCell(value: number | undefined): Cell {
  if (value === undefined) return UNKNOWN;
  return value >= 100 ? Math.round(value) : Number(value.toPrecision(3));
}

function listLines(entries: readonly StatusEntry[], time: string, showsAll: boolean): string[] {
  const rows = entries
    .slice(0, showsAll ? undefined : MOST_ROWS)
    .map((entry) => [
      entry.number,
      entry.topic,
      entry.health,
      entry.state,
      [...new Set(entry.partition_groups.map((group) => group.owner))].join(','),
      entry.workers.join(',') || UNKNOWN,
      entry.lag ?? UNKNOWN,
      Math.max(0, ...entry.ledgers.map(droppedIn)),
      averageCell(entry.averages?.['5m'].input_rate),
      averageCell(entry.averages?.['5m'].processing_rate),
      ageText(entry.averages_updated, time),
    ]);
  const header = ['#', 'topic', 'health', 'state', 'owner', 'worker', 'lag', 'dropped'];
  return [
    ...formatTable([...header, 'input/s', 'processed/s', 'rates taken'], rows),
    ...(rows.length < entries.length
      ? [`${entries.length - rows.length} more, none of them worse. Name a topic or a glob, or add --all.`]
      : []),
    '',
    'Lag is as of now. Rates are the averages that the owner last wrote, over 5 minutes or its run so far.',
  ];
}

function detailLines(entry: StatusEntry, now: string): string[] {
  const groups = entry.partition_groups;
  const facts = [
    ['outputs', entry.outputs.join(', ')],
    ['consumer id', entry.consumer_id],
    ['state', entry.state],
    ['health', entry.health],
    ['auto position policy', entry.auto_position_policy],
    ['max concurrency', `${entry.max_concurrency}`],
    ['partition-group timeout', `${entry.partition_group_timeout_ms} ms`],
    ['partitions', `${entry.partition_count}`],
    ['max batch size', `${entry.max_batch_size}`],
  ];
  const groupRows = groups.map((group) => [
    group.number,
    `${group.first_partition}-${group.last_partition}`,
    group.owner,
    group.worker ?? UNKNOWN,
    group.lag ?? UNKNOWN,
    group.updated ?? UNKNOWN,
    group.ownership_lapses ?? UNKNOWN,
  ]);
  const averaged = [...(groups.length > 1 ? [{ ...entry, number: 'all' }] : []), ...groups];
  const averageRows = averaged.flatMap(({ number, averages, averages_updated }) =>
    SPAN_NAMES.map((span) => [
      number,
      span,
      averages ? durationText(averages[span].covered_seconds) : UNKNOWN,
      averageCell(averages?.[span].input_rate),
      averageCell(averages?.[span].processing_rate),
      averageCell(averages?.[span].queue_depth),
      ageText(averages_updated, now),
    ]),
  );
  return [
    ...formatTable([`Subscription ${entry.number}`, entry.topic], facts),
    '',
    ...formatTable(['group', 'partitions', 'owner', 'worker', 'lag', 'updated', 'ownership lapses'], groupRows),
    '',
    ...formatTable(['group', 'span', 'covered', 'input/s', 'processed/s', 'queue depth', 'taken'], averageRows),
  ];
}

export function imbalanceRemarks(ledgers: readonly OutputLedger[]): string[] {
  return ledgers
    .filter((ledger) => !ledger.balanced)
    .map(({ output }) => `The ledger of ${output} does not balance, so its rows may be wrong. Please report it.`);
}

export function lossRemarks({ offsets_lost, offsets_truncated, replay_offsets_lost }: Losses): string[] {
  return [
    offsets_lost && `${offsets_lost} offsets lost: retention removed them before they were read.`,
    replay_offsets_lost &&
      `${replay_offsets_lost} offsets of open windows lost: retention removed them while the topic stood still.`,
    offsets_truncated && `${offsets_truncated} offsets truncated: they were cut from the log after they were read.`,
  ].filter((remark) => typeof remark === 'string');
}

function remarksOn(entry: StatusEntry): Remark[] {
  const { topic, error, notice, notices, ledgers, health } = entry;
  const skipped = Math.max(0, ...ledgers.map((ledger) => ledger.skipped));
  const coded = [...(error ? [error] : []), ...notices];
  const texts = [
    ...(health === 'unknown' ? ["Its owner has not reported on it lately. Look at that worker's log."] : []),
    ...imbalanceRemarks(ledgers),
    ...lossRemarks(entry),
    ...(notice ? [notice] : []),
    ...(skipped > 0 ? [`${skipped} messages skipped: there was nothing in them to aggregate.`] : []),
    ...ledgers
      .filter(passesNothing)
      .map(({ output, filtered }) => `No message has passed the where of ${output}, and ${filtered} have failed it.`),
  ];
  return [
    ...coded.map(({ code, message }) => ({ topic, text: `${code}: ${message}`, kind: code })),
    ...texts.map((text) => ({ topic, text })),
  ];
}

function totalsLine(entries: readonly StatusEntry[]): string {
  const counts = WORST_FIRST.flatMap((health) => {
    const count = entries.filter((entry) => entry.health === health).length;
    return count > 0 ? `${count} ${health}` : [];
  });
  const troubled = entries.filter(hasProblem).length;
  return `${counted(entries.length, 'topic')}: ${counts.join(', ')}. ${troubled || 'None'} with a problem.`;
}

function worstFirst(a: StatusEntry, b: StatusEntry): number {
  const byProblem = Number(hasProblem(b)) - Number(hasProblem(a));
  return byProblem || WORST_FIRST.indexOf(a.health) - WORST_FIRST.indexOf(b.health);
}

export function statusLines(status: Status, { isDetailed, onlyProblems, showsAll = false }: StatusView = {}): string[] {
  const { subscriptions, members, other_topics: others, time } = status;
  const workers = members.map(({ worker, host, shards }) => `${worker} (${host}, ${shards.length} shards)`);
  const heading = `Group ${status.group_id} at ${time}. Workers: ${workers.join(', ') || 'none running'}.`;
  if (subscriptions.length === 0) {
    return [printable(heading), 'No topic matches and none has a checkpoint. Check GROUP_ID and TOPIC_REGEX.'];
  }
  const shown = subscriptions.filter((entry) => !onlyProblems || hasProblem(entry)).sort(worstFirst);
  const remarks = remarkLines(shown.flatMap(remarksOn), showsAll);
  if (others.length > 0 && !isDetailed) {
    remarks.push(`Topics with a checkpoint that are gone or don't match: ${others.length}. See the command report.`);
  }
  const body = shown.length === 0 ? [] : isDetailed ? detailLines(shown[0], time) : listLines(shown, time, showsAll);
  const totals = isDetailed && shown.length > 0 ? [] : [totalsLine(subscriptions)];
  return [heading, ...[body, remarks, totals].flatMap((part) => (part.length > 0 ? ['', ...part] : []))].map(printable);
}
