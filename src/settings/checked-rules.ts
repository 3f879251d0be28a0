import { durationText } from '../core/time/duration';
import { groupNamesOf, literalsOf, placeholdersOf, SOURCE_TOPIC_NAME, WINDOW_SIZE } from '../plan/rename';
import type { Rule } from '../plan/rule';
import { spellsOneTopic } from './value-formats/python-regex';
import type { FieldSettings } from '../core/signals/signal-settings';
import type { WindowSize } from './value-formats/calendar';
import { DECIMAL_ADVICE } from './value-formats/numbers';
import { closest, didYouMean } from '../core/text/suggest';
import { formatsOf } from './format-rules';
import { calendarOf, checkSignals, signalsOf } from './signal-rules';
import type { Values } from './values';

/** Each record is added to every window that covers it. */
const MAX_STEPS_PER_WINDOW = 10_000;

/** What a rule is made of, besides its values. */
export interface RuleContext {
  readonly name: string | undefined;
  readonly groupId: string;
  /** The entries of the overrides' `fields`. */
  readonly fieldsBefore?: readonly FieldSettings[];
  readonly renameRegex?: RegExp;
}

/** A rule for each window size. What is wrong goes to the findings of `values`. */
export function checkedRules(values: Values, context: RuleContext): Rule[] {
  const rules = values.get('window_size').map((size) => checkedRule(values, size, context));
  const format = values.get('topic_rename_format');
  if (rules.length > 1 && !placeholdersOf(format).includes(WINDOW_SIZE)) {
    const { raw } = values.givenFor('window_size');
    const advice = typeof raw === 'string' && /\d,\d/.test(raw) ? ` Or is it one number? ${DECIMAL_ADVICE}` : '';
    values.refuse(
      'window_size',
      `Its ${rules.length} sizes would write to one topic, since ${values.describe('topic_rename_format')} lacks ` +
        `{${WINDOW_SIZE}}. Add that, as in '{${SOURCE_TOPIC_NAME}}-{${WINDOW_SIZE}}s'.${advice}`,
    );
  }
  return rules;
}

function checkedRule(values: Values, size: WindowSize, context: RuleContext): Rule {
  const { name, groupId, fieldsBefore = [], renameRegex } = context;
  const rule: Rule = {
    name,
    renameRegex,
    topicRegex: values.get('topic_regex'),
    excludedTopics: values.get('excluded_topics') ?? [],
    topicRenameFormat: values.get('topic_rename_format'),
    topicPartitions: values.get('topic_partitions'),
    startFrom: values.get('start_from'),
    maxConcurrency: values.get('max_concurrency'),
    deadLetterTopic: values.get('dead_letter_topic'),
    outputTopicConfig: values.get('output_topic_config') ?? {},
    rowTimestamp: values.get('row_timestamp'),
    snapshotIntervalMs: values.get('snapshot_interval'),
    schemaWaitMs: values.get('schema_wait'),
    unknownSchemaAction: values.get('unknown_schema_action'),
    mutedNotices: values.get('muted_notices') ?? [],
    maxPartitionDelayMs: values.get('max_partition_delay'),
    ignoresKafkaTimestamp: values.get('ignore_kafka_timestamp'),
    windowSizeMs: size.ms,
    windowStepMs: values.get('window_step') ?? size.ms,
    windowExpiresMs: values.get('window_expires'),
    idleTimeoutMs: values.get('idle_timeout'),
    maxFutureSkewMs: values.get('max_future_skew'),
    ...formatsOf(values),
    operations: values.get('operations'),
    quantileMethod: values.get('quantile_method'),
    minSampleSize: Math.max(1, values.get('min_sample_size')),
    minSampleAction: values.get('min_sample_action'),
    groupBy: values.get('group_by') ?? [],
    maxGroups: values.get('max_groups'),
    includedFieldNames: values.get('included_field_names') ?? [],
    excludedFieldNames: values.get('excluded_field_names'),
    pooledFieldNames: values.get('pooled_field_names') ?? [],
    signals: signalsOf(values, fieldsBefore),
    calendar: calendarOf(values, size),
  };
  checkSignals(rule, values, whose(rule));
  if (rule.deadLetterTopic?.startsWith(`${groupId}-`) && rule.deadLetterTopic.endsWith('-checkpoints')) {
    values.refuse('dead_letter_topic', "Such names are kept for the group's checkpoints.");
  }
  checkStep(rule, values);
  checkConcurrency(rule, values);
  const problem = renameProblemOf(rule, values.areSound('topic_regex'));
  if (problem !== undefined) values.refuse('topic_rename_format', problem);
  return rule;
}

function checkStep(rule: Rule, values: Values): void {
  if (!values.areSound('window_size', 'window_step')) return;
  const size = `window_size${whose(rule)}, which is ${durationText(rule.windowSizeMs)}`;
  if (rule.windowSizeMs % rule.windowStepMs !== 0) {
    values.refuse('window_step', `It must divide ${size}.`);
  } else if (rule.windowSizeMs / rule.windowStepMs > MAX_STEPS_PER_WINDOW) {
    values.refuse('window_step', `At most ${MAX_STEPS_PER_WINDOW} steps may fit in ${size}.`);
  }
}

function checkConcurrency(rule: Rule, values: Values): void {
  const keepsToPartitions = rule.groupBy.includes('$key') || rule.groupBy.includes('$partition');
  if (rule.maxConcurrency > 1 && !keepsToPartitions && values.areSound('group_by')) {
    values.refuse(
      'max_concurrency',
      `Above 1, group_by${whose(rule)} must hold $key or $partition: other windows need every partition.`,
    );
  }
}

function renameProblemOf(rule: Rule, isRegexSound: boolean): string | undefined {
  const format = rule.topicRenameFormat;
  const illegal = /[^\w.-]/u.exec(literalsOf(format).join(''))?.[0];
  if (illegal === '{' || illegal === '}') return "Its braces don't pair up.";
  if (illegal !== undefined) {
    return `A topic name can't hold ${JSON.stringify(illegal)}. Allowed: letters, digits, dots, hyphens and underscores.`;
  }
  if (format === `{${SOURCE_TOPIC_NAME}}`) return 'The output would be the source itself. Add a prefix or a suffix.';
  const placeholders = placeholdersOf(format);
  // A wrong regex has no groups to go by, but a constant name is still worth a word.
  if (!isRegexSound && placeholders.length > 0) return undefined;

  const regexes = [rule.topicRegex, rule.renameRegex ?? []].flat();
  const groups = [...new Set(regexes.flatMap(groupNamesOf))];
  const builtIn = [SOURCE_TOPIC_NAME, WINDOW_SIZE];
  const ambiguous = placeholders.find((name) => builtIn.includes(name) && groups.includes(name));
  if (ambiguous !== undefined) return `{${ambiguous}} is also a group of topic_regex${whose(rule)}. Rename the group.`;
  const known = [...builtIn, ...groups].map((name) => `{${name}}`);
  const unknown = placeholders.map((name) => `{${name}}`).find((placeholder) => !known.includes(placeholder));
  if (unknown !== undefined) {
    return (
      `${unknown} is no placeholder.${didYouMean(closest(unknown, known))} ` +
      `Allowed: ${known.join(', ')}, and named groups of topic_regex${whose(rule)}.`
    );
  }
  if (placeholders.every((name) => name === WINDOW_SIZE) && !regexes.some(spellsOneTopic)) {
    return (
      `Every source would get the same output. Use {${SOURCE_TOPIC_NAME}} or a named group, ` +
      `or let topic_regex${whose(rule)} spell out one topic, as in ^name$.`
    );
  }
  return undefined;
}

function whose(rule: Rule): string {
  return rule.name === undefined ? '' : ` of ${rule.name}`;
}
