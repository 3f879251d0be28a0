import type { GroupLabel, WindowRow } from '../../../core/columns';
import { Fault } from '../../../core/fault';
import type { OutputSpec } from '../../../core/output-spec';
import { type WindowGrid, gridOf } from '../../../core/time/window-grid';
import { parseSchema } from '../../avro/parse-schema';
import { branchesOf } from '../../avro/types';
import { sampleOperationsOf } from '../../../core/signals/signal-settings';
import { TimelineWriter } from './timeline-writer';
import { FieldSelection } from '../../fields/field-names';
import { FRAME_BYTES } from '../../input/framing';
import type { GroupKey } from '../../input/groups/group-value';
import { GroupWriter } from './group-writer';
import { outputColumnsOf } from '../output-columns';
import type { OutputFields } from '../../fields/output-fields';
import { SlabWriter } from './slab-writer';

/** A step is four integers: one of these, the byte of its union branch (or -1), a field and an operation. */
const enum Write {
  Double,
  Long,
  Doubles,
  Longs,
  Time,
  WindowSize,
  Count,
  Group,
  Timeline,
}

const STEP_SIZE = 4;
/** A union branch and a long, or a union branch, an array's count and its end. */
const MOST_BYTES_PER_STEP = 11;
const MOST_BYTES_PER_ELEMENT = 8;
const WINDOW_STEPS = { time: Write.Time, window_size: Write.WindowSize, count: Write.Count };

const writer = new SlabWriter();

/** Writes the rows of one output under one version of its schema. */
export class RowEncoder {
  private readonly grid: WindowGrid;
  private readonly steps: Int32Array;
  /** The measured field of each step that writes an array. */
  private readonly arrayFields: number[] = [];
  private readonly groups = new GroupWriter();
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
    const record = parseSchema(schemaText);
    if (record.kind !== 'record') throw new Fault('internal', `The schema of ${spec.outputTopic} is not a record.`);
    const columns = outputColumnsOf(spec, fields);
    const selection = new FieldSelection(spec);
    this.stride = sampleOperationsOf(spec).length;
    const steps = record.fields.flatMap(({ name, type }) => {
      const column = columns.get(name);
      const position = selection.groupNames.findIndex((one) =>
        column ? column.role === 'group' && one === column.sourceName : selection.groupColumnOf(one) === name,
      );
      if (position >= 0 || column?.role === 'group')
        return [Write.Group, -1, this.groups.addField(name, position, type), 0];
      const branchIndex = branchesOf(type).findIndex((branch) => branch.kind !== 'null');
      const branchByte = type.kind === 'union' ? 2 * branchIndex : -1;
      if (column && column.role !== 'statistic') return [WINDOW_STEPS[column.role], branchByte, 0, 0];
      // Without a column it is a statistic of a field that only other versions of the source have.
      const [field, operation] = column ? [column.field, column.operation] : [-1, 0];
      const branch = branchesOf(type)[branchIndex];
      const { kind } = branch.kind === 'array' ? branch.items : branch;
      if (kind === 'string' || column?.timelineStride !== undefined) {
        const names = column && fields.measured[field].signal?.names;
        this.timelines.push(new TimelineWriter(kind, branch.kind === 'array', column, names));
        return [Write.Timeline, branchByte, this.timelines.length - 1, 0];
      }
      if (branch.kind !== 'array')
        return [branch.kind === 'long' ? Write.Long : Write.Double, branchByte, field, operation];
      if (column) this.arrayFields.push(field);
      return [branch.items.kind === 'long' ? Write.Longs : Write.Doubles, branchByte, field, operation];
    });
    this.steps = Int32Array.from(steps);
  }

  /** In Confluent framing. The buffer is a slice of a slab that is never written again. */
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
      if (step > Write.Longs) {
        this.writeLeading(step, field, row);
        continue;
      }
      const count = field >= 0 && field < columnCounts.length ? columnCounts[field] : 0;
      const first = count > 0 ? columnStarts[field] * stride + steps[at + 3] : 0;
      if (step === Write.Double) writer.writeDouble(count > 0 ? statistics[first] : NaN);
      else if (step === Write.Long) writer.writeLong(count > 0 ? statistics[first] || 0 : 0);
      else writeArray(step === Write.Longs, statistics, first, count, stride);
    }
    return writer.finish();
  }

  keyOf(group: GroupLabel | undefined): GroupKey | undefined {
    return this.groups.keyOf(group);
  }

  private mostBytesFor(row: WindowRow): number {
    let bytes =
      FRAME_BYTES + (this.steps.length / STEP_SIZE) * MOST_BYTES_PER_STEP + this.groups.mostBytesFor(row.group);
    for (const field of this.arrayFields) bytes += (row.columnCounts[field] ?? 0) * MOST_BYTES_PER_ELEMENT;
    for (const timeline of this.timelines) bytes += timeline.mostBytesFor(row);
    return bytes;
  }

  private writeLeading(step: Write, field: number, row: WindowRow): void {
    const windowSizeMs = this.grid.windowEndMs(row.startMs) - row.startMs;
    if (step === Write.Time) writer.writeDouble((row.startMs - this.grid.shiftMs + windowSizeMs / 2) / 1000);
    else if (step === Write.WindowSize) writer.writeDouble(windowSizeMs / 1000);
    else if (step === Write.Count) writer.writeLong(row.count);
    else if (step === Write.Timeline) this.timelines[field].write(writer, row);
    else this.groups.write(writer, field, row.group);
  }
}

function writeArray(isOfLongs: boolean, statistics: Float64Array, first: number, count: number, stride: number): void {
  if (count > 0) writer.writeLong(count);
  if (isOfLongs) {
    for (let index = 0; index < count; index++) writer.writeLong(statistics[first + index * stride] || 0);
  } else {
    const { view, position } = writer;
    for (let index = 0; index < count; index++) {
      view.setFloat64(position + 8 * index, statistics[first + index * stride], true);
    }
    writer.position += 8 * count;
  }
  writer.writeByte(0);
}
