import type { Member, Overview, Subscription } from '../../services/status/api';
import { choices, listAddress } from './address.js';
import { html, type Child } from './dom.js';
import { average, counted, relative, UNKNOWN, whole } from './format.js';
import {
  badge,
  card,
  choiceButton,
  droppedIn,
  HEALTH,
  logTable,
  LOSSES,
  note,
  table,
  topicLink,
  type Column,
  type Tone,
} from './parts.js';
import { found } from './search.js';
import { reloadNote } from './settings.js';
import { ratesOver, verdicts, workerNames } from './verdicts.js';

/** Thousands of rows would make every refresh slow. Search and sorting cover all pages. */
const PAGE_SIZE = 100;
const NO_MATCH =
  'No match. Try part of a name, a health, the code of an error or a notice, stuck, dropped, lost, or worker:NAME.';
const HEALTH_ORDER = Object.keys(HEALTH);

interface ListColumn {
  readonly name: string;
  readonly title: string;
  readonly style?: string;
  /** Lowest first, so figures are negated. */
  readonly rank: (entry: Subscription) => number | string;
  readonly cell: (entry: Subscription) => Child;
}

function mostDropped(entry: Subscription): number {
  return Math.max(0, ...entry.ledgers.map(droppedIn));
}

function topicCell(entry: Subscription): Child {
  const { error, notice, notices, health } = entry;
  const remark = (tone: Tone, ...text: Child[]): Element => html('div', { class: `remark ${tone}` }, text);
  return [
    topicLink(entry.topic, `topic-${entry.topic}`),
    HEALTH[health].tone === 'bad' && !error && remark('bad', HEALTH[health].meaning),
    error && remark('bad', error.message),
    LOSSES.map(({ key, what }) => (entry[key] ? remark('bad', `${counted(entry[key], 'offset')} ${what}`) : null)),
    notices.map(({ code, message }) => remark('warn', html('code', {}, code), ' ', message)),
    notice && remark('plain', notice),
  ];
}

function figure(
  name: string,
  title: string,
  valueOf: (entry: Subscription) => number | null | undefined,
  format: typeof whole,
  style = 'number',
): ListColumn {
  return { name, title, style, rank: (entry) => -(valueOf(entry) ?? -1), cell: (entry) => format(valueOf(entry)) };
}

const COLUMNS: readonly ListColumn[] = [
  {
    name: 'health',
    title: 'Health',
    rank: (entry) =>
      HEALTH_ORDER.indexOf(entry.health) -
      (LOSSES.some(({ key }) => entry[key]) ? 0.6 : mostDropped(entry) > 0 ? 0.5 : 0),
    cell: (entry) => badge(entry.health),
  },
  { name: 'topic', title: 'Topic', style: 'prose', rank: (entry) => entry.topic, cell: topicCell },
  figure('lag', 'Lag', (entry) => entry.lag, whole),
  figure('input', 'Input/s', (entry) => entry.averages?.['5m'].input_rate, average, 'number'),
  figure('processed', 'Processed/s', (entry) => entry.averages?.['5m'].processing_rate, average, 'number minor'),
  figure('dropped', 'Dropped', mostDropped, whole, 'number'),
  { name: 'state', title: 'State', style: 'minor soft', rank: (entry) => entry.state, cell: (entry) => entry.state },
  {
    name: 'worker',
    title: 'Worker',
    style: 'minor soft',
    rank: (entry) => entry.workers.join(),
    cell: (entry) => entry.workers.join(', ') || UNKNOWN,
  },
];

function sorted(subscriptions: readonly Subscription[], { rank }: ListColumn, isReversed: boolean): Subscription[] {
  const direction = isReversed ? -1 : 1;
  return subscriptions
    .map((entry) => ({ entry, rank: rank(entry) }))
    .sort((a, b) => direction * (Number(a.rank > b.rank) - Number(a.rank < b.rank)))
    .map(({ entry }) => entry);
}

/** `place` keeps the ids of the two pagers apart. Pages count from 1. */
function pager(place: 'top' | 'bottom', page: number, pageCount: number): Child {
  const turn = (label: string, to: number): Element => {
    const value = Math.max(1, Math.min(pageCount, to));
    const id = `${label.toLowerCase()}-${place}`;
    return html('button', { type: 'button', id, name: 'page', value, 'aria-disabled': String(value === page) }, label);
  };
  return pageCount > 1 && html('div', { class: 'switch' }, turn('Previous', page - 1), turn('Next', page + 1));
}

function list({ subscriptions, worker }: Overview): Element {
  if (subscriptions.length === 0) {
    const advice = worker.starting
      ? 'Looking for source topics.'
      : 'No source topic has been found. A topic appears here once its name matches topic_regex.';
    return card('Subscriptions', null, note(advice));
  }
  const sortColumn = COLUMNS.find((column) => column.name === choices.sort) ?? COLUMNS[0];
  const isReversed = choices.reversed !== '';
  const matches = found(sorted(subscriptions, sortColumn, isReversed), choices.search);
  const pageCount = Math.ceil(matches.length / PAGE_SIZE);
  const page = Math.max(1, Math.min(Math.trunc(Number(choices.page)) || 1, pageCount));
  const from = (page - 1) * PAGE_SIZE;
  const shown = matches.slice(from, from + PAGE_SIZE);
  const columns = COLUMNS.map(({ name, title, style, cell }): Column<Subscription> => {
    const isAscending = isReversed === Boolean(style?.includes('number'));
    const sort = name === sortColumn.name ? (isAscending ? 'ascending' : 'descending') : undefined;
    return {
      title: choiceButton('sort', name, title),
      label: style?.includes('number') ? title : '',
      style,
      cell,
      sort,
    };
  });
  const range = `${pageCount > 1 ? `${whole(from + 1)}–${whole(from + shown.length)} of ` : ''}${counted(matches.length, 'topic')}`;
  const controls = html(
    'div',
    { class: 'controls' },
    html('input', {
      type: 'search',
      id: 'search',
      name: 'search',
      value: choices.search,
      placeholder: 'Topic, error or "stuck"  ( / )',
      'aria-label': 'Search subscriptions',
      autocomplete: 'off',
      autocapitalize: 'off',
    }),
    html('span', { class: 'soft', role: 'status' }, range),
    pager('top', page, pageCount),
  );
  if (shown.length === 0) return card('Subscriptions', controls, note(NO_MATCH));
  const footer = html(
    'footer',
    {},
    note(`Rates are averages ${ratesOver(shown)}.`),
    pageCount > 1 &&
      html('div', { class: 'controls' }, note(`Page ${page} of ${pageCount}`), pager('bottom', page, pageCount)),
  );
  return card('Subscriptions', controls, table('Subscriptions', columns, shown, 'stacked'), footer);
}

function workers(overview: Overview): Element {
  const { members, members_updated, subscriptions, worker, time } = overview;
  const memberOf = (name: string): Member | undefined => members?.findLast((member) => member.worker === name);
  const topicsOf = (name: string): number => subscriptions.filter((entry) => entry.workers.includes(name)).length;
  const columns: Column<string>[] = [
    { title: 'Worker', cell: (name) => [name, name === worker.name && html('span', { class: 'soft' }, ' (this one)')] },
    { title: 'Host', cell: (name) => memberOf(name)?.host ?? UNKNOWN },
    { title: 'Shards', style: 'number', cell: (name) => whole(memberOf(name)?.shards.length) },
    {
      title: 'Topics',
      style: 'number',
      cell: (name) => html('a', { href: listAddress(`worker:${name}`) }, whole(topicsOf(name))),
    },
  ];
  const names = workerNames(overview);
  const seen = members ? `Checked ${relative(members_updated, time)}` : "The broker hasn't listed them";
  const body =
    names.length > 0 ? table('Workers', columns, names, 'stacked') : note('No worker is known to be in the group.');
  return card('Workers', html('span', { class: 'soft' }, seen), body, reloadNote(overview.reload, time));
}

export function overviewView(overview: Overview, isCurrent: boolean): Child {
  return [
    html('h1', { id: 'heading', tabindex: -1, class: 'unseen' }, `Group ${overview.group_id}`),
    verdicts(overview, isCurrent),
    list(overview),
    html(
      'div',
      { class: 'columns uneven' },
      workers(overview),
      card("This worker's log", null, logTable(overview.logs, overview.time)),
    ),
  ];
}
