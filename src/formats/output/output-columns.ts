import { Fault } from '../../core/fault';
import { operationNamed } from '../../core/statistics/operations';
import type { OutputSpec } from '../../core/output-spec';
import { placeOf } from '../fields/field-names';
import type { GroupField, OutputFields } from '../fields/output-fields';

/** A number, or an array of them, that every row has. */
export interface NumberColumn {
  readonly role: 'time' | 'window_size' | 'count' | 'statistic';
  readonly name: string;
  readonly kind: 'double' | 'long';
  readonly isArray: boolean;
  readonly units: string | undefined;
  /** The source field's other names. The schema keeps them, so that a restart finds the column by any. */
  readonly sourceAliases?: readonly string[];
  /** For a statistic: indexes into the measured fields and the operations. */
  readonly field: number;
  readonly operation: number;
}

export type OutputColumn = NumberColumn | ({ readonly role: 'group' } & GroupField);

function windowColumn(name: 'time' | 'window_size' | 'count'): NumberColumn {
  const kind = name === 'count' ? 'long' : 'double';
  return { role: name, name, kind, isArray: false, units: undefined, field: -1, operation: -1 };
}

/** What a row holds, by name, in the order of a new schema. Throws a `Fault` if two things have one name. */
export function outputColumnsOf(spec: OutputSpec, fields: OutputFields): Map<string, OutputColumn> {
  const columns = new Map<string, OutputColumn>();
  const describe = (column: OutputColumn): string => {
    if (column.role === 'group') return `the group field ${column.sourceName}`;
    if (column.role !== 'statistic') return `the window's own ${column.name}`;
    return `${spec.operations[column.operation]} of the field ${fields.measured[column.field].name}`;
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
          `Rename the field at the source, or ${cure}.`,
      );
    }
    columns.set(column.name, column);
  };
  for (const name of ['time', 'window_size', 'count'] as const) add(windowColumn(name));
  for (const group of fields.groups) add({ role: 'group', ...group });
  fields.measured.forEach(({ name, shape, units, isWritten, aliases }, field) => {
    if (!isWritten) return;
    spec.operations.forEach((operationName, operation) => {
      if (spec.operations.indexOf(operationName) < operation) return;
      add({
        role: 'statistic',
        name: `${operationName}_${name}`,
        kind: operationNamed(operationName).isCount ? 'long' : 'double',
        isArray: shape === 'array',
        units: operationNamed(operationName).losesUnit ? undefined : units,
        sourceAliases: aliases.length > 0 ? aliases : undefined,
        field,
        operation,
      });
    });
  });
  return columns;
}
