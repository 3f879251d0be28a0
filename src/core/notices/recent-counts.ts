const MARK_INTERVAL_MS = 10_000;
const [MINUTE_MS, QUARTER_MS, HOUR_MS, DAY_MS] = [60_000, 900_000, 3_600_000, 86_400_000];

interface Mark {
  readonly atMs: number;
  readonly counts: readonly number[];
}

/**
 * Turns running totals into recent ones. The first count is of all things, and the others are of some of them.
 * "Recent" is the last minute on a busy topic, and reaches back further on a slow one, up to a day.
 */
export class RecentCounts {
  private readonly marks: Mark[] = [];

  /** `enough` is how many things make a share worth judging by. */
  constructor(private readonly enough: number) {}

  update(counts: readonly number[], nowMs: number): number[] {
    const { marks, enough } = this;
    const isPast = (mark: Mark, ageMs: number, things: number): boolean =>
      nowMs - mark.atMs >= ageMs && counts[0] - mark.counts[0] >= things;
    const last = marks.at(-1);
    if (!last) marks.push({ atMs: nowMs, counts: counts.map(() => 0) });
    else if (isPast(last, MARK_INTERVAL_MS, enough / 10) || isPast(last, HOUR_MS, 1)) {
      marks.push({ atMs: nowMs, counts });
    }
    const isFarEnough = (mark: Mark): boolean =>
      isPast(mark, MINUTE_MS, enough) || isPast(mark, QUARTER_MS, enough / 10) || isPast(mark, DAY_MS, 0);
    while (marks.length > 1 && isFarEnough(marks[1])) marks.shift();
    return counts.map((count, index) => count - marks[0].counts[index]);
  }
}
