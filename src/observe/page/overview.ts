import type { Member, Overview, Subscription } from '../../services/status/api';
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
import { verdicts, workerNames } from './verdicts.js';

export interface ListChoices {
  search: string;
  sort: string;
  isReversed: boolean;
  page: number;
}

/** Thousands of rows would make every refresh slow. Search and sorting cover all pages. */
const PAGE_SIZE = 100;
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
  figure('input', 'Input/s', (entry) => entry.averages?.['5m'].input_rate, average, 'number minor'),
  figure('processed', 'Processed/s', (entry) => entry.averages?.['5m'].processing_rate, average, 'number minor'),
  figure('dropped', 'Dropped', mostDropped, whole, 'number minor'),
  { name: 'state', title: 'State', style: 'minor soft', rank: (entry) => entry.state, cell: (entry) => entry.state },
  {
    name: 'worker',
    title: 'Worker',
    style: 'minor soft',
    rank: (entry) => entry.workers.join(),
    cell: (entry) => entry.workers.join(', ') || UNKNOWN,
  },
];

function matching(subscriptions: readonly Subscription[], { search, sort, isReversed }: ListChoices): Subscription[] {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const isMatch = ({ topic, outputs, workers, state, health, error, notices }: Subscription): boolean => {
    const remarks = [error, ...notices].map((entry) => entry && `${entry.code} ${entry.message}`);
    const text = [topic, outputs, workers, state, HEALTH[health].label, remarks].join(' ');
    return words.every((word) => text.toLowerCase().includes(word));
  };
  const { rank } = COLUMNS.find((column) => column.name === sort) ?? COLUMNS[0];
  const direction = isReversed ? -1 : 1;
  return subscriptions
    .filter(isMatch)
    .map((entry) => ({ entry, rank: rank(entry) }))
    .sort((a, b) => direction * (Number(a.rank > b.rank) - Number(a.rank < b.rank)))
    .map(({ entry }) => entry);
}

function list({ subscriptions, worker }: Overview, choices: ListChoices): Element {
  if (subscriptions.length === 0) {
    const advice = worker.starting
      ? 'Looking for source topics.'
      : 'No source topic has been found. A topic appears here once its name matches topic_regex.';
    return card('Subscriptions', null, note(advice));
  }
  const found = matching(subscriptions, choices);
  const lastPage = Math.max(0, Math.ceil(found.length / PAGE_SIZE) - 1);
  const page = Math.min(choices.page, lastPage);
  const shown = found.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  const columns = COLUMNS.map(({ name, title, style, cell }): Column<Subscription> => {
    const isAscending = choices.isReversed === Boolean(style?.includes('number'));
    const sort = name === choices.sort ? (isAscending ? 'ascending' : 'descending') : undefined;
    return { title: choiceButton('sort', name, title), style, cell, sort };
  });
  const turn = (id: string, label: string, to: number): Element =>
    html('button', { type: 'button', id, name: 'page', value: Math.max(0, Math.min(lastPage, to)) }, label);
  const range = lastPage > 0 ? `${whole(page * PAGE_SIZE + 1)}–${whole(page * PAGE_SIZE + shown.length)} of ` : '';
  const controls = html(
    'div',
    { class: 'controls' },
    html('input', {
      type: 'search',
      id: 'search',
      name: 'search',
      value: choices.search,
      placeholder: 'Topic, worker or error  ( / )',
      'aria-label': 'Search subscriptions',
      autocomplete: 'off',
    }),
    html('span', { class: 'soft', role: 'status' }, range + counted(found.length, 'topic')),
    lastPage > 0 && [turn('previous', 'Previous', page - 1), turn('next', 'Next', page + 1)],
  );
  return card('Subscriptions', controls, shown.length > 0 ? table('Subscriptions', columns, shown) : note('No match.'));
}

function workers(overview: Overview): Element {
  const { members, members_updated, subscriptions, worker, time } = overview;
  const memberOf = (name: string): Member | undefined => members?.findLast((member) => member.worker === name);
  const topicsOf = (name: string): number => subscriptions.filter((entry) => entry.workers.includes(name)).length;
  const columns: Column<string>[] = [
    { title: 'Worker', cell: (name) => [name, name === worker.name && html('span', { class: 'soft' }, ' (this one)')] },
    { title: 'Host', cell: (name) => memberOf(name)?.host ?? UNKNOWN },
    { title: 'Shards', style: 'number', cell: (name) => whole(memberOf(name)?.shards.length) },
    { title: 'Topics', style: 'number', cell: (name) => whole(topicsOf(name)) },
  ];
  const names = workerNames(overview);
  const seen = members ? `Checked ${relative(members_updated, time)}` : "The broker hasn't listed them";
  const body = names.length > 0 ? table('Workers', columns, names) : note('No worker is known to be in the group.');
  return card('Workers', html('span', { class: 'soft' }, seen), body);
}

export function overviewView(overview: Overview, choices: ListChoices, isCurrent: boolean): Child {
  return [
    html('h1', { id: 'heading', tabindex: -1, class: 'unseen' }, `Group ${overview.group_id}`),
    verdicts(overview, isCurrent),
    list(overview, choices),
    html(
      'div',
      { class: 'columns uneven' },
      workers(overview),
      card("This worker's log", null, logTable(overview.logs, overview.time)),
    ),
  ];
}
