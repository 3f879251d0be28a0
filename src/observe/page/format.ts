export const UNKNOWN = '–';

const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function whole(value: number | null | undefined): string {
  return value === null || value === undefined || Number.isNaN(value) ? UNKNOWN : WHOLE.format(value);
}

export function average(value: number | null | undefined): string {
  return value === null || value === undefined || value >= 100 ? whole(value) : THREE_DIGITS.format(value);
}

export function counted(count: number, noun: string): string {
  return `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function duration(seconds: number): string {
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} d`;
}

/** An average covers only as much of its span as has passed since the topic's run began. */
export function isShortOf(spanSeconds: number, coveredSeconds: number): boolean {
  return coveredSeconds < 0.95 * spanSeconds;
}

/** What the shortest averages of some topics are really over, as in `over 5 min` or `over only 12 s to 40 s so far`. */
export function overText(coveredSeconds: readonly number[]): string {
  const [least, most] = [Math.min(300, ...coveredSeconds), Math.min(300, Math.max(...coveredSeconds))];
  if (!isShortOf(300, least)) return 'over 5 min';
  if (!isShortOf(300, most)) return `over 5 min, some over only ${duration(least)}`;
  return `over only ${[...new Set([least, most].map(duration))].join(' to ')} so far`;
}

/** Against the worker's clock, since the browser's may be off. */
export function relative(time: string | null, now: string): string {
  if (time === null) return UNKNOWN;
  const seconds = (Date.parse(time) - Date.parse(now)) / 1000;
  if (Math.abs(seconds) < 1) return 'now';
  return seconds < 0 ? `${duration(-seconds)} ago` : `in ${duration(seconds)}`;
}

/** In UTC like the logs, with the date unless it is that of `now`. */
export function clock(time: string | number, now: string, withMs = false): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return UNKNOWN;
  const [day, rest] = date.toISOString().split('T');
  const ofDay = rest.slice(0, withMs ? 12 : 8);
  return now.startsWith(day) ? ofDay : `${day} ${ofDay}`;
}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
