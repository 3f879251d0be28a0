import type { OutputSpec } from '../../core/output-spec';
import { type OutputDecoder, outputFormatOf } from '../../formats/output/output-formats';
import type { RowPoint, RowSeries, Statistic } from '../../services/status/api';
import { Refusal } from '../http/http-server';
import { plottedFields, type PlottedField, type SchemaField } from './plotted-fields';
import type { KeptRow, RecentRows } from './recent-rows';

const MAX_POINTS = 120;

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

function textOf(cell: unknown, element: number): string | null {
  const value: unknown = Array.isArray(cell) ? cell[element] : cell;
  return typeof value === 'string' ? value : null;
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
    const measured = spec ? plottedFields(decoded.at(-1)?.fields ?? [], spec) : new Map<string, PlottedField>();
    const fields = [...measured.keys()];
    const field = choose(query.get('field'), fields);

    const { kind = 'gauge', period = null, columns = [], texts = [] } = measured.get(field ?? '') ?? {};
    const operations = field === null ? (spec?.operations ?? []) : columns.map((column) => column.operation);
    const cells = decoded.map(({ row }) => columns.map(({ name }) => row[name]));
    const elementCount = Math.max(0, ...cells.flat().map((cell) => (Array.isArray(cell) ? cell.length : 0)));
    const element = Math.min(Number(elementText), Math.max(0, elementCount - 1));
    const points = decoded.map(({ row }, index): RowPoint => {
      const values = cells[index].map((cell) => statisticOf(Array.isArray(cell) ? cell[element] : cell));
      return {
        time: Number(row.time),
        window_size: Number(row.window_size),
        count: Number(row.count),
        values: Object.fromEntries(columns.map(({ operation }, column) => [operation, values[column]])),
        states: Object.fromEntries(texts.map(({ operation, name }) => [operation, textOf(row[name], element)])),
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
      kind,
      period,
      units: columns.find((column) => column.units !== null)?.units ?? null,
      units_by_operation: Object.fromEntries(columns.map((column) => [column.operation, column.units])),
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
