import type { IntervalRecord, PartitionGroup, Rates, SpanName, SubscriptionDetail } from '../../services/status/api';
import { choices, listAddress } from './address.js';
import { ledgerCard, reportsCard } from './audit.js';
import { chart } from './chart.js';
import { html, type Child } from './dom.js';
import { average, clock, counted, duration, isShortOf, relative, UNKNOWN, whole } from './format.js';
import {
  badge,
  banner,
  card,
  choiceButton,
  HEALTH,
  logTable,
  LOSSES,
  note,
  numberColumn,
  table,
  type Column,
} from './parts.js';
import { rowPlot, type Rows } from './row-plot.js';
import { settingsCard } from './settings.js';

const OWNERS: Readonly<Record<PartitionGroup['owner'], string>> = {
  NONE: 'no worker has it',
  PROCESSING: 'a worker has it, with a backlog',
  LOCKED: 'a worker has it, and is caught up',
};

const SPANS: readonly { name: SpanName; label: string; seconds: number }[] = [
  { name: '5m', label: '5 min', seconds: 300 },
  { name: '1h', label: '1 h', seconds: 3600 },
  { name: '24h', label: '24 h', seconds: 86_400 },
];

function banners(detail: SubscriptionDetail, isOwn: boolean): Element {
  const { error, notice, health, workers } = detail;
  const { label, tone, meaning } = HEALTH[health];
  const isExplained = error !== null || health === 'notice' || health === 'unknown';
  const elsewhere =
    `This is what its checkpoint and status note say (averages taken ${relative(detail.averages_updated, detail.time)}). ` +
    "Charts, rows and logs are on the owner's page.";
  return html(
    'div',
    { class: 'stack' },
    error && banner('bad', error.code, error.message),
    !isExplained && (tone === 'bad' || tone === 'warn') && banner(tone, `${label}.`, meaning),
    LOSSES.map(({ key, what, why }) =>
      detail[key] ? banner('bad', `${counted(detail[key], 'offset')} ${what}.`, `${why}.`) : null,
    ),
    detail.notices.map(({ code, message }) => banner('warn', code, message)),
    notice && banner('plain', 'Note.', notice),
    !isOwn && workers.length > 0 && banner('plain', `Owned by ${workers.join(', ')}.`, elsewhere),
  );
}

function charts({ history, time }: SubscriptionDetail, span: SpanName): Child {
  const points = history[span];
  if (points.length === 0) return note('Nothing has been measured yet.');
  const shared = {
    now: time,
    timesMs: points.map((point) => Date.parse(point.start)),
    maxStepMs: 50 * (SPANS.find(({ name }) => name === span)?.seconds ?? 0),
    fromZero: true,
  };
  return html(
    'div',
    { class: 'columns two' },
    chart({
      ...shared,
      title: 'Messages a second',
      traces: [
        { label: 'processed', style: 'first', values: points.map((point) => point.processing_rate) },
        { label: 'input', style: 'second', isDashed: true, values: points.map((point) => point.input_rate) },
      ],
      describe: (at) => `input ${average(points[at].input_rate)}\nprocessed ${average(points[at].processing_rate)}`,
    }),
    chart({
      ...shared,
      title: 'Lag',
      traces: [{ label: 'messages waiting', style: 'third', values: points.map((point) => point.queue_depth) }],
      describe: (at) => `lag ${average(points[at].queue_depth)}`,
    }),
  );
}

function trafficCard(detail: SubscriptionDetail): Element {
  const span = SPANS.find(({ name }) => name === choices.span)?.name ?? '5m';
  const buttons = SPANS.map(({ name, label }) => choiceButton('span', name, label, name === span));
  return card('Rates and lag', html('div', { class: 'switch' }, buttons), charts(detail, span));
}

/** Such as `5 min (only 12 s so far)`. */
function spanText({ label, seconds }: (typeof SPANS)[number], coveredSeconds: number): string {
  return isShortOf(seconds, coveredSeconds) ? `${label} (only ${duration(coveredSeconds)} so far)` : label;
}

function averagesCard({ averages }: SubscriptionDetail): Element {
  if (!averages) return card('Averages', null, note('Nothing has been measured yet.'));
  type Row = (typeof SPANS)[number];
  const column = (title: string, key: keyof Rates): Column<Row> => ({
    title,
    style: 'number',
    cell: ({ name }) => average(averages[name][key]),
  });
  const columns = [
    { title: 'Over', style: 'wrapped', cell: (row: Row) => spanText(row, averages[row.name].covered_seconds) },
    column('Input/s', 'input_rate'),
    column('Processed/s', 'processing_rate'),
    column('Queue depth', 'queue_depth'),
  ];
  return card('Averages', null, table('Averages', columns, SPANS));
}

function factsCard(detail: SubscriptionDetail): Element {
  const facts = [
    ['Number', whole(detail.number)],
    ['State', detail.state],
    ['Has error', detail.has_error ? 'yes' : 'no'],
    ['Consumer id', detail.consumer_id],
    ['Auto position policy', detail.auto_position_policy],
    ['Partitions', whole(detail.partition_count)],
    ['Max concurrency', whole(detail.max_concurrency)],
    ['Partition-group timeout', `${whole(detail.partition_group_timeout_ms)} ms`],
    ['Max batch size', whole(detail.max_batch_size)],
  ];
  const items = facts.map(([name, text]) => html('div', {}, html('dt', {}, name), html('dd', {}, text)));
  return card('Subscription', null, html('dl', { class: 'facts' }, items));
}

function groupsCard({ partition_groups: groups, averages, time }: SubscriptionDetail): Element {
  const spans = (title: string, key: keyof Rates): Column<PartitionGroup> => ({
    title,
    style: 'number',
    cell: ({ averages }) => (averages ? SPANS.map(({ name }) => average(averages[name][key])).join(' · ') : UNKNOWN),
  });
  const moment = (at: string | null): Child => html('span', { title: at ?? undefined }, relative(at, time));
  const columns: Column<PartitionGroup>[] = [
    { title: 'Group', cell: (group) => [`${group.number} `, groups.length > 1 && badge(group.health)] },
    { title: 'Partitions', cell: (group) => `${group.first_partition}–${group.last_partition}` },
    { title: 'Owner', cell: (group) => group.owner },
    { title: 'Worker', cell: (group) => group.worker ?? UNKNOWN },
    { title: 'Updated', cell: (group) => moment(group.updated) },
    { title: 'Ownership lapses', cell: (group) => moment(group.ownership_lapses) },
    numberColumn('Lag', (group) => group.lag),
    spans('Input/s', 'input_rate'),
    spans('Processed/s', 'processing_rate'),
    spans('Queue depth', 'queue_depth'),
  ];
  const covered = averages?.['24h'].covered_seconds ?? Infinity;
  const limit = isShortOf(86_400, covered) ? ` (only ${duration(covered)} measured so far)` : '';
  const legend = html('span', { class: 'soft' }, `Averages over 5 min · 1 h · 24 h${limit}`);
  const owners = [...new Set(groups.map((group) => group.owner))].map((owner) => `${owner}: ${OWNERS[owner]}. `);
  return card(
    'Partition groups',
    legend,
    table('Partition groups', columns, groups, 'stacked'),
    note(owners, 'Ownership lapses only if the worker stops its heartbeats.'),
  );
}

function statisticsCard({ statistics, time }: SubscriptionDetail): Element {
  const columns: Column<IntervalRecord>[] = [
    { title: 'Created', cell: (record) => clock(record.created, time) },
    numberColumn('Group', (record) => record.group),
    { title: 'Interval', style: 'number', cell: (record) => duration(record.interval_seconds) },
    numberColumn('Produced', (record) => record.produced_messages),
    numberColumn('Consumed', (record) => record.consumed_messages),
    numberColumn('Consumed bytes', (record) => record.consumed_bytes),
    numberColumn('Offset sum', (record) => record.offset_sum),
    numberColumn('End-offset sum', (record) => record.end_offset_sum),
    numberColumn('Lag', (record) => record.lag),
  ];
  const body =
    statistics.length > 0 ? table('Statistics', columns, statistics, 'stacked') : note('No interval on record yet.');
  return card('Interval statistics', null, body);
}

export function detailView(detail: SubscriptionDetail, rows: Rows): Child {
  const isOwn = detail.workers.includes(detail.worker.name);
  return [
    html(
      'div',
      { class: 'title' },
      html('a', { href: listAddress(), id: 'back' }, '← All subscriptions'),
      html('div', {}, html('h1', { id: 'heading', tabindex: -1 }, detail.topic), badge(detail.health)),
      note(`Lag ${whole(detail.lag)} · writes to ${detail.outputs.join(', ') || 'nothing'}`),
    ),
    banners(detail, isOwn),
    html('div', { class: 'stack' }, isOwn && [trafficCard(detail), rowPlot(rows, detail.time)]),
    ledgerCard(detail),
    html('div', { class: 'columns two' }, averagesCard(detail), factsCard(detail)),
    groupsCard(detail),
    reportsCard(detail, choices.run === 'previous'),
    settingsCard(detail),
    (isOwn || detail.logs.length > 0) && card('Consumer log', null, logTable(detail.logs, detail.time)),
    isOwn && statisticsCard(detail),
  ];
}
