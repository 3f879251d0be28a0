import type { TimeField } from '../core/output-spec';
import type { Rule } from '../plan/rule';
import type { Values } from './values';

type FormatSettings = Pick<
  Rule,
  'timeField' | 'explode' | 'format' | 'hasNullableStatistics' | 'hasWindowBounds' | 'hasFieldDocs'
>;

function timeFieldOf(values: Values): TimeField | undefined {
  const name = values.get('timestamp_field');
  const [pattern, zone] = [values.get('timestamp_format'), values.get('timestamp_zone')];
  if (name === undefined) return undefined;
  const unit = values.get('timestamp_unit');
  const units = unit === 'auto' ? ({ unit: 's', picksUnit: true } as const) : { unit };
  return { name, ...units, ...(pattern && { pattern }), ...(zone && { zone }) };
}

/** How messages are read and rows are written. Defaults are left undefined, so they change nothing that is stored. */
export function formatsOf(values: Values): FormatSettings {
  return {
    timeField: timeFieldOf(values),
    explode: values.get('explode'),
    format: values.get('output_format') === 'json' ? 'JSON' : undefined,
    hasNullableStatistics: values.get('nullable_statistics') || undefined,
    hasWindowBounds: values.get('window_bounds') || undefined,
    hasFieldDocs: values.get('field_docs') || undefined,
  };
}
