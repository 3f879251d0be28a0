import { fieldGlobs, groupFields, noticeCodes, operationList, topicGlobs } from '../value-formats/lists';
import { duration, integer, optionalDuration } from '../value-formats/numbers';
import { timeZone, windowOffset, windowSizes } from '../value-formats/calendar';
import { fieldEntries } from '../value-formats/field-entries';
import { recordTests } from '../value-formats/where';
import { scalarFormat } from '../value-formats/format';
import { topicRegex } from '../value-formats/python-regex';
import { keyword, optionalFieldName, optionalTopicName, truth } from '../value-formats/words';
import { timePattern } from '../value-formats/time-pattern';
import { topicConfig } from '../value-formats/topic-config';
import type { Definitions } from './definition';

export const TOPIC_SETTINGS = {
  topic_regex: {
    doc: 'Selects the source topics. It is anchored at the start only, so end it with `$` to match whole names.',
    format: topicRegex,
    default: '^example-[0-9][0-9][0-9]?$',
  },
  excluded_topics: {
    doc: 'Topics that are left out although they match.',
    format: topicGlobs,
    emptyIsNone: 'in_rules',
  },
  topic_rename_format: {
    doc: "The output topic's name. `{window_size}` is in seconds, or as in `1mo`.",
    format: scalarFormat(
      'a topic name with {source_topic_name}, {window_size} or named groups of topic_regex',
      (text) => text,
    ),
    default: '{source_topic_name}-aggregated',
  },
  topic_partitions: {
    doc: "Partitions of the topics that it creates. Their replication is the broker's default.",
    format: integer(1, 100_000),
    default: '4',
  },
  output_topic_config: {
    doc: 'Kafka settings for the output topics that it creates, such as `retention.ms`. Existing topics are never altered.',
    format: topicConfig,
    emptyIsNone: 'in_rules',
  },
  output_format: {
    doc: 'How rows are written: as Avro in Confluent framing, or as plain JSON objects.',
    format: keyword(['avro', 'json']),
    default: 'avro',
  },
  nullable_statistics: {
    doc: 'Avro rows hold null where they would hold NaN, which spoils an average in SQL.',
    format: truth,
    default: 'false',
  },
  window_bounds: {
    doc: 'Adds `window_start` and `window_end` to each row.',
    format: truth,
    default: 'false',
  },
  field_docs: {
    doc: "Copies a field's `doc` or `description` to its statistics.",
    format: truth,
    default: 'false',
  },
  row_timestamp: {
    doc: "The Kafka timestamp of a row, from which the output's retention counts.",
    format: keyword(['window_start', 'window_end', 'write_time']),
    default: 'window_start',
  },
  start_from: {
    doc: 'Where to begin a topic that has no checkpoint and no offsets of the group.',
    format: keyword(['earliest', 'latest']),
    default: 'earliest',
  },
  dead_letter_topic: {
    doc: 'Receives an unchanged copy of each record that cannot be used.',
    format: optionalTopicName,
    emptyIsNone: 'in_rules',
  },
  schema_wait: {
    doc: 'How long a schema id that the registry lacks is waited for, from the first failed look-up.',
    format: duration('0', '366d'),
    default: '1m',
  },
  unknown_schema_action: {
    doc: 'What happens after `schema_wait` when the registry seems to be at fault: the topic is held, or the records are dropped.',
    format: keyword(['hold', 'drop']),
    default: 'hold',
  },
  muted_notices: {
    doc: 'The codes of the notices whose cause is meant.',
    format: noticeCodes,
    emptyIsNone: 'in_rules',
  },
  max_concurrency: {
    doc: 'How many workers may share one topic. Above 1, `group_by` must hold `$key` or `$partition`.',
    format: integer(1, 10_000),
    default: '1',
  },
} as const satisfies Definitions;

export const WINDOW_SETTINGS = {
  window_size: {
    doc: 'The length of a window. Weeks begin on a Monday. A list makes one output for each size.',
    format: windowSizes,
    default: '1',
  },
  window_step: {
    doc: 'The time between the starts of windows. A divisor of `window_size` gives hopping windows.',
    format: duration('1ms', '366d'),
    defaultText: '`window_size`',
  },
  window_offset: {
    doc: 'Shifts all windows. Nights from noon to noon are `1d` with `12h`.',
    format: windowOffset,
    default: '0',
  },
  time_zone: {
    doc: 'Windows of days, weeks and months, and those over an hour that divide a day, follow its clock.',
    format: timeZone,
    defaultText: 'UTC',
    emptyIsNone: 'in_rules',
  },
  window_includes: {
    doc: 'Which window has a record that lies on a boundary: the one that starts then, or the one that ends.',
    format: keyword(['start', 'end']),
    default: 'start',
  },
  empty_windows: {
    doc: 'Whether a window without records gives rows, for up to `max_gap`. `fill_live` does so on a quiet topic too.',
    format: keyword(['skip', 'fill', 'fill_live']),
    default: 'skip',
  },
  close_by: {
    doc: "Whose time closes a group's window: the topic's, or the group's own.",
    format: keyword(['topic', 'group']),
    default: 'topic',
  },
  max_lateness: {
    doc: "Under `close_by: group`, how far past a window's end the topic's time closes it for every group.",
    format: duration('0', '366d'),
    default: '1d',
  },
  window_expires: {
    doc: 'How long after its end a window waits for records that are out of order.',
    format: duration('0', '366d'),
    default: '1',
  },
  idle_timeout: {
    doc: 'How long a partition that is read to its end must be silent before windows stop waiting for it.',
    format: duration('0', '366d'),
    default: '5',
  },
  max_partition_delay: {
    doc: 'How far a partition that is read to its end may lag behind the others before windows stop waiting for it.',
    format: optionalDuration('0', '366d'),
    emptyIsNone: 'in_rules',
  },
  snapshot_interval: {
    doc: 'How often windows of a minute or more save their state to Kafka. The source must keep this much, plus the longest outage.',
    format: duration('100ms', '366d'),
    default: '5m',
  },
  timestamp_field: {
    doc: 'The field that holds the event time.',
    format: optionalFieldName,
    defaultText: 'the Kafka timestamp',
    emptyIsNone: 'in_rules',
  },
  timestamp_unit: {
    doc: 'The unit of a plain number in `timestamp_field`. `auto` picks it by the size. Typed timestamps and dates in text carry their own.',
    format: keyword(['s', 'ms', 'us', 'ns', 'auto']),
    default: 's',
  },
  timestamp_format: {
    doc: 'How the text in `timestamp_field` is laid out.',
    format: timePattern,
    defaultText: 'ISO 8601',
    emptyIsNone: 'in_rules',
  },
  timestamp_zone: {
    doc: 'The zone of the times in `timestamp_field` that name none.',
    format: timeZone,
    defaultText: 'UTC',
    emptyIsNone: 'in_rules',
  },
  max_future_skew: {
    doc: 'A record that is further ahead of the clock than this is dropped as `future`.',
    format: duration('0', '36600d'),
    default: '1h',
  },
  ignore_kafka_timestamp: {
    doc: 'Judges `timestamp_field` by the wall clock alone, for topics whose Kafka timestamps are wrong.',
    format: truth,
    default: 'false',
  },
} as const satisfies Definitions;

export const STATISTICS_SETTINGS = {
  operations: {
    doc: 'The statistics of each numeric field, in the order of the output.',
    format: operationList,
    default: 'min, q1, mean, median, stdev, q3, max',
  },
  explode: {
    doc: 'A list of records or a map, each element of which is a sample.',
    format: optionalFieldName,
    emptyIsNone: 'in_rules',
  },
  fields: {
    doc: 'Settings per field: its kind, operations, missing values, scale and name. The first entry that fits applies.',
    format: fieldEntries,
    emptyIsNone: 'in_rules',
  },
  where: {
    doc: 'Only records that pass all these tests are aggregated.',
    format: recordTests,
    emptyIsNone: 'in_rules',
  },
  booleans: {
    doc: 'With `numeric`, every boolean is a gauge of 0 and 1.',
    format: keyword(['skip', 'numeric']),
    default: 'skip',
  },
  max_gap: {
    doc: 'The longest that a sample holds, is carried into a window, or makes a step with the next.',
    format: duration('1ms', '3660d'),
    defaultText: 'a day, or two windows if that is more',
  },
  quantile_method: {
    doc: "`exclusive` is Python's default and `inclusive` is numpy's. `sketch` approximates in bounded memory.",
    format: keyword(['exclusive', 'inclusive', 'sketch']),
    default: 'exclusive',
  },
  min_sample_size: {
    doc: 'With fewer valid values than this, `min_sample_action` applies.',
    format: integer(0, 1_000_000_000),
    default: '2',
  },
  min_sample_action: {
    doc: 'What too small a sample gives: its first value, NaN, or no row.',
    format: keyword(['first', 'nan', 'skip']),
    default: 'first',
  },
  included_field_names: {
    doc: 'Only these fields get statistics.',
    format: fieldGlobs,
    defaultText: 'all',
    emptyIsNone: 'in_rules',
  },
  excluded_field_names: {
    doc: 'Fields that get no statistics. Set and empty means none.',
    format: fieldGlobs,
    default: 'time, window_size, count',
    emptyIsNone: 'always',
  },
  pooled_field_names: {
    doc: 'Arrays whose elements form one sample, instead of one sample each.',
    format: fieldGlobs,
    emptyIsNone: 'in_rules',
  },
  group_by: {
    doc: 'Gives one row per window and group. Names that a topic lacks are ignored.',
    format: groupFields,
    emptyIsNone: 'in_rules',
  },
  max_groups: {
    doc: 'The most groups in one window. A topic with more is held.',
    format: integer(1, 1_000_000_000),
    default: '100000',
  },
} as const satisfies Definitions;
