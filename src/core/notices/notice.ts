/** Stable codes: they appear in logs, the API, metrics and `muted_notices`. */
export const NOTICE_CODES = [
  'unmatched_name',
  'implausible_time',
  'many_dropped',
  'unread_numbers',
  'small_samples',
  'time_held_back',
  'group_in_several_partitions',
  'rows_expire',
  'settings_differ',
  'unowned',
  'state_missing',
  'ambiguous_setting',
] as const;
export type NoticeCode = (typeof NOTICE_CODES)[number];

/** Says that the rows are probably not what the user meant. Unlike a `Fault`, it holds nothing. */
export interface Notice {
  readonly code: NoticeCode;
  /** The cause, an example and the cure. */
  readonly message: string;
}
