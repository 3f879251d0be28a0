import { isSameTimeField, type TimeField } from './output-spec';
import type { Signal } from './signals/signal';

export const DECODED = 0;
export const UNDECODABLE = 1;
export const TOMBSTONE = 2;
/** Only in one output's view of the columns. The record's time and groups are valid. */
export const FILTERED = 3;
/** The one row of a record whose list of samples is empty. */
export const EMPTY = 4;

/** The values of the `group_by` fields that a set of records share. */
export interface GroupLabel {
  /** Equal for equal values, whatever the format or schema version of the record. */
  readonly id: string;
  /** Where a pane last put the group's accumulator. It is checked before use, so a stale one costs only time. */
  indexHint?: number;
}

/**
 * Consecutive decoded records, with a row for each sample. Slots are given out once per topic and never move, so rows of
 * different schema versions line up. The arrays are reused for the next records, of any topic.
 */
export interface Columns {
  readonly count: number;
  readonly recordCount: number;
  /** By record, its first row, and then `count`. Absent where each has one: row `r` is then record `from + r` of its batch. */
  readonly firstRows?: Int32Array;
  /** `DECODED`, `UNDECODABLE`, `TOMBSTONE` or `EMPTY`. The other columns mean something only for `DECODED` rows. */
  readonly statuses: Uint8Array;
  readonly scalarSlots: number;
  /** At `row * scalarSlots + slot`. NaN where the value is null or the record lacks the field. */
  readonly scalars: Float64Array;
  readonly arraySlots: number;
  /** At `row * arraySlots + slot`: where the array begins in `elements`. */
  readonly arrayStarts: Int32Array;
  /** Indexed like `arrayStarts`. 0 where the array is null or missing. */
  readonly arrayLengths: Int32Array;
  readonly elements: Float64Array;
  /** Per time field that the decoder was asked for, by row: whole milliseconds, or NaN. */
  readonly timesMs: readonly Float64Array[];
  /** Per output, by row. Absent for an output with an empty `group_by`. */
  readonly groups: readonly (readonly GroupLabel[] | undefined)[];
  /** Per output, by row: 0 if the record fails `where`. Absent for an output without one. */
  readonly passes?: readonly (Uint8Array | undefined)[];
}

export function firstRowOf({ firstRows }: Columns, record: number): number {
  return firstRows ? firstRows[record] : record;
}

/** The times that a field gives, where `timeFields` are those that the decoder was asked for. */
export function timesOf(
  field: TimeField | undefined,
  timeFields: readonly TimeField[],
  columns: Columns,
): Float64Array | undefined {
  return field && columns.timesMs[timeFields.findIndex((other) => isSameTimeField(other, field))];
}

/** A field that gets statistics. An output's list of them only ever grows at its end. */
export interface MeasuredField {
  readonly name: string;
  /** `scalar` has a scalar slot. `array` (statistics per element) and `pooled` (one sample) have an array slot. */
  readonly shape: 'scalar' | 'array' | 'pooled';
  readonly slot: number;
  readonly units: string | undefined;
  /** Absent for a plain gauge. */
  readonly signal?: Signal;
}

/** The statistics of a row that come from timelines. States are given as their codes. */
export interface TimelineValues {
  /** Per measured field that has any, where they begin, and for how many elements they are. */
  readonly starts: readonly number[];
  readonly elementCounts: readonly number[];
  /** Element by element, in the order of `timelineStatisticsOf`. */
  readonly values: readonly number[];
}

/** The statistics of one window and group. It is lent for the length of one call. */
export interface WindowRow {
  readonly startMs: number;
  /** Samples in the window and group. */
  readonly count: number;
  readonly group: GroupLabel | undefined;
  /** Records of the window may be missing from it. */
  readonly isIncomplete: boolean;
  /** Per measured field, its first column. */
  readonly columnStarts: Int32Array;
  /** Per measured field: 1, or for the shape `array` the length of the window's longest. */
  readonly columnCounts: Int32Array;
  /** At `column * operations.length + operation`, for the output's `sampleOperationsOf`. */
  readonly statistics: Float64Array;
  readonly timelineValues?: TimelineValues;
}
