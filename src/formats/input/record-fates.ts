/** What has been decided already about the records of one partition. A replay must decide the same. */
export interface RecordFates {
  /** Per schema id, the offset below which its records have been given up. */
  readonly unknownIds: ReadonlyMap<number, number>;
  /** `wasDecoded` is asked only about the offsets below this. It is 0 for live reading. */
  readonly knownBeforeOffset: number;
  /** True: an earlier run put the record in a window. False: it is undecodable. Undefined: it is judged as if new. */
  wasDecoded(offset: number): boolean | undefined;
}

/** For records that are read for the first time. */
export function liveFates(unknownIds: ReadonlyMap<number, number> = new Map()): RecordFates {
  return { unknownIds, knownBeforeOffset: 0, wasDecoded: () => undefined };
}
