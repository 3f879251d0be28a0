import type { KeyNode } from './key-tree';
import type { ValueKind } from './scanner';

/** What an undeclared key has held. They are bits of `KeyNode.seen`. */
export const enum Held {
  Number = 1,
  /** An array with a bare number in it. */
  Numbers = 2,
  QuotedNumber = 4,
  QuotedNumbers = 8,
  /** It comes with the two above unless all was nan or inf, which may be just words. */
  Digits = 16,
  /** A word that stands for no value, such as n/a. */
  Placeholder = 32,
  /** Numbers in a list of objects or of lists. */
  NestedNumbers = 64,
  Other = 128,
  /** These four only where some output reads them. */
  Boolean = 256,
  Text = 512,
  Booleans = 1024,
  Texts = 2048,
  States = Boolean | Text | Booleans | Texts,
  Bare = Number | Numbers,
  Quoted = QuotedNumber | QuotedNumbers,
  Scalar = Number | QuotedNumber | Boolean | Text,
  Array = Numbers | QuotedNumbers | Booleans | Texts,
}

/** A key holds something for the first time. */
export interface Sighting {
  readonly node: KeyNode;
  /** Bits of `Held`. */
  readonly held: number;
  readonly kind: ValueKind;
  /** Where the value lies in the scanner's bytes. */
  readonly start: number;
  readonly end: number;
}
