export type LineValue = string | number | boolean | readonly LineValue[] | { readonly [key: string]: LineValue };

/** A setting, or one item of a setting that is a list, with the reason for it. */
export interface Line {
  readonly key: string;
  readonly value: LineValue;
  readonly why: string;
  /** The sample leaves it in doubt, so it is printed as a comment. */
  readonly isOff?: boolean;
}

/** An item of `fields`, for one field. */
export type FieldEntry = {
  readonly match: string;
  readonly kind?: 'gauge' | 'counter' | 'angle' | 'state';
  readonly missing_values?: readonly number[];
  readonly wraps_at?: number;
  readonly range?: readonly number[];
  readonly states?: readonly string[];
  readonly operations?: readonly string[];
};

/** The settings that have a line for each item. */
export const LIST_KEYS = ['group_by', 'excluded_field_names', 'pooled_field_names', 'fields', 'muted_notices'];

/** What is proposed for one topic, or for several that look alike. */
export interface Proposal {
  readonly lines: readonly Line[];
  readonly windowSize: Duration;
  readonly windowExpires: Duration;
  /** Equal for topics with the same fields. */
  readonly shape: string;
  /** The fields that the sample shows to be no counters. */
  readonly falling: ReadonlySet<string>;
}

export interface Duration {
  readonly ms: number;
  readonly why: string;
}

export function fieldLine(entry: FieldEntry, why: string, isOff = false): Line {
  return { key: 'fields', value: entry, why, isOff };
}

export function entryOf(line: Line): FieldEntry {
  return line.value as FieldEntry;
}

export function countText(count: number, noun: string): string {
  return `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;
}

export function groupedBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Item[][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups.values()];
}
