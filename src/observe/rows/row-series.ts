import type { OutputSpec } from '../../core/output-spec';
import { sampleOperationsOf } from '../../core/signals/signal-settings';
import { isOperation, needsOrder } from '../../core/statistics/operations';
import { FieldSelection } from '../../formats/fields/field-names';
import { type OutputDecoder, outputFormatOf } from '../../formats/output/output-formats';
import type { RowPoint, RowSeries, Statistic } from '../../services/status/api';
import { Refusal } from '../http/http-server';
import type { KeptRow, RecentRows } from './recent-rows';

const MAX_POINTS = 120;

interface SchemaField {
  readonly name: string;
  readonly type?: unknown;
  readonly units?: unknown;
}

/** A schema as the plot needs it. */
interface Reading {
  readonly decoder: OutputDecoder;
  readonly fields: readonly SchemaField[];
}

function statisticOf(value: unknown): Statistic {
  if (typeof value === 'bigint') return Number(value);
  if (typeof value !== 'number') return null;
  if (Number.isNaN(value)) return 'NaN';
  return Number.isFinite(value) ? value : value > 0 ? 'Infinity' : '-Infinity';
}

interface PlottedField {
  readonly operations: string[];
  units: string | null;
}

/** The fields behind the numeric columns `<operation>_<field>`. Each state's share counts as a field. */
function measuredFields(fields: readonly SchemaField[], spec: OutputSpec): Map<string, PlottedField> {
  const selection = new FieldSelection(spec);
  const groups = selection.groupNames.map((name) => selection.groupColumnOf(name));
  // `p99_9_x` is p99_9 of x, not p99 of 9_x.
  const longestFirst = sampleOperationsOf(spec).sort((a, b) => b.length - a.length);
  const found = new Map<string, PlottedField>();
  for (const { name, type, units } of fields) {
    const [word] = name.split('_');
    const isOfKind = name !== word && isOperation(word) && (spec.signals !== undefined || needsOrder(word));
    const operation =
      longestFirst.find((candidate) => name.startsWith(`${candidate}_`)) ?? (isOfKind ? word : undefined);
    if (operation === undefined || groups.includes(name) || JSON.stringify(type ?? '').includes('"string"')) continue;
    const field = found.get(name.slice(operation.length + 1)) ?? { operations: [], units: null };
    field.operations.push(operation);
    field.units ??= typeof units === 'string' ? units : null;
    found.set(name.slice(operation.length + 1), field);
  }
  return found;
}

function choose(wanted: string | null, choices: readonly string[]): string | null {
  return wanted !== null && choices.includes(wanted) ? wanted : (choices.at(0) ?? null);
}

/** Decodes kept rows when a plot asks for them. */
export class RowPlotter {
  /** Those of the last answer only: a plot asks for the same again and again. */
  private readings = new Map<string, Reading>();

  constructor(private readonly rows: RecentRows) {}

  /** Series and fields come and go, so one that isn't there gives way to the first. The answer says which it is. */
  seriesOf(specs: readonly OutputSpec[], query: URLSearchParams): RowSeries {
    const elementText = query.get('element') ?? '0';
    if (!/^\d{1,7}$/.test(elementText)) throw new Refusal(400, 'element must be a whole number from 0.');
    const outputs = specs.map((entry) => entry.outputTopic);
    const output = query.get('output') ?? outputs.at(0) ?? null;
    const spec = specs.find((entry) => entry.outputTopic === output);
    if (!spec && output !== null) throw new Refusal(404, 'The subscription has no such output.');

    const kept = spec ? this.rows.watch(spec.outputTopic) : [];
    const keys = [...new Set(kept.map((row) => row.key))].filter((key) => key !== '').sort();
    const key = choose(query.get('key'), keys);
    const decoded = this.decode(kept.filter((row) => row.key === (key ?? '')).slice(-MAX_POINTS), spec);
    const measured = spec ? measuredFields(decoded.at(-1)?.fields ?? [], spec) : new Map<string, PlottedField>();
    const fields = [...measured.keys()];
    const field = choose(query.get('field'), fields);

    const { operations, units } = measured.get(field ?? '') ?? { operations: spec?.operations ?? [], units: null };
    const cells = decoded.map(({ row }) => operations.map((operation) => row[`${operation}_${field}`]));
    const elementCount = Math.max(0, ...cells.flat().map((cell) => (Array.isArray(cell) ? cell.length : 0)));
    const element = Math.min(Number(elementText), Math.max(0, elementCount - 1));
    const points = decoded.map(({ row }, index): RowPoint => {
      const values = cells[index].map((cell) => statisticOf(Array.isArray(cell) ? cell[element] : cell));
      return {
        time: Number(row.time),
        window_size: Number(row.window_size),
        count: Number(row.count),
        values: Object.fromEntries(operations.map((operation, column) => [operation, values[column]])),
      };
    });
    return {
      outputs,
      output,
      keys,
      key,
      fields,
      field,
      element_count: elementCount,
      element,
      units,
      operations,
      points,
    };
  }

  private decode(
    rows: readonly KeptRow[],
    spec: OutputSpec | undefined,
  ): { row: Record<string, unknown>; fields: readonly SchemaField[] }[] {
    const known = this.readings;
    this.readings = new Map();
    return rows.map(({ schemaText, bytes }) => {
      const reading = this.readings.get(schemaText) ??
        known.get(schemaText) ?? {
          decoder: outputFormatOf(spec ?? {}).decoderOf(schemaText),
          fields: (JSON.parse(schemaText) as { fields: SchemaField[] }).fields,
        };
      this.readings.set(schemaText, reading);
      return { row: reading.decoder.decode(Buffer.from(bytes, 'latin1')), fields: reading.fields };
    });
  }
}
