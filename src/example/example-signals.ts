import type { FieldSettings } from '../core/signals/signal-settings';
import type { Settings } from '../settings/settings';
import { ANGLE_FIELD, COUNTER_FIELD } from './example-topics';

/** Adds a counter and an angle to the example, and tells the rules of them. The user's own entries come first. */
export function withSignals(given: Settings): Settings {
  const entries: FieldSettings[] = [
    { match: [COUNTER_FIELD], kind: 'counter' },
    { match: [ANGLE_FIELD], kind: 'angle' },
  ];
  const rules = given.rules.map((rule) => ({
    ...rule,
    signals: { ...rule.signals, fields: [...(rule.signals?.fields ?? []), ...entries] },
  }));
  return { ...given, rules, example: { ...given.example, hasSignals: true } };
}
