import type { ParkedOutput } from '../../storage/checkpoints/checkpoint';

/** How long an output that went away can resume where it stood, as in a rollout that is undone. */
const PARKING_MS = 86_400_000;
const MAX_PARKED_OUTPUTS = 16;

export function canResume({ parkedAtMs }: ParkedOutput, nowMs: number): boolean {
  return nowMs - parkedAtMs <= PARKING_MS;
}

/** One that can no longer resume is kept too: if it is added anew, it must not write its old windows again. */
export function latestParked(parked: readonly ParkedOutput[]): ParkedOutput[] {
  return parked.slice(-MAX_PARKED_OUTPUTS);
}
