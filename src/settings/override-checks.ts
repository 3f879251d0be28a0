import { overridesOf, rulesFor, selects } from '../plan/overrides';
import type { Override, Rule } from '../plan/rule';
import { planTopics } from '../plan/topic-plans';
import type { Findings } from './settings-error';
import { spellsOneTopic } from './value-formats/python-regex';

/**
 * Refuses the overrides that are sure to be at fault. Whether two regexes share a topic can't be told in general, so
 * any other conflict is found with the topic's name, and holds that topic.
 */
export function checkOverrides(rules: readonly Rule[], findings: Findings): void {
  const overrides = overridesOf(rules);
  for (const override of overrides) {
    const fault = spellsOneTopic(override.topicRegex)
      ? faultOfTopic(override, rules)
      : conflictWithAll(override, overrides, rules);
    if (fault !== undefined) findings.faults.add(fault);
  }
}

function faultOfTopic(override: Override, rules: readonly Rule[]): string | undefined {
  const topic = override.topicRegex.source.replace(/\(\?:|[\\^$()[\]]/g, '');
  if (!selects(override, topic)) return undefined;
  // Applied already, so that planning doesn't go through all the other overrides.
  const applied = rulesFor(topic, rules);
  return planTopics([topic], applied, []).get(topic)?.fault?.message;
}

/** Another override may supply what this one needs, as a `group_by` for its `max_concurrency`. */
function conflictWithAll(override: Override, all: readonly Override[], rules: readonly Rule[]): string | undefined {
  const conflictOf = (rule: Rule, applied: readonly Override[]): string | undefined =>
    rule.overriding?.apply(applied).find((each) => each.conflict !== undefined)?.conflict;
  const entryConflictOf = (name: string | undefined, applied: readonly Override[]): string | undefined =>
    rules.flatMap((rule) => (rule.name === name ? (conflictOf(rule, applied) ?? []) : [])).at(0);
  const fitsAlone = (name: string | undefined): boolean => entryConflictOf(name, [override]) === undefined;
  const fits = (name: string | undefined): boolean =>
    fitsAlone(name) ||
    entryConflictOf(name, all) === undefined ||
    all.some(
      (other) =>
        entryConflictOf(
          name,
          all.filter((each) => each === other || each === override),
        ) === undefined,
    );
  const twin = rules.find((rule) => String(rule.topicRegex) === String(override.topicRegex) && !fits(rule.name));
  const fitsAny = rules.some(({ name }) => fitsAlone(name)) || rules.some(({ name }) => fits(name));
  const misfit = twin ?? (fitsAny ? undefined : rules[0]);
  return misfit && `For its topics, ${entryConflictOf(misfit.name, [override])}`;
}
