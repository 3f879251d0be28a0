import { fitsAnyGlob } from '../core/text/glob';
import { closest, didYouMean } from '../core/text/suggest';
import type { Override, Rule } from './rule';

export function overridesOf(rules: readonly Rule[]): readonly Override[] {
  return rules.at(0)?.overriding?.overrides ?? [];
}

export function selects(entry: Pick<Override, 'topicRegex' | 'excludedTopics'>, topic: string): boolean {
  return entry.topicRegex.test(topic) && !fitsAnyGlob(entry.excludedTopics, topic);
}

/** The rules that make the topic's outputs, with the overrides that match it applied. */
export function rulesFor(topic: string, rules: readonly Rule[]): Rule[] {
  const selecting = rules.filter((rule) => selects(rule, topic));
  const matching = overridesOf(selecting).filter((override) => selects(override, topic));
  return matching.length === 0 ? selecting : selecting.flatMap((rule) => rule.overriding?.apply(matching) ?? rule);
}

/** The rules, and then what each becomes under each override that sets one of `keys`, whatever topics there are. */
export function withVariants(rules: readonly Rule[], keys: readonly string[]): Rule[] {
  const setting = overridesOf(rules).filter((override) => override.keys.some((key) => keys.includes(key)));
  return [
    ...rules,
    ...setting.flatMap((override) => rules.flatMap((rule) => rule.overriding?.apply([override]) ?? [])),
  ];
}

/** By the source that was most likely meant, or else the first, a message for each override that matches none. */
export function unusedOverridesOf(sources: readonly string[], rules: readonly Rule[]): Map<string, string[]> {
  const messages = new Map<string, string[]>();
  for (const override of sources.length > 0 ? overridesOf(rules) : []) {
    if (override.mayBeUnused || sources.some((topic) => selects(override, topic))) continue;
    const text = override.topicRegex.source.replace(/^\^\(\?:(.*)\)$/, '$1');
    const meant = closest(text.replace(/[\\^$]/g, ''), sources);
    const topic = meant ?? sources.reduce((first, other) => (other < first ? other : first));
    const message =
      `The topic_regex of ${override.name} (${text}) matches no source topic, so it has no effect.${didYouMean(meant)} ` +
      'It is matched from the start of the name, and only among the topics that a rule selects. Correct it, or give ' +
      'it muted_notices: [unmatched_name] if its topics are yet to come.';
    messages.set(topic, [...(messages.get(topic) ?? []), message]);
  }
  return messages;
}
