import type { NoticeCode } from './notices/notice';
import type { SignalSettings } from './signals/signal-settings';
import type { Calendar } from './time/calendar';
import type { Operation } from './statistics/operations';

export type TimeUnit = 's' | 'ms' | 'us' | 'ns';

/** A payload field that holds the event time, by its flattened name. */
export interface TimeField {
  readonly name: string;
  readonly unit: TimeUnit;
  /** A number's size decides its unit, in place of `unit`. */
  readonly picksUnit?: boolean;
  /** A strftime pattern for text. */
  readonly pattern?: string;
  /** The zone of times that name none. Absent: UTC. */
  readonly zone?: string;
}

export function isSameTimeField(a: TimeField | undefined, b: TimeField | undefined): boolean {
  return (['name', 'unit', 'picksUnit', 'pattern', 'zone'] as const).every((key) => a?.[key] === b?.[key]);
}

/** As in `timestamp_unit`. */
export function unitTextOf({ unit, picksUnit }: TimeField): string {
  return picksUnit ? 'auto' : unit;
}

/** What is computed, over which windows. All durations are whole milliseconds. */
export interface AggregationSettings {
  readonly windowSizeMs: number;
  /** A divisor of the size. */
  readonly windowStepMs: number;
  readonly windowExpiresMs: number;
  readonly idleTimeoutMs: number;
  /** How far one partition may hold the watermark back. Absent: without limit. */
  readonly maxPartitionDelayMs: number | undefined;
  readonly maxFutureSkewMs: number;
  /** Whether the wall clock is the only bound on the times of `timeField`. */
  readonly ignoresKafkaTimestamp: boolean;
  /** Absent: the Kafka timestamp is the time. */
  readonly timeField: TimeField | undefined;
  readonly operations: readonly Operation[];
  readonly quantileMethod: 'exclusive' | 'inclusive' | 'sketch';
  readonly minSampleSize: number;
  readonly minSampleAction: 'first' | 'nan' | 'skip';
  /** Flattened field names, `$key` and `$partition`. */
  readonly groupBy: readonly string[];
  readonly maxGroups: number;
  /** Names or globs. An empty list includes every field. */
  readonly includedFieldNames: readonly string[];
  readonly excludedFieldNames: readonly string[];
  readonly pooledFieldNames: readonly string[];
  /** The list or map whose elements are the samples, as the setting spells it. */
  readonly explode?: string;
  /** Each is absent where all its settings have their defaults. */
  readonly signals?: SignalSettings;
  readonly calendar?: Calendar;
}

/** A shorter window is quickly rebuilt from its records, and takes no snapshots. */
export const SHORTEST_SAVED_WINDOW_MS = 60_000;

/** All that a rule says of each topic that it matches. */
export interface OutputSettings extends AggregationSettings {
  /** The `schemaType` of an output format. Absent: Avro. */
  readonly format?: string;
  /** Each is absent where it is false. */
  readonly hasNullableStatistics?: boolean;
  readonly hasWindowBounds?: boolean;
  readonly hasFieldDocs?: boolean;
  readonly topicPartitions: number;
  readonly deadLetterTopic: string | undefined;
  /** For an output topic that has to be created. */
  readonly outputTopicConfig: Readonly<Record<string, string>>;
  readonly rowTimestamp: 'window_start' | 'window_end' | 'write_time';
  readonly snapshotIntervalMs: number;
  readonly schemaWaitMs: number;
  readonly unknownSchemaAction: 'hold' | 'drop';
  readonly mutedNotices: readonly NoticeCode[];
  /** The messages of `ambiguous_setting`. */
  readonly ambiguities?: readonly string[];
  /** The keys whose values the rule has from the top level. */
  readonly inheritedSettings?: readonly string[];
}

/** One rule applied to one source topic. */
export interface OutputSpec extends OutputSettings {
  readonly sourceTopic: string;
  readonly outputTopic: string;
  /** How messages name the rule, such as `rules[2]`. Absent when there are no `rules`. */
  readonly ruleName: string | undefined;
}
