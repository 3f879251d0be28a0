export const UNIT_MS: Readonly<Record<string, number>> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** As a setting would spell it. */
export function durationText(ms: number): string {
  const [unit, unitMs] = Object.entries(UNIT_MS).find(([, each]) => ms % each === 0) ?? ['ms', 1];
  return `${ms / unitMs}${unit}`;
}

/** Rounds up to a whole number of some unit, by a fifth at most. */
export function roughDurationText(ms: number): string {
  const unitMs = Object.values(UNIT_MS).find((each) => ms >= 5 * each) ?? 1;
  return durationText(Math.ceil(ms / unitMs) * unitMs);
}
