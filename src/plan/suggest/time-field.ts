import { DAY_MS } from '../../core/time/calendar';
import { roughDurationText } from '../../core/time/duration';
import type { TimeUnit } from '../../core/output-spec';
import type { Line } from './lines';
import { isMomentName, timeRankOf } from './names';
import { extentOf, quantileOf } from './series';
import { type Column, isUnder, type Table } from './table';
import { type TimeReading, readTimes, unitOf } from './time-reading';

/** A worker gives a notice where more records than this have no time. */
const LEAST_READ_SHARE = 0.99;
/** Clocks that are set right differ by less. */
const CLOCK_SLACK_MS = 2000;
const LIVE_LAG_MS = 60_000;
const DEFAULT_FUTURE_SKEW_MS = 3_600_000;
const QUARTER_HOUR_MS = 900_000;
const UNIT_WORDS: Readonly<Record<TimeUnit, string>> = {
  s: 'seconds',
  ms: 'milliseconds',
  us: 'microseconds',
  ns: 'nanoseconds',
};

export interface TimeChoice {
  readonly lines: readonly Line[];
  readonly column: Column | undefined;
  /** By row: those of `column`, or else the Kafka timestamps. */
  readonly timesMs: Float64Array;
  /** Every field that holds times. */
  readonly clocks: ReadonlySet<Column>;
}

export interface TimeContext {
  readonly nowMs: number;
  readonly explode: readonly string[] | undefined;
  /** The `timestamp_zone` that the user gave. */
  readonly zone: string | undefined;
}

interface Candidate extends TimeReading {
  readonly column: Column;
  /** How long before its Kafka timestamp a time usually is. */
  readonly lagMs: number;
  readonly isLive: boolean;
  readonly rank: number;
  /** Why it can't be relied on. */
  readonly doubt: string | undefined;
}

/** Whether its numbers are times since the epoch. A count of bytes can be as large, but doesn't keep to the clock. */
export function holdsEpochTimes(column: Column, { messages }: Table, nowMs: number): boolean {
  const numbers = (column.arrays[0] ?? column.numbers.slice(0, 20)).filter((value) => value !== 0);
  if (numbers.filter((value) => unitOf(value, nowMs)).length <= numbers.length / 2) return false;
  if (isMomentName(column.words)) return true;
  const reading = unitOf(numbers[0], nowMs);
  return reading !== undefined && Math.abs(reading.timeMs - messages[column.rows[0] ?? 0].stampMs) < DAY_MS;
}

/** Whether the times move on with the log, as a birthday or a date of installation doesn't. */
function advances(timesMs: readonly number[], rank: number): boolean {
  const distinct = new Set(timesMs).size;
  if (rank === 3) return distinct >= Math.min(10, timesMs.length / 2) && distinct > 1;
  const [lowest, highest] = extentOf(timesMs);
  const slackMs = (highest - lowest) / 20;
  const inOrder = timesMs.filter((timeMs, index) => index === 0 || timeMs >= timesMs[index - 1] - slackMs).length;
  return distinct > Math.max(1, timesMs.length / 20) && inOrder >= 0.9 * timesMs.length;
}

function doubtAbout(
  reading: TimeReading,
  read: readonly number[],
  lagsMs: number[],
  context: TimeContext,
): string | undefined {
  const { timesMs, doubt, lacksZone } = reading;
  const unread = timesMs.length - read.length;
  if (unread > Math.max(1, (1 - LEAST_READ_SHARE) * timesMs.length) || unread >= read.length) {
    return `${unread} of ${timesMs.length} samples have no usable time in it, and would be dropped`;
  }
  const [lowMs, lagMs, highMs] = [0.1, 0.5, 0.9].map((share) => quantileOf(lagsMs, share));
  const offsetMs = Math.round(lagMs / QUARTER_HOUR_MS) * QUARTER_HOUR_MS;
  const isShifted = offsetMs !== 0 && Math.abs(offsetMs) <= 14 * 3_600_000 && highMs - lowMs < LIVE_LAG_MS;
  if (lacksZone && context.zone === undefined && isShifted && Math.abs(lagMs - offsetMs) < LIVE_LAG_MS) {
    const side = offsetMs < 0 ? 'ahead of' : 'behind';
    return `it is local time, ${roughDurationText(Math.abs(offsetMs))} ${side} UTC, and only you know the zone`;
  }
  if (quantileOf(read, 0.98) > context.nowMs + DEFAULT_FUTURE_SKEW_MS) return 'its times are in the future';
  return doubt;
}

function candidateOf(column: Column, reading: TimeReading, table: Table, context: TimeContext): Candidate | undefined {
  const rows = [...reading.timesMs.keys()].filter((row) => !Number.isNaN(reading.timesMs[row]));
  const read = rows.map((row) => reading.timesMs[row]);
  const lagsMs = rows.map((row) => table.messages[row].stampMs - reading.timesMs[row]);
  const isLive = quantileOf(lagsMs.map(Math.abs), 0.9) < LIVE_LAG_MS;
  const rank = timeRankOf(column.words) + (isUnder(column.path, context.explode) ? 0.5 : 0);
  if (rank < 1 || !(isLive || advances(read, Math.floor(rank)))) return undefined;
  const doubt = doubtAbout(reading, read, lagsMs, context);
  return { ...reading, column, lagMs: quantileOf(lagsMs, 0.5), isLive, rank, doubt };
}

function isAhead({ lagMs }: Candidate): boolean {
  return lagMs < -CLOCK_SLACK_MS;
}

/** Nothing is measured after it was sent, so a time ahead of Kafka's is on another scale, such as TAI. */
function byMerit(candidates: readonly Candidate[]): Candidate[] {
  const hasRightClock = candidates.some((each) => each.isLive && !isAhead(each) && !each.doubt);
  const meritOf = (each: Candidate): number =>
    each.rank - (each.doubt ? 8 : 0) - (hasRightClock && isAhead(each) ? 4 : 0);
  // Of equals the earliest, unless they are so close that topics of one kind would choose differently.
  const earliness = (each: Candidate): number => Math.round(each.lagMs / CLOCK_SLACK_MS);
  return [...candidates].sort(
    (a, b) => meritOf(b) - meritOf(a) || earliness(b) - earliness(a) || a.column.path.length - b.column.path.length,
  );
}

function reasonFor(best: Candidate, others: readonly Candidate[]): string {
  if (best.doubt) return `the Kafka timestamp is used instead: ${best.doubt}`;
  const lag = roughDurationText(Math.abs(best.lagMs));
  const relation =
    Math.abs(best.lagMs) <= CLOCK_SLACK_MS
      ? 'keeps pace with the Kafka timestamp'
      : `is about ${lag} ${isAhead(best) ? 'ahead of' : 'before'} the Kafka timestamp`;
  const passed = others.find((other) => other.rank > best.rank && isAhead(other));
  const aside = passed && `; ${passed.column.spelling} is ${Math.round(-passed.lagMs / 1000)}s ahead, so it is not UTC`;
  return `a time that ${relation}${aside ?? ''}`;
}

function linesFor(best: Candidate, others: readonly Candidate[], context: TimeContext): Line[] {
  const { column, unit, pattern, example, lacksZone, lagMs, isLive } = best;
  const isOff = best.doubt !== undefined;
  const lines: Line[] = [{ key: 'timestamp_field', value: column.spelling, why: reasonFor(best, others), isOff }];
  if (unit) {
    const why =
      unit === 'auto' ? 'its numbers come in several units' : `${example} is a date only in ${UNIT_WORDS[unit]}`;
    lines.push({ key: 'timestamp_unit', value: unit, why, isOff });
  }
  if (pattern) lines.push({ key: 'timestamp_format', value: pattern, why: `it fits ${example}`, isOff });
  if (lacksZone && !isLive && context.zone === undefined) {
    const why = `${example} names no zone, so it is read as UTC. If it is local time, name the zone here`;
    lines.push({ key: 'timestamp_zone', value: 'UTC', why, isOff: true });
  }
  if (!isOff && lagMs < -DEFAULT_FUTURE_SKEW_MS / 2) {
    const why = 'the Kafka timestamps lag so far that good times would be dropped as future';
    lines.push({ key: 'ignore_kafka_timestamp', value: true, why });
  }
  return lines;
}

export function chooseTime(table: Table, context: TimeContext): TimeChoice {
  const clocks = new Set<Column>();
  const readings = new Map<Column, TimeReading>();
  // Wide topics have a time for each reading, so only the best names are read in full.
  const byName = [...table.columns].sort((a, b) => timeRankOf(b.words) - timeRankOf(a.words));
  for (const column of byName) {
    const isClock = column.declared?.clockUnit !== undefined || holdsEpochTimes(column, table, context.nowMs);
    if (isClock) clocks.add(column);
    if (!(isClock || column.textCount > 0) || (isClock && readings.size >= 10)) continue;
    const reading = readTimes(column, table, context);
    if (reading) readings.set(column, reading);
    if (reading) clocks.add(column);
  }
  const candidates = [...readings].flatMap(([column, reading]) => candidateOf(column, reading, table, context) ?? []);
  const [best, ...others] = byMerit(candidates) as [Candidate | undefined, ...Candidate[]];
  const lines = best ? linesFor(best, others, context) : [];
  if (best && !best.doubt) return { lines, column: best.column, timesMs: best.timesMs, clocks };
  return { lines, column: undefined, timesMs: Float64Array.from(table.messages, ({ stampMs }) => stampMs), clocks };
}
