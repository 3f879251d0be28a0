import { Zone } from './zone';

const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
const MAX_CACHED_STARTS = 256;

/** Where windows lie, if not on the plain grid from the epoch. */
export interface Calendar {
  readonly timeZone?: string;
  /** The windows are this many months long. Their `windowSizeMs` is then the most that they can be. */
  readonly months?: number;
  /** It includes the four days from the epoch to a Monday, for weeks. */
  readonly offsetMs?: number;
  readonly includesEnd?: true;
}

/** Whether windows of this size follow the local clock. */
export function followsZone(sizeMs: number): boolean {
  return sizeMs % DAY_MS === 0 || (sizeMs > HOUR_MS && DAY_MS % sizeMs === 0);
}

/** Numbers the periods of a local calendar, and finds the instant at which each begins. */
export class Periods {
  private readonly zone: Zone;
  private readonly starts = new Map<number, number>();

  constructor(
    private readonly sizeMs: number,
    private readonly calendar: Calendar,
  ) {
    this.zone = new Zone(calendar.timeZone ?? 'UTC');
  }

  /** A period that the clock skipped altogether holds no instant. */
  indexAt(timeMs: number): number {
    const { months, offsetMs = 0 } = this.calendar;
    const local = new Date(timeMs + this.zone.offsetAt(timeMs) - offsetMs);
    let index = Math.floor(
      months ? (12 * (local.getUTCFullYear() - 1970) + local.getUTCMonth()) / months : local.getTime() / this.sizeMs,
    );
    // A clock that was put back shows a period again that has ended.
    while (this.startMs(index + 1) <= timeMs) index++;
    return index;
  }

  startMs(index: number): number {
    const known = this.starts.get(index);
    if (known !== undefined) return known;
    const { months, offsetMs = 0 } = this.calendar;
    const startMs = this.zone.firstInstantAt(
      (months ? Date.UTC(1970, index * months) : index * this.sizeMs) + offsetMs,
    );
    if (this.starts.size >= MAX_CACHED_STARTS) this.starts.clear();
    this.starts.set(index, startMs);
    return startMs;
  }
}
