import type { FieldSettings } from '../core/signals/signal-settings';
import type { Override } from '../plan/rule';
import type { Given, Layer } from './given';
import type { Key } from './schema';
import type { Findings } from './settings-error';
import { Values } from './values';

/** These choose the override's topics, and are not handed on to the rule. */
const SELECTING_KEYS: readonly Key[] = ['topic_regex', 'excluded_topics'];

export interface OverrideEntry extends Override {
  /** Only of the keys that it sets. */
  readonly values: Values;
  /** The values that replace the rule's, which those of `fields` don't. */
  readonly layer: Layer;
}

/** What some overrides give a rule besides their layers. */
interface Merged {
  readonly fieldsBefore: readonly FieldSettings[];
  readonly renameRegex: RegExp | undefined;
  readonly fields: { readonly givens: readonly Given[]; readonly overrideOfName: Map<string, string> | undefined };
}

export function readOverrides(layers: readonly Layer[], findings: Findings): OverrideEntry[] {
  return layers.map((layer, index) => {
    const name = `overrides[${index}]`;
    const values = new Values([...new Set<Key>(['topic_regex', ...layer.keys()])], [layer], findings);
    const keys = [...layer.keys()].filter((key) => !SELECTING_KEYS.includes(key));
    if (keys.length === 0) findings.notices.add(`${name} sets nothing, so it has no effect.`);
    return {
      name,
      topicRegex: values.get('topic_regex'),
      excludedTopics: values.get('excluded_topics') ?? [],
      keys,
      deadLetterTopic: values.get('dead_letter_topic'),
      mayBeUnused: values.get('muted_notices')?.includes('unmatched_name') ?? false,
      values,
      layer: new Map([...layer].filter(([key]) => keys.includes(key) && key !== 'fields')),
    };
  });
}

export function merged(applied: readonly OverrideEntry[]): Merged {
  const fieldsOf = ({ values }: OverrideEntry): FieldSettings[] => values.get('fields') ?? [];
  const withFields = applied.filter((override) => fieldsOf(override).length > 0);
  const names = withFields.flatMap((override) =>
    fieldsOf(override).flatMap(({ match }) => match.map((name) => [name, override.name] as const)),
  );
  // The first entry that fits a field applies, and the last override must win.
  const lastFirst = [...withFields].reverse();
  return {
    fieldsBefore: lastFirst.flatMap(fieldsOf),
    renameRegex: applied.findLast(({ keys }) => keys.includes('topic_rename_format'))?.topicRegex,
    fields: {
      givens: lastFirst.map(({ values }) => values.givenFor('fields')),
      overrideOfName: names.length > 0 ? new Map(names) : undefined,
    },
  };
}
