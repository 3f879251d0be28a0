/** What a snapshot is a sequence of. The numbers are stored, and docs/snapshot-format.md says what each part holds. */
export const enum PartKind {
  Header = 1,
  Marks = 2,
  Series = 3,
  Rows = 4,
  Folded = 5,
  Sketch = 6,
  Track = 7,
  Timeline = 8,
  Lines = 9,
}

/** A part on its way out. Its numbers are lent until the next part is asked for. */
export interface OutgoingPart {
  readonly kind: PartKind;
  readonly text?: string;
  readonly numbers: readonly (readonly number[] | Float64Array)[];
}

export interface StoredPart {
  readonly kind: PartKind;
  readonly text: string;
  readonly numbers: Float64Array;
}
