import { Fault } from '../../core/fault';
import { needsOrder, operationNamed, type Operation } from '../../core/statistics/operations';
import type { OutputSpec } from '../../core/output-spec';
import { timelineStatisticsOf } from '../../core/signals/signal';
import { isOfTimeline, sampleOperationsOf, type SignalKind } from '../../core/signals/signal-settings';
import { placeOf, validName } from '../fields/field-names';
import type { GroupField, OutputField, OutputFields } from '../fields/output-fields';

export const BOUND_NAMES = ['window_start', 'window_end'] as const;
export type WindowColumnName = 'time' | 'window_size' | 'count' | (typeof BOUND_NAMES)[number];

/** A number or a state, or an array of them, that every row has. */
export interface ValueColumn {
  readonly role: WindowColumnName | 'statistic';
  readonly name: string;
  readonly kind: 'double' | 'long' | 'string';
  readonly isArray: boolean;
  readonly units: string | undefined;
  /** The settings give the unit, or have changed the values, so no earlier one holds. */
  readonly hasOwnUnits?: boolean;
  /** The source field's, under `field_docs`. */
  readonly doc?: string;
  /** What the schema keeps of the source field, so that a restart finds the column again. */
  readonly source?: ColumnSource;
  /** For a statistic: indexes into the measured fields, and into the sample's operations or the timeline's statistics. */
  readonly field: number;
  readonly operation: number;
  /** Present for a statistic of a timeline: how many the field has. */
  readonly timelineStride?: number;
}

export interface ColumnSource {
  readonly sourceAliases: readonly string[] | undefined;
  /** Only where the column's name doesn't end in it. */
  readonly sourceField: string | undefined;
  readonly sourceType: OutputField['sourceType'];
}

export function isBound(role: OutputColumn['role']): boolean {
  return role === 'window_start' || role === 'window_end';
}

export type OutputColumn = ValueColumn | ({ readonly role: 'group' } & GroupField);

export function kindOf(operation: Operation, kind: SignalKind): ValueColumn['kind'] {
  if (kind === 'state' && (operation === 'last' || operation === 'mode')) return 'string';
  return operationNamed(operation).isCount ? 'long' : 'double';
}

function windowColumn(name: WindowColumnName): ValueColumn {
  const kind = name === 'time' || name === 'window_size' ? 'double' : 'long';
  return { role: name, name, kind, isArray: false, units: undefined, field: -1, operation: -1 };
}

function unitsOf(operation: Operation, units: string | undefined): string | undefined {
  const definition = operationNamed(operation);
  if (units === undefined || definition.losesUnit) return undefined;
  return definition.needs === 'order' ? units + (definition.unitSuffix ?? '') : units;
}

function statisticsOf(spec: OutputSpec, measured: OutputField, field: number, ofSamples: Operation[]): ValueColumn[] {
  const { name, shape, units, aliases, signal, sourceType } = measured;
  const kind = signal?.kind ?? 'gauge';
  const operations = [...new Set(signal?.operations ?? spec.operations)];
  if (shape === 'pooled' && (kind === 'state' || operations.some(needsOrder))) {
    throw new Fault(
      'bad_rule',
      `${placeOf(spec)}: the elements of ${name} are pooled, so they have no order in time for ${operations.join(', ')}. ` +
        'Give it other operations in fields, or take it out of pooled_field_names.',
    );
  }
  const ofTimeline = signal ? timelineStatisticsOf(signal) : [];
  const columnOf = (operation: Operation, index: number, state?: string): ValueColumn => {
    const stem = (signal?.rename ?? name) + (state === undefined ? '' : `_${validName(state)}`);
    const sourceAliases = aliases.length > 0 ? aliases : undefined;
    return {
      role: 'statistic',
      name: `${operation}_${stem}`,
      kind: kindOf(operation, kind),
      isArray: shape === 'array',
      units: kind === 'state' ? undefined : unitsOf(operation, units),
      hasOwnUnits: (signal?.units ?? signal?.scale ?? signal?.offset) !== undefined,
      doc: spec.hasFieldDocs ? measured.doc : undefined,
      source: { sourceAliases, sourceField: stem === name ? undefined : name, sourceType },
      field,
      operation: index,
      timelineStride: isOfTimeline(operation, kind) ? ofTimeline.length : undefined,
    };
  };
  return operations.flatMap((operation) =>
    isOfTimeline(operation, kind)
      ? ofTimeline.flatMap((one, index) => (one.operation === operation ? columnOf(operation, index, one.state) : []))
      : columnOf(operation, ofSamples.indexOf(operation)),
  );
}

/** What a row holds, by name, in the order of a new schema. Throws a `Fault` if two things have one name. */
export function outputColumnsOf(spec: OutputSpec, fields: OutputFields): Map<string, OutputColumn> {
  const columns = new Map<string, OutputColumn>();
  const describe = (column: OutputColumn): string => {
    if (column.role === 'group') return `the group field ${column.sourceName}`;
    if (column.role !== 'statistic') return `the window's own ${column.name}`;
    const { name, signal } = fields.measured[column.field];
    const ofTimeline = signal && column.timelineStride ? timelineStatisticsOf(signal)[column.operation] : undefined;
    return `${ofTimeline?.operation ?? ofSamples[column.operation]} of the field ${name}`;
  };
  const add = (column: OutputColumn): void => {
    const other = columns.get(column.name);
    if (other) {
      const cure =
        column.role === 'group'
          ? `take ${column.sourceName} out of group_by`
          : `add ${fields.measured[column.field].name} to excluded_field_names`;
      throw new Fault(
        'name_clash',
        `${placeOf(spec)}: ${describe(other)} and ${describe(column)} would both be written as ${column.name}. ` +
          `Give one another name with rename in fields, or ${cure}.`,
      );
    }
    columns.set(column.name, column);
  };
  const ofSamples = sampleOperationsOf(spec);
  for (const name of ['time', 'window_size', 'count'] as const) add(windowColumn(name));
  if (spec.hasWindowBounds) for (const name of BOUND_NAMES) add(windowColumn(name));
  for (const group of fields.groups) add({ role: 'group', ...group });
  fields.measured.forEach((measured, field) => {
    if (measured.isWritten) statisticsOf(spec, measured, field, ofSamples).forEach(add);
  });
  return columns;
}
