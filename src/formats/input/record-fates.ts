import type { SchemaId } from '../registered-schema';

/** What has been decided already about the records of one partition. A replay must decide the same. */
export interface RecordFates {
  /** Per schema id, the offset below which its records have been given up. */
  readonly unknownIds: ReadonlyMap<SchemaId, number>;
  /** `wasDecoded` is asked only about the offsets below this. It is 0 for live reading. */
  readonly knownBeforeOffset: number;
  /** True: an earlier run put the record in a window. False: it is undecodable. Undefined: it is judged as if new. */
  wasDecoded(offset: number): boolean | undefined;
}

/** For records that are read for the first time. */
export function liveFates(unknownIds: ReadonlyMap<SchemaId, number> = new Map()): RecordFates {
  return { unknownIds, knownBeforeOffset: 0, wasDecoded: () => undefined };
}

/** How `unknownIds` has the id of a key's schema, which the same registry may give to another one for values. */
export function keyIdTextOf(id: SchemaId): string {
  return `key ${id}`;
}
