import type { Health, LogLine, Losses, OutputLedger, Subscription } from '../../services/status/api';
import { topicAddress } from './address.js';
import { html, type Child } from './dom.js';
import { clock, sum, whole } from './format.js';

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

/** Worst first. */
export const HEALTH: Readonly<Record<Health, { label: string; tone: Tone; meaning: string }>> = {
  error: { label: 'Error', tone: 'bad', meaning: 'An error holds the topic at its checkpoint.' },
  unbalanced: {
    label: 'Unbalanced',
    tone: 'bad',
    meaning: "Its ledger doesn't balance, so its rows may be wrong. That is a defect: please report it.",
  },
  unowned: { label: 'No owner', tone: 'bad', meaning: 'No worker owns it. That is normal only during a rebalance.' },
  stalled: { label: 'Stalled', tone: 'bad', meaning: 'Its owner has committed nothing for over 90 s.' },
  unknown: { label: 'Unknown', tone: 'warn', meaning: 'There is no fresh word of it.' },
  behind: { label: 'Behind', tone: 'warn', meaning: 'It has a backlog, and is read no faster than it is written.' },
  catching_up: { label: 'Catching up', tone: 'warn', meaning: 'It has a backlog, which is shrinking.' },
  notice: { label: 'Notice', tone: 'warn', meaning: 'Its rows are probably not what was meant.' },
  starting: { label: 'Starting', tone: 'plain', meaning: 'It is about to be read.' },
  changing: { label: 'Changing', tone: 'plain', meaning: 'It is being taken over or given up.' },
  ok: { label: 'OK', tone: 'good', meaning: 'It is keeping up.' },
};

const STUCK: readonly Health[] = ['error', 'unowned', 'stalled'];

export function isStuck(subscription: Subscription): boolean {
  return STUCK.includes(subscription.health);
}

export function badge(health: Health): Element {
  const { label, tone, meaning } = HEALTH[health];
  return html('span', { class: `badge ${tone}`, title: meaning }, label);
}

export function topicLink(topic: string, id?: string): Element {
  return html('a', { id, href: topicAddress(topic) }, topic);
}

export function droppedIn(ledger: OutputLedger): number {
  return sum(Object.values(ledger.dropped));
}

export const LOSSES: readonly { key: keyof Losses; what: string; why: string }[] = [
  { key: 'offsets_lost', what: 'lost', why: 'Retention removed them before they were read' },
  {
    key: 'replay_offsets_lost',
    what: 'of open windows lost',
    why: 'Retention removed them while the topic stood still',
  },
  { key: 'offsets_truncated', what: 'truncated', why: 'They were cut from the log after they were read' },
];

export function card(title: string, controls: Child, ...body: Child[]): Element {
  return html('section', { class: 'card' }, html('header', {}, html('h2', {}, title), controls), body);
}

export function note(...text: Child[]): Element {
  return html('p', { class: 'note' }, text);
}

export function banner(tone: Tone, title: string, text: string): Element {
  return html('p', { class: `banner ${tone}` }, html('strong', {}, title), ' ', text);
}

export interface Column<Row> {
  readonly title: Child;
  readonly cell: (row: Row) => Child;
  readonly style?: string;
  readonly sort?: 'ascending' | 'descending';
  readonly total?: string;
  /** Stands beside each cell where a narrow screen has no room for a row. By default it is the title. */
  readonly label?: string;
}

export function numberColumn<Row>(title: string, valueOf: (row: Row) => number | null): Column<Row> {
  return { title, style: 'number', cell: (row) => whole(valueOf(row)) };
}

/** On a narrow screen, each row of a `stacked` table is a block of labelled cells. */
export function table<Row>(
  label: string,
  columns: readonly Column<Row>[],
  rows: readonly Row[],
  style?: 'stacked',
): Element {
  const labelOf = (column: Column<Row>): string | undefined =>
    style && (column.label ?? (typeof column.title === 'string' ? column.title : undefined));
  const line = (cellOf: (column: Column<Row>) => Child): Element =>
    html(
      'tr',
      {},
      ...columns.map((column) => html('td', { class: column.style, 'data-label': labelOf(column) }, cellOf(column))),
    );
  const heads = columns.map(({ title, style, sort }) =>
    html('th', { scope: 'col', class: style, 'aria-sort': sort }, title),
  );
  return html(
    'div',
    { class: 'scroll' },
    html(
      'table',
      { 'aria-label': label, class: style },
      html('thead', {}, html('tr', {}, heads)),
      html('tbody', {}, ...rows.map((row) => line((column) => column.cell(row)))),
      columns.some((column) => column.total) &&
        html(
          'tfoot',
          {},
          line((column) => column.total),
        ),
    ),
  );
}

export function logTable(lines: readonly LogLine[], now: string): Element {
  const columns: Column<LogLine>[] = [
    { title: 'Time', cell: (line) => clock(line.time, now) },
    { title: 'Level', cell: (line) => html('span', { class: `level-${line.level}` }, line.level) },
    { title: 'Source', cell: (line) => line.source },
    {
      title: 'Message',
      style: 'prose',
      cell: ({ message, count }) => [message, count > 1 && html('span', { class: 'soft' }, ` (${whole(count)} times)`)],
    },
  ];
  return lines.length === 0
    ? note('Nothing logged.')
    : table(
        'Log',
        columns.map((column) => ({ ...column, label: '' })),
        lines,
        'stacked',
      );
}

/** A button that sets one of the page's choices. */
export function choiceButton(name: string, value: string, label: Child, isPressed?: boolean): Element {
  const pressed = isPressed === undefined ? undefined : String(isPressed);
  return html('button', { type: 'button', id: `${name}-${value}`, name, value, 'aria-pressed': pressed }, label);
}
