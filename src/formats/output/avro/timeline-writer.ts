import type { WindowRow } from '../../../core/columns';
import type { SlabWriter } from '../slab-writer';
import type { TimelineColumn } from '../timeline-column';
import type { UnionBytes } from './union-bytes';

/** A union branch and a long. */
const MOST_BYTES_PER_NUMBER = 11;

/** Writes one field of a row that holds a statistic of timelines, or text. */
export class TimelineWriter {
  /** `union` is that of the single value, or of each element. */
  constructor(
    private readonly kind: string,
    private readonly isArray: boolean,
    private readonly column: TimelineColumn,
    private readonly union: UnionBytes,
  ) {}

  mostBytesFor(row: WindowRow): number {
    const textBytes = this.kind === 'string' ? 3 * this.column.textLengthIn(row) : 0;
    return (this.column.countIn(row) + 1) * MOST_BYTES_PER_NUMBER + textBytes;
  }

  write(writer: SlabWriter, row: WindowRow): void {
    const { column } = this;
    const { valueByte, nullByte } = this.union;
    const count = this.isArray ? column.countIn(row) : 1;
    if (this.isArray && count > 0) writer.writeLong(count);
    for (let index = 0; index < count; index++) {
      const value = column.valueAt(row, index);
      if (nullByte >= 0 && Number.isNaN(value)) {
        writer.writeByte(nullByte);
        continue;
      }
      if (valueByte >= 0) writer.writeByte(valueByte);
      if (this.kind === 'string') writer.writeString(column.textAt(row, index));
      else if (this.kind === 'long') writer.writeLong(value || 0);
      else writer.writeDouble(value);
    }
    if (this.isArray) writer.writeByte(0);
  }
}
