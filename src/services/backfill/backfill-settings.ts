import type { OutputSpec } from '../../core/output-spec';
import { isJsonObject } from '../../formats/avro/parse-schema';
import type { TopicPlan } from '../../plan/rule';

const VERSION = 1;

/** The settings that decide which rows there are and what they hold. Limits are left out. Durations are in seconds. */
function rowSettingsOf(spec: OutputSpec): Record<string, unknown> {
  const { signals } = spec;
  const secondsOf = (ms: number | undefined): number | null => (ms === undefined ? null : ms / 1000);
  return {
    window_expires: spec.windowExpiresMs / 1000,
    max_partition_delay: secondsOf(spec.maxPartitionDelayMs),
    timestamp_field: spec.timeField?.name ?? null,
    timestamp_unit: spec.timeField?.unit ?? null,
    timestamp_format: spec.timeField?.pattern ?? null,
    timestamp_zone: spec.timeField?.zone ?? null,
    explode: spec.explode ?? null,
    output_format: spec.format === 'JSON' ? 'json' : 'avro',
    nullable_statistics: spec.hasNullableStatistics === true,
    window_bounds: spec.hasWindowBounds === true,
    max_future_skew: spec.maxFutureSkewMs / 1000,
    ignore_kafka_timestamp: spec.ignoresKafkaTimestamp,
    operations: [...spec.operations].sort(),
    quantile_method: spec.quantileMethod,
    min_sample_size: spec.minSampleSize,
    min_sample_action: spec.minSampleAction,
    included_field_names: [...spec.includedFieldNames].sort(),
    excluded_field_names: [...spec.excludedFieldNames].sort(),
    pooled_field_names: [...spec.pooledFieldNames].sort(),
    group_by: spec.groupBy,
    row_timestamp: spec.rowTimestamp,
    unknown_schema_action: spec.unknownSchemaAction,
    fields: signals?.fields ?? null,
    where: signals?.where ?? null,
    booleans: signals?.readsBooleans ? 'numeric' : 'skip',
    max_gap: secondsOf(signals?.maxGapMs),
    empty_windows: signals?.emptyWindows ?? 'skip',
    max_lateness: secondsOf(signals?.maxLatenessMs),
  };
}

/** What a backfill stores beside a topic's checkpoint. `isRedo` says that `--again` began the work. */
export interface StoredSettings {
  readonly isRedo: boolean;
  /** By output topic, and then by the setting's name. */
  readonly outputs: Readonly<Record<string, unknown>>;
}

export function encodeSettings(plan: TopicPlan, isRedo: boolean): Buffer {
  const outputs = Object.fromEntries(plan.outputs.map((spec) => [spec.outputTopic, rowSettingsOf(spec)]));
  return Buffer.from(JSON.stringify({ version: VERSION, again: isRedo, outputs }));
}

/** Undefined for a record that this release can't read. */
export function decodeSettings(bytes: Buffer): StoredSettings | undefined {
  try {
    const json: unknown = JSON.parse(bytes.toString());
    if (!isJsonObject(json) || json.version !== VERSION || !isJsonObject(json.outputs)) return undefined;
    return { isRedo: json.again === true, outputs: json.outputs };
  } catch {
    return undefined;
  }
}

/** Such as `operations was ["mean"]`. A setting that the record's writer didn't have yet is no change. */
export function changesSince(stored: StoredSettings, plan: TopicPlan): string[] {
  const changes = plan.outputs.flatMap((spec) => {
    const before = stored.outputs[spec.outputTopic];
    if (!isJsonObject(before)) return [`no rule wrote ${spec.outputTopic}`];
    return Object.entries(rowSettingsOf(spec))
      .filter(([name, value]) => name in before && JSON.stringify(before[name]) !== JSON.stringify(value))
      .map(([name]) => `${name} was ${shown(before[name])}`);
  });
  return [...new Set(changes)];
}

function shown(value: unknown): string {
  return value === null ? 'not set' : JSON.stringify(value);
}
