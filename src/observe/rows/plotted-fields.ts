import type { OutputSpec } from '../../core/output-spec';
import { sampleOperationsOf, type FieldSettings, type SignalKind } from '../../core/signals/signal-settings';
import { isOperation, needsOrder } from '../../core/statistics/operations';
import { FieldSelection } from '../../formats/fields/field-names';

export interface SchemaField {
  readonly name: string;
  readonly type?: unknown;
  readonly units?: unknown;
  /** Only where the column's name doesn't end in it. */
  readonly sourceField?: unknown;
}

interface PlottedColumn {
  readonly name: string;
  /** For the share of a state, `share_<state>`. */
  readonly operation: string;
  readonly units: string | null;
}

export interface PlottedField {
  readonly kind: SignalKind;
  /** The length of an angle's range. */
  readonly period: number | null;
  readonly columns: PlottedColumn[];
  /** The columns that name a state. */
  readonly texts: PlottedColumn[];
}

function emptyField({ kind, range: [low, high] = [0, 360] }: FieldSettings): PlottedField {
  return { kind, period: kind === 'angle' ? high - low : null, columns: [], texts: [] };
}

/** The fields behind the columns `<operation>_<field>`. A state has all its shares, and each is also a field itself. */
export function plottedFields(fields: readonly SchemaField[], spec: OutputSpec): Map<string, PlottedField> {
  const selection = new FieldSelection(spec);
  const groups = selection.groupNames.map((name) => selection.groupColumnOf(name));
  // `p99_9_x` is p99_9 of x, not p99 of 9_x.
  const longestFirst = sampleOperationsOf(spec).sort((a, b) => b.length - a.length);
  const found = new Map<string, PlottedField>();
  for (const { name, type, units, sourceField } of fields) {
    const [word] = name.split('_');
    const isOfKind = name !== word && isOperation(word) && (spec.signals !== undefined || needsOrder(word));
    const own = longestFirst.find((candidate) => name.startsWith(`${candidate}_`)) ?? (isOfKind ? word : undefined);
    if (own === undefined || groups.includes(name)) continue;
    const stem = name.slice(own.length + 1);
    const source = typeof sourceField === 'string' ? sourceField : stem;
    const settings = selection.settingsOf([source]);
    const isText = JSON.stringify(type ?? '').includes('"string"');
    if (isText && settings.kind !== 'state') continue;
    const add = (fieldName: string, operation: string): void => {
      const field = found.get(fieldName) ?? emptyField(settings);
      (isText ? field.texts : field.columns).push({ name, operation, units: typeof units === 'string' ? units : null });
      found.set(fieldName, field);
    };
    const whole = settings.rename ?? source;
    if (own === 'share' && stem.startsWith(`${whole}_`)) add(whole, own + stem.slice(whole.length));
    add(stem, own);
  }
  return found;
}
