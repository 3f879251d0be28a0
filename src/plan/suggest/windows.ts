import { DAY_MS } from '../../core/time/calendar';
import { roughDurationText } from '../../core/time/duration';
import type { Duration, Line } from './lines';
import { extentOf, meanOf, quantileOf, type Series } from './series';
import type { Table } from './table';

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
export const WINDOW_SIZES_MS = [SECOND, 10 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY_MS];
const WAITS_MS = [
  ...[1, 2, 5, 10, 20, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 10, 20, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12, 24].map((count) => count * HOUR),
];
/** A row has seven statistics of each field, so fewer samples would hardly reduce anything. Usual rates miss it. */
const LEAST_SAMPLES = 14;
const MOST_LATENESS_MS = 30 * DAY_MS;
const WAIT_MARGIN = 1.5;
/** So few samples may be strays, which no wait should be sized for. A worker's notice begins at twice as many. */
const STRAY_SHARE = 0.005;

function spanText(ms: number): string {
  return ms < 1 ? `${ms.toPrecision(1)}ms` : roughDurationText(Number(ms.toPrecision(2)));
}

export function windowSizeOf(series: Series, hasTimeField: boolean): Duration {
  const gapsMs: number[] = [];
  series.forEachStep(series.timesMs, (from, to) => gapsMs.push(to - from));
  const [first, last] = extentOf(series.timesMs);
  // Kafka timestamps within a second or two are those of a burst or an import, unless they are very many.
  if (gapsMs.length === 0 || last === first || (!hasTimeField && last - first < 2 * SECOND)) {
    return { ms: MINUTE, why: 'a guess: the sample spans too little time to show a rate' };
  }
  // The longest gaps are outages, unless the samples come in bursts.
  const longestMs = quantileOf(gapsMs, 0.99);
  const usualMs = meanOf(gapsMs.filter((gapMs) => gapMs <= longestMs)) || meanOf(gapsMs);
  if (usualMs === 0) return { ms: MINUTE, why: 'a guess: no series has samples at two times' };
  const ms = WINDOW_SIZES_MS.find((sizeMs) => sizeMs >= LEAST_SAMPLES * usualMs) ?? DAY_MS;
  const perRow = Number((ms / usualMs).toPrecision(2));
  return {
    ms,
    why: `${series.count > 1 ? 'each series has ' : ''}a sample every ${spanText(usualMs)}, so a row stands for about ${perRow}`,
  };
}

/**
 * By how much each sample was behind the time that closes its window. That is its partition's highest, but after a
 * silence of `idleMs` time has run on with the clock, which makes late what is sent in batches.
 */
function delaysOf({ messages }: Table, { timesMs }: Series, idleMs: number): number[] {
  const partitions = new Map<number, { highestMs: number; stampMs: number }>();
  let newest = { timeMs: -Infinity, stampMs: 0 };
  // A clock that is far ahead moves time no further than the record's Kafka timestamp.
  const usualLeadMs = Math.max(
    0,
    quantileOf(
      timesMs.map((timeMs, row) => timeMs - messages[row].stampMs || 0),
      0.5,
    ),
  );
  return messages.flatMap(({ partition, stampMs }, row) => {
    const timeMs = timesMs[row];
    if (Number.isNaN(timeMs)) return [];
    const own = partitions.get(partition) ?? { highestMs: -Infinity, stampMs };
    partitions.set(partition, own);
    if (stampMs - own.stampMs > idleMs) {
      own.highestMs = Math.max(own.highestMs, newest.timeMs + Math.max(0, stampMs - newest.stampMs - idleMs));
    }
    const delayMs = Math.max(0, own.highestMs - timeMs);
    const reachedMs = Math.min(timeMs, stampMs + usualLeadMs);
    own.highestMs = Math.max(own.highestMs, reachedMs);
    own.stampMs = Math.max(own.stampMs, stampMs);
    if (reachedMs >= newest.timeMs) newest = { timeMs: reachedMs, stampMs };
    return [delayMs];
  });
}

/** The same within each series. Absent if one has samples in several partitions. */
function delaysInSeriesOf({ messages }: Table, { timesMs, ids, count }: Series): number[] | undefined {
  const highestMs = new Float64Array(count).fill(-Infinity);
  const partitions = new Int32Array(count).fill(-1);
  const delaysMs: number[] = [];
  for (const [row, { partition }] of messages.entries()) {
    if (partitions[ids[row]] >= 0 && partitions[ids[row]] !== partition) return undefined;
    partitions[ids[row]] = partition;
    if (Number.isNaN(timesMs[row])) continue;
    highestMs[ids[row]] = Math.max(highestMs[ids[row]], timesMs[row]);
    delaysMs.push(highestMs[ids[row]] - timesMs[row]);
  }
  return delaysMs;
}

/** Every row is delayed by the wait, so beyond this it is better to lose the samples, and say so. */
export function longestDelayFor(windowMs: number): number {
  return Math.max(DAY_MS, 2 * windowMs);
}

function worstOf(
  delaysMs: readonly number[],
  windowMs: number,
  mostMs = longestDelayFor(windowMs),
): { worstMs: number; strayCount: number } {
  const limitMs = Math.min(mostMs, Math.max(10 * quantileOf(delaysMs, 1 - STRAY_SHARE), 10 * MINUTE, windowMs));
  const kept = delaysMs.filter((delayMs) => delayMs <= limitMs);
  return { worstMs: Math.max(0, extentOf(kept)[1]), strayCount: delaysMs.length - kept.length };
}

export function waitFor(delayMs: number): number {
  const neededMs = WAIT_MARGIN * delayMs;
  return WAITS_MS.find((waitMs) => waitMs >= neededMs) ?? Math.ceil(neededMs / DAY_MS) * DAY_MS;
}

function expiresOf({ worstMs, strayCount }: ReturnType<typeof worstOf>, where: string): Duration {
  const seen = worstMs > 0 ? `samples came up to ${spanText(worstMs)} late${where}` : `no sample came late${where}`;
  return {
    ms: waitFor(worstMs),
    why: strayCount > 0 ? `${seen}, but for ${strayCount} far older, which will be dropped` : seen,
  };
}

/** How long windows wait, and for whom. */
export function closingOf(
  table: Table,
  series: Series,
  windowMs: number,
  idleMs: number,
): { windowExpires: Duration; lines: Line[] } {
  const delaysMs = delaysOf(table, series, idleMs);
  const ofTopic = worstOf(delaysMs, windowMs, MOST_LATENESS_MS);
  const isLong = series.count > 1 && ofTopic.worstMs > Math.max(5 * MINUTE, windowMs / 2);
  const inSeries = isLong ? delaysInSeriesOf(table, series) : undefined;
  const ofSeries = inSeries && worstOf(inSeries, windowMs);
  if (!ofSeries || ofSeries.worstMs > ofTopic.worstMs / 10)
    return { windowExpires: expiresOf(worstOf(delaysMs, windowMs), ''), lines: [] };
  const why = `some series come up to ${spanText(ofTopic.worstMs)} after others, which need not wait for them`;
  const lines: Line[] = [{ key: 'close_by', value: 'group', why }];
  const latenessMs = waitFor(ofTopic.worstMs);
  if (latenessMs > DAY_MS)
    lines.push({ key: 'max_lateness', value: `${latenessMs / DAY_MS}d`, why: 'enough for the latest of them' });
  return { windowExpires: expiresOf(ofSeries, ' within its series'), lines };
}
