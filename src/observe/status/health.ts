import type { Health, PartitionGroup } from '../api';

export const WORST_FIRST: readonly Health[] = [
  'error',
  'unbalanced',
  'unowned',
  'stalled',
  'unknown',
  'behind',
  'catching_up',
  'notice',
  'starting',
  'changing',
  'ok',
];

const SAMPLING_MS = 2000;
const BEHIND_MS = 30_000;
const BEHIND_MESSAGES = 100;
const STALLED_MS = 90_000;

type Load = Pick<PartitionGroup, 'lag' | 'averages'>;

/** What speaks for or against a partition group's health, beyond the figures that are shown of it. */
export interface Signs {
  /** The time since the group was last known to be up to date. */
  readonly silentMs: number;
  /** Whether it has an owner, or has none, is known from word that is fresh. */
  readonly isCurrent: boolean;
  /** The worker that looks has only just started, or has only just begun with the group. */
  readonly isNew: boolean;
}

function arrivingIn(durationMs: number, { averages }: Load): number {
  return ((averages?.['5m'].input_rate ?? 0) * durationMs) / 1000;
}

/** Lag is measured from the checkpoint, so a live topic always has a little. That is no backlog. */
export function hasBacklog(load: Load, commitIntervalMs: number): boolean {
  return load.lag === null || load.lag > arrivingIn(commitIntervalMs + SAMPLING_MS, load);
}

export function worstOf(healths: readonly Health[]): Health {
  return WORST_FIRST.find((health) => healths.includes(health)) ?? 'ok';
}

/** Nothing is known to be reading it, so its checkpoint tells nothing of what retention has done since. */
export function isStanding(health: Health): boolean {
  return health === 'error' || health === 'unowned' || health === 'stalled' || health === 'unknown';
}

export function healthOf(
  group: Load & Pick<PartitionGroup, 'error' | 'worker' | 'state'>,
  { silentMs, isCurrent, isNew }: Signs,
  commitIntervalMs: number,
): Health {
  if (group.error !== null) return 'error';
  if (group.worker !== null && silentMs > STALLED_MS + commitIntervalMs) return 'stalled';
  const isRunning = isCurrent && group.worker !== null && group.state === 'ACTIVE' && group.lag !== null;
  if (isNew && !isRunning) return 'starting';
  if (!isCurrent) return 'unknown';
  if (group.worker === null) return 'unowned';
  if (group.state !== 'ACTIVE') return 'changing';
  if (group.lag === null) return 'unknown';
  if (group.lag <= Math.max(BEHIND_MESSAGES, arrivingIn(BEHIND_MS + commitIntervalMs, group))) return 'ok';
  const rates = group.averages?.['5m'];
  return rates === undefined || rates.processing_rate > rates.input_rate ? 'catching_up' : 'behind';
}
