import type { Path, Raw } from './value-formats/format';
import { MASK, redact } from './redact';
import { definitionOf, type Key } from './schema';

/** A value as someone wrote it, and where. */
export interface Given {
  readonly raw: Raw;
  /** `default`, `flag`, `variable`, `file`, or the entry that it is in, such as `rules[0]`. */
  readonly source: string;
  /** Such as `variable WINDOW_SIZE` or `config.yaml, line 3`. */
  readonly origin: string;
  /** For a nested value in a file: the rule that it is in, and the place of a part of it. */
  readonly rule?: string;
  readonly placeOf?: (path: Path) => string;
}

/** The values of one source: the flags, the environment, the file or a rule in it. */
export type Layer = ReadonlyMap<Key, Given>;

const MAX_SHOWN_LENGTH = 200;

export function isEmpty(raw: Raw): boolean {
  return [raw].flat().every((text) => text.trim() === '');
}

/** Whether the value overrides those of the layers below. An empty one is mostly a template's unfilled blank. */
export function counts(key: Key, raw: Raw): boolean {
  return !isEmpty(raw) || definitionOf(key).emptyIsNone === 'always';
}

/** Such as `window_size = "1,5" (variable WINDOW_SIZE)`, without secrets. */
export function describeGiven(key: Key, given: Given): string {
  return `${key} = ${shownValue(key, given.raw)} (${given.origin})`;
}

/** A name that is no setting. A missing space or colon may have joined a secret to it, so only its first word. */
export function shownName(name: string): string {
  return /^[\w.-]{0,80}/.exec(name.trim())?.[0] || '?';
}

/** The value on one line, without secrets, and cut to a length. */
export function valueText(key: Key, raw: Raw, maxLength: number): string {
  const { sensitive, format } = definitionOf(key);
  const text = [raw].flat().join(', ');
  if (sensitive || text.includes('-----BEGIN')) return MASK;
  const masked = redact(format.mask?.(text) ?? text, []);
  const shown = masked.length > maxLength ? `${masked.slice(0, maxLength)}...` : masked;
  // Not JSON: doubled backslashes would misquote a regex.
  return shown.replace(/\p{C}/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

function shownValue(key: Key, raw: Raw): string {
  const text = valueText(key, raw, MAX_SHOWN_LENGTH);
  if (text === MASK) return MASK;
  return typeof raw === 'string' ? `"${text}"` : `[${text}]`;
}
