import { durationText } from '../../core/time/duration';
import { countText, entryOf, groupedBy, type Line, LIST_KEYS, type LineValue, type Proposal } from './lines';
import type { SuggestedOverride, SuggestedRule } from './merge';
import { commentLines, explained, flowText } from './yaml-text';

const MAX_LISTED_TOPICS = 200;
const MAX_LISTED_REASONS = 50;
const MAX_NAMES_OF_ENTRY = 6;
/** As a reader would meet them: what a sample is, its time, its series, its window, and its fields. */
const KEY_ORDER = [
  ...['explode', 'where', 'timestamp_field', 'timestamp_unit', 'timestamp_format', 'timestamp_zone'],
  ...[
    'ignore_kafka_timestamp',
    'group_by',
    'window_size',
    'window_expires',
    'close_by',
    'max_lateness',
    'row_timestamp',
  ],
  ...[
    'max_concurrency',
    'included_field_names',
    'excluded_field_names',
    'pooled_field_names',
    'fields',
    'muted_notices',
  ],
];

/** What the file takes over from the user's settings. */
export interface Surroundings {
  /** For the top level. */
  readonly kept: readonly Line[];
  /** Those of them that rules inherit. */
  readonly keptOfRules: readonly Line[];
  /** The variables of the secrets that the user gave. */
  readonly withheld: readonly string[];
  /** For each rule that doesn't set the key, since a variable would fill it. */
  readonly undone: readonly Line[];
  /** What each `topic_regex` begins with. */
  readonly regexPrefix: string;
}

export interface Suggestion {
  readonly rules: readonly SuggestedRule[];
  readonly overrides: readonly SuggestedOverride[];
  /** By topic, why it has no rule. */
  readonly leftOut: ReadonlyMap<string, string>;
}

/** Fields with one entry and one reason share a line. */
function condensed(lines: readonly Line[]): Line[] {
  const keyOf = (line: Line): string => {
    const entry = entryOf(line);
    return JSON.stringify([line.isOff, line.why, { ...entry, match: entry.match === '*' }]);
  };
  // The first entry that fits applies, so one in doubt has to be above those in force.
  const ordered = [...lines.filter((line) => line.isOff), ...lines.filter((line) => !line.isOff)];
  return groupedBy(ordered, keyOf).flatMap((same) =>
    Array.from({ length: Math.ceil(same.length / MAX_NAMES_OF_ENTRY) }, (_, index) => {
      const names = same
        .slice(index * MAX_NAMES_OF_ENTRY, (index + 1) * MAX_NAMES_OF_ENTRY)
        .map((line) => entryOf(line).match);
      return { ...same[0], value: { ...entryOf(same[0]), match: names.length > 1 ? names : names[0] } };
    }),
  );
}

function settingLines(key: string, lines: readonly Line[], indent: string): string[] {
  const whole = ({ value, why, isOff }: Line): string[] => explained(indent, `${key}: ${flowText(value)}`, why, isOff);
  if (!LIST_KEYS.includes(key)) return lines.flatMap(whole);
  const items = lines.filter(({ value }) => !Array.isArray(value));
  const empty = lines.find(({ value }) => Array.isArray(value));
  if (key !== 'fields' && lines.length === 1) return whole({ ...lines[0], value: [lines[0].value].flat() });
  const itemLines = (key === 'fields' ? condensed(items) : items).flatMap(({ value, why, isOff }) =>
    explained(`${indent}  `, `- ${flowText(value)}`, why, isOff),
  );
  const isInForce = items.some(({ isOff }) => !isOff);
  return [...(empty && !isInForce ? whole(empty) : [`${indent}${isInForce ? '' : '# '}${key}:`]), ...itemLines];
}

function entryLines(regex: string, lines: readonly Line[]): string[] {
  const settings = groupedBy(lines, ({ key }) => key).sort(
    (a, b) => KEY_ORDER.indexOf(a[0].key) - KEY_ORDER.indexOf(b[0].key),
  );
  return [`  - topic_regex: ${flowText(regex)}`, ...settings.flatMap((own) => settingLines(own[0].key, own, '    '))];
}

/** All that the rule of a proposal says. */
export function ruleLinesOf({ lines, windowSize, windowExpires }: Proposal, { kept, undone }: Surroundings): Line[] {
  const keptValueOf = (key: string): LineValue | undefined => kept.find((line) => line.key === key)?.value;
  const durations = Object.entries({ window_size: windowSize, window_expires: windowExpires })
    .filter(([key]) => keptValueOf(key) === undefined)
    .map(([key, { ms, why }]) => ({ key, value: durationText(ms), why }));
  const sets = (key: string): boolean => lines.some((line) => line.key === key && !line.isOff);
  // A rule's list replaces the top level's.
  const muted = sets('muted_notices') ? [keptValueOf('muted_notices') ?? []].flat() : [];
  return [
    ...undone.filter(({ key }) => !sets(key)),
    ...lines,
    ...durations,
    ...muted.map((value) => ({ key: 'muted_notices', value, why: 'as you gave it' })),
  ];
}

/** A file of one rule, for trying it. */
export function trialText(top: readonly Line[], regex: string, lines: readonly Line[]): string {
  const bare = lines.filter(({ isOff }) => !isOff).map((line) => ({ ...line, why: '' }));
  return [...top.map(({ key, value }) => `${key}: ${flowText(value)}`), 'rules:', ...entryLines(regex, bare)].join(
    '\n',
  );
}

function topicsText(topics: readonly string[], most: number): string {
  return topics.slice(0, most).join(', ') + (topics.length > most ? ` and ${topics.length - most} more` : '');
}

function leftOutLines(leftOut: Suggestion['leftOut']): string[] {
  const byReason = groupedBy(leftOut, ([, reason]) => reason).sort((a, b) => b.length - a.length);
  const rest = byReason.slice(MAX_LISTED_REASONS).flat();
  const listed = [
    ...byReason.slice(0, MAX_LISTED_REASONS),
    rest.map(([topic]) => [topic, 'for other reasons, which "suggest TOPIC" gives']),
  ];
  return listed.flatMap((same) =>
    same.length === 0
      ? []
      : [
          '',
          ...commentLines(`No rule for ${countText(same.length, 'topic')}: ${same[0][1]}`),
          ...commentLines(
            topicsText(
              same.map(([topic]) => topic),
              MAX_LISTED_TOPICS,
            ),
          ).map((line) => line.replace('#', '#  ')),
        ],
  );
}

/** The config file. `regexOf` gives the regex that fits just those topics. */
export function configText(
  { rules, overrides, leftOut }: Suggestion,
  surroundings: Surroundings,
  regexOf: (topics: readonly string[]) => string,
): string {
  const { kept, withheld, regexPrefix } = surroundings;
  const topicCount = rules.reduce((sum, { topics }) => sum + topics.length, 0);
  const entry = (topics: readonly string[], lines: readonly Line[], prefix: string): string[] => [
    ...(topics.length > 1
      ? commentLines(
          `${countText(topics.length, 'topic')} alike: ${topicsText(topics, 3)}. Figures are those of one of them.`,
          '  ',
        )
      : []),
    ...entryLines(prefix + regexOf(topics), lines),
  ];
  const section = (name: string, entries: readonly string[][]): string[] =>
    entries.flatMap((lines, index) => ['', ...(index === 0 ? [`${name}:`] : []), ...lines]);
  return [
    ...commentLines(
      `Suggested from the last messages of ${countText(topicCount + leftOut.size, 'topic')}: ${countText(rules.length, 'rule')} ` +
        `for ${countText(topicCount, 'topic')}. Read the reasons, and decide on the lines that are commented out. Then:`,
    ),
    '#   kafkaaggregator plan --strict --config THIS_FILE',
    '#   kafkaaggregator worker --config THIS_FILE',
    ...(kept.length + withheld.length > 0 ? ['', '# As you gave them.'] : []),
    ...kept.flatMap(({ key, value, why }) => explained('', `${key}: ${flowText(value)}`, why)),
    ...(withheld.length > 0
      ? commentLines(`Credentials are left out. Give these as variables: ${withheld.join(', ')}.`)
      : []),
    ...section(
      'rules',
      rules.map(({ topics, proposal }) => entry(topics, ruleLinesOf(proposal, surroundings), regexPrefix)),
    ),
    ...section(
      'overrides',
      overrides.map(({ topics, lines }) => entry(topics, lines, '')),
    ),
    ...leftOutLines(leftOut),
  ].join('\n');
}
