import { SPANS, type Averages, type Span } from '../../core/traffic';
import type { TaskView } from '../../pipeline/status/views';
import type { RatePoint, Rates, RatesBySpan } from './api';
import { isoTime, rounded } from './json-values';

export function bySpan<T>(valueOf: (span: Span) => T): Record<Span, T> {
  return { '5m': valueOf('5m'), '1h': valueOf('1h'), '24h': valueOf('24h') };
}

export function ratesOf(averages: Averages): Rates {
  return {
    covered_seconds: Math.round(averages.coveredMs) / 1000,
    input_rate: rounded(averages.inputPerSecond),
    processing_rate: rounded(averages.processedPerSecond),
    queue_depth: rounded(averages.queueDepth),
  };
}

/** The sum covers only as much time as all of its parts do. */
function sumRates(parts: readonly Rates[]): Rates {
  const sum = (key: keyof Rates): number => rounded(parts.reduce((total, part) => total + part[key], 0));
  return {
    covered_seconds: Math.min(...parts.map((part) => part.covered_seconds)),
    input_rate: sum('input_rate'),
    processing_rate: sum('processing_rate'),
    queue_depth: sum('queue_depth'),
  };
}

export function sumAverages(parts: readonly (RatesBySpan | null)[]): RatesBySpan | null {
  const known = parts.filter((part) => part !== null);
  if (known.length <= 1) return known.at(0) ?? null;
  return bySpan((span) => sumRates(known.map((part) => part[span])));
}

/** Cuts the span into 30 buckets, and sums the tasks in each. */
export function historyOf(views: readonly TaskView[], span: Span): RatePoint[] {
  const bucketMs = SPANS[span] / 30;
  const buckets = new Map<number, { startMs: number; parts: Rates[] }>();
  for (const point of views.flatMap((view) => view.traffic.history(span))) {
    const number = Math.floor(point.startMs / bucketMs);
    const bucket = buckets.get(number) ?? { startMs: point.startMs, parts: [] };
    bucket.parts.push(ratesOf(point));
    buckets.set(number, bucket);
  }
  return [...buckets.values()]
    .sort((a, b) => a.startMs - b.startMs)
    .map(({ startMs, parts }) => ({ start: isoTime(startMs), ...sumRates(parts) }));
}
