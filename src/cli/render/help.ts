import { definitionOf, flagOf, type Key, SECTIONS, variableOf } from '../../settings/schema';
import type { Command } from '../command';
import { type CommandEntry, COMMANDS } from '../commands';
import { wrap } from './text';

type Row = readonly [term: string, text: string];

const LINE_LENGTH = 100;

const GENERAL_FLAGS: readonly Row[] = [
  ['-c, --config FILE', 'A YAML or JSON file of settings. Also CONFIG_FILE.'],
  ['-l, --log-level LEVEL', 'trace, debug, info, warn, error, fatal or silent.'],
  ['--SETTING VALUE', 'Any setting, such as --window-size 10s. "kafkaaggregator help settings" lists them.'],
  ['-h, --help', 'Show help.'],
  ['-V, --version', 'Show the version.'],
];

/** The settings that are usually given as flags of a command. */
const USUAL_SETTINGS: Readonly<Record<string, readonly Key[]>> = {
  worker: ['broker', 'registry_url', 'topic_regex', 'window_size', 'operations', 'http_port'],
  plan: ['broker', 'registry_url', 'topic_regex', 'window_size', 'operations'],
  'init-example': ['ntopics', 'nfields', 'topic_partitions'],
  produce: ['frequency', 'max_messages'],
};

export function overviewHelp(): string[] {
  const commands = COMMANDS.map(({ name, headline, aliases }): Row => {
    return [name, aliases ? `${headline} Also: ${aliases.join(', ')}.` : headline];
  });
  return [
    'Downsamples Kafka telemetry: statistics of every numeric field in time windows.',
    '',
    'Usage: kafkaaggregator COMMAND [FLAGS]',
    ...section('Commands', [...commands, ['help [COMMAND]', 'Show help for a command, or for "settings".']]),
    ...section('Flags', GENERAL_FLAGS),
    '',
    'Exit codes: 0 done, 1 failed, 2 wrong usage or settings.',
  ];
}

/** Without `command`, which failed to load, the help lacks its operands and options. */
export function commandHelp(entry: CommandEntry, command: Command | undefined): string[] {
  const options = Object.entries(command?.options ?? {}).map(([name, { type, placeholder, help }]): Row => {
    return [type === 'boolean' ? `--${name}` : `--${name} ${placeholder ?? 'VALUE'}`, help];
  });
  const settings = (USUAL_SETTINGS[entry.name] ?? []).map((key): Row => [`${flagOf(key)} VALUE`, summaryOf(key)]);
  return [
    ...wrap(command?.summary ?? entry.headline, LINE_LENGTH),
    '',
    ['Usage: kafkaaggregator', entry.name, ...(command?.operands ?? []), '[FLAGS]'].join(' '),
    ...section('Flags', [...options, ...settings, ...GENERAL_FLAGS]),
  ];
}

export function settingsHelp(): string[] {
  const entryOf = (key: Key): string[] => [
    `  ${flagOf(key)}, ${variableOf(key)}`,
    ...wrap(`${summaryOf(key)} Allowed: ${definitionOf(key).format.allowed}.`, LINE_LENGTH - 6).map(
      (line) => `      ${line}`,
    ),
  ];
  return [
    'A flag overrides a variable, which overrides the file. In the file, --window-size is window_size.',
    'Only the file can hold "rules": a list of entries with a topic_regex and any of the settings under',
    'Topics, Windows, and Fields and statistics. It may also hold "overrides": such entries that make',
    'no output, and change every output of the topics that they match.',
    ...SECTIONS.flatMap(({ title, keys }) => ['', `${title}:`, ...keys.flatMap(entryOf)]),
  ];
}

function summaryOf(key: Key): string {
  const definition = definitionOf(key);
  const fallback = definition.default ?? definition.defaultText;
  return `${definition.doc}${fallback === undefined ? '' : ` Default: ${fallback}.`}`.replaceAll('`', '');
}

function section(title: string, rows: readonly Row[]): string[] {
  const width = Math.max(...rows.map(([term]) => term.length));
  const lines = rows.flatMap(([term, text]) =>
    wrap(text, LINE_LENGTH - width - 4).map((line, index) => `  ${(index === 0 ? term : '').padEnd(width)}  ${line}`),
  );
  return ['', `${title}:`, ...lines];
}
