import type { GroupValue } from '../input/groups/group-value';
import type { TimeReader } from '../input/time/time-reader';

/** Reads the time and group fields of a record once it has been checked, from the places that were marked in it. */
export interface MarkedFields {
  /** Unique to one way of reading bytes in one topic, so that equal bytes under one tag are equal values. */
  readonly tag: number;
  timeMsAt(start: number, end: number, type: number, reader: TimeReader): number;
  groupValueAt(start: number, end: number, type: number): GroupValue;
}

let lastTag = 0;

export function newTag(): number {
  return ++lastTag;
}
