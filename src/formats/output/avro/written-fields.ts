import { operationNamed, splitStatisticName } from '../../../core/statistics/operations';
import type { OutputSpec } from '../../../core/output-spec';
import { type JsonObject, parseSchema, textsOf } from '../../avro/parse-schema';
import { nonNullBranchesOf } from '../../avro/types';
import { SchemaError } from '../../registered-schema';
import { FieldSelection } from '../../fields/field-names';
import { type WrittenField, groupFieldName } from '../../fields/output-fields';

/** A schema that is not one of rows has none. */
export function writtenFieldsOf(spec: OutputSpec, schemaText: string): WrittenField[] {
  const selection = new FieldSelection(spec);
  const groupColumns = selection.groupNames.map(groupFieldName);
  const fields = new Map<string, WrittenField>();
  try {
    const record = parseSchema(schemaText);
    if (record.kind !== 'record') return [];
    const json = JSON.parse(schemaText) as { fields?: JsonObject[] };
    record.fields.forEach(({ name: column, type }, index) => {
      const statistic = splitStatisticName(column);
      if (!statistic) return;
      const { operation, field: name } = statistic;
      const branch = nonNullBranchesOf(type).at(0);
      const kind = branch?.kind === 'array' ? branch.items.kind : branch?.kind;
      const isStatistic = kind === (operationNamed(operation).isCount ? 'long' : 'double');
      const isAmbiguous = operation.includes('_') && !spec.operations.some((one) => one === operation);
      if (!isStatistic || isAmbiguous || groupColumns.includes(column)) return;
      const aliases = textsOf(json.fields?.[index].sourceAliases);
      const names = [name, ...aliases];
      const shape = branch?.kind === 'array' ? 'array' : selection.pools(names) ? undefined : 'scalar';
      if (selection.measures(names))
        fields.set(name, { name, aliases, shape, isNumeric: !selection.givesExactly(names) });
    });
  } catch (error) {
    if (!(error instanceof SchemaError || error instanceof SyntaxError)) throw error;
  }
  return [...fields.values()];
}
