export function isoTime(timeMs: number): string {
  return new Date(timeMs).toISOString();
}

export function isoTimeOrNull(timeMs: number | undefined): string | null {
  return timeMs === undefined ? null : isoTime(timeMs);
}

/** Drops the digits of an average that are only noise. */
export function rounded(value: number): number {
  return Math.round(value * 1e5) / 1e5;
}

/** The sum of the values that are known, or null if none is. */
export function sumOfKnown(values: readonly (number | null | undefined)[]): number | null {
  let sum: number | null = null;
  for (const value of values) if (typeof value === 'number') sum = (sum ?? 0) + value;
  return sum;
}

/** The sum, or null if any value is unknown. */
export function sumOfAll(values: readonly (number | null | undefined)[]): number | null {
  return values.every((value) => typeof value === 'number') ? sumOfKnown(values) : null;
}
