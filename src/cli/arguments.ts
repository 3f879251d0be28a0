import { truth } from '../settings/value-formats/words';
import { shownName } from '../settings/given';
import { definitionOf, keyNamed } from '../settings/schema';
import { closest, didYouMean } from '../core/text/suggest';
import type { Command, CommandOption } from './command';
import { UsageError } from '../services/usage-error';

export interface Arguments {
  /** What is neither a flag nor its value: the command's name, then its operands. */
  readonly words: readonly string[];
  readonly options: Readonly<Record<string, string | boolean>>;
  /** The settings, and the flags that nothing knows, so that one message names them with the other faults. */
  readonly flags: Readonly<Record<string, string>>;
  readonly configFile: string | undefined;
  readonly wantsHelp: boolean;
  readonly wantsVersion: boolean;
  /** Flags of kafka-aggregator that have no meaning here. */
  readonly ignored: readonly string[];
  /** Wrong usage, held back so that `--help` still works. */
  readonly problems: readonly string[];
}

type Options = Readonly<Record<string, CommandOption>>;

/** Short forms, and the names that Faust gave to what are settings here. */
const LONG_NAMES = new Map([
  ['-h', 'help'],
  ['-V', 'version'],
  ['-c', 'config'],
  ['--config-file', 'config'],
  ['-l', 'log-level'],
  ['--loglevel', 'log-level'],
  ['-p', 'http-port'],
  ['--web-port', 'http-port'],
  ['-b', 'http-host'],
  ['--web-bind', 'http-host'],
  ['-A', 'app'],
  ['-D', 'datadir'],
  ['-L', 'loop'],
  ['-q', 'quiet'],
]);

const FAUST_SWITCHES = ['with-web', 'debug', 'no-debug', 'quiet', 'no-quiet', 'color', 'no-color'];
const FAUST_OPTIONS = ['app', 'datadir', 'loop', 'web-host', 'web-transport', 'blocking-timeout', 'console-port'];

/**
 * Flags may stand before or after the command. Node's `parseArgs` doesn't serve: it must know every spelling of every
 * flag beforehand, refuses `--max-messages -1`, and stops at the first fault.
 */
export function parseArguments(argv: readonly string[], commandOptions: Options = {}): Arguments {
  const rest = [...argv];
  const words: string[] = [];
  const options: Record<string, string | boolean> = {};
  const flags = new Map<string, string>();
  const general = new Map<string, string>();
  const ignored: string[] = [];
  const problems: string[] = [];

  for (let argument = rest.shift(); argument !== undefined; argument = rest.shift()) {
    if (argument === '--') words.push(...rest.splice(0));
    else if (isFlag(argument)) readFlag(argument);
    else words.push(argument);
  }
  return {
    words,
    options,
    flags: Object.fromEntries(flags),
    configFile: general.get('config'),
    wantsHelp: general.has('help'),
    wantsVersion: general.has('version'),
    ignored,
    problems,
  };

  function readFlag(argument: string): void {
    const { written, attached } = splitFlag(argument);
    const name = LONG_NAMES.get(written) ?? written.replace(/^--?/, '');
    const key = keyNamed(name);
    const nextIsValue = rest.length > 0 && !isFlag(rest[0]) && rest[0] !== '--';
    const value = (): string => {
      const found = attached ?? (nextIsValue ? rest.shift() : undefined);
      if (found === undefined) problems.push(`${written} needs a value. One that begins with - goes after an = sign.`);
      return found ?? '';
    };

    if (Object.hasOwn(commandOptions, name)) {
      const isSwitch = commandOptions[name].type === 'boolean';
      if (isSwitch && attached !== undefined) problems.push(`${written} takes no value.`);
      options[name] = isSwitch || value();
    } else if (name === 'help' || name === 'version') {
      general.set(name, '');
    } else if (name === 'config') {
      general.set(name, value());
    } else if (key !== undefined) {
      const standsAlone = definitionOf(key).format === truth && attached === undefined && !isTruth(rest[0]);
      flags.set(key, standsAlone ? 'true' : value());
    } else if (name === 'without-web') {
      // It was given so that several workers could share a host, which a free port allows too.
      flags.set('http_port', '0');
    } else if (FAUST_SWITCHES.includes(name) || FAUST_OPTIONS.includes(name)) {
      if (FAUST_OPTIONS.includes(name)) value();
      ignored.push(written);
    } else {
      const like = closest(name, Object.keys(commandOptions));
      if (like === undefined && written.startsWith('--')) flags.set(name, '');
      else problems.push(`There is no flag ${shownName(written)}.${didYouMean(like && `--${like}`)}`);
    }
  }
}

/** The operands after the command's name, if their number is right. */
export function operandsFor(name: string, command: Command, given: readonly string[]): readonly string[] {
  const expected = command.operands ?? [];
  const required = expected.filter((operand) => !operand.startsWith('['));
  if (given.length < required.length) throw new UsageError(`${name} needs ${required.slice(given.length).join(' ')}.`);
  if (given.length > expected.length) {
    // The surplus isn't quoted: it may be the second half of a password with a space in it.
    const takes = expected.length === 0 ? 'no operands' : `only ${expected.join(' ')}`;
    throw new UsageError(`${name} takes ${takes}, but got ${given.length}. Put a value with spaces or a * in quotes.`);
  }
  return given;
}

function isFlag(argument: string): boolean {
  return /^--?[a-z]/i.test(argument);
}

/** `--name=value`, and `-lvalue` for the short forms. */
function splitFlag(argument: string): { written: string; attached: string | undefined } {
  const match = /^(--[^=]+)=(.*)$/s.exec(argument) ?? /^(-[lpbcADL])=?(.+)$/s.exec(argument);
  return { written: match?.[1] ?? argument, attached: match?.[2] };
}

function isTruth(argument: string | undefined): boolean {
  try {
    truth.parse(argument ?? '');
    return true;
  } catch {
    return false;
  }
}
