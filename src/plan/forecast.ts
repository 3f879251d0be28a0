import { estimateBufferBytes, estimateSnapshotBytes } from '../core/windows/memory-estimate';
import type { Notice } from '../core/notices/notice';
import { closesByGroup } from '../core/signals/signal-settings';
import { storageFor } from '../core/statistics/summariser';
import { SHORTEST_SAVED_WINDOW_MS, type OutputSpec } from '../core/output-spec';
import type { OutputFields } from '../formats/fields/output-fields';
import type { NameFit } from './notices/field-names';
import type { PreviewRow, SampleMessage } from './preview';

export const BYTES_PER_MB = 2 ** 20;

/** The timestamps of a partition's last records, in offset order. */
export interface PartitionTail {
  readonly timestampsMs: readonly number[];
  /** The partition has older records than these. */
  readonly hasOlder: boolean;
}

/** So many messages came after `fromMs`, up to and including `toMs`. */
export interface Arrivals {
  readonly messages: number;
  readonly fromMs: number;
  readonly toMs: number;
}

/** What the sampled messages showed of one output. */
export interface OutputSample {
  readonly decodedCount: number;
  /** What those held, under `explode` or as JSON arrays or lines. Absent: one each. The figures below are of samples. */
  readonly sampleCount?: number;
  /** The mean, with each array element counted. */
  readonly valuesPerMessage: number;
  /** Where some field has timelines: of those values, how many go into unordered samples, and how many into them. */
  readonly sampleValues?: number;
  readonly timelineValues?: number;
  readonly groupCount: number;
  /** Those without a usable `timestamp_field`. */
  readonly untimedCount: number;
  /** Why one of them has none, with its value. */
  readonly timeProblem?: string;
  /** Those that pass `where`, if there is one. */
  readonly passedCount?: number;
}

export interface OutputForecast {
  readonly spec: OutputSpec;
  readonly fields: OutputFields;
  readonly sample: OutputSample;
  /** Absent, like `expectedBytes`, where the input rate is unknown or nothing is numeric. */
  readonly reductionFactor: number | undefined;
  readonly expectedBytes: number | undefined;
  /** Also absent where the windows are too short for snapshots. */
  readonly snapshotBytes?: number;
  readonly warnings: readonly string[];
  /** Absent where there would be no row. */
  readonly width?: RowWidth;
  /** Only in a preview. */
  readonly rows?: readonly PreviewRow[];
}

export interface RowWidth {
  readonly columns: number;
  /** With each element of an array counted, as long as the last messages had them. */
  readonly values: number;
}

export interface TopicForecast {
  readonly topic: string;
  readonly partitionCount: number;
  readonly messagesPerSecond: number | undefined;
  readonly outputs: readonly OutputForecast[];
  readonly warnings: readonly string[];
  readonly notices: readonly Notice[];
  readonly nameFits: readonly NameFit[];
  /** What would hold the topic in a worker. */
  readonly faults: readonly { readonly code: string; readonly message: string }[];
  /** Only in a preview. */
  readonly message?: SampleMessage;
}

/** Counts over the span for which every partition's records are all known. */
export function arrivalsIn(tails: readonly PartitionTail[]): Arrivals | undefined {
  const stamped = tails
    .map(({ timestampsMs, hasOlder }) => ({ hasOlder, times: timestampsMs.filter((timeMs) => timeMs >= 0) }))
    .filter(({ times }) => times.length > 0);
  if (stamped.length === 0) return undefined;
  const oldestOf = ({ times }: { times: number[] }): number => Math.min(...times);
  const cutStarts = stamped.filter((tail) => tail.hasOlder).map(oldestOf);
  const fromMs = cutStarts.length > 0 ? Math.max(...cutStarts) : Math.min(...stamped.map(oldestOf));
  const toMs = Math.max(...stamped.map(({ times }) => Math.max(...times)));
  const messages = stamped.reduce((sum, { times }) => sum + times.filter((timeMs) => timeMs > fromMs).length, 0);
  return { messages, fromMs, toMs };
}

export function ratePerSecond(arrivals: Arrivals | undefined): number | undefined {
  if (!arrivals || arrivals.toMs <= arrivals.fromMs || arrivals.messages <= 0) return undefined;
  return (1000 * arrivals.messages) / (arrivals.toMs - arrivals.fromMs);
}

/** Three digits are more than the sample can vouch for. */
export function rounded(value: number): number {
  return Number(value.toPrecision(3));
}

export function samplesPerMessageOf({ decodedCount, sampleCount = decodedCount }: OutputSample): number {
  return decodedCount > 0 ? sampleCount / decodedCount : 1;
}

export function forecastOutput(
  spec: OutputSpec,
  fields: OutputFields,
  sample: OutputSample,
  topic: { readonly messagesPerSecond: number | undefined; readonly partitionCount: number },
  maxBufferBytes: number,
): OutputForecast {
  const { partitionCount: partitions } = topic;
  const warnings = sampleWarnings(spec, fields, sample);
  if (topic.messagesPerSecond === undefined || !fields.hasStatistics || samplesPerMessageOf(sample) === 0) {
    return { spec, fields, sample, reductionFactor: undefined, expectedBytes: undefined, warnings };
  }
  const samplesPerSecond = topic.messagesPerSecond * samplesPerMessageOf(sample);
  const groups = Math.max(1, sample.groupCount);
  const counts = fields.measured.flatMap(({ isWritten, signal }) =>
    isWritten ? (signal ?? spec).operations.length : [],
  );
  const operationCount =
    counts.length > 0 ? counts.reduce((sum, count) => sum + count) / counts.length : spec.operations.length;
  const reductionFactor = ((spec.windowSizeMs / 1000) * samplesPerSecond) / operationCount;
  const rowsPerWindowSize = (groups * spec.windowSizeMs) / spec.windowStepMs;
  if (rounded(reductionFactor) < 1) {
    const seconds = Math.ceil(rounded(operationCount / samplesPerSecond));
    warnings.push(
      `R is ${rounded(reductionFactor)}, so the output holds more numbers than the input. ` +
        `Raise window_size to at least ${seconds} s, choose fewer operations, or leave the topic out.`,
    );
  } else if (rounded(reductionFactor / rowsPerWindowSize) < 1) {
    warnings.push(
      `Groups and window_step give ${rowsPerWindowSize} rows per window_size, which leaves a reduction of ` +
        `${rounded(reductionFactor / rowsPerWindowSize)}. Raise window_size or window_step, or choose fewer operations.`,
    );
  }
  const { sampleValues: valuesPerMessage = sample.valuesPerMessage, timelineValues } = sample;
  const load = { messagesPerSecond: samplesPerSecond, valuesPerMessage, timelineValues, groups, partitions };
  const expectedBytes = estimateBufferBytes(spec, load);
  const snapshotBytes =
    spec.windowSizeMs >= SHORTEST_SAVED_WINDOW_MS || closesByGroup(spec)
      ? estimateSnapshotBytes(spec, load)
      : undefined;
  if (expectedBytes > maxBufferBytes) {
    const keepsSamples = storageFor(spec) === 'samples';
    warnings.push(
      `Its open windows need about ${megabytes(expectedBytes)}, over max_buffer_mb (${megabytes(maxBufferBytes)}), ` +
        `so a worker would hold the topic. Raise max_buffer_mb, or ` +
        (keepsSamples ? 'set quantile_method to sketch, or shorten window_size.' : 'choose fewer fields or groups.'),
    );
  }
  return { spec, fields, sample, reductionFactor, expectedBytes, snapshotBytes, warnings };
}

/** Its fields are known, and none gets statistics. */
export function isSkipped({ fields, sample }: Pick<OutputForecast, 'fields' | 'sample'>): boolean {
  return !fields.hasStatistics && (sample.decodedCount > 0 || fields.skipped.length > 0);
}

function sampleWarnings(spec: OutputSpec, fields: OutputFields, sample: OutputSample): string[] {
  const warnings: string[] = [];
  const { decodedCount, sampleCount = decodedCount, timeProblem } = sample;
  const sampled =
    sampleCount === decodedCount
      ? `${decodedCount} sampled messages`
      : `${sampleCount} samples in ${decodedCount} messages`;
  if (isSkipped({ fields, sample })) {
    warnings.push('No numeric field is selected, so the topic is skipped.');
  }
  if (spec.timeField && sample.untimedCount > 0) {
    warnings.push(
      `${sample.untimedCount} of ${sampled} have no usable ${spec.timeField.name}, ` +
        `and would be dropped as no_timestamp${timeProblem ? `: ${timeProblem}` : ''}. Check timestamp_field and timestamp_unit.`,
    );
  }
  if (decodedCount > 0 && sampleCount === 0) {
    warnings.push(
      `None of the ${decodedCount} sampled messages holds a sample, so there would be no row. Check explode.`,
    );
  }
  if (sample.passedCount === 0) {
    warnings.push(`None of the ${sampled} passes where. Check its names, values and letter case.`);
  }
  if (sample.groupCount > spec.maxGroups) {
    warnings.push(`The sample alone has ${sample.groupCount} groups. Raise max_groups, or change group_by.`);
  }
  return warnings;
}

export function megabytes(bytes: number): string {
  return bytes < 0.01 * BYTES_PER_MB ? '0.01 MB' : `${rounded(bytes / BYTES_PER_MB)} MB`;
}

export function totalBytes(topics: readonly TopicForecast[]): number {
  return topics.flatMap((topic) => topic.outputs).reduce((sum, output) => sum + (output.expectedBytes ?? 0), 0);
}

/** About the plan as a whole. */
export function overallWarnings(topics: readonly TopicForecast[], maxBufferBytes: number): string[] {
  const bytes = totalBytes(topics);
  const isOneToBlame = topics.some(({ outputs }) => outputs.some((one) => (one.expectedBytes ?? 0) > maxBufferBytes));
  if (bytes <= maxBufferBytes || isOneToBlame) return [];
  return [
    `Together the topics need about ${megabytes(bytes)}, over max_buffer_mb (${megabytes(maxBufferBytes)}). ` +
      `Raise it, or run at least ${Math.ceil(bytes / maxBufferBytes)} workers.`,
  ];
}
