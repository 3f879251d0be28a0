import type { WindowRow } from '../../../core/columns';
import type { StateNames } from '../../../core/signals/state-names';
import type { ValueColumn } from '../output-columns';
import type { SlabWriter } from './slab-writer';

const MOST_BYTES_PER_NUMBER = 10;

/** Writes one field of a row that holds a statistic of timelines, or text. */
export class TimelineWriter {
  /** Without a column, it is of a field that only other versions of the source have. */
  constructor(
    private readonly kind: string,
    private readonly isArray: boolean,
    private readonly column: ValueColumn | undefined,
    private readonly names: StateNames | undefined,
  ) {}

  mostBytesFor(row: WindowRow): number {
    const count = this.countIn(row);
    let bytes = (count + 1) * MOST_BYTES_PER_NUMBER;
    if (this.kind === 'string') for (let index = 0; index < count; index++) bytes += 3 * this.textAt(row, index).length;
    return bytes;
  }

  write(writer: SlabWriter, row: WindowRow): void {
    const count = this.isArray ? this.countIn(row) : 1;
    if (this.isArray && count > 0) writer.writeLong(count);
    for (let index = 0; index < count; index++) {
      if (this.kind === 'string') writer.writeString(this.textAt(row, index));
      else if (this.kind === 'long') writer.writeLong(this.valueAt(row, index) || 0);
      else writer.writeDouble(this.valueAt(row, index));
    }
    if (this.isArray) writer.writeByte(0);
  }

  private countIn({ timelineValues }: WindowRow): number {
    return (this.column && timelineValues?.elementCounts[this.column.field]) ?? 0;
  }

  private valueAt({ timelineValues }: WindowRow, element: number): number {
    if (!this.column || !timelineValues) return NaN;
    const { field, operation, timelineStride = 0 } = this.column;
    return timelineValues.values[timelineValues.starts[field] + element * timelineStride + operation];
  }

  private textAt(row: WindowRow, element: number): string {
    return this.names?.textOf(this.valueAt(row, element)) ?? '';
  }
}
