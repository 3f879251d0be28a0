import type { Overview, RowSeries, SubscriptionDetail } from '../../services/status/api';
import {
  choices,
  choose,
  isChoiceName,
  listAddress,
  queryOf,
  readAddress,
  ROW_CHOICES,
  topicInAddress,
} from './address.js';
import { detailView } from './detail.js';
import { html, patch, type Child } from './dom.js';
import { asUnknown, Latest } from './freshness.js';
import { clock, counted } from './format.js';
import { overviewView } from './overview.js';
import { banner, choiceButton, isStuck, note } from './parts.js';
import type { Rows } from './row-plot.js';
import { reloadBanners } from './settings.js';
import { isDark, restoreTheme, switchTheme } from './theme.js';

const REFRESH_MS = 2000;
const LONG_LIST_REFRESH_MS = 5000;
const LONG_LIST = 500;
const TIMEOUT_MS = 10_000;
/** How long an answer counts as current. The worker gives the same long list for up to 10 s. */
const [LIFE_MS, LONG_LIST_LIFE_MS] = [7000, 25_000];
const WATCH_MS = 500;

class Refused extends Error {}

type Warning = readonly [title: string, text: string];
const SILENT: Warning = ["The worker doesn't answer.", 'What is shown is out of date. The page keeps trying.'];
const FROZEN: Warning = ["The worker's loop has stopped.", 'What is shown is out of date. Restart the worker.'];

let topic = topicInAddress();
let overview = new Latest<Overview>();
let detail = new Latest<SubscriptionDetail>();
let rows: Rows | undefined;
let failure: Warning | undefined;
let shownDoubt: Warning | undefined;
let isPaused = false;
let timer: number | undefined;
let latestRequest = 0;

async function get<T>(path: string): Promise<T> {
  const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body: unknown = await response.json();
  if (!response.ok) throw new Refused((body as { error?: string }).error ?? `Status ${response.status}.`);
  return body as T;
}

async function loadRows(path: string): Promise<Rows> {
  // A link may be older than the rules, and name an output that is gone. Fields and groups give way by themselves.
  const names = ROW_CHOICES.filter(
    (name) => name !== 'output' || detail.answer?.outputs.includes(choices.output) !== false,
  );
  try {
    return await get<RowSeries>(`${path}/rows${queryOf(choices, names)}`);
  } catch (error) {
    return { failure: error instanceof Refused ? error.message : 'The worker gave no answer.' };
  }
}

/** Gives the step that takes the answer in, since a newer request may have overtaken this one. */
async function load(): Promise<() => void> {
  const askedAtMs = Date.now();
  if (topic === undefined) {
    const answer = await get<Overview>('api/subscriptions');
    return () => overview.take(answer, askedAtMs);
  }
  const path = `api/subscriptions/${encodeURIComponent(topic)}`;
  const [answer, points] = await Promise.all([get<SubscriptionDetail>(path), loadRows(path)]);
  return () => {
    detail.take(answer, askedAtMs);
    rows = points;
  };
}

async function refresh(): Promise<void> {
  clearTimeout(timer);
  const request = ++latestRequest;
  try {
    const takeIn = await load();
    if (request !== latestRequest) return;
    takeIn();
    // It takes a prompt and new answer to lift the warning, and not one that is about to expire itself.
    failure = shownDoubt === SILENT && isOlderThan(0.5) ? SILENT : undefined;
  } catch (error) {
    if (request !== latestRequest) return;
    failure = error instanceof Refused ? ["This can't be shown.", error.message] : SILENT;
  }
  timer = setTimeout(refreshIfWatched, isListLong() ? LONG_LIST_REFRESH_MS : REFRESH_MS);
  render();
}

function isListLong(): boolean {
  return topic === undefined && (overview.answer?.subscriptions.length ?? 0) > LONG_LIST;
}

function isOlderThan(shareOfLife: number): boolean {
  const { ageMs } = topic === undefined ? overview : detail;
  return ageMs > shareOfLife * (isListLong() ? LONG_LIST_LIFE_MS : LIFE_MS);
}

/** Why what is shown can't be trusted. */
function doubt(): Warning | undefined {
  const latest = topic === undefined ? overview : detail;
  if (failure) return failure;
  if (isPaused) return shownDoubt;
  if (isOlderThan(1)) return SILENT;
  return latest.answer?.worker.running === false ? FROZEN : undefined;
}

function refreshIfWatched(): void {
  if (!isPaused && !document.hidden) void refresh();
}

function topBar(shown: Overview | SubscriptionDetail | undefined): Element {
  const [tone, word] = shownDoubt ? ['bad', 'Last seen'] : isPaused ? ['plain', 'Paused at'] : ['good', 'Live'];
  return html(
    'header',
    { class: 'top' },
    html('a', { class: 'brand', href: '#/' }, html('img', { src: 'page/icon.svg', alt: '' }), 'kafkaaggregator'),
    html('span', { class: 'soft where' }, shown && `group ${shown.group_id} · worker ${shown.worker.name}`),
    html('span', { class: `badge ${tone}` }, shown ? `${word} ${clock(shown.time, shown.time)} UTC` : 'No data'),
    choiceButton('pause', 'switch', isPaused ? 'Resume' : 'Pause'),
    choiceButton('theme', 'switch', isDark() ? 'Light' : 'Dark'),
  );
}

function content(): Child {
  if (topic === undefined && overview.answer) {
    const { subscriptions } = overview.answer;
    const shown = { ...overview.answer, subscriptions: shownDoubt ? subscriptions.map(asUnknown) : subscriptions };
    return overviewView(shown, !shownDoubt);
  }
  if (topic !== undefined && detail.answer && rows) {
    const groups = detail.answer.partition_groups;
    const shown = shownDoubt ? { ...asUnknown(detail.answer), partition_groups: groups.map(asUnknown) } : detail.answer;
    return detailView(shown, rows);
  }
  return note(failure ? html('a', { href: listAddress() }, 'All subscriptions') : 'Loading…');
}

function render(): void {
  shownDoubt = doubt();
  const shown = topic === undefined ? overview.answer : detail.answer;
  const entries = !shown ? [] : 'subscriptions' in shown ? shown.subscriptions : [shown];
  const unknown = entries.filter((entry) => entry.health === 'unknown').length;
  const warning = shownDoubt
    ? banner('bad', ...shownDoubt)
    : unknown > 0 &&
      banner(
        'warn',
        `There is no fresh word of ${counted(unknown, 'topic')}.`,
        'The owner is silent, or this worker is cut off from Kafka.',
      );
  const { problems = [], ready = true, starting = false } = shown?.worker ?? {};
  const isUnready = !ready && !starting && problems.length === 0;
  const alerts = [
    problems.map((problem) => banner('bad', 'This worker has a problem.', problem)),
    shown && reloadBanners(shown.reload, shown.time),
    topic === undefined &&
      overview.answer?.other_notices.map((entry) => banner('warn', entry.code, `${entry.topic}: ${entry.message}`)),
    isUnready && banner('warn', 'This worker is not ready.', 'It is joining the group, or stopping.'),
  ];
  const stuck = topic === undefined ? entries.filter(isStuck).length : 0;
  const headline = shownDoubt ? 'Unknown' : stuck > 0 && `${stuck} stuck`;
  document.title = [headline, topic, 'kafkaaggregator'].filter(Boolean).join(' · ');
  patch(document.getElementById('app') ?? document.body, [
    topBar(shown),
    html(
      'main',
      { class: shownDoubt ? 'stack stale' : 'stack' },
      html(
        'div',
        { class: 'stack alerts pinned', role: 'alert' },
        warning,
        isPaused && banner('plain', 'Paused.', 'What is shown is not kept up to date.'),
      ),
      html('div', { class: 'stack alerts', role: 'alert' }, alerts),
      content(),
    ),
  ]);
}

function onChoice(name: string, value: string): void {
  if (name === 'theme') switchTheme();
  if (name === 'pause') {
    isPaused = !isPaused;
    refreshIfWatched();
  }
  if (name === 'element' && !/^\d{1,7}$/.test(value)) return;
  if (name === 'search') choose({ search: value, page: '1' });
  else if (name === 'sort')
    choose({ sort: value, reversed: choices.sort === value && !choices.reversed ? '1' : '', page: '1' });
  else if (name === 'field') choose({ field: value, statistic: '' });
  else if (isChoiceName(name)) choose({ [name]: value });
  if (isChoiceName(name) && ROW_CHOICES.includes(name)) void refresh();
  else render();
}

async function onAddressChange(): Promise<void> {
  const cameFrom = topic;
  topic = topicInAddress();
  readAddress();
  if (topic === undefined && cameFrom === undefined) {
    render();
    return document.getElementById('search')?.scrollIntoView({ block: 'nearest' });
  }
  [detail, rows] = [new Latest(), undefined];
  // While the worker is silent, the old list is all there is.
  if (failure !== SILENT) [failure, overview] = [undefined, new Latest()];
  await refresh();
  scrollTo(0, 0);
  const row = topic === undefined ? document.getElementById(`topic-${cameFrom}`) : null;
  (row ?? document.getElementById('heading'))?.focus();
}

function onKey(event: KeyboardEvent): void {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  // A menu that is open takes its own Escape, and the page sees none.
  if (key === 'Escape' && topic !== undefined) location.hash = listAddress();
  else if (target instanceof HTMLInputElement) {
    if (key === 'Enter' && target.id === 'search')
      document.querySelector<HTMLElement>('[aria-label=Subscriptions] tbody a')?.click();
  } else if (key === '/' && topic === undefined) {
    event.preventDefault();
    document.getElementById('search')?.focus();
  }
}

document.addEventListener('click', ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  const isBelowList = target.id.endsWith('-bottom') && target.ariaDisabled !== 'true';
  onChoice(target.name, target.value);
  if (isBelowList) document.getElementById('search')?.scrollIntoView();
});
document.addEventListener('input', ({ target }) => {
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) onChoice(target.name, target.value);
});
document.addEventListener('keydown', onKey);
document.addEventListener('visibilitychange', refreshIfWatched);
addEventListener('hashchange', () => void onAddressChange());
// A frozen worker takes the request and never answers, so the warning can't wait for a failure.
setInterval(() => doubt() !== shownDoubt && render(), WATCH_MS);
restoreTheme();
render();
void refresh();
