import { durationText } from '../core/time/duration';
import {
  groupNamesOf,
  literalsOf,
  placeholdersOf,
  SOURCE_TOPIC_NAME,
  WINDOW_SIZE,
  windowSizeText,
} from '../plan/rename';
import type { Rule } from '../plan/rule';
import { spellsOneTopic } from './value-formats/python-regex';
import type { Layer } from './given';
import { RULE_KEYS } from './schema';
import { closest, didYouMean } from '../core/text/suggest';
import { Findings } from './settings-error';
import { formatsOf } from './format-rules';
import { calendarOf, checkSignals, signalsOf } from './signal-rules';
import { Values } from './values';

/** Each record is added to every window that covers it. */
const MAX_STEPS_PER_WINDOW = 10_000;

/** One rule per entry, with `top` for defaults, or the top level as the only rule. */
export function buildRules(top: Values, topLayers: readonly Layer[], entries: readonly Layer[]): Rule[] {
  if (entries.length === 0)
    return [{ ...checkedRule(top, undefined, top.get('group_id')), ambiguities: [...top.doubts.values()] }];
  if (top.isSet('topic_regex')) {
    top.findings.notices.add(`${top.describe('topic_regex')} has no effect: each rule has its own.`);
  }
  const ruleKeys: readonly string[] = RULE_KEYS;
  const firstOfOutput = new Map<string, Rule>();
  return entries.map((entry, index) => {
    const values = new Values(RULE_KEYS, [...topLayers, entry], top.findings);
    const rule = checkedRule(values, `rules[${index}]`, top.get('group_id'));
    if (entry.has('topic_regex') && values.areSound('topic_regex', 'topic_rename_format', 'window_size')) {
      const twin = firstOfOutput.get(outputSignatureOf(rule));
      if (twin) {
        values.refuse(
          'topic_rename_format',
          `${twin.name} and ${rule.name} would write to the same topics. Give each its own, or use {${WINDOW_SIZE}}.`,
        );
      } else {
        firstOfOutput.set(outputSignatureOf(rule), rule);
      }
    }
    const ofWorker = [...top.doubts].filter(([key]) => !ruleKeys.includes(key));
    return {
      ...rule,
      ambiguities: [...new Map([...values.doubts, ...ofWorker]).values()],
      inheritedSettings: RULE_KEYS.filter((key) => top.isSet(key) && !entry.has(key)),
    };
  });
}

export function defaultRule(): Rule {
  return checkedRule(new Values(RULE_KEYS, [], new Findings()), undefined, '');
}

/** Equal for rules that are sure to clash. Other clashes depend on the topics, and are found when those are. */
function outputSignatureOf(rule: Rule): string {
  const format = rule.topicRenameFormat.replaceAll(`{${WINDOW_SIZE}}`, windowSizeText(rule));
  return JSON.stringify([String(rule.topicRegex), rule.excludedTopics, format]);
}

function checkedRule(values: Values, name: string | undefined, groupId: string): Rule {
  const rule: Rule = {
    name,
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
    windowSizeMs: values.get('window_size').ms,
    windowStepMs: values.get('window_step') ?? values.get('window_size').ms,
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
    signals: signalsOf(values),
    calendar: calendarOf(values),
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

  const groups = groupNamesOf(rule.topicRegex);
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
  if (placeholders.every((name) => name === WINDOW_SIZE) && !spellsOneTopic(rule.topicRegex)) {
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
