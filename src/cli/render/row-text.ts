import { fitsAnyGlob } from '../../core/text/glob';
import { splitStatisticName } from '../../core/statistics/operations';
import { BOUND_NAMES } from '../../formats/output/output-columns';
import { formatTable } from './text';
import type { Row } from '../../services/tail';

const SHOWN_ELEMENTS = 3;

/** Keeps the statistics of the source fields that fit a pattern, and everything that is not a statistic. */
export function withFields(row: Row, patterns: readonly string[]): Row {
  const isKept = ([name]: [string, unknown]): boolean => {
    const statistic = splitStatisticName(name);
    if (statistic?.operation !== 'share') return !statistic || fitsAnyGlob(patterns, statistic.field);
    // Its name goes on with the state.
    return fitsAnyGlob(
      patterns.flatMap((pattern) => [pattern, `${pattern}_*`]),
      statistic.field,
    );
  };
  return Object.fromEntries(Object.entries(row).filter(isKept));
}

export function timeText(timeS: unknown): string {
  const date = new Date(typeof timeS === 'number' ? Math.round(timeS * 1000) : NaN);
  return Number.isNaN(date.getTime()) ? valueText(timeS) : date.toISOString();
}

/** Six significant digits, but never fewer than the whole part has. */
export function valueText(value: unknown): string {
  if (value === null || value === undefined) return '-';
  if (typeof value === 'number') {
    if (Number.isInteger(value)) return String(value);
    return Math.abs(value) >= 1e5 ? value.toFixed(3) : value.toPrecision(6);
  }
  if (!Array.isArray(value)) return jsonOf(value);
  const more = value.length > SHOWN_ELEMENTS ? [`+${value.length - SHOWN_ELEMENTS} more`] : [];
  return `[${[...value.slice(0, SHOWN_ELEMENTS).map(valueText), ...more].join(', ')}]`;
}

function headingText(name: string, value: unknown): string {
  if (!BOUND_NAMES.some((bound) => bound === name)) return valueText(value);
  return typeof value === 'string' && /^[\dT:.-]+Z$/.test(value)
    ? value
    : timeText(typeof value === 'number' ? value / 1000 : value);
}

/** A heading with the window and its group, then a line for each source field and a column for each operation. */
export function rowLines(topic: string, row: Row): string[] {
  const heading = [topic];
  const operations = new Set<string>();
  const fields = new Map<string, Map<string, unknown>>();
  for (const [name, value] of Object.entries(row)) {
    const statistic = typeof value === 'string' && !/^(?:last|mode)_/.test(name) ? undefined : splitStatisticName(name);
    if (!statistic) {
      heading.push(name === 'time' ? timeText(value) : `${name}=${headingText(name, value)}`);
      continue;
    }
    operations.add(statistic.operation);
    fields.set(statistic.field, (fields.get(statistic.field) ?? new Map()).set(statistic.operation, value));
  }
  const cells = [...fields].map(([field, values]) => [field, ...[...operations].map((o) => valueText(values.get(o)))]);
  const table = fields.size > 0 ? formatTable(['field', ...operations], cells) : [];
  return [...formatTable(heading, []), ...table.map((line) => `  ${line}`)];
}

/** JSON on one line. Bytes are hexadecimal, and NaN and the infinities are strings. */
export function jsonOf(value: unknown): string {
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number' && !Number.isFinite(value)) return `"${value}"`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
  if (Buffer.isBuffer(value)) return `"${value.toString('hex')}"`;
  if (Array.isArray(value)) return `[${value.map(jsonOf).join(',')}]`;
  const members = Object.entries(value).map(([name, member]) => `${JSON.stringify(name)}:${jsonOf(member)}`);
  return `{${members.join(',')}}`;
}
