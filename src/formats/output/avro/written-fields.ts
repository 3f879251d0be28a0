import { operationNamed, splitStatisticName } from '../../../core/statistics/operations';
import { sampleOperationsOf } from '../../../core/signals/signal-settings';
import type { OutputSpec } from '../../../core/output-spec';
import { type JsonObject, parseSchema, textsOf } from '../../avro/parse-schema';
import { nonNullBranchesOf } from '../../avro/types';
import { SchemaError } from '../../registered-schema';
import { FieldSelection } from '../../fields/field-names';
import type { WrittenField } from '../../fields/output-fields';

/** A schema that is not one of rows has none. */
export function writtenFieldsOf(spec: OutputSpec, schemaText: string): WrittenField[] {
  const selection = new FieldSelection(spec);
  const groupColumns = selection.groupNames.map((name) => selection.groupColumnOf(name));
  const operations = sampleOperationsOf(spec);
  const fields = new Map<string, WrittenField>();
  try {
    const record = parseSchema(schemaText);
    if (record.kind !== 'record') return [];
    const json = JSON.parse(schemaText) as { fields?: JsonObject[] };
    record.fields.forEach(({ name: column, type }, index) => {
      const statistic = splitStatisticName(column);
      const { sourceField, sourceType, sourceAliases } = json.fields?.[index] ?? {};
      // Recalling a boolean or text as a number would give it statistics in the topic's other outputs.
      if (!statistic || sourceType !== undefined) return;
      const { operation } = statistic;
      const name = typeof sourceField === 'string' ? sourceField : statistic.field;
      const branch = nonNullBranchesOf(type).at(0);
      const kind = (branch?.kind === 'array' ? nonNullBranchesOf(branch.items).at(0) : branch)?.kind;
      const isStatistic = kind === (operationNamed(operation).isCount ? 'long' : 'double');
      const isAmbiguous = operation.includes('_') && !operations.includes(operation);
      if (!isStatistic || isAmbiguous || groupColumns.includes(column)) return;
      const aliases = textsOf(sourceAliases);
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
