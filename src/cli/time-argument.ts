import { UsageError } from '../services/usage-error';

const ISO_TIME = /^(\d{4}-\d{2}-\d{2})(?:[T ](\d{2}:\d{2}(?::\d{2}(?:\.\d+)?)?)\s*(Z|[+-]\d{2}:?\d{2})?)?$/i;
const EPOCH_SECONDS = /^\d{1,11}(\.\d+)?$/;

function timeMsOf(text: string): number {
  if (EPOCH_SECONDS.test(text)) return Math.round(Number(text) * 1000);
  const match = ISO_TIME.exec(text);
  if (!match) return NaN;
  const [, date, time = '00:00', zone = 'Z'] = match;
  // Date.parse would turn 30 February into a day in March.
  const midnightMs = Date.parse(date);
  if (Number.isNaN(midnightMs) || !new Date(midnightMs).toISOString().startsWith(date)) return NaN;
  return Date.parse(`${date}T${time}${zone.toUpperCase().replace(/(\d{2})(\d{2})$/, '$1:$2')}`);
}

/** An ISO 8601 time, in UTC unless it has a zone, or seconds since the epoch. */
export function parseTime(flag: string, value: string | boolean | undefined, otherChoices = ''): number {
  const timeMs = typeof value === 'string' ? timeMsOf(value.trim()) : NaN;
  if (timeMs >= 0) return timeMs;
  const given = typeof value === 'string' ? `can not be ${JSON.stringify(value)}` : 'is missing';
  throw new UsageError(
    `${flag} ${given}. Give ${otherChoices}a time such as 2026-03-01T12:00:00Z (UTC if it has no zone), or seconds since the epoch.`,
  );
}
