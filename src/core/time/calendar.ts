const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;
/** No zone has ever been further from UTC. */
const WIDEST_OFFSET_MS = 16 * HOUR_MS;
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
  private readonly zone: Intl.DateTimeFormat;
  private readonly starts = new Map<number, number>();

  constructor(
    private readonly sizeMs: number,
    private readonly calendar: Calendar,
  ) {
    this.zone = new Intl.DateTimeFormat('en-US', { timeZone: calendar.timeZone ?? 'UTC', timeZoneName: 'longOffset' });
  }

  /** A period that the clock skipped altogether holds no instant. */
  indexAt(timeMs: number): number {
    const { months, offsetMs = 0 } = this.calendar;
    const local = new Date(timeMs + this.offsetAt(timeMs) - offsetMs);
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
    const startMs = this.firstInstantAt((months ? Date.UTC(1970, index * months) : index * this.sizeMs) + offsetMs);
    if (this.starts.size >= MAX_CACHED_STARTS) this.starts.clear();
    this.starts.set(index, startMs);
    return startMs;
  }

  /** The first instant at which the local clock has reached `localMs`. */
  private firstInstantAt(localMs: number): number {
    let [earlyMs, lateMs] = [localMs - WIDEST_OFFSET_MS, localMs + WIDEST_OFFSET_MS];
    const [beforeMs, afterMs] = [this.offsetAt(earlyMs), this.offsetAt(lateMs)];
    if (beforeMs === afterMs) return localMs - beforeMs;
    while (lateMs - earlyMs > 1) {
      const middleMs = Math.floor((earlyMs + lateMs) / 2);
      if (this.offsetAt(middleMs) === beforeMs) earlyMs = middleMs;
      else lateMs = middleMs;
    }
    return localMs - beforeMs < lateMs ? localMs - beforeMs : Math.max(lateMs, localMs - afterMs);
  }

  private offsetAt(timeMs: number): number {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+−-])(\d+):(\d+)(?::(\d+))?/.exec(this.zone.format(timeMs)) ?? [];
    return (sign === '+' ? 1000 : -1000) * (3600 * Number(hours) + 60 * Number(minutes) + Number(seconds));
  }
}
