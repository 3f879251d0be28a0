import type { Health, PartitionGroup } from './api';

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

/** What decides a task's health, besides the figures that are shown of it. */
export interface Liveness {
  /** The time since the task was last known to be up to date. */
  readonly silentMs: number;
  /** Whether what is known of its owner is recent enough to be trusted. */
  readonly isCurrent: boolean;
  /** The answering worker has only just started, or has only just taken the task over. */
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
export function isUnread(health: Health): boolean {
  return health === 'error' || health === 'unowned' || health === 'stalled' || health === 'unknown';
}

export function healthOf(
  task: Load & Pick<PartitionGroup, 'error' | 'worker' | 'state'>,
  { silentMs, isCurrent, isNew }: Liveness,
  commitIntervalMs: number,
): Health {
  if (task.error !== null) return 'error';
  if (task.worker !== null && silentMs > STALLED_MS + commitIntervalMs) return 'stalled';
  const isRunning = isCurrent && task.worker !== null && task.state === 'ACTIVE' && task.lag !== null;
  if (isNew && !isRunning) return 'starting';
  if (!isCurrent) return 'unknown';
  if (task.worker === null) return 'unowned';
  if (task.state !== 'ACTIVE') return 'changing';
  if (task.lag === null) return 'unknown';
  if (task.lag <= Math.max(BEHIND_MESSAGES, arrivingIn(BEHIND_MS + commitIntervalMs, task))) return 'ok';
  const rates = task.averages?.['5m'];
  return rates === undefined || rates.processing_rate > rates.input_rate ? 'catching_up' : 'behind';
}
