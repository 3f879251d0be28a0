import type { TimeField } from '../output-spec';
import { rewoundDecisions, type FutureSpan, type OutputProgress, type TimeEra } from './progress';

const MAX_FUTURE_SPANS = 128;

/**
 * What it takes to read one partition again and fill the open windows with exactly the same records: where to begin,
 * and the decisions that depended on the wall clock or on settings, which a later reading could not repeat.
 */
export class ReplayLog {
  // A mark is made by each record whose window starts later than any before, so the first mark that is still open is
  // the oldest record in an open window.
  private readonly markStartsMs: number[] = [];
  private readonly markOffsets: number[] = [];
  /** Of the last window that has had a record. */
  newestStartMs = -Infinity;
  private highestAcceptedMs = -Infinity;
  private futureSpans: FutureSpan[];
  private eras: readonly TimeEra[];

  constructor(progress: Pick<OutputProgress, 'futureSpans' | 'eras'>) {
    this.futureSpans = [...progress.futureSpans];
    this.eras = progress.eras;
  }

  noteAccepted(offset: number, timeMs: number, windowStartMs: number): void {
    if (timeMs <= this.highestAcceptedMs) return;
    this.highestAcceptedMs = timeMs;
    if (windowStartMs <= this.newestStartMs) return;
    this.newestStartMs = windowStartMs;
    this.markStartsMs.push(windowStartMs);
    this.markOffsets.push(offset);
  }

  /** One span covers a fast clock's records for as long as they stay ahead of every accepted one. */
  noteFuture(offset: number, timeMs: number): void {
    const spans = this.futureSpans;
    const last = spans.at(-1);
    if (last && Math.min(last.fromMs, timeMs) > this.highestAcceptedMs) {
      spans[spans.length - 1] = { ...last, lastOffset: offset, fromMs: Math.min(last.fromMs, timeMs) };
      return;
    }
    spans.push({ firstOffset: offset, lastOffset: offset, fromMs: timeMs });
    // Past the bound, a rebuilt window may take in a record that was dropped. It never misses one.
    if (spans.length > MAX_FUTURE_SPANS) spans.shift();
  }

  /** From this time on, the record's samples were dropped as `future`. */
  futureFromMs(offset: number): number {
    let lowestMs = Infinity;
    for (const { firstOffset, lastOffset, fromMs } of this.futureSpans) {
      if (firstOffset <= offset && offset <= lastOffset) lowestMs = Math.min(lowestMs, fromMs);
    }
    return lowestMs;
  }

  timeFieldAt(offset: number, present: TimeField | undefined): TimeField | undefined {
    const era = this.eras.find(({ beforeOffset }) => offset < beforeOffset);
    return era ? era.timeField : present;
  }

  /** Forgets the windows that start before `nextStartMs`. */
  forgetBefore(nextStartMs: number): void {
    while (this.markStartsMs.length > 0 && this.markStartsMs[0] < nextStartMs) {
      this.markStartsMs.shift();
      this.markOffsets.shift();
    }
  }

  /** What a snapshot needs, since the records that made the marks are not read again. */
  saveMarks(): number[] {
    return [
      this.highestAcceptedMs,
      ...this.markStartsMs.flatMap((startMs, index) => [startMs, this.markOffsets[index]]),
    ];
  }

  /** Takes the marks of the windows from `nextStartMs` on. The log may since have been cut back to `endOffset`. */
  loadMarks(saved: Float64Array, nextStartMs: number, endOffset: number): void {
    this.highestAcceptedMs = saved[0];
    this.markStartsMs.length = this.markOffsets.length = 0;
    for (let at = 1; at < saved.length; at += 2) {
      this.newestStartMs = saved[at];
      if (saved[at] < nextStartMs) continue;
      this.markStartsMs.push(saved[at]);
      this.markOffsets.push(Math.min(saved[at + 1], endOffset));
    }
  }

  rewind(offset: number): void {
    this.markOffsets.forEach((marked, index) => (this.markOffsets[index] = Math.min(marked, offset)));
    ({ futureSpans: this.futureSpans, eras: this.eras } = rewoundDecisions(this.futureSpans, this.eras, offset));
  }

  progressAt(position: number): Pick<OutputProgress, 'replayOffset' | 'futureSpans' | 'eras'> & { newestMs: number } {
    const replayOffset = this.markOffsets.length > 0 ? this.markOffsets[0] : position;
    if (this.futureSpans.length > 0)
      this.futureSpans = this.futureSpans.filter((span) => span.lastOffset >= replayOffset);
    if (this.eras.length > 0) this.eras = this.eras.filter((era) => era.beforeOffset > replayOffset);
    const newestMs = this.markOffsets.length > 0 ? this.highestAcceptedMs : -Infinity;
    return { replayOffset, newestMs, futureSpans: [...this.futureSpans], eras: this.eras };
  }
}
