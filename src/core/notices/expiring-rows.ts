import { durationText, roughDurationText } from '../time/duration';
import type { ExampleRecord } from '../aggregation/evidence';
import type { OutputSpec } from '../output-spec';
import type { Finding } from './notice';

const SHORTEST_LIFE_MS = 3_600_000;

/** How old a row's timestamp is at its writing, when the topic is read live. */
export function liveRowAgeMs({ rowTimestamp, windowSizeMs, windowExpiresMs }: OutputSpec): number {
  if (rowTimestamp === 'write_time') return 0;
  return windowExpiresMs + (rowTimestamp === 'window_start' ? windowSizeMs : 0);
}

/** What shows that old rows are only the beginning of a backlog which runs on to the present. */
export interface Backlog {
  readonly sourceRetentionMs: number;
  /** The age of the source's newest time, or 0 while that has yet to be read. */
  readonly newestAgeMs: number;
  readonly recent: ExampleRecord | undefined;
}

/**
 * A first start reads the source's oldest records, which are past its retention by up to a segment: Kafka deletes by a
 * segment's newest record. An output with as long a retention keeps their rows in the same way.
 */
function lastsLikeItsSource(spec: OutputSpec, retentionMs: number, ageMs: number, backlog: Backlog): boolean {
  const { sourceRetentionMs, newestAgeMs, recent } = backlog;
  const liveMs = liveRowAgeMs(spec);
  const isImported = recent !== undefined && recent.kafkaTimestampMs - recent.timeMs > SHORTEST_LIFE_MS;
  return (
    !isImported &&
    retentionMs >= sourceRetentionMs &&
    ageMs <= 2 * sourceRetentionMs + liveMs &&
    retentionMs - liveMs - Math.max(0, newestAgeMs) > SHORTEST_LIFE_MS
  );
}

/** `ageMs` is how old a row is at its writing. */
export function expiringRows(
  spec: OutputSpec,
  output: { readonly retentionMs: number; readonly isStampedByBroker: boolean },
  ageMs: number,
  backlog: Backlog | undefined,
): Finding | undefined {
  const { retentionMs, isStampedByBroker } = output;
  const countedMs = isStampedByBroker ? 0 : Math.max(0, ageMs);
  if (retentionMs - countedMs > SHORTEST_LIFE_MS) return undefined;
  if (backlog && lastsLikeItsSource(spec, retentionMs, countedMs, backlog)) return undefined;
  const isAgeToBlame = retentionMs > SHORTEST_LIFE_MS;
  return {
    code: 'rows_expire',
    subject: spec.outputTopic,
    message:
      `Kafka may delete rows of ${spec.outputTopic} within an hour of their writing: its retention.ms is ` +
      `${retentionMs} (${durationText(retentionMs)})` +
      (isAgeToBlame
        ? `, counted from a row's timestamp, and rows are ${roughDurationText(countedMs)} old when written`
        : '') +
      `. Raise retention.ms of that topic${isAgeToBlame ? ', or set row_timestamp: write_time' : ''}.`,
  };
}
