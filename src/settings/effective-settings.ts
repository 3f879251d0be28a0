import type { EffectiveSetting } from '../plan/effective-settings';
import { type Given, valueText } from './given';
import { definitionOf, type Key, RULE_KEYS } from './schema';
import type { Values } from './values';

const MAX_VALUE_LENGTH = 2000;

const DEFAULTS = new Map(
  RULE_KEYS.map((key): [Key, EffectiveSetting] => {
    const { default: fixed, defaultText = 'none' } = definitionOf(key);
    return [key, { key, value: fixed ?? defaultText.replaceAll('`', ''), source: 'default', origin: 'the default' }];
  }),
);

/** Each value is described once, however many rules and overrides have it. */
const described = new WeakMap<Given, EffectiveSetting>();

function describe(key: Key, given: Given): EffectiveSetting {
  const { raw, source, origin } = given;
  const setting = described.get(given) ?? {
    key,
    value: valueText(key, raw, MAX_VALUE_LENGTH).trim() || 'none',
    source,
    origin,
  };
  described.set(given, setting);
  return setting;
}

/** Of the output for one of the window sizes. `fieldsBefore` are those of the overrides. */
export function effectiveSettingsOf(
  values: Values,
  sizeIndex: number,
  fieldsBefore: readonly Given[],
): EffectiveSetting[] {
  return [...DEFAULTS].flatMap(([key, ofDefault]) => {
    const givens = [...(key === 'fields' ? fieldsBefore : []), ...(values.isSet(key) ? [values.givenFor(key)] : [])];
    if (givens.length === 0) return ofDefault;
    if (key !== 'window_size') return givens.map((given) => describe(key, given));
    return { ...describe(key, givens[0]), value: values.get(key)[sizeIndex].text };
  });
}
