import type { MeasuredField } from '../../core/columns';
import { closesByGroup } from '../../core/signals/signal-settings';
import { durationText } from '../../core/time/duration';
import { type OutputForecast, type TopicForecast, megabytes, rounded, totalBytes } from '../../plan/forecast';
import { distinctNotices, type PlanReport } from '../../services/plan/plan';
import { printable, wrap } from './text';

const LINE_WIDTH = 120;
const LABEL_WIDTH = 14;

/** What is unknown is null. */
export function planJson({ topics, maxBufferBytes, warnings }: PlanReport): unknown {
  return {
    topics: topics.map((topic) => ({
      topic: topic.topic,
      partitions: topic.partitionCount,
      input_rate: topic.messagesPerSecond ?? null,
      outputs: topic.outputs.map(outputJson),
      warnings: topic.warnings,
      notices: topic.notices.map(({ code, message }) => ({ code, message })),
      faults: topic.faults.map(({ code, message }) => ({ code, message })),
    })),
    expected_buffer_bytes: totalBytes(topics),
    max_buffer_bytes: maxBufferBytes,
    warnings,
  };
}

function outputJson({
  spec,
  fields,
  sample,
  reductionFactor,
  expectedBytes,
  snapshotBytes,
  warnings,
}: OutputForecast): unknown {
  return {
    topic: spec.outputTopic,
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
    values_per_message: sample.valuesPerMessage,
    reduction_factor: reductionFactor ?? null,
    expected_buffer_bytes: expectedBytes ?? null,
    expected_snapshot_bytes: snapshotBytes ?? null,
    warnings,
  };
}

function writtenOf({ measured }: OutputForecast['fields']): MeasuredField[] {
  return measured.filter((field) => field.isWritten);
}

export function planLines({ topics, maxBufferBytes, warnings }: PlanReport): string[] {
  const outputs = topics.flatMap((topic) => topic.outputs);
  const warningCount = [...topics, ...outputs].reduce((sum, one) => sum + one.warnings.length, warnings.length);
  const faultCount = topics.reduce((sum, topic) => sum + topic.faults.length, 0);
  const noticeCount = distinctNotices(topics).length;
  const summary =
    `${counted(topics.length, 'topic')}, ${counted(outputs.length, 'output')}, ${counted(warningCount, 'warning')}, ` +
    `${counted(faultCount, 'fault')}${noticeCount > 0 ? `, ${counted(noticeCount, 'notice')}` : ''}. ` +
    `Open windows need about ${megabytes(totalBytes(topics))} ` +
    `of max_buffer_mb (${megabytes(maxBufferBytes)}). Nothing was written.`;
  const lines = [...topics.flatMap(topicLines), ...warnings.map((warning) => `Warning: ${warning}`)];
  return (topics.length === 0 ? lines : [...lines, summary]).map(printable);
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

function topicLines(topic: TopicForecast): string[] {
  const { messagesPerSecond } = topic;
  const rate =
    messagesPerSecond === undefined ? 'unknown' : `${counted(rounded(messagesPerSecond), 'message')} a second`;
  return [
    ...topic.outputs.flatMap((output) => [
      `${topic.topic} -> ${output.spec.outputTopic}${output.spec.ruleName ? ` (${output.spec.ruleName})` : ''}`,
      ...labelled('input', `f = ${rate}, in ${counted(topic.partitionCount, 'partition')}`),
      ...outputLines(output),
    ]),
    ...topic.warnings.flatMap((warning) => labelled('warning', warning)),
    ...topic.notices.flatMap(({ code, message }) => labelled('notice', `${code}: ${message}`)),
    ...topic.faults.flatMap((fault) => labelled('fault', fault.message)),
    '',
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
  return lines.map((line, index) => `  ${index === 0 ? label : ''}`.padEnd(LABEL_WIDTH) + line);
}
