import type { ParkedOutput } from './checkpoint';

/** How long an output that went away can resume where it stood, as in a rollout that is undone. */
const PARKING_MS = 86_400_000;
const MAX_PARKED_OUTPUTS = 16;

export function canResume({ parkedAtMs }: ParkedOutput, nowMs: number): boolean {
  return nowMs - parkedAtMs <= PARKING_MS;
}

/**
 * The parked outputs that are still of use. One that can no longer resume is kept until the partition's time has left
 * its windows well behind, since it would otherwise write the last of them again if it were added anew.
 */
export function stillParked(parked: readonly ParkedOutput[], timeMs: number, nowMs: number): readonly ParkedOutput[] {
  if (parked.length === 0) return parked;
  return parked
    .filter((output) => canResume(output, nowMs) || timeMs < (output.progress.openFromMs ?? -Infinity) + PARKING_MS)
    .slice(-MAX_PARKED_OUTPUTS);
}
