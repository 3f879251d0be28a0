import { isOperation, percentileOf } from '../core/operations';
import type { OutputSpec } from '../core/output-spec';
import { type JsonObject, SchemaError, parseSchema, textsOf } from './avro/parse-schema';
import { nonNullBranchesOf } from './avro/types';
import { FieldSelection } from './field-names';
import type { Shape } from './field-slots';
import { groupFieldName } from './output-fields';

/** A source field of which an output's registered schema has statistics. */
export interface WrittenField {
  readonly name: string;
  readonly aliases: readonly string[];
  /** Absent where it may have been pooled, which hides the shape. */
  readonly shape: Shape | undefined;
  /** Whether it has held bare numbers. One that a setting names is written without them. */
  readonly isNumeric: boolean;
}

export function splitStatisticName(name: string): { operation: string; source: string } {
  // `p99_9_x` is p99_9 of x, not p99 of 9_x.
  const percentile = /^(p\d+_\d+)_/.exec(name)?.[1];
  const operation = percentile && percentileOf(percentile) ? percentile : name.slice(0, Math.max(0, name.indexOf('_')));
  return { operation, source: name.slice(operation.length + 1) };
}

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
      const { operation, source: name } = splitStatisticName(column);
      const branch = nonNullBranchesOf(type).at(0);
      const kind = branch?.kind === 'array' ? branch.items.kind : branch?.kind;
      const isStatistic = isOperation(operation) && kind === (operation === 'count' ? 'long' : 'double');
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
