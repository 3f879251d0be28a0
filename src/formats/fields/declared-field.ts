import type { Decimal } from '../avro/types';
import type { ClockType, ClockUnit } from '../input/event-time';
import type { GroupType } from '../input/groups/group-type';

export type Shape = 'scalar' | 'array';

/** What a field holds that is a boolean, a symbol or text, or an array of them. */
export interface StateType {
  readonly shape: Shape;
  readonly kind: 'boolean' | 'text';
  readonly symbols: readonly string[];
}

/** A field of a source schema that is not flattened any further, in terms that belong to no format. */
export interface DeclaredField {
  readonly kind: 'leaf';
  readonly name: string;
  readonly path: readonly string[];
  /** The flattened names that it had before it, or a record around it, was renamed. */
  readonly aliases: readonly string[];
  readonly units: string | undefined;
  /** Absent where it is not numeric. */
  readonly shape: Shape | undefined;
  readonly stateType: StateType | undefined;
  /** Its numbers have single precision. */
  readonly isFloat: boolean;
  /** It lies in a branch of a union, so a record may lack it. */
  readonly isOptional: boolean;
  /** Its type in a few words, such as `array of string`. */
  readonly typeText: string;
  /** Whether a number can be anywhere in its value. */
  readonly holdsNumbers: boolean;
  /** Absent where it can't label a group. */
  readonly groupType: GroupType | undefined;
  /** The unit that its type gives a time. A time of day is no point in time, and gives `none`. */
  readonly clockUnit: ClockUnit | 'none' | undefined;
  readonly clockType?: ClockType;
  readonly doc?: string;
  /** Present where it is a union of numbers and other types. */
  readonly mixedShape?: Shape;
  /** Present where JSON writes its numbers as Kafka Connect does. */
  readonly base64Decimal?: Decimal | 'variable';
  /** Present where it lies in one entry of a map: the flattened name of that entry. */
  readonly entryName?: string;
  /** The keys that JSON may wrap the value in, as in `{"double": 1.5}`. */
  readonly wrappers: readonly string[] | undefined;
}

/** How the fields of a schema are nested. */
export type FieldTree<Field = DeclaredField> =
  | Field
  | {
      readonly kind: 'fields';
      readonly fields: readonly { name: string; aliases: readonly string[]; part: FieldTree<Field> }[];
    }
  /** A union of records and null. */
  | { readonly kind: 'choice'; readonly wrappers: readonly string[]; readonly branches: readonly FieldTree<Field>[] }
  /** The list or map of `explode`. Only a map has a `key`. */
  | { readonly kind: 'samples'; readonly leaf: Field; readonly key: Field | undefined; readonly item: FieldTree<Field> }
  /** A map, and those of its entries that settings name. Their keys are valid names. */
  | {
      readonly kind: 'entries';
      readonly leaf: Field;
      readonly entries: readonly { key: string; part: FieldTree<Field> }[];
    };

export interface SchemaFields {
  readonly fields: readonly DeclaredField[];
  /** The list or map whose elements are the samples. It is not among `fields`. */
  readonly exploded?: DeclaredField;
}

/** What settings ask of a schema beyond its plain fields, in flattened names. */
export interface FieldRequests {
  readonly explode: string | undefined;
  /** All that they give exactly. Some may be entries of maps. */
  readonly names: readonly string[];
  /** The names of a schema's maps and lists, of which one may begin like another. */
  readonly containers?: readonly string[];
}
