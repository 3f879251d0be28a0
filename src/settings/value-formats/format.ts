/** A value as it was written. Numbers in files arrive as their text too, so that every source is read alike. */
export type Raw = string | readonly string[];

/** What the Helm chart checks of a value, or of each item of a list. All that the format accepts must pass. */
export interface Outline {
  /** For the whole text, in any letter case, and in the syntax that Go shares. It passes whatever the bounds are. */
  readonly pattern?: string;
  /** A number within the bounds passes too. Those of a duration are in milliseconds. */
  readonly number?: 'whole' | 'decimal' | 'duration';
  readonly min?: number;
  readonly max?: number;
}

/** Turns what was written into a value, wholly or not at all. */
export interface Format<T> {
  /** What is allowed, to follow "Allowed:" in a message. */
  readonly allowed: string;
  /** The YAML form that it takes besides a single value. */
  readonly collection?: 'list' | 'map' | 'tree';
  readonly outline?: Outline;
  /** Throws `Refusal`. */
  parse(raw: Raw): T;
  /** For a value that it accepts: a sentence on how that may be misunderstood. */
  readonly doubt?: (text: string) => string | undefined;
  /** Hides the part of a value that may be secret. */
  mask?(text: string): string;
}

/** The message is a sentence on what is wrong, or empty where saying what is allowed is enough. */
export class Refusal extends Error {}

/** The way into a nested value. */
export type Path = readonly (string | number)[];

/** All that is wrong inside a nested value. */
export class NestedRefusal extends Refusal {
  constructor(readonly problems: readonly { readonly path: Path; readonly message: string }[]) {
    super(problems.map(({ message }) => message).join(' '));
  }
}

export function scalarFormat<T>(allowed: string, parse: (text: string) => T, outline?: Outline): Format<T> {
  return { allowed, outline, parse: (raw) => parse(singleValueOf(raw).trim()) };
}

export function singleValueOf(raw: Raw): string {
  if (typeof raw !== 'string') throw new Refusal('It takes one value, not a list.');
  return raw;
}
