import { WINDOW_SIZE, windowSizeText } from '../plan/rename';
import type { Rule } from '../plan/rule';
import { checkedRules } from './checked-rules';
import type { ConfigFile } from './config-file';
import { effectiveSettingsOf } from './effective-settings';
import { fingerprintOf } from './fingerprint';
import type { Layer } from './given';
import { checkOverrides } from './override-checks';
import { merged, type OverrideEntry, readOverrides } from './overrides';
import { type Key, RULE_KEYS } from './schema';
import { Findings } from './settings-error';
import { Values } from './values';

/** An entry of `rules`, or the top level when there are none. */
interface RuleEntry {
  readonly name: string | undefined;
  readonly layers: readonly Layer[];
  readonly values: Values;
}

/** A rule for each window size of each entry, with `top` for defaults, or of the top level if there is no entry. */
export function buildRules(
  top: Values,
  topLayers: readonly Layer[],
  file: ConfigFile,
): { rules: Rule[]; fingerprint: string } {
  if (file.rules.length > 0 && top.isSet('topic_regex')) {
    top.findings.notices.add(`${top.describe('topic_regex')} has no effect: each rule has its own.`);
  }
  const overrides = readOverrides(file.overrides, top.findings);
  const entries = (file.rules.length > 0 ? file.rules : [undefined]).map((layer, index): RuleEntry => {
    const layers = layer ? [...topLayers, layer] : topLayers;
    return { name: layer && `rules[${index}]`, layers, values: new Values(RULE_KEYS, layers, top.findings) };
  });
  const firstOfOutput = new Map<string, Rule>();
  const rules = entries.flatMap((entry) => {
    const own = rulesOf(entry, entry.values, [], top, overrides);
    if (entry.layers.at(-1)?.has('topic_regex')) for (const rule of own) refuseTwin(rule, entry.values, firstOfOutput);
    return overrides.length > 0 ? withOverriding(own, entry, top, overrides) : own;
  });
  // A wrong value would show again in every combination.
  if (top.findings.faults.size === 0) checkOverrides(rules, top.findings);
  const [defaults] = checkedRules(new Values(RULE_KEYS, [], new Findings()), { name: undefined, groupId: '' });
  const values = entries.map((entry) => entry.values);
  return { rules, fingerprint: fingerprintOf(rules, defaults, values, overrides) };
}

function rulesOf(
  { name }: RuleEntry,
  values: Values,
  applied: readonly OverrideEntry[],
  top: Values,
  overrides: readonly OverrideEntry[],
): Rule[] {
  const { fields, ...context } = merged(applied);
  const rules = checkedRules(values, { name, groupId: top.get('group_id'), ...context });
  // It may be there for the topics that an override closes by group.
  if (overrides.some(({ keys }) => keys.includes('close_by'))) values.doubts.delete('max_lateness');
  const ruleKeys: readonly Key[] = RULE_KEYS;
  const ofWorker = [...top.doubts].filter(([key]) => !ruleKeys.includes(key));
  const isInherited = (key: Key): boolean => values.isSet(key) && values.givenFor(key).rule === undefined;
  return rules.map((rule, index) => ({
    ...rule,
    ambiguities: [...new Map([...values.doubts, ...ofWorker]).values()],
    inheritedSettings: name === undefined ? undefined : RULE_KEYS.filter(isInherited),
    effectiveSettings: effectiveSettingsOf(values, index, fields.givens),
    overrideOfField: fields.overrideOfName,
  }));
}

/** Which overrides meet on a topic is known only with its name, so they are applied on demand, once for each mix. */
function withOverriding(
  rules: readonly Rule[],
  entry: RuleEntry,
  top: Values,
  overrides: readonly OverrideEntry[],
): Rule[] {
  const byNames = new Map<string, readonly Rule[]>();
  const overridden = (applied: readonly OverrideEntry[], names: string): readonly Rule[] => {
    const findings = new Findings();
    const values = entry.values.under(
      applied.map(({ layer }) => layer),
      findings,
    );
    const made = rulesOf(entry, values, applied, top, overrides);
    const conflict = `${entry.name ?? 'the top level'} doesn't go with ${names}. ${[...findings.faults].join(' ')}`;
    return findings.faults.size > 0 ? made.map((rule) => ({ ...rule, conflict })) : made;
  };
  return rules.map((rule, index) => ({
    ...rule,
    overriding: {
      overrides,
      apply(applied: readonly OverrideEntry[]): readonly Rule[] {
        const names = applied.map(({ name }) => name).join(' and ');
        const all = byNames.get(names) ?? overridden(applied, names);
        byNames.set(names, all);
        if (!applied.some(({ keys }) => keys.includes('window_size'))) return [all[index]];
        return index === 0 ? all : [];
      },
    },
  }));
}

/** For rules that are sure to clash. Other clashes depend on the topics, and are found when those are. */
function refuseTwin(rule: Rule, values: Values, firstOfOutput: Map<string, Rule>): void {
  if (!values.areSound('topic_regex', 'topic_rename_format', 'window_size')) return;
  const format = rule.topicRenameFormat.replaceAll(`{${WINDOW_SIZE}}`, windowSizeText(rule));
  const signature = JSON.stringify([String(rule.topicRegex), rule.excludedTopics, format]);
  const twin = firstOfOutput.get(signature);
  if (!twin) return void firstOfOutput.set(signature, rule);
  const cure =
    format === rule.topicRenameFormat
      ? `Give each its own, or use {${WINDOW_SIZE}}.`
      : `Both have the window_size ${windowSizeText(rule)}. Take it out of one, or give each its own name.`;
  values.refuse('topic_rename_format', `${twin.name} and ${rule.name} would write to the same topics. ${cure}`);
}
