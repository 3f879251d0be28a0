import { Fault } from '../../core/fault';
import type { OutputSpec } from '../../core/output-spec';
import { parseSchema } from '../avro/parse-schema';
import { type AvroType, nonNullBranchesOf } from '../avro/types';
import { FieldSelection } from '../fields/field-names';
import type { OutputFields } from '../fields/output-fields';
import { outputColumnsOf, type WindowColumnName } from './output-columns';
import { TimelineColumn } from './timeline-column';

interface Statistic {
  readonly kind: string;
  readonly isArray: boolean;
}

/** Where a field of the schema gets its value. */
export type RowField = { readonly name: string; readonly type: AvroType } & (
  | { readonly from: WindowColumnName }
  /** `position` is in the label's values. */
  | { readonly from: 'group'; readonly position: number }
  /** `field` is -1 for a field that only other versions of the source have. */
  | ({ readonly from: 'sample'; readonly field: number; readonly operation: number } & Statistic)
  | ({ readonly from: 'timeline'; readonly column: TimelineColumn } & Statistic)
);

/** `schemaText` is what `buildOutputSchema` gave for `spec` and `fields`. */
export function rowFieldsOf(spec: OutputSpec, fields: OutputFields, schemaText: string): RowField[] {
  const record = parseSchema(schemaText);
  if (record.kind !== 'record') throw new Fault('internal', `The schema of ${spec.outputTopic} is not a record.`);
  const columns = outputColumnsOf(spec, fields);
  const selection = new FieldSelection(spec);
  return record.fields.map(({ name, type }): RowField => {
    const column = columns.get(name);
    const position = selection.groupNames.findIndex((one) =>
      column ? column.role === 'group' && one === column.sourceName : selection.groupColumnOf(one) === name,
    );
    if (position >= 0 || column?.role === 'group') return { name, type, from: 'group', position };
    if (column && column.role !== 'statistic') return { name, type, from: column.role };
    const [branch] = nonNullBranchesOf(type);
    const { kind } = branch.kind === 'array' ? nonNullBranchesOf(branch.items)[0] : branch;
    const isArray = branch.kind === 'array';
    if (kind !== 'string' && column?.timelineStride === undefined) {
      return {
        name,
        type,
        kind,
        isArray,
        from: 'sample',
        field: column?.field ?? -1,
        operation: column?.operation ?? 0,
      };
    }
    const names = column && fields.measured[column.field].signal?.names;
    return { name, type, kind, isArray, from: 'timeline', column: new TimelineColumn(column, names) };
  });
}
