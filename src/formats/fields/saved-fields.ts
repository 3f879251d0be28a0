import { flag, listOf, mapped, natural, objectOf, oneOf, optional, text } from '../../core/shapes';
import type { GroupBranch, GroupType } from '../input/groups/group-type';
import type { Shape } from './declared-field';
import type { Evidence } from './field-slots';

/** What a snapshot keeps of a topic's fields, since the records that showed them are not read again. */
export interface SavedFields {
  readonly numeric: readonly {
    readonly name: string;
    readonly shape: Shape;
    readonly units: string | undefined;
    readonly evidence: Evidence;
    readonly isNumeric: boolean;
    readonly aliases: readonly string[];
    readonly isFloat?: boolean;
    readonly isOnRequest?: boolean;
    readonly doc?: string;
    readonly hasBooleans?: boolean;
    readonly hasText?: boolean;
    readonly symbols?: readonly string[];
  }[];
  readonly groups: readonly { readonly name: string; readonly type: GroupType }[];
}

const groupBranch = mapped(
  objectOf({
    kind: oneOf('boolean', 'int', 'long', 'float', 'double', 'string', 'bytes', 'enum'),
    logicalType: optional(text),
    name: optional(text),
    symbols: optional(listOf(text)),
  }),
  ({ kind, logicalType, name = '', symbols = [] }): GroupBranch =>
    kind === 'enum' ? { kind, name, symbols } : { kind, logicalType },
);

export const savedFields = objectOf<SavedFields>({
  numeric: listOf(
    objectOf({
      name: text,
      shape: oneOf('scalar', 'array'),
      units: optional(text),
      evidence: natural,
      isNumeric: flag,
      aliases: listOf(text),
      isFloat: optional(flag),
      isOnRequest: optional(flag),
      doc: optional(text),
      hasBooleans: optional(flag),
      hasText: optional(flag),
      symbols: optional(listOf(text)),
    }),
  ),
  groups: listOf(objectOf({ name: text, type: objectOf({ isNullable: flag, branches: listOf(groupBranch) }) })),
});
