import type { AggregationSettings } from '../output-spec';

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
  /** The start of the instant's pane, which is also that of its last window. */
  paneStartMs(timeMs: number): number;
  /** The end of the pane that starts then, which is the start of the next. */
  paneEndMs(startMs: number): number;
  /** The start of the instant's first window. */
  firstWindowMs(timeMs: number): number;
  windowEndMs(startMs: number): number;
}

/** Windows of one length, aligned to the epoch. */
class FixedGrid implements WindowGrid {
  readonly isTumbling: boolean;

  constructor(
    private readonly sizeMs: number,
    private readonly stepMs: number,
  ) {
    this.isTumbling = sizeMs === stepMs;
  }

  paneStartMs(timeMs: number): number {
    return Math.floor(timeMs / this.stepMs) * this.stepMs;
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

export function gridOf(settings: Pick<AggregationSettings, 'windowSizeMs' | 'windowStepMs'>): WindowGrid {
  return new FixedGrid(settings.windowSizeMs, settings.windowStepMs);
}

/** The start of the first window that doesn't begin before the instant. */
export function nextWindowMs(grid: WindowGrid, timeMs: number): number {
  const startMs = grid.paneStartMs(timeMs);
  return startMs === timeMs ? startMs : grid.paneEndMs(startMs);
}
