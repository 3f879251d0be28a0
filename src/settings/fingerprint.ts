import { createHash } from 'node:crypto';
import type { Rule } from '../plan/rule';
import type { OverrideEntry } from './overrides';
import { type Key, RULE_KEYS } from './schema';
import { Findings } from './settings-error';
import { Values } from './values';

/** These change no row. */
const IGNORED_KEYS: readonly string[] = [
  'name',
  'mutedNotices',
  'ambiguities',
  'inheritedSettings',
  'snapshotIntervalMs',
  'effectiveSettings',
  'overriding',
];
const IGNORED_SETTINGS: readonly Key[] = ['muted_notices', 'snapshot_interval'];

function textOf(value: unknown): string {
  if (value instanceof RegExp) return String(value);
  const isMap = typeof value === 'object' && value !== null && !Array.isArray(value);
  return JSON.stringify(isMap ? Object.entries(value).sort() : value);
}

function settingsText(values: Values, keys: readonly Key[]): string[] {
  return keys
    .filter((key) => !IGNORED_SETTINGS.includes(key))
    .map((key) => {
      const sizes =
        key === 'window_size' &&
        values
          .get(key)
          .map(({ ms, months, isInWeeks }) => [ms, months, isInWeeks].join())
          .sort();
      return `${key}=${textOf(sizes || values.get(key))}`;
    });
}

/** An override can bring out a setting that has no effect on the rule alone, such as a `timestamp_unit`. */
function overridesText(entries: readonly Values[], overrides: readonly OverrideEntry[]): string[] {
  const ofOverrides = overrides
    .filter(({ keys }) => keys.some((key) => !IGNORED_SETTINGS.includes(key as Key)))
    .map(({ values }) =>
      settingsText(
        values,
        RULE_KEYS.filter((key) => values.isSet(key)),
      ).join(),
    );
  if (ofOverrides.length === 0) return [];
  const defaults = new Set(settingsText(new Values(RULE_KEYS, [], new Findings()), RULE_KEYS));
  const ofEntries = entries.map((values) =>
    settingsText(values, RULE_KEYS)
      .filter((text) => !defaults.has(text))
      .join(),
  );
  return [...ofEntries.sort(), ...ofOverrides];
}

/**
 * Equal for equal rules, in any order or spelling, under equal overrides in the same order. Only what differs from
 * `defaults` counts, so that a release with more settings gives the same fingerprint to the same file.
 */
export function fingerprintOf(
  rules: readonly Rule[],
  defaults: Rule,
  entries: readonly Values[],
  overrides: readonly OverrideEntry[],
): string {
  const texts = rules.map((rule) =>
    (Object.keys(rule) as (keyof Rule)[])
      .filter((key) => !IGNORED_KEYS.includes(key) && textOf(rule[key]) !== textOf(defaults[key]))
      .map((key) => `${key}=${textOf(rule[key])}`)
      .sort()
      .join(),
  );
  const text = [...texts.sort(), ...overridesText(entries, overrides)].join('\n');
  return createHash('sha256').update(text).digest('hex').slice(0, 12);
}
