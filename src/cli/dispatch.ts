import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../core/fault';
import type { Environment } from '../settings/environment';
import { shownName } from '../settings/given';
import { loadSettings, SettingsError } from '../settings/load';
import { redact } from '../settings/redact';
import type { Settings } from '../settings/settings';
import { closest, didYouMean } from '../core/text/suggest';
import { type Arguments, operandsFor, parseArguments } from './arguments';
import type { Closable, Command, Invocation } from './command';
import { UsageError } from '../services/usage-error';
import { type CommandEntry, commandNamed, COMMANDS } from './commands';
import { commandHelp, overviewHelp, settingsHelp } from './render/help';
import { printable } from './render/text';

/** The process, as a command line sees it. */
export interface Terminal {
  readonly env: Environment;
  readonly signal: AbortSignal;
  readonly print: (line: string) => void;
  readonly printError: (line: string) => void;
}

/** A command's module, or why it can't be loaded. That is told only after help and the settings have had their turn. */
type Loaded = { readonly command: Command } | { readonly command: undefined; readonly failure: string };

/** One run of the program, from its arguments to its exit code. */
export class Dispatch {
  private secrets: readonly string[] = [];
  private commandName: string | undefined;

  constructor(private readonly terminal: Terminal) {}

  async run(argv: readonly string[]): Promise<number> {
    try {
      await this.dispatch(argv);
      return 0;
    } catch (error) {
      this.complain(messageOf(error));
      if (error instanceof UsageError) {
        this.terminal.printError(`See "kafkaaggregator ${this.commandName ? `${this.commandName} ` : ''}--help".`);
      }
      return error instanceof UsageError || error instanceof SettingsError ? 2 : 1;
    }
  }

  /** Prints to standard error, without secrets. The text may quote a message or a schema. */
  complain(text: string): void {
    const lines = redact(text, this.secrets).split('\n');
    this.terminal.printError(`kafkaaggregator: ${lines.map(printable).join('\n')}`);
  }

  private async dispatch(argv: readonly string[]): Promise<void> {
    const { words, wantsHelp, wantsVersion } = parseArguments(argv);
    if (wantsVersion) return this.terminal.print(packageVersion());
    if (words[0] === 'help') return this.help(words.at(1));
    // Before the command is known, the value of a flag that is its own or misspelt looks like a word too.
    const name = words.find((word) => commandNamed(word) !== undefined) ?? words.at(0);
    if (wantsHelp) return this.help(name);
    if (name === undefined) {
      overviewHelp().forEach((line) => this.terminal.printError(line));
      throw new UsageError('Name a command.');
    }

    const entry = entryFor(name);
    this.commandName = entry.name;
    // A worker reloads on this signal, so it must not end one that is still starting.
    if (entry.name === 'worker') process.once('SIGHUP', () => undefined);
    const loaded = load(entry);
    const parsed = parseArguments(argv, loaded.command?.options);
    if (loaded.command === undefined) {
      const flags = Object.entries(parsed.flags).filter(([, value]) => value !== '');
      this.settingsFrom({ ...parsed, flags: Object.fromEntries(flags) });
      throw new Error(loaded.failure);
    }
    if (parsed.problems.length > 0) throw new UsageError(parsed.problems.join(' '));
    const settings = this.settingsFrom(parsed);
    if (parsed.words[0] !== name) throw new UsageError(`There is no command ${shownName(parsed.words[0] ?? '')}.`);
    const operands = operandsFor(name, loaded.command, parsed.words.slice(1));
    checkKafkaProperties(settings);
    // A worker logs the notices itself, as JSON like the rest of its output.
    if (!['worker', 'demo'].includes(entry.name) && ['trace', 'debug', 'info', 'warn'].includes(settings.logLevel)) {
      settings.notices.forEach((notice) => this.complain(notice));
    }
    const { signal, print } = this.terminal;
    const resources: Closable[] = [];
    const own: Invocation['own'] = (resource) => {
      resources.unshift(resource);
      return resource;
    };
    try {
      await loaded.command.run({ settings, options: parsed.options, operands, signal, print, own });
    } finally {
      for (const resource of resources) await resource.close();
    }
  }

  private settingsFrom({ flags, configFile, ignored }: Arguments): Settings {
    const settings = loadSettings({ env: this.terminal.env, flags, configFile });
    this.secrets = settings.secrets;
    if (ignored.length === 0) return settings;
    return { ...settings, notices: [...settings.notices, `Accepted and ignored: ${ignored.join(', ')}.`] };
  }

  private help(subject: string | undefined): void {
    const printAll = (lines: readonly string[]): void => this.terminal.print(lines.join('\n'));
    if (subject === undefined) return printAll(overviewHelp());
    if (subject === 'settings') return printAll(settingsHelp());
    const entry = entryFor(subject);
    const loaded = load(entry);
    printAll(commandHelp(entry, loaded.command));
    if (loaded.command === undefined) this.complain(`The command's own flags are not shown. ${loaded.failure}`);
  }
}

function entryFor(name: string): CommandEntry {
  const entry = commandNamed(name);
  if (entry) return entry;
  const names = COMMANDS.map((each) => each.name);
  throw new UsageError(`There is no command ${shownName(name)}.${didYouMean(closest(name, names))}`);
}

function load(entry: CommandEntry): Loaded {
  try {
    return { command: entry.load() };
  } catch (error) {
    const [reason] = messageOf(error).split('\n');
    const failure =
      `Cannot load ${entry.name}: ${reason} ` +
      'If the Kafka addon is missing or was built for another Node.js, run "npm run setup" or install again.';
    return { command: undefined, failure };
  }
}

/** Only librdkafka knows its properties, so this comes last, when the addon is known to load. */
function checkKafkaProperties(settings: Settings): void {
  if (Object.keys(settings.kafka.properties).length === 0) return;
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- See commands.ts.
  const kafka = require('../adapters/kafka/client-config') as typeof import('../adapters/kafka/client-config');
  const problems = kafka.problemsWithProperties(settings.kafka.properties);
  if (problems.length > 0) throw new SettingsError(problems.map((problem) => `kafka_properties: ${problem}`));
}

function packageVersion(): string {
  return (JSON.parse(readFileSync(join(__dirname, '../../package.json'), 'utf8')) as { version: string }).version;
}
