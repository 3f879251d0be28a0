import { groupNamesOf, placeholdersOf } from '../plan/rename';
import type { Surroundings } from '../plan/suggest/config-text';
import type { Line, LineValue } from '../plan/suggest/lines';
import type { Raw } from './value-formats/format';
import { definitionOf, EXAMPLE_KEYS, IGNORED_KEYS, type Key, RULE_KEYS, variableOf } from './schema';
import type { Settings } from './settings';
import { NO_REGISTRY_URL } from './value-formats/addresses';

/** These describe the messages, so `suggest` finds them afresh. Each has the value that switches it off. */
const AFRESH: Partial<Record<Key, LineValue>> = {
  explode: '',
  where: {},
  timestamp_field: '',
  timestamp_format: '',
  group_by: [],
  max_concurrency: 1,
  included_field_names: [],
  excluded_field_names: [],
  pooled_field_names: [],
  fields: [],
};
const NOT_KEPT: readonly Key[] = ['topic_regex', 'timestamp_unit', 'log_level', ...EXAMPLE_KEYS, ...IGNORED_KEYS];

/** A user name is often an API key. */
function isSecret(key: Key, raw: Raw): boolean {
  const { sensitive, format } = definitionOf(key);
  const hidesPart = (text: string): boolean => (format.mask?.(text) ?? text) !== text || text.includes('-----BEGIN');
  return sensitive === true || key.endsWith('_username') || [raw].flat().some(hidesPart);
}

/** What a suggested file takes over from these settings, so that it works as they do. */
export function surroundingsOf({ given, rules, sourceRegistry, internalRegistry }: Settings): Surroundings {
  const bareUrls: Partial<Record<Key, string>> = {
    registry_url: sourceRegistry.url,
    internal_registry_url: internalRegistry.url,
  };
  const kept: Line[] = [];
  const withheld: string[] = [];
  const undone: Line[] = [];
  for (const [key, { raw, source }] of given) {
    const off = AFRESH[key];
    if (off !== undefined && source !== 'file')
      undone.push({ key, value: off, why: `undoes your ${source}, which these messages don't call for` });
    if (off !== undefined || NOT_KEPT.includes(key)) continue;
    if (isSecret(key, raw)) withheld.push(variableOf(key));
    const value = isSecret(key, raw) ? bareUrls[key] : raw;
    if (value !== undefined) kept.push({ key, value, why: '' });
  }
  if (internalRegistry.url === NO_REGISTRY_URL && !given.has('output_format')) {
    kept.push({ key: 'output_format', value: 'json', why: 'Avro needs a registry' });
  }
  const [{ topicRegex, topicRenameFormat }] = rules;
  const usesGroups =
    given.has('topic_rename_format') &&
    placeholdersOf(topicRenameFormat).some((name) => groupNamesOf(topicRegex).includes(name));
  return {
    kept,
    keptOfRules: kept.filter(({ key }) => (RULE_KEYS as readonly string[]).includes(key)),
    withheld,
    undone,
    // The outputs' names need the groups of the user's regex.
    regexPrefix: usesGroups ? `(?=${topicRegex.source})` : '',
  };
}
