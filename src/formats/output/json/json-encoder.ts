import type { GroupLabel, WindowRow } from '../../../core/columns';
import type { OutputSpec } from '../../../core/output-spec';
import { sampleOperationsOf } from '../../../core/signals/signal-settings';
import { type WindowGrid, gridOf } from '../../../core/time/window-grid';
import type { OutputFields } from '../../fields/output-fields';
import { type GroupKey, jsonOf } from '../../input/groups/group-value';
import { GroupKeys, groupValueOf } from '../group-keys';
import { type RowField, rowFieldsOf } from '../row-fields';
import { SlabWriter } from '../slab-writer';
import { windowValueOf } from '../window-values';

type Statistic = Extract<RowField, { from: 'sample' | 'timeline' }>;

/** A double or a quoted time, with a comma or the brackets of an array. */
const MOST_BYTES_PER_VALUE = 32;
/** As `\u001f`. */
const MOST_BYTES_PER_CHARACTER = 6;
const [COMMA, OPEN_ARRAY, CLOSE_ARRAY, CLOSE_OBJECT] = Buffer.from(',[]}');

const writer = new SlabWriter();

function writeNumber(value: number): void {
  writer.writeAscii(Number.isFinite(value) ? String(value) : 'null');
}

/** Writes each row as one JSON object, with the names and order of the Avro schema that it would have. */
export class JsonEncoder {
  private readonly grid: WindowGrid;
  private readonly fields: readonly RowField[];
  /** Those whose size depends on the row. */
  private readonly growing: readonly Statistic[];
  /** By field, all that comes before its value. */
  private readonly prefixes: readonly Buffer[];
  private readonly fixedBytes: number;
  private readonly keys: GroupKeys;
  private readonly stride: number;
  /** The bounds of the last window, which all its groups share. */
  private readonly bounds = { window_start: { ms: NaN, text: '' }, window_end: { ms: NaN, text: '' } };

  constructor(spec: OutputSpec, fields: OutputFields, schemaText: string) {
    this.grid = gridOf(spec);
    this.stride = sampleOperationsOf(spec).length;
    this.fields = rowFieldsOf(spec, fields, schemaText);
    this.growing = this.fields.filter(
      (one): one is Statistic => 'kind' in one && (one.isArray || one.kind === 'string'),
    );
    this.prefixes = this.fields.map(({ name }, index) => Buffer.from(`${index ? ',' : '{'}${JSON.stringify(name)}:`));
    this.fixedBytes = this.prefixes.reduce((sum, prefix) => sum + prefix.length + MOST_BYTES_PER_VALUE, 1);
    this.keys = new GroupKeys(this.fields);
  }

  /** The buffer is a slice of a slab that is never written again. */
  encode(row: WindowRow): Buffer {
    const { fields, prefixes } = this;
    writer.begin(this.mostBytesFor(row));
    for (let index = 0; index < fields.length; index++) {
      const field = fields[index];
      writer.bytes.set(prefixes[index], writer.position);
      writer.position += prefixes[index].length;
      if (field.from === 'sample' || field.from === 'timeline') this.writeStatistic(field, row);
      else if (field.from === 'group') this.writeGroup(field.position, row);
      else if (field.from === 'window_start' || field.from === 'window_end') this.writeBound(field.from, row);
      else writeNumber(windowValueOf(field.from, row, this.grid));
    }
    writer.writeByte(CLOSE_OBJECT);
    return writer.finish();
  }

  keyOf(group: GroupLabel | undefined): GroupKey | undefined {
    return this.keys.keyOf(group);
  }

  /** A label's id is the JSON of its values. */
  private mostBytesFor(row: WindowRow): number {
    let bytes = this.fixedBytes + 3 * (row.group?.id.length ?? 0);
    for (const field of this.growing) {
      bytes += countOf(field, row) * MOST_BYTES_PER_VALUE;
      if (field.from === 'timeline' && field.kind === 'string')
        bytes += field.column.textLengthIn(row) * MOST_BYTES_PER_CHARACTER;
    }
    return bytes;
  }

  private writeStatistic(field: Statistic, row: WindowRow): void {
    if (!field.isArray) return this.writeElement(field, row, 0);
    writer.writeByte(OPEN_ARRAY);
    for (let index = 0, count = countOf(field, row); index < count; index++) {
      if (index > 0) writer.writeByte(COMMA);
      this.writeElement(field, row, index);
    }
    writer.writeByte(CLOSE_ARRAY);
  }

  private writeElement(field: Statistic, row: WindowRow, element: number): void {
    let value = NaN;
    if (field.from === 'timeline') {
      value = field.column.valueAt(row, element);
      if (field.kind === 'string' && !Number.isNaN(value))
        return writer.writeUtf8(JSON.stringify(field.column.textAt(row, element)));
    } else if (element < countOf(field, row)) {
      value = row.statistics[(row.columnStarts[field.field] + element) * this.stride + field.operation];
    }
    writeNumber(field.kind === 'long' ? value || 0 : value);
  }

  private writeGroup(position: number, row: WindowRow): void {
    const value = groupValueOf(row.group, position);
    writer.writeUtf8(typeof value === 'number' && !Number.isFinite(value) ? 'null' : jsonOf(value));
  }

  private writeBound(name: 'window_start' | 'window_end', row: WindowRow): void {
    const bound = this.bounds[name];
    const ms = windowValueOf(name, row, this.grid);
    if (bound.ms !== ms) bound.text = JSON.stringify(new Date((bound.ms = ms)));
    writer.writeAscii(bound.text);
  }
}

function countOf(field: Statistic, row: WindowRow): number {
  if (field.from === 'timeline') return field.column.countIn(row);
  return field.field >= 0 && field.field < row.columnCounts.length ? row.columnCounts[field.field] : 0;
}
