import type { WindowRow } from '../../core/columns';
import type { StateNames } from '../../core/signals/state-names';
import type { ValueColumn } from './output-columns';

/** Finds a statistic of timelines, or a state's text, in a row. */
export class TimelineColumn {
  /** Without a column, it is of a field that only other versions of the source have. */
  constructor(
    private readonly column: ValueColumn | undefined,
    private readonly names: StateNames | undefined,
  ) {}

  countIn({ timelineValues }: WindowRow): number {
    return (this.column && timelineValues?.elementCounts[this.column.field]) ?? 0;
  }

  /** NaN where it is missing, for a state too. */
  valueAt({ timelineValues }: WindowRow, element: number): number {
    if (!this.column || !timelineValues) return NaN;
    const { field, operation, timelineStride = 0 } = this.column;
    return timelineValues.values[timelineValues.starts[field] + element * timelineStride + operation];
  }

  textAt(row: WindowRow, element: number): string {
    return this.names?.textOf(this.valueAt(row, element)) ?? '';
  }

  /** The characters of all its texts. */
  textLengthIn(row: WindowRow): number {
    let length = 0;
    for (let index = this.countIn(row) - 1; index >= 0; index--) length += this.textAt(row, index).length;
    return length;
  }
}
