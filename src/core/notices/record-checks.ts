import { roughDurationText } from '../time/duration';
import type { Evidence, ExampleRecord } from '../aggregation/evidence';
import { closesByGroup } from '../signals/signal-settings';
import { isQuantile } from '../statistics/operations';
import type { OutputSpec } from '../output-spec';
import { implausibleTime } from './implausible-time';
import { unmuted, type Finding } from './notice';
import { RecentCounts } from './recent-counts';
import { recordText, timeText } from './wording';

/** Tombstones are left out: they are how a compacted topic deletes, and hold no reading. */
const REASONS = ['late', 'future', 'no_timestamp', 'undecodable'] as const;
type Reason = (typeof REASONS)[number];

const MOST_DROPPED_SHARE = 0.01;
/** Fewer are strays, however few records there are. The log names each. */
const LEAST_DROPS = 5;
const LEAST_ROWS = 10;

/** What the decoder has lately found in a time field that gave no time. */
export interface TimeFailures {
  /** A number that was too large for a date. */
  readonly oversized?: number;
  /** The text is such as `t is "noon", which is neither…`. */
  readonly problem?: { readonly offset: number; readonly text: string };
}

/** Judges what has lately become of one output's records and rows. */
export class RecordChecks {
  private readonly records = new RecentCounts(LEAST_DROPS / MOST_DROPPED_SHARE);
  private readonly rows = new RecentCounts(5 * LEAST_ROWS);

  constructor(private readonly spec: OutputSpec) {}

  ofRecords(evidence: Evidence, { oversized, problem }: TimeFailures, nowMs: number): Finding[] {
    const { spec } = this;
    const { recordCount, dropCounts, lastDrops, lastTimed } = evidence;
    const totals = [recordCount, ...REASONS.map((reason) => dropCounts[reason] ?? 0)];
    const [records, ...drops] = this.records.update(totals, nowMs);
    if (drops[REASONS.indexOf('late')] === 0) evidence.neededExpiresMs = 0;
    const findings: Finding[] = [];
    // One stray time, as from a device that has just booted, is late. It says nothing of the others.
    const isStray = lastTimed?.offset === lastDrops.late?.offset && lastTimed?.partition === lastDrops.late?.partition;
    let implausible = lastTimed && !isStray ? implausibleTime(spec, lastTimed, undefined, nowMs) : undefined;
    REASONS.forEach((reason, index) => {
      const example = lastDrops[reason];
      if (!example || drops[index] < LEAST_DROPS || drops[index] <= MOST_DROPPED_SHARE * records) return;
      if (reason !== 'undecodable') implausible ??= implausibleTime(spec, example, oversized, nowMs);
      findings.push({
        code: 'many_dropped',
        subject: `${spec.outputTopic} ${reason}`,
        message:
          `${drops[index]} of the last ${records} ${evidence.hasSamples ? 'samples' : 'messages'} are dropped as ${reason}, and are missing from ` +
          `${spec.outputTopic}. ${this.advice(reason, example, evidence.neededExpiresMs, problem?.text)}`,
      });
    });
    return unmuted([implausible, ...findings], spec.mutedNotices);
  }

  /** `operations` are those that the fields have of their unordered samples. */
  ofRows({ rowCount, smallRowCount }: Evidence, nowMs: number, operations = this.spec.operations): Finding[] {
    const { outputTopic, minSampleSize, mutedNotices } = this.spec;
    const [rows, small] = this.rows.update([rowCount, smallRowCount], nowMs);
    const effect =
      rows >= LEAST_ROWS && small > rows / 2 ? effectOfSmallSample({ ...this.spec, operations }) : undefined;
    if (effect === undefined) return [];
    const message =
      `${small} of the last ${rows} windows of ${outputTopic} hold fewer messages than min_sample_size ` +
      `(${minSampleSize}), so ${effect}. Raise window_size, or change min_sample_size, min_sample_action or operations.`;
    return unmuted([{ code: 'small_samples', subject: outputTopic, message }], mutedNotices);
  }

  private advice(
    reason: Reason,
    example: ExampleRecord,
    neededExpiresMs: number,
    timeProblem: string | undefined,
  ): string {
    const { timeField, windowExpiresMs } = this.spec;
    const one = `One is at ${recordText(example)}`;
    switch (reason) {
      case 'late':
        return (
          `${one}, timed ${timeText(example.timeMs)}, when its window had closed. ` +
          (closesByGroup(this.spec)
            ? "A group's records must come within window_expires of its latest, and max_lateness of the topic's. "
            : '') +
          (!closesByGroup(this.spec) && neededExpiresMs > windowExpiresMs && Number.isFinite(neededExpiresMs)
            ? `window_expires: ${roughDurationText(neededExpiresMs)} would have kept them. `
            : '') +
          'If the producer pauses and then catches up, raise idle_timeout.'
        );
      case 'future':
        return `${one}, timed ${timeText(example.timeMs)}. Set the producer's clock right, or raise max_future_skew.`;
      case 'no_timestamp':
        return timeField
          ? `${one}, where ${timeField.name} is absent or no time${timeProblem ? ` (lately, ${timeProblem})` : ''}. Check timestamp_field and timestamp_unit.`
          : `${one}, which has no Kafka timestamp. Set timestamp_field.`;
      case 'undecodable':
        return `${one}. The worker's log and plan say what is wrong with it. Correct the producer, or check registry_url.`;
    }
  }
}

/** Absent where the rows are right all the same: the mean, the ends and the quantiles of one value are that value. */
function effectOfSmallSample({ operations, minSampleAction, minSampleSize }: OutputSpec): string | undefined {
  if (minSampleAction === 'skip') return 'they give no row';
  const replaced = operations.filter((name) => isQuantile(name) || ['min', 'mean', 'stdev', 'max'].includes(name));
  const wrong =
    minSampleAction === 'first' && minSampleSize <= 2 ? replaced.filter((name) => name === 'stdev') : replaced;
  if (wrong.length === 0) return undefined;
  const value = minSampleAction === 'nan' ? 'NaN' : "only the window's first value";
  return `${wrong.join(', ')} ${wrong.length === 1 ? 'is' : 'are'} ${value}`;
}
