import type { MeasuredField } from '../../core/columns';
import { closesByGroup } from '../../core/signals/signal-settings';
import { durationText } from '../../core/time/duration';
import {
  type OutputForecast,
  type TopicForecast,
  megabytes,
  rounded,
  samplesPerMessageOf,
  totalBytes,
} from '../../plan/forecast';
import { fateOfOutput, hasProblem } from '../../plan/totals';
import type { PlanReport } from '../../services/plan/plan';
import { messageJson, messageLines, previewJson, previewLines } from './plan-preview';
import { problemLines, ruleLines, totalLines, totalsJson } from './plan-summary';
import { counted, printable, wrap } from './text';

const LINE_WIDTH = 120;
const LABEL_WIDTH = 14;
/** Of more topics than this, only the sums and the problems are shown. */
const MOST_FULL_TOPICS = 20;

export interface PlanView {
  readonly onlyProblems?: boolean;
  /** However long the lists are. */
  readonly showsAll?: boolean;
  readonly withPreviews?: boolean;
}

/** What is unknown is null. */
export function planJson(report: PlanReport, { onlyProblems }: PlanView = {}): unknown {
  const { topics, maxBufferBytes, warnings } = report;
  return {
    topics: topics
      .filter((topic) => !onlyProblems || hasProblem(topic))
      .map((topic) => ({
        topic: topic.topic,
        partitions: topic.partitionCount,
        input_rate: topic.messagesPerSecond ?? null,
        sample_message: topic.message && messageJson(topic.message),
        outputs: topic.outputs.map((output) => outputJson(topic, output)),
        warnings: topic.warnings,
        notices: topic.notices.map(({ code, message }) => ({ code, message })),
        faults: topic.faults.map(({ code, message }) => ({ code, message })),
      })),
    expected_buffer_bytes: totalBytes(topics),
    max_buffer_bytes: maxBufferBytes,
    warnings,
    totals: totalsJson(report),
  };
}

function outputJson(topic: TopicForecast, output: OutputForecast): unknown {
  const { spec, fields, sample, reductionFactor, expectedBytes, snapshotBytes, warnings, width, rows } = output;
  return {
    topic: spec.outputTopic,
    fate: fateOfOutput(topic, output),
    rule: spec.ruleName ?? null,
    window_size: spec.windowSizeMs / 1000,
    window_step: spec.windowStepMs / 1000,
    time_zone: spec.calendar?.timeZone ?? null,
    operations: spec.operations,
    group_by: fields.groups.map((group) => group.sourceName),
    sampled_groups: sample.groupCount,
    fields: writtenOf(fields).map(({ name, shape, units, signal }) => ({
      name,
      shape,
      units: units ?? null,
      ...(signal && { kind: signal.kind, operations: signal.operations, rename: signal.rename ?? null }),
    })),
    skipped_fields: fields.skipped.map(({ name, reason }) => ({ name, reason })),
    samples_per_message: samplesPerMessageOf(sample),
    values_per_message: sample.valuesPerMessage * samplesPerMessageOf(sample),
    reduction_factor: reductionFactor ?? null,
    expected_buffer_bytes: expectedBytes ?? null,
    expected_snapshot_bytes: snapshotBytes ?? null,
    row_width: width ?? null,
    warnings,
    preview: rows && previewJson(rows),
  };
}

function writtenOf({ measured }: OutputForecast['fields']): MeasuredField[] {
  return measured.filter((field) => field.isWritten);
}

export function planLines(
  report: PlanReport,
  { onlyProblems, showsAll = false, withPreviews }: PlanView = {},
): string[] {
  const warnings = report.warnings.map((warning) => `Warning: ${warning}`);
  if (report.topics.length === 0) return warnings.map(printable);
  const topics = report.topics.filter((topic) => !onlyProblems || hasProblem(topic));
  const isFull = withPreviews || (!onlyProblems && (showsAll || topics.length <= MOST_FULL_TOPICS));
  const parts = isFull
    ? topics.map(topicLines)
    : [onlyProblems ? [] : ruleLines(topics, windowsText), problemLines(topics, showsAll)];
  const body = parts.flatMap((lines) => (lines.length > 0 ? [...lines, ''] : []));
  return [...body, ...warnings, ...totalLines(report, !onlyProblems)].map(printable);
}

function topicLines(topic: TopicForecast): string[] {
  const { messagesPerSecond } = topic;
  const rate =
    messagesPerSecond === undefined ? 'unknown' : `${counted(rounded(messagesPerSecond), 'message')} a second`;
  return [
    ...topic.outputs.flatMap((output, index) => [
      `${topic.topic} -> ${output.spec.outputTopic}${output.spec.ruleName ? ` (${output.spec.ruleName})` : ''}`,
      ...labelled('input', `f = ${rate}, in ${counted(topic.partitionCount, 'partition')}`),
      ...outputLines(output),
      ...underLabel('message', index === 0 && topic.message ? messageLines(topic.message) : []),
      ...underLabel('rows', output.rows ? previewLines(output.spec.outputTopic, output.rows) : []),
    ]),
    ...topic.warnings.flatMap((warning) => labelled('warning', warning)),
    ...topic.notices.flatMap(({ code, message }) => labelled('notice', `${code}: ${message}`)),
    ...topic.faults.flatMap((fault) => labelled('fault', fault.message)),
  ];
}

function outputLines({
  spec,
  fields,
  sample,
  reductionFactor,
  expectedBytes,
  snapshotBytes,
  warnings,
}: OutputForecast): string[] {
  const groups = fields.groups.map((group) => group.sourceName).join(', ');
  const skipped = new Map<string, string[]>();
  for (const { name, reason } of fields.skipped) {
    if (!skipped.get(reason)?.push(name)) skipped.set(reason, [name]);
  }
  return [
    ...labelled(
      'samples',
      samplesPerMessageOf(sample) === 1 ? '' : `${rounded(samplesPerMessageOf(sample))} in a message`,
    ),
    ...labelled('windows', `${windowsText(spec)}: ${spec.operations.join(', ')}`),
    ...labelled('where', spec.signals?.where?.map(({ field }) => field).join(', ') ?? ''),
    ...labelled('groups', groups && `${groups} (${sample.groupCount} in the sample)`),
    ...labelled('fields', writtenOf(fields).map(fieldText).join(', ')),
    ...[...skipped].flatMap(([reason, names]) => labelled('skipped', `${names.join(', ')} (${reason})`)),
    ...labelled('reduction', reductionFactor === undefined ? '' : `R = ${rounded(reductionFactor)}`),
    ...labelled('memory', expectedBytes === undefined ? '' : `about ${megabytes(expectedBytes)}`),
    ...labelled(
      'snapshots',
      snapshotBytes === undefined
        ? ''
        : `up to about ${megabytes(snapshotBytes)}, every ${durationText(spec.snapshotIntervalMs)}`,
    ),
    ...warnings.flatMap((warning) => labelled('warning', warning)),
  ];
}

function windowsText({ windowSizeMs, windowStepMs, calendar, signals }: OutputForecast['spec']): string {
  const step = windowStepMs === windowSizeMs ? '' : ` every ${windowStepMs / 1000} s`;
  return [
    calendar?.months ? `${calendar.months}mo` : `${windowSizeMs / 1000} s${step}`,
    ...(calendar?.timeZone ? [`in ${calendar.timeZone}`] : []),
    ...(calendar?.includesEnd ? ['with their end'] : []),
    ...(signals?.emptyWindows ? ['filled'] : []),
    ...(closesByGroup({ signals }) ? ['closed by group'] : []),
  ].join(', ');
}

function fieldText({ name, shape, signal }: MeasuredField): string {
  const text = shape === 'scalar' ? name : shape === 'array' ? `${name}[]` : `${name}[pooled]`;
  if (!signal?.match.length) return text;
  return `${text}${signal.rename ? ` as ${signal.rename}` : ''} (${signal.kind}: ${signal.operations.join(' ')})`;
}

/** No line for an empty text. Warnings, notices and faults stay on one line, for grep. */
function labelled(label: string, text: string): string[] {
  if (text === '') return [];
  const lines = ['warning', 'notice', 'fault'].includes(label) ? [text] : wrap(text, LINE_WIDTH - LABEL_WIDTH);
  return underLabel(label, lines);
}

function underLabel(label: string, lines: readonly string[]): string[] {
  return lines.map((line, index) => `  ${index === 0 ? label : ''}`.padEnd(LABEL_WIDTH) + line);
}
