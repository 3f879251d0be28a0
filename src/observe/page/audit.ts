import type { OutputLedger, Run, SubscriptionDetail } from '../../services/status/api';
import { html, type Child } from './dom.js';
import { clock, relative, sum, whole } from './format.js';
import { banner, card, choiceButton, droppedIn, note, numberColumn, table, type Column } from './parts.js';

function ledgerLine(ledger: OutputLedger, isCurrent: boolean): Element {
  const [tone, word] = !ledger.balanced
    ? ['bad', 'Unbalanced']
    : isCurrent
      ? ['good', 'Balanced']
      : ['warn', 'Unknown'];
  const term = (count: number, label: string, style?: string): Element =>
    html('span', { class: 'term' }, html('strong', { class: style }, whole(count)), label);
  const reasons = Object.entries(ledger.dropped).filter(([, count]) => count > 0);
  const why = reasons.map(([reason, count]) => `${whole(count)} ${reason}`).join(', ');
  return html(
    'div',
    { class: 'ledger' },
    html('p', {}, html('code', {}, ledger.output), ' ', html('span', { class: `badge ${tone}` }, word)),
    html(
      'p',
      { class: 'equation' },
      [term(ledger.read, 'read'), ledger.balanced ? '=' : '≠', term(ledger.aggregated, 'aggregated')],
      ledger.skipped > 0 && ['+', term(ledger.skipped, 'skipped: nothing to aggregate')],
      ledger.filtered > 0 && ['+', term(ledger.filtered, 'filtered by where')],
      ['+', term(ledger.pending, 'pending in open windows'), '+'],
      term(droppedIn(ledger), why ? `dropped: ${why}` : 'dropped', why ? 'level-warn' : undefined),
    ),
  );
}

export function ledgerCard({ ledgers, health }: SubscriptionDetail): Element {
  const scope = html('span', { class: 'soft' }, 'All runs, as of the last checkpoint');
  const lines = ledgers.map((ledger) => ledgerLine(ledger, health !== 'unknown'));
  return card('Ledger', scope, lines.length > 0 ? lines : note('There is no checkpoint yet.'));
}

type NumberKey<Row> = { [Key in keyof Row]: Row[Key] extends number ? Key : never }[keyof Row];

/** The last column is a count, and has a total. */
function report<Row>(name: string, meaning: string, rows: readonly Row[], titles: [NumberKey<Row>, string][]): Element {
  const columns = titles.map(([key, title], index): Column<Row> => {
    const isCount = index === titles.length - 1;
    const total = isCount ? whole(sum(rows.map((row) => Number(row[key])))) : index === 0 ? 'Total' : undefined;
    return { ...numberColumn(title, (row) => Number(row[key])), total };
  });
  return html('div', {}, html('h3', {}, name), note(meaning), table(`${name} report`, columns, rows));
}

function productionReports(runs: readonly Run[]): Element[] {
  const all = runs.flatMap((run) => run.production.map((row) => ({ ...row, group: run.group })));
  return [...new Set(all.map((row) => row.output))].map((output) =>
    report(
      'Production',
      `Rows that this run has written to ${output}, by partition of that topic.`,
      all.filter((row) => row.output === output),
      [
        ...(runs.length > 1 ? [['group', 'Group'] as ['group', string]] : []),
        ['partition', 'Partition'],
        ['messages_written', 'Rows'],
      ],
    ),
  );
}

function runTables(runs: readonly Run[]): Element {
  const consumption = runs
    .flatMap((run) => run.consumption)
    .map((row) => ({ ...row, end_offset: row.end_offset < row.start_offset ? NaN : row.end_offset }));
  const checkpoint = runs.flatMap((run) => run.checkpoint);
  return html(
    'div',
    { class: 'reports' },
    report('Consumption', 'Offsets and messages that this run has read for the first time.', consumption, [
      ['partition', 'Partition'],
      ['start_offset', 'Start'],
      ['end_offset', 'Last read'],
      ['messages_read', 'Messages'],
    ]),
    report(
      'Checkpoint',
      'What of that is committed. A restart refills open windows from Replay, and counts on from Next.',
      checkpoint,
      [
        ['partition', 'Partition'],
        ['start_offset', 'Start'],
        ['checkpoint_offset', 'Next'],
        ['replay_offset', 'Replay'],
        ['messages_checkpointed', 'Messages'],
      ],
    ),
    productionReports(runs),
  );
}

/** Why a run counts no message, though its offsets are not 0. */
function idleRunNote(runs: readonly Run[], isHeld: boolean): Child {
  const rows = runs.flatMap((run) => run.checkpoint);
  if (rows.some((row) => row.messages_checkpointed > 0) || rows.every((row) => row.checkpoint_offset === 0))
    return null;
  const why = isHeld
    ? 'The topic is held, and each retry is a new run that starts at the checkpoint.'
    : 'It began at the checkpoint.';
  const hasMoved = rows.some((row) => row.checkpoint_offset > row.start_offset);
  const moved = hasMoved
    ? ' Offsets that it has passed held no message: they were removed, or are markers of transactions.'
    : '';
  return banner(
    'plain',
    'This run has committed no message.',
    `${why}${moved} What earlier runs read is in the ledger.`,
  );
}

export function reportsCard({ reports, has_error: isHeld, time }: SubscriptionDetail, wantsPrevious: boolean): Element {
  if (reports.length === 0) return card('Reports', null, note('There is no checkpoint yet.'));
  const previous = reports.flatMap((run) => run.previous_run ?? []);
  const showsPrevious = wantsPrevious && previous.length > 0;
  const runs: readonly (Run & { checkpointed?: string | null })[] = showsPrevious ? previous : reports;
  const controls: Child =
    previous.length > 0 &&
    html(
      'div',
      { class: 'switch' },
      choiceButton('run', 'latest', 'Latest run', !showsPrevious),
      choiceButton('run', 'previous', 'The run before', showsPrevious),
    );
  const origins = runs.map(({ group, worker, started, checkpointed }) => {
    const last = checkpointed ? `, last checkpoint ${relative(checkpointed, time)}` : '';
    return note(`Partition group ${group}: run by ${worker}, started ${clock(started, time)}${last}.`);
  });
  const meaning = note(
    'A run lasts from a worker taking the topic to its giving it up or failing. The counts start at 0 in each.',
  );
  return card('Reports', controls, meaning, origins, idleRunNote(runs, isHeld && !showsPrevious), runTables(runs));
}
