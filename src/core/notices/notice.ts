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
  'no_snapshots',
  'interleaved_counters',
  'samples_out_of_order',
  'looks_like_angle',
  'looks_like_counter',
] as const;
export type NoticeCode = (typeof NOTICE_CODES)[number];

/** Says that the rows are probably not what the user meant. Unlike a `Fault`, it holds nothing. */
export interface Notice {
  readonly code: NoticeCode;
  /** The cause, an example and the cure. */
  readonly message: string;
}

/** What a check has found at one moment. A worker makes it a notice once it has lasted. */
export interface Finding extends Notice {
  /** Tells it from others of its code. Unlike the message, it stays the same while the cause does. */
  readonly subject: string;
  /** How long it must last, where that is not the usual moment. */
  readonly patienceMs?: number;
}

export function unmuted<T extends Notice>(notices: readonly (T | undefined)[], muted: readonly NoticeCode[]): T[] {
  return notices.filter((notice): notice is T => notice !== undefined && !muted.includes(notice.code));
}
