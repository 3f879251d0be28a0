// The JSON that the HTTP API and the commands give, and that the page reads. It imports nothing, so that the
// browser's build can share it. Times are ISO 8601 in UTC, and null stands for "not known".

export type SpanName = '5m' | '1h' | '24h';

export interface Rates {
  readonly covered_seconds: number;
  readonly input_rate: number;
  readonly processing_rate: number;
  readonly queue_depth: number;
}

export type RatesBySpan = Readonly<Record<SpanName, Rates>>;

export interface RatePoint extends Rates {
  readonly start: string;
}

export type Health =
  | 'error'
  | 'unbalanced'
  | 'unowned'
  | 'stalled'
  | 'unknown'
  | 'behind'
  | 'catching_up'
  | 'notice'
  | 'starting'
  | 'changing'
  | 'ok';
export type State = 'ACTIVE' | 'REFRESHING' | 'STOPPING';

export interface Problem {
  readonly code: string;
  readonly message: string;
}

export interface TopicNotice extends Problem {
  readonly topic: string;
}

export interface OutputLedger {
  readonly output: string;
  readonly read: number;
  readonly aggregated: number;
  /** Their windows gave no row, since the topic had nothing to aggregate. */
  readonly skipped: number;
  /** They failed `where`. */
  readonly filtered: number;
  readonly pending: number;
  readonly dropped: Readonly<Record<string, number>>;
  readonly balanced: boolean;
}

/** Of all runs, and null until there is a checkpoint. */
export interface Losses {
  /** Removed by retention before they were read, and so in no ledger. */
  readonly offsets_lost: number | null;
  /** Read, and then cut from the log. */
  readonly offsets_truncated: number | null;
  /** Needed to rebuild the open windows of a topic that nothing reads, and removed. The ledger has them as pending. */
  readonly replay_offsets_lost: number | null;
}

export interface Subscription extends Losses {
  readonly number: number;
  readonly topic: string;
  readonly outputs: readonly string[];
  readonly consumer_id: string;
  readonly state: State;
  readonly health: Health;
  readonly has_error: boolean;
  readonly error: Problem | null;
  readonly notice: string | null;
  /** Why the rows are probably not what the user meant. A notice never holds the topic. */
  readonly notices: readonly Problem[];
  readonly auto_position_policy: 'earliest' | 'latest';
  readonly max_concurrency: number;
  readonly partition_group_timeout_ms: number;
  readonly partition_count: number;
  readonly max_batch_size: number;
  readonly workers: readonly string[];
  readonly lag: number | null;
  readonly averages: RatesBySpan | null;
  /** When the oldest of its partition groups' averages were taken. */
  readonly averages_updated: string | null;
  readonly ledgers: readonly OutputLedger[];
}

export interface PartitionOffsets {
  readonly partition: number;
  readonly start_offset: number | null;
  readonly offset: number | null;
  readonly end_offset: number | null;
  readonly lag: number | null;
}

export interface PartitionGroup {
  readonly number: number;
  readonly shard: number;
  readonly first_partition: number;
  readonly last_partition: number;
  readonly owner: 'NONE' | 'PROCESSING' | 'LOCKED';
  readonly worker: string | null;
  readonly state: State;
  readonly health: Health;
  readonly error: Problem | null;
  readonly notice: string | null;
  readonly updated: string | null;
  readonly ownership_lapses: string | null;
  readonly lag: number | null;
  readonly averages: RatesBySpan | null;
  readonly averages_updated: string | null;
  readonly partitions: readonly PartitionOffsets[];
}

export interface Run {
  readonly group: number;
  readonly worker: string;
  readonly started: string;
  readonly consumption: readonly {
    readonly partition: number;
    readonly start_offset: number;
    readonly end_offset: number;
    readonly messages_read: number;
  }[];
  readonly checkpoint: readonly {
    readonly partition: number;
    readonly start_offset: number;
    readonly checkpoint_offset: number;
    readonly messages_checkpointed: number;
    readonly replay_offset: number;
  }[];
  readonly production: readonly {
    readonly output: string;
    readonly partition: number;
    readonly messages_written: number;
  }[];
}

export interface GroupRuns extends Run {
  readonly checkpointed: string | null;
  readonly previous_run: Run | null;
}

export interface IntervalRecord {
  readonly created: string;
  readonly group: number;
  readonly interval_seconds: number;
  readonly produced_messages: number;
  readonly consumed_messages: number;
  readonly consumed_bytes: number;
  readonly offset_sum: number | null;
  readonly end_offset_sum: number | null;
  readonly lag: number | null;
}

export interface LogLine {
  readonly time: string;
  readonly level: 'debug' | 'info' | 'warn' | 'error';
  readonly source: string;
  readonly message: string;
  /** How often it came in a row. `time` is that of the last. */
  readonly count: number;
}

export interface Member {
  readonly worker: string;
  readonly member_id: string;
  readonly host: string;
  readonly shards: readonly number[];
}

/** What came of the last reading of the config file. */
export interface Reload {
  readonly file: string;
  readonly trigger: 'start' | 'file' | 'signal';
  readonly time: string;
  readonly success: boolean;
  /** Why the file was refused. The rules from `loaded` then stay in force. */
  readonly errors: readonly string[];
  readonly loaded: string;
  /** The numbers of source topics that the rules in force added, changed and removed. */
  readonly topics: { readonly added: number; readonly changed: number; readonly removed: number };
  /** Settings that have changed, and take effect only at the next start. */
  readonly restart_needed: readonly string[];
}

export interface Setting {
  readonly key: string;
  readonly value: string;
  /** `default`, `flag`, `variable`, `file`, or an entry such as `rules[0]` or `overrides[1]`. */
  readonly source: string;
  /** Such as `rules[0] in site.yaml, line 7`. */
  readonly origin: string;
}

export interface OutputSettings {
  readonly output: string;
  readonly settings: readonly Setting[];
}

export interface WorkerSummary {
  readonly name: string;
  readonly ready: boolean;
  /** False while its loop doesn't turn, in which case all that it reports is out of date. */
  readonly running: boolean;
  /** It has just started, so missing information is no sign of trouble. */
  readonly starting: boolean;
  readonly problems: readonly string[];
}

/** `/api/subscriptions` */
export interface Overview {
  readonly time: string;
  readonly group_id: string;
  readonly worker: WorkerSummary;
  /** Of the worker that answers. Null without a config file. */
  readonly reload: Reload | null;
  readonly members: readonly Member[] | null;
  readonly members_updated: string | null;
  readonly subscriptions: readonly Subscription[];
  /** Of topics that have a checkpoint and are no source any more. */
  readonly other_notices: readonly TopicNotice[];
  /** The entries that belong to no subscription, newest first. */
  readonly logs: readonly LogLine[];
}

/** `/api/subscriptions/{topic}`. Settings, history, statistics and logs are those of the worker that answers. */
export interface SubscriptionDetail extends Subscription {
  readonly time: string;
  readonly group_id: string;
  readonly worker: WorkerSummary;
  readonly reload: Reload | null;
  readonly effective_settings: readonly OutputSettings[];
  readonly partition_groups: readonly PartitionGroup[];
  readonly reports: readonly GroupRuns[];
  readonly history: Readonly<Record<SpanName, readonly RatePoint[]>>;
  readonly statistics: readonly IntervalRecord[];
  readonly logs: readonly LogLine[];
}

/** JSON has no numbers for the three strings. Null: the row lacks the field or the element. */
export type Statistic = number | 'NaN' | 'Infinity' | '-Infinity' | null;

export interface RowPoint {
  /** The window's midpoint in epoch seconds, as in the row. */
  readonly time: number;
  readonly window_size: number;
  readonly count: number;
  /** By operation. */
  readonly values: Readonly<Record<string, Statistic>>;
  /** Of a state: `last` and `mode`, where the output has them. */
  readonly states: Readonly<Record<string, string | null>>;
}

/** `/api/subscriptions/{topic}/rows`: one field of one series, and what else could have been asked for. */
export interface RowSeries {
  readonly outputs: readonly string[];
  readonly output: string | null;
  readonly keys: readonly string[];
  readonly key: string | null;
  readonly fields: readonly string[];
  readonly field: string | null;
  /** Zero unless the field is an array. */
  readonly element_count: number;
  readonly element: number;
  readonly kind: 'gauge' | 'counter' | 'angle' | 'state';
  /** Of an angle: the length of its range. */
  readonly period: number | null;
  readonly units: string | null;
  readonly units_by_operation: Readonly<Record<string, string | null>>;
  /** Those with numbers. The share of a state is `share_<state>`. */
  readonly operations: readonly string[];
  readonly points: readonly RowPoint[];
}
