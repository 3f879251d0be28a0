/** Every choice of what to show, with its default. The address holds the others, so reloads and links keep them. */
const DEFAULTS = {
  search: '',
  sort: 'health',
  reversed: '',
  page: '1',
  span: '5m',
  run: 'latest',
  output: '',
  key: '',
  field: '',
  element: '',
  statistic: '',
  settings: '',
};

export type ChoiceName = keyof typeof DEFAULTS;
export type Choices = Readonly<Record<ChoiceName, string>>;

export const ROW_CHOICES: readonly ChoiceName[] = ['output', 'key', 'field', 'element'];
/** The others belong to one topic. */
const CARRIED: readonly ChoiceName[] = ['search', 'sort', 'reversed', 'page', 'span'];
const NAMES = Object.keys(DEFAULTS) as ChoiceName[];

export function isChoiceName(name: string): name is ChoiceName {
  return Object.hasOwn(DEFAULTS, name);
}

export function topicInAddress(): string | undefined {
  // Kafka's topic names need no escapes, so whatever has any is looked up as it is, and not found.
  return /^#\/topic\/([^?]+)/.exec(location.hash)?.[1];
}

function choicesInAddress(): Choices {
  const query = new URLSearchParams(/\?(.*)$/.exec(location.hash)?.[1]);
  if (!/^\d{1,7}$/.test(query.get('element') ?? '')) query.delete('element');
  return Object.fromEntries(NAMES.map((name) => [name, query.get(name) ?? DEFAULTS[name]])) as Choices;
}

/** They are kept here too, since a browser refuses to change the address as often as someone may type. */
export let choices = choicesInAddress();

export function readAddress(): void {
  choices = choicesInAddress();
}

export function queryOf(given: Choices, names: readonly ChoiceName[]): string {
  const changed = names.filter((name) => given[name] !== DEFAULTS[name]);
  return changed.length > 0 ? `?${new URLSearchParams(changed.map((name) => [name, given[name]]))}` : '';
}

/** A choice is no step in the history, so Back leaves the topic. */
export function choose(changes: Partial<Choices>): void {
  choices = { ...choices, ...changes };
  const topic = topicInAddress();
  history.replaceState(null, '', `#/${topic === undefined ? '' : `topic/${topic}`}${queryOf(choices, NAMES)}`);
}

export function topicAddress(topic: string): string {
  return `#/topic/${encodeURIComponent(topic)}${queryOf(choices, CARRIED)}`;
}

export function listAddress(search?: string): string {
  return `#/${queryOf(search === undefined ? choices : { ...choices, search, page: DEFAULTS.page }, CARRIED)}`;
}
