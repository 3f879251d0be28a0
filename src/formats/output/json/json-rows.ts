import type { OutputSpec } from '../../../core/output-spec';
import { splitStatisticName } from '../../../core/statistics/operations';
import { type JsonObject, isJsonObject } from '../../avro/parse-schema';
import { FieldSelection, validName } from '../../fields/field-names';
import { boundField } from '../avro/output-schema';
import { recordHeaderOf } from '../avro/record-name';
import { BOUND_NAMES, kindOf } from '../output-columns';

/** A quote within a string follows a backslash, so this finds only members. */
const LARGE_INTEGER = /([{,]"(\w+)":)(-?\d{16,})(?=[,}])/g;
const WINDOW_TYPES = new Map([
  ['time', 'double'],
  ['window_size', 'double'],
  ['count', 'long'],
]);

/** Undefined for anything but a row. A group's integer from 2^53 up is given as text, as for Avro. */
export function jsonRowOf(value: Buffer): JsonObject | undefined {
  const text = value
    .toString()
    .replace(LARGE_INTEGER, (member, prefix: string, name: string, digits: string) =>
      splitStatisticName(name) || Number.isSafeInteger(Number(digits)) ? member : `${prefix}"${digits}"`,
    );
  try {
    const row: unknown = JSON.parse(text);
    return isJsonObject(row) && [...WINDOW_TYPES.keys()].every((name) => name in row) ? row : undefined;
  } catch {
    return undefined;
  }
}

/** The schema that the rows would have had in Avro, as far as they and the settings show it. The widest gives the order. */
export function schemaOfRows(spec: OutputSpec, rows: readonly JsonObject[]): string {
  const selection = new FieldSelection(spec);
  const groupColumns = selection.groupNames.map((name) => selection.groupColumnOf(name));
  const values = new Map<string, unknown>();
  for (const row of rows.toSorted((a, b) => Object.keys(b).length - Object.keys(a).length)) {
    for (const [name, value] of Object.entries(row)) values.set(name, values.get(name) ?? value);
  }
  const hasBounds = BOUND_NAMES.every((name) => typeof values.get(name) === 'string' && !groupColumns.includes(name));
  const fields = [...values].flatMap(([name, value]): JsonObject | [] => {
    const windowType = WINDOW_TYPES.get(name);
    if (windowType) return { name, type: windowType };
    if (hasBounds && BOUND_NAMES.some((bound) => bound === name)) return boundField(name, false);
    // JSON needs no type for a group field.
    if (groupColumns.includes(name)) return { name, type: ['null', 'string'] };
    return statisticField(name, value, selection) ?? [];
  });
  return JSON.stringify({ ...recordHeaderOf(spec), fields });
}

function statisticField(name: string, value: unknown, selection: FieldSelection): JsonObject | undefined {
  const statistic = splitStatisticName(name);
  if (!statistic) return undefined;
  const { operation } = statistic;
  const sourceField = sourceFieldOf(statistic.field, operation === 'share', selection);
  const names = [sourceField];
  const first: unknown = [value].flat().find((element) => element !== null);
  const expected = kindOf(operation, selection.settingsOf(names).kind);
  const isMisfit = first !== undefined && (typeof first === 'string') !== (expected === 'string');
  const kind = !isMisfit ? expected : expected === 'string' ? 'double' : 'string';
  // A row doesn't say whether its statistics are of numbers, and other outputs must not take it that they are.
  const mayBeBoolean = selection.readsBooleans(names) && !selection.givesExactly(names);
  return {
    name,
    type: Array.isArray(value) ? { type: 'array', items: kind } : kind,
    sourceField: sourceField === statistic.field ? undefined : sourceField,
    sourceType: selection.readsText(names) ? 'text' : mayBeBoolean ? 'boolean' : undefined,
  };
}

/** Undoes `rename`, and takes the state off the name of a share. */
function sourceFieldOf(stem: string, isShare: boolean, selection: FieldSelection): string {
  const words = stem.split('_');
  const stems = isShare ? words.slice(1).map((_, index) => words.slice(0, index + 1).join('_')) : [stem];
  const sources = stems.map((one) => {
    const renamed = selection.spec.signals?.fields?.find((entry) => entry.rename === one);
    return renamed ? validName(renamed.match[0]) : one;
  });
  return sources.find((source) => !isShare || selection.readsText([source])) ?? stem;
}
