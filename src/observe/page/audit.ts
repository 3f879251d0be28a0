import type { OutputLedger, Run, SubscriptionDetail } from '../../services/status/api';
import { html, type Child } from './dom.js';
import { clock, relative, sum, whole } from './format.js';
import { card, choiceButton, droppedIn, note, numberColumn, table, type Column } from './parts.js';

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

function report<Row>(
  name: string,
  rows: readonly Row[],
  first: Column<Row>[],
  titles: [NumberKey<Row>, string][],
): Element {
  const columns = titles.map(([key, title]): Column<Row> => {
    const isCount = String(key).startsWith('messages_');
    const total = isCount ? whole(sum(rows.map((row) => Number(row[key])))) : undefined;
    return { ...numberColumn(title, (row) => Number(row[key])), total };
  });
  return html('div', {}, html('h3', {}, name), table(`${name} report`, [...first, ...columns], rows));
}

function runTables(runs: readonly Run[]): Element {
  const production = runs.flatMap((run) => run.production.map((row) => ({ ...row, group: run.group })));
  const outputColumn: Column<(typeof production)[number]> = { title: 'Output', cell: (row) => row.output };
  const productionLead = [
    ...(runs.length > 1 ? [numberColumn<{ group: number }>('Group', (row) => row.group)] : []),
    ...(new Set(production.map((row) => row.output)).size > 1 ? [outputColumn] : []),
  ];
  const consumption = runs
    .flatMap((run) => run.consumption)
    .map((row) => ({ ...row, end_offset: row.end_offset < row.start_offset ? NaN : row.end_offset }));
  const checkpoint = runs.flatMap((run) => run.checkpoint);
  return html(
    'div',
    { class: 'reports' },
    report(
      'Consumption',
      consumption,
      [],
      [
        ['partition', 'Partition'],
        ['start_offset', 'Start'],
        ['end_offset', 'Last read'],
        ['messages_read', 'Messages'],
      ],
    ),
    report(
      'Checkpoint',
      checkpoint,
      [],
      [
        ['partition', 'Partition'],
        ['start_offset', 'Start'],
        ['checkpoint_offset', 'Checkpoint'],
        ['replay_offset', 'Replay from'],
        ['messages_checkpointed', 'Messages'],
      ],
    ),
    report('Production', production, productionLead, [
      ['partition', 'Partition'],
      ['messages_written', 'Rows written'],
    ]),
  );
}

export function reportsCard({ reports, time }: SubscriptionDetail, wantsPrevious: boolean): Element {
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
  return card('Reports', controls, origins, runTables(runs));
}
