import { createHash } from 'node:crypto';
import type { Rule } from '../plan/rule';

/** These change no row. */
const IGNORED_KEYS: readonly string[] = [
  'name',
  'mutedNotices',
  'ambiguities',
  'inheritedSettings',
  'snapshotIntervalMs',
];

function textOf(value: unknown): string {
  if (value instanceof RegExp) return String(value);
  const isMap = typeof value === 'object' && value !== null && !Array.isArray(value);
  return JSON.stringify(isMap ? Object.entries(value).sort() : value);
}

/**
 * Equal for equal rules, in any order or spelling. Only what differs from `defaults` counts, so that a release with
 * more settings gives the same fingerprint to the same file.
 */
export function fingerprintOf(rules: readonly Rule[], defaults: Rule): string {
  const texts = rules.map((rule) =>
    (Object.keys(rule) as (keyof Rule)[])
      .filter((key) => !IGNORED_KEYS.includes(key) && textOf(rule[key]) !== textOf(defaults[key]))
      .map((key) => `${key}=${textOf(rule[key])}`)
      .sort()
      .join(),
  );
  return createHash('sha256').update(texts.sort().join('\n')).digest('hex').slice(0, 12);
}
