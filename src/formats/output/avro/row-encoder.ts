import type { GroupLabel, WindowRow } from '../../../core/columns';
import type { OutputSpec } from '../../../core/output-spec';
import { sampleOperationsOf } from '../../../core/signals/signal-settings';
import { type WindowGrid, gridOf } from '../../../core/time/window-grid';
import type { OutputFields } from '../../fields/output-fields';
import { FRAME_BYTES } from '../../input/framing';
import type { GroupKey } from '../../input/groups/group-value';
import { GroupKeys } from '../group-keys';
import type { WindowColumnName } from '../output-columns';
import { type RowField, rowFieldsOf } from '../row-fields';
import { SlabWriter } from '../slab-writer';
import { windowValueOf } from '../window-values';
import { GroupWriter } from './group-writer';
import { TimelineWriter } from './timeline-writer';
import { type UnionBytes, elementTypeOf, unionBytesOf } from './union-bytes';

/** A step is five integers: one of these, the byte of its union branch (or -1), a field, an operation and a run. */
const enum Write {
  Double,
  Long,
  Doubles,
  Longs,
  /** A double that may be null, or an array of unions. */
  Union,
  Unions,
  WindowDouble,
  WindowLong,
  Group,
  Timeline,
}

const STEP_SIZE = 5;
/** How many steps from this one on write doubles that follow each other in the statistics. */
const RUN = 4;
/** A union branch and a long, or a union branch, an array's count and its end. */
const MOST_BYTES_PER_STEP = 11;
const MOST_BYTES_PER_ELEMENT = 9;

const writer = new SlabWriter();

/** Writes the rows of one output under one version of its schema. */
export class RowEncoder {
  private readonly grid: WindowGrid;
  private readonly steps: Int32Array;
  /** By step, for `Union` and `Unions`. */
  private readonly unions: (UnionBytes & { readonly isLong: boolean })[] = [];
  /** The measured field of each step that writes an array. */
  private readonly arrayFields: number[] = [];
  private readonly windowNames: WindowColumnName[] = [];
  private readonly groups = new GroupWriter();
  private readonly keys: GroupKeys;
  private readonly timelines: TimelineWriter[] = [];
  private readonly stride: number;

  /** `schemaText` is what `buildOutputSchema` gave for `spec` and `fields`. */
  constructor(
    spec: OutputSpec,
    fields: OutputFields,
    schemaText: string,
    private readonly schemaId: number,
  ) {
    this.grid = gridOf(spec);
    this.stride = sampleOperationsOf(spec).length;
    const rowFields = rowFieldsOf(spec, fields, schemaText);
    const isNullable = spec.hasNullableStatistics === true;
    this.keys = new GroupKeys(rowFields);
    this.steps = Int32Array.from(rowFields.flatMap((field, index) => [...this.stepOf(field, index, isNullable), 1]));
    findRuns(this.steps);
  }

  private stepOf(field: RowField, index: number, isNullable: boolean): number[] {
    const { name, type } = field;
    if (field.from === 'group') return [Write.Group, -1, this.groups.addField(name, field.position, type), 0];
    const { valueByte } = unionBytesOf(type, false);
    if (field.from !== 'sample' && field.from !== 'timeline') {
      const isDouble = field.from === 'time' || field.from === 'window_size';
      return [isDouble ? Write.WindowDouble : Write.WindowLong, valueByte, this.windowNames.push(field.from) - 1, 0];
    }
    const { kind, isArray } = field;
    const isLong = kind === 'long';
    const union = unionBytesOf(elementTypeOf(type), isNullable && !isLong);
    // Where a single value may be null, its branch depends on the value.
    const outerByte = isArray ? valueByte : -1;
    if (field.from === 'timeline') {
      return [
        Write.Timeline,
        outerByte,
        this.timelines.push(new TimelineWriter(kind, isArray, field.column, union)) - 1,
        0,
      ];
    }
    if (isArray && field.field >= 0) this.arrayFields.push(field.field);
    if (isArray ? union.valueByte >= 0 : union.nullByte >= 0) {
      this.unions[index] = { isLong, ...union };
      return [isArray ? Write.Unions : Write.Union, outerByte, field.field, field.operation];
    }
    const step = isArray ? (isLong ? Write.Longs : Write.Doubles) : isLong ? Write.Long : Write.Double;
    return [step, valueByte, field.field, field.operation];
  }

  /** In Confluent framing. The buffer is a slice of a slab, and stays as it is until `releaseRows`. */
  encode(row: WindowRow): Buffer {
    const { steps, stride } = this;
    const { columnStarts, columnCounts, statistics } = row;
    writer.begin(this.mostBytesFor(row));
    writer.writeByte(0);
    writer.view.setInt32(writer.position, this.schemaId);
    writer.position += 4;
    for (let at = 0; at < steps.length; at += STEP_SIZE) {
      const step: Write = steps[at];
      const field = steps[at + 2];
      if (steps[at + 1] >= 0) writer.writeByte(steps[at + 1]);
      if (step > Write.Unions) {
        this.writeLeading(step, field, row);
        continue;
      }
      const count = field >= 0 && field < columnCounts.length ? columnCounts[field] : 0;
      const first = count > 0 ? columnStarts[field] * stride + steps[at + 3] : 0;
      if (step === Write.Double && count > 0) {
        writeDoubles(statistics, first, steps[at + RUN], 1);
        at += STEP_SIZE * (steps[at + RUN] - 1);
      } else if (step === Write.Double) writer.writeDouble(NaN);
      else if (step === Write.Long) writer.writeLong(count > 0 ? statistics[first] || 0 : 0);
      else if (step === Write.Union) this.writeUnion(at, count > 0 ? statistics[first] : NaN);
      else if (step === Write.Unions) this.writeUnions(at, statistics, first, count);
      else writeArray(step === Write.Longs, statistics, first, count, stride);
    }
    return writer.finish();
  }

  keyOf(group: GroupLabel | undefined): GroupKey | undefined {
    return this.keys.keyOf(group);
  }

  private mostBytesFor(row: WindowRow): number {
    let bytes =
      FRAME_BYTES + (this.steps.length / STEP_SIZE) * MOST_BYTES_PER_STEP + this.groups.mostBytesFor(row.group);
    for (const field of this.arrayFields) bytes += (row.columnCounts[field] ?? 0) * MOST_BYTES_PER_ELEMENT;
    for (const timeline of this.timelines) bytes += timeline.mostBytesFor(row);
    return bytes;
  }

  private writeUnion(at: number, value: number): void {
    const { valueByte, nullByte, isLong } = this.unions[at / STEP_SIZE];
    if (nullByte >= 0 && Number.isNaN(value)) return writer.writeByte(nullByte);
    writer.writeByte(valueByte);
    if (isLong) writer.writeLong(value || 0);
    else writer.writeDouble(value);
  }

  private writeUnions(at: number, statistics: Float64Array, first: number, count: number): void {
    if (count > 0) writer.writeLong(count);
    for (let index = 0; index < count; index++) this.writeUnion(at, statistics[first + index * this.stride]);
    writer.writeByte(0);
  }

  private writeLeading(step: Write, field: number, row: WindowRow): void {
    if (step === Write.WindowDouble) writer.writeDouble(windowValueOf(this.windowNames[field], row, this.grid));
    else if (step === Write.WindowLong) writer.writeLong(windowValueOf(this.windowNames[field], row, this.grid));
    else if (step === Write.Timeline) this.timelines[field].write(writer, row);
    else this.groups.write(writer, field, row.group);
  }
}

function writeArray(isOfLongs: boolean, statistics: Float64Array, first: number, count: number, stride: number): void {
  if (count > 0) writer.writeLong(count);
  if (isOfLongs) {
    for (let index = 0; index < count; index++) writer.writeLong(statistics[first + index * stride] || 0);
  } else writeDoubles(statistics, first, count, stride);
  writer.writeByte(0);
}

function writeDoubles(statistics: Float64Array, first: number, count: number, stride: number): void {
  const { view } = writer;
  let { position } = writer;
  for (let at = first, end = position + 8 * count; position < end; at += stride, position += 8) {
    view.setFloat64(position, statistics[at], true);
  }
  writer.position = position;
}

function findRuns(steps: Int32Array): void {
  for (let next = steps.length - STEP_SIZE, at = next - STEP_SIZE; at >= 0; next = at, at -= STEP_SIZE) {
    const areDoubles = (steps[at] as Write) === Write.Double && steps[next] === steps[at] && steps[next + 1] < 0;
    if (areDoubles && steps[next + 2] === steps[at + 2] && steps[next + 3] === steps[at + 3] + 1) {
      steps[at + RUN] += steps[next + RUN];
    }
  }
}
