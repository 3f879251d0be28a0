import type { Health, Overview, Subscription } from '../../services/status/api';
import { listAddress } from './address.js';
import { html, type Child } from './dom.js';
import { average, counted, overText, sum, whole } from './format.js';
import { droppedIn, HEALTH, isStuck, LOSSES, topicLink, type Tone } from './parts.js';

type Verdict = readonly [tone: Tone, answer: string, ...details: Child[]];

const MAX_CAUSES = 4;

/** Owners count even where the broker lists no members, as the demo's can't. */
export function workerNames({ members, subscriptions }: Overview): string[] {
  const listed = members?.map((member) => member.worker) ?? [];
  return [...new Set([...listed, ...subscriptions.flatMap((entry) => entry.workers)])].sort();
}

export function ratesOver(subscriptions: readonly Subscription[]): string {
  return overText(subscriptions.flatMap((entry) => entry.averages?.['5m'].covered_seconds ?? []));
}

/** `search` finds them all. */
function linksTo([first, ...rest]: readonly Subscription[], search?: string): Child {
  const more = `${whole(rest.length)} more`;
  return [
    topicLink(first.topic),
    rest.length > 0 && [' and ', search ? html('a', { href: listAddress(search) }, more) : more],
  ];
}

function byCause(subscriptions: readonly Subscription[], causesOf: (entry: Subscription) => string[]): Child[] {
  const found = new Map<string, Subscription[]>();
  for (const entry of subscriptions) {
    for (const cause of new Set(causesOf(entry))) if (!found.get(cause)?.push(entry)) found.set(cause, [entry]);
  }
  return [...found]
    .slice(0, MAX_CAUSES)
    .map(([cause, entries]) => [html('code', {}, cause), ' ', linksTo(entries, cause)]);
}

/** Bad news is told as far as it is known. Good news has to get past this. */
function reservation({ subscriptions, worker }: Overview): Verdict | undefined {
  const unknown = subscriptions.filter((entry) => entry.health === 'unknown');
  if (unknown.length > 0) return ['warn', 'Unknown', ['No fresh word of ', linksTo(unknown)]];
  // With the broker out of reach the lag stands still, and would pass for good news.
  if (worker.problems.length > 0) return ['warn', 'Unknown', 'This worker has a problem.'];
  if (subscriptions.length === 0) return ['plain', worker.starting ? 'Starting' : 'No topics yet'];
  const starting = subscriptions.filter((entry) => entry.health === 'starting');
  return starting.length > 0 ? ['plain', 'Starting', linksTo(starting)] : undefined;
}

function pace(overview: Overview): Verdict {
  const { subscriptions } = overview;
  const total = (valueOf: (entry: Subscription) => number | null | undefined): number =>
    sum(subscriptions.map((entry) => valueOf(entry) ?? 0));
  const input = average(total((entry) => entry.averages?.['5m'].input_rate));
  const processed = average(total((entry) => entry.averages?.['5m'].processing_rate));
  const lag = total((entry) => entry.lag);
  const details = [
    `Lag: ${counted(lag, 'message')}`,
    `${input}/s in, ${processed}/s processed, ${ratesOver(subscriptions)}`,
  ];
  const stuck = subscriptions.filter(isStuck).length;
  const count = (health: Health): number => subscriptions.filter((entry) => entry.health === health).length;
  const slow = stuck + count('behind');
  if (slow > 0) {
    return [
      stuck > 0 ? 'bad' : 'warn',
      `Not on ${whole(slow)} of ${counted(subscriptions.length, 'topic')}`,
      ...details,
    ];
  }
  const reserved = reservation(overview);
  if (reserved) return reserved;
  if (count('catching_up') > 0) return ['warn', `Catching up on ${counted(count('catching_up'), 'topic')}`, ...details];
  return count('changing') === subscriptions.length
    ? ['plain', 'Taking over', ...details]
    : ['good', 'Yes', ...details];
}

function blockage(overview: Overview): Verdict {
  const { subscriptions } = overview;
  const stuck = subscriptions.filter(isStuck);
  if (stuck.length === 0) {
    const workers = counted(workerNames(overview).length, 'worker');
    return reservation(overview) ?? ['good', 'No', `${counted(subscriptions.length, 'topic')} on ${workers}`];
  }
  const causes = byCause(stuck, (entry) => [entry.error?.code ?? HEALTH[entry.health].label.toLowerCase()]);
  return ['bad', `${counted(stuck.length, 'topic')} stuck`, ...causes];
}

function shortfall(subscriptions: readonly Subscription[]): Verdict | undefined {
  const off = subscriptions.filter((entry) => entry.ledgers.some((ledger) => !ledger.balanced));
  const losses = LOSSES.flatMap(({ key, what, why }) => {
    const hit = subscriptions.filter((entry) => entry[key]);
    const amount = `${counted(sum(hit.map((entry) => entry[key] ?? 0)), 'offset')} ${what}`;
    return hit.length > 0 ? { amount, detail: [`${why}: `, linksTo(hit)] } : [];
  });
  const details = losses.map(({ amount, detail }, index) => [(index > 0 || off.length > 0) && `${amount}. `, detail]);
  if (off.length > 0) {
    const detail = ["The ledger doesn't balance, which is a defect. Please report it: ", linksTo(off)];
    return ['bad', `Not on ${counted(off.length, 'topic')}`, detail, ...details];
  }
  if (losses.length > 0) return ['bad', losses[0].amount, ...details];
  const unread = subscriptions.filter((entry) => entry.error?.code === 'checkpoint_unreadable');
  return unread.length > 0 ? ['warn', 'Unknown', ["The checkpoint can't be read: ", linksTo(unread)]] : undefined;
}

function accounts(overview: Overview): Verdict {
  const { subscriptions } = overview;
  const other = shortfall(subscriptions) ?? reservation(overview);
  if (other) return other;
  // A message goes to every output of its topic. It counts once here, under the output that dropped the most.
  const ledgers = subscriptions.flatMap(
    (entry) => entry.ledgers.toSorted((a, b) => droppedIn(b) - droppedIn(a)).at(0) ?? [],
  );
  const total = (key: 'read' | 'aggregated' | 'skipped' | 'filtered' | 'pending'): number =>
    sum(ledgers.map((ledger) => ledger[key]));
  if (total('read') === 0) return ['plain', 'Nothing read yet'];
  const reasons = Object.keys(ledgers[0].dropped)
    .map((reason) => ({ reason, count: sum(ledgers.map((ledger) => ledger.dropped[reason])) }))
    .filter(({ count }) => count > 0);
  const dropped = sum(reasons.map(({ count }) => count));
  const terms = [
    `${whole(total('read'))} read`,
    `= ${whole(total('aggregated'))} aggregated`,
    ...(total('skipped') > 0 ? [`+ ${whole(total('skipped'))} skipped`] : []),
    ...(total('filtered') > 0 ? [`+ ${whole(total('filtered'))} filtered`] : []),
    `+ ${whole(total('pending'))} pending`,
    `+ ${whole(dropped)} dropped`,
  ];
  return [
    reasons.some(({ reason }) => reason !== 'tombstone') ? 'warn' : 'good',
    dropped > 0 ? `Yes, with ${whole(dropped)} dropped` : 'Yes',
    terms.map((term) => [html('span', { class: 'unbroken' }, term), ' ']),
    dropped > 0 && reasons.map(({ reason, count }) => `${whole(count)} ${reason}`).join(', '),
  ];
}

function notices(overview: Overview): Verdict {
  const noticed = overview.subscriptions.filter((entry) => entry.notices.length > 0);
  const count = noticed.length + new Set(overview.other_notices.map((entry) => entry.topic)).size;
  if (count === 0) return reservation(overview) ?? ['good', 'None'];
  const causes = byCause(noticed, (entry) => entry.notices.map((notice) => notice.code));
  return ['warn', `On ${counted(count, 'topic')}`, ...causes];
}

const QUESTIONS = {
  'Is it keeping up?': pace,
  'Is any topic stuck?': blockage,
  'Is every message accounted for?': accounts,
  'Are there notices about the rows?': notices,
};

export function verdicts(overview: Overview, isCurrent: boolean): Element {
  const cards = Object.entries(QUESTIONS).map(([question, verdictOf]) => {
    const [tone, answer, ...details]: Verdict = isCurrent ? verdictOf(overview) : ['warn', 'Unknown'];
    return html(
      'section',
      { class: `card verdict ${tone}` },
      html('h2', {}, question),
      html('p', { class: 'answer' }, answer),
      details.map((detail) => detail && html('p', { class: 'note' }, detail)),
    );
  });
  return html('div', { class: 'columns four' }, cards);
}
