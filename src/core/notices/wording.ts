import type { ExampleRecord } from '../aggregation/evidence';

const MAX_LISTED = 5;
const MAX_NAME_LENGTH = 100;

export function timeText(timeMs: number): string {
  const date = new Date(timeMs);
  return Number.isNaN(date.getTime()) ? `${timeMs} ms` : date.toISOString();
}

export function recordText({ partition, offset }: ExampleRecord): string {
  return `partition ${partition}, offset ${offset}`;
}

/** Names and keys come from the messages, and may be of any length. */
export function shortened(text: string): string {
  return text.length > MAX_NAME_LENGTH ? `${text.slice(0, MAX_NAME_LENGTH)}...` : text;
}

export function listText(items: readonly string[]): string {
  const more = items.length > MAX_LISTED ? ` and ${items.length - MAX_LISTED} more` : '';
  return items.slice(0, MAX_LISTED).join(', ') + more;
}
