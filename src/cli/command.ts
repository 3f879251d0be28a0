import type { Settings } from '../settings/settings';

export interface CommandOption {
  readonly type: 'string' | 'boolean';
  readonly help: string;
  /** What `--help` shows for the value, such as `TIME`. */
  readonly placeholder?: string;
}

export interface Closable {
  close(): Promise<unknown> | void;
}

export interface Invocation {
  readonly settings: Settings;
  /** The command's own options. Any setting can be given as a flag too, and arrives in `settings`. */
  readonly options: Readonly<Record<string, string | boolean | undefined>>;
  readonly operands: readonly string[];
  /** Aborted by the first SIGINT or SIGTERM. */
  readonly signal: AbortSignal;
  /** Writes a line to standard output. */
  readonly print: (line: string) => void;
  /** Gives the resource back, and closes it when the command ends. Resources close in the reverse order. */
  readonly own: <T extends Closable>(resource: T) => T;
}

export interface Command {
  readonly summary: string;
  /** Such as `['TOPIC']`, or `['[TOPIC]']` for one that may be left out. */
  readonly operands?: readonly string[];
  readonly options?: Readonly<Record<string, CommandOption>>;
  /** The exit code is 0 when it resolves, 2 after a `UsageError` and 1 after any other error. */
  run(invocation: Invocation): Promise<void>;
}
