import type { AggregationSettings } from '../output-spec';
import { Periods, type Calendar } from './calendar';

/** Only the windows that lie wholly within it are wanted, and other records are passed over uncounted. */
export interface TimeRange {
  readonly fromMs: number;
  readonly toMs: number;
}

/**
 * Says which windows an instant is in. Time is cut into panes, and a window is a series of whole panes that is known by
 * the start of its first. Infinite times pass through unchanged.
 */
export interface WindowGrid {
  /** Whether every window is a single pane. */
  readonly isTumbling: boolean;
  /** Windows that include their end lie 1 ms later on this grid than their rows say. */
  readonly shiftMs: number;
  /** The start of the instant's pane, which is also that of its last window. */
  paneStartMs(timeMs: number): number;
  /** The end of the pane that starts then, which is the start of the next. */
  paneEndMs(startMs: number): number;
  /** The start of the instant's first window. */
  firstWindowMs(timeMs: number): number;
  windowEndMs(startMs: number): number;
}

/** Windows of one length, of which one starts at `originMs`. */
class FixedGrid implements WindowGrid {
  readonly isTumbling: boolean;

  constructor(
    private readonly sizeMs: number,
    private readonly stepMs: number,
    private readonly originMs: number,
    readonly shiftMs: number,
  ) {
    this.isTumbling = sizeMs === stepMs;
  }

  paneStartMs(timeMs: number): number {
    return Math.floor((timeMs - this.originMs) / this.stepMs) * this.stepMs + this.originMs;
  }

  paneEndMs(startMs: number): number {
    return startMs + this.stepMs;
  }

  firstWindowMs(timeMs: number): number {
    return this.paneStartMs(timeMs) - this.sizeMs + this.stepMs;
  }

  windowEndMs(startMs: number): number {
    return startMs + this.sizeMs;
  }
}

/** Near the end of what a `Date` can hold. */
const LATEST_DATE_MS = 8e15;

/** Tumbling windows of a local calendar, which differ in length. */
class CalendarGrid implements WindowGrid {
  readonly isTumbling = true;
  /** The pane that was last asked for, as the next question is mostly about it too. */
  private startMs = NaN;
  private endMs = NaN;

  constructor(
    private readonly periods: Periods,
    readonly shiftMs: number,
  ) {}

  paneStartMs(timeMs: number): number {
    return this.find(timeMs) ? this.startMs : timeMs;
  }

  paneEndMs(startMs: number): number {
    return this.find(startMs) ? this.endMs : startMs;
  }

  firstWindowMs(timeMs: number): number {
    return this.paneStartMs(timeMs);
  }

  windowEndMs(startMs: number): number {
    return this.paneEndMs(startMs);
  }

  private find(timeMs: number): boolean {
    if (timeMs >= this.startMs && timeMs < this.endMs) return true;
    if (!(Math.abs(timeMs) < LATEST_DATE_MS)) return false;
    const index = this.periods.indexAt(timeMs - this.shiftMs);
    this.startMs = this.periods.startMs(index) + this.shiftMs;
    this.endMs = this.periods.startMs(index + 1) + this.shiftMs;
    return true;
  }
}

/** A rule's thousands of topics share its calendar. */
const periodsByCalendar = new WeakMap<Calendar, Map<number, Periods>>();

export function gridOf(settings: Pick<AggregationSettings, 'windowSizeMs' | 'windowStepMs' | 'calendar'>): WindowGrid {
  const { windowSizeMs, windowStepMs, calendar } = settings;
  const shiftMs = calendar?.includesEnd ? 1 : 0;
  if (!calendar?.timeZone && !calendar?.months) {
    return new FixedGrid(windowSizeMs, windowStepMs, (calendar?.offsetMs ?? 0) + shiftMs, shiftMs);
  }
  const bySize = periodsByCalendar.get(calendar) ?? new Map<number, Periods>();
  const periods = bySize.get(windowSizeMs) ?? new Periods(windowSizeMs, calendar);
  periodsByCalendar.set(calendar, bySize.set(windowSizeMs, periods));
  return new CalendarGrid(periods, shiftMs);
}

/** The times of the records that belong to the windows which lie wholly within a range. */
export function wholeWindowsOf(grid: WindowGrid, { fromMs, toMs }: TimeRange): TimeRange {
  return { fromMs: nextWindowMs(grid, fromMs + grid.shiftMs), toMs: grid.paneStartMs(toMs + grid.shiftMs) };
}

/** The start of the first window that doesn't begin before the instant. */
export function nextWindowMs(grid: WindowGrid, timeMs: number): number {
  const startMs = grid.paneStartMs(timeMs);
  return startMs === timeMs ? startMs : grid.paneEndMs(startMs);
}
