const HOUR_MS = 3_600_000;
/** No zone has ever been further from UTC. */
const WIDEST_OFFSET_MS = 16 * HOUR_MS;
const MAX_CACHED_HOURS = 1024;

/** A zone's offsets from UTC around some time, and the instant at which the second begins. */
export interface OffsetChange {
  readonly beforeMs: number;
  readonly afterMs: number;
  readonly atMs: number;
}

/** Converts between instants and the times that a zone's clocks show. */
export class Zone {
  private readonly format: Intl.DateTimeFormat;
  private readonly changesByHour = new Map<number, OffsetChange>();

  /** Throws a `RangeError` for an unknown name. */
  constructor(timeZone: string) {
    this.format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  }

  offsetAt(timeMs: number): number {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+−-])(\d+):(\d+)(?::(\d+))?/.exec(this.format.format(timeMs)) ?? [];
    return (sign === '+' ? 1000 : -1000) * (3600 * Number(hours) + 60 * Number(minutes) + Number(seconds));
  }

  /** The first instant at which the local clock has reached `localMs`. */
  firstInstantAt(localMs: number): number {
    const { beforeMs, afterMs, atMs } = this.changeAround(localMs);
    return localMs - beforeMs < atMs ? localMs - beforeMs : Math.max(atMs, localMs - afterMs);
  }

  /** Where clocks show `localMs` twice, the instant nearer to `nearMs`. A skipped time is of a clock not yet set. */
  instantAt(localMs: number, nearMs: number): number {
    const { beforeMs, afterMs, atMs } = this.changeAround(localMs);
    const firstMs = localMs - beforeMs;
    const secondMs = localMs - afterMs;
    if (secondMs < atMs) return firstMs;
    return firstMs < atMs && Math.abs(firstMs - nearMs) <= Math.abs(secondMs - nearMs) ? firstMs : secondMs;
  }

  private changeAround(localMs: number): OffsetChange {
    const hour = Math.floor(localMs / HOUR_MS);
    const known = this.changesByHour.get(hour);
    if (known) return known;
    let [earlyMs, lateMs] = [hour * HOUR_MS - WIDEST_OFFSET_MS, (hour + 1) * HOUR_MS + WIDEST_OFFSET_MS];
    const [beforeMs, afterMs] = [this.offsetAt(earlyMs), this.offsetAt(lateMs)];
    while (beforeMs !== afterMs && lateMs - earlyMs > 1) {
      const middleMs = Math.floor((earlyMs + lateMs) / 2);
      if (this.offsetAt(middleMs) === beforeMs) earlyMs = middleMs;
      else lateMs = middleMs;
    }
    const change = { beforeMs, afterMs, atMs: lateMs };
    if (this.changesByHour.size >= MAX_CACHED_HOURS) this.changesByHour.clear();
    this.changesByHour.set(hour, change);
    return change;
  }
}

const MAX_CACHED_ZONES = 1000;
const zones = new Map<string, Zone | undefined>();

/** Absent for an unknown name. Topics share a zone, since making one is slow and takes native memory. */
export function zoneNamed(name: string): Zone | undefined {
  if (zones.has(name)) return zones.get(name);
  if (zones.size >= MAX_CACHED_ZONES) zones.clear();
  try {
    zones.set(name, new Zone(name));
  } catch {
    zones.set(name, undefined);
  }
  return zones.get(name);
}
