import type { MeasuredField } from '../../core/columns';
import type { GroupType } from '../input/groups/group-type';
import type { Shape } from './declared-field';

export interface GroupField {
  /** As in the output: `key` and `partition` for the `$` forms. */
  readonly name: string;
  /** As in `group_by`. */
  readonly sourceName: string;
  readonly type: GroupType;
}

export interface SkippedField {
  readonly name: string;
  readonly reason: string;
  /** It holds numbers that get no statistics, though no setting excluded them. */
  readonly isUnreadNumber: boolean;
  /** For unread numbers in JSON: a value as it was written, cut short. */
  readonly example?: string;
}

export interface SourceField {
  /** Flattened. */
  readonly name: string;
  /** The keys that lead to it, as the source spells them. */
  readonly path: readonly string[];
}

export interface OutputField extends MeasuredField {
  /** False while it has only held quoted numbers. Windows keep its values, but rows have no column for it. */
  readonly isWritten: boolean;
  /** Present while it has held no number. */
  readonly sourceType?: 'boolean' | 'text';
  /** What the source's schema says of it. Kept only under `field_docs`. */
  readonly doc?: string;
  /** Its other names in the source's schemas. */
  readonly aliases: readonly string[];
}

/** What one output makes of the fields that its topic has shown so far. */
export interface OutputFields {
  readonly measured: readonly OutputField[];
  /** Whether rows have any statistic. A field may be in `measured` without being written. */
  readonly hasStatistics: boolean;
  /** Those of `group_by` that the topic has, in its order. */
  readonly groups: readonly GroupField[];
  readonly skipped: readonly SkippedField[];
}

/** A source field of which an output's registered schema has statistics. */
export interface WrittenField {
  readonly name: string;
  readonly aliases: readonly string[];
  /** Absent where it may have been pooled, which hides the shape. */
  readonly shape: Shape | undefined;
  /** Whether it has held bare numbers. One that a setting names is written without them. */
  readonly isNumeric: boolean;
}

export function groupFieldName(sourceName: string): string {
  return sourceName.replace(/^\$/, '').replace(/^(?=\d|$)/, '_');
}
