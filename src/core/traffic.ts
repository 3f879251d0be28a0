export const SPANS = { '5m': 300_000, '1h': 3_600_000, '24h': 86_400_000 } as const;
export type Span = keyof typeof SPANS;
export const SPAN_NAMES = Object.keys(SPANS) as Span[];

export interface Averages {
  /** How much of the span has been observed so far. */
  readonly coveredMs: number;
  readonly inputPerSecond: number;
  readonly processedPerSecond: number;
  readonly queueDepth: number;
}

export interface TrafficPoint extends Averages {
  readonly startMs: number;
}

const BUCKETS = 30;
// A span begins inside a bucket, so it touches one more than it holds.
const RING = BUCKETS + 1;
const [NUMBER, COVERED_MS, INPUT, PROCESSED, DEPTH_MS, CELLS] = [0, 1, 2, 3, 4, 5];

/** Input rate, processing rate and queue depth over 5 minutes, 1 hour and 24 hours, in under 4 kB. */
export class Traffic {
  private readonly cells = new Float64Array(SPAN_NAMES.length * RING * CELLS).fill(-1);
  private latestMs = 0;

  get isEmpty(): boolean {
    return this.latestMs === 0;
  }

  /** Between the two times `input` records were appended and `processed` were processed, leaving `depth`. */
  record(fromMs: number, toMs: number, input: number, processed: number, depth: number): void {
    if (toMs <= fromMs) return;
    this.latestMs = toMs;
    for (const span of SPAN_NAMES) {
      const bucketMs = SPANS[span] / BUCKETS;
      const first = Math.floor(Math.max(fromMs, toMs - SPANS[span]) / bucketMs);
      for (let bucket = first; bucket * bucketMs < toMs; bucket++) {
        const at = this.cellOf(span, bucket);
        if (this.cells[at + NUMBER] !== bucket) this.cells.fill(0, at, at + CELLS)[at + NUMBER] = bucket;
        const overlapMs = Math.min(toMs, (bucket + 1) * bucketMs) - Math.max(fromMs, bucket * bucketMs);
        const share = overlapMs / (toMs - fromMs);
        this.cells[at + COVERED_MS] += overlapMs;
        this.cells[at + INPUT] += input * share;
        this.cells[at + PROCESSED] += processed * share;
        this.cells[at + DEPTH_MS] += depth * overlapMs;
      }
    }
  }

  averages(): Record<Span, Averages> {
    return { '5m': this.average('5m'), '1h': this.average('1h'), '24h': this.average('24h') };
  }

  /** The span in thirtieths, oldest first, without those in which nothing was observed. */
  history(span: Span): TrafficPoint[] {
    const bucketMs = SPANS[span] / BUCKETS;
    const sinceMs = Math.max(0, this.latestMs - SPANS[span]);
    const points: TrafficPoint[] = [];
    for (let bucket = Math.floor(sinceMs / bucketMs); bucket * bucketMs < this.latestMs; bucket++) {
      const at = this.cellOf(span, bucket);
      if (this.cells[at + NUMBER] !== bucket) continue;
      const observedMs = this.cells[at + COVERED_MS];
      const startMs = Math.max(sinceMs, bucket * bucketMs);
      points.push({
        startMs,
        coveredMs: Math.min(observedMs, (bucket + 1) * bucketMs - startMs),
        inputPerSecond: (1000 * this.cells[at + INPUT]) / observedMs,
        processedPerSecond: (1000 * this.cells[at + PROCESSED]) / observedMs,
        queueDepth: this.cells[at + DEPTH_MS] / observedMs,
      });
    }
    return points;
  }

  private average(span: Span): Averages {
    const points = this.history(span);
    const coveredMs = points.reduce((sum, point) => sum + point.coveredMs, 0);
    const mean = (key: keyof Averages): number =>
      points.reduce((sum, point) => sum + (point[key] * point.coveredMs) / coveredMs, 0);
    return {
      coveredMs,
      inputPerSecond: mean('inputPerSecond'),
      processedPerSecond: mean('processedPerSecond'),
      queueDepth: mean('queueDepth'),
    };
  }

  private cellOf(span: Span, bucket: number): number {
    return (SPAN_NAMES.indexOf(span) * RING + (bucket % RING)) * CELLS;
  }
}
