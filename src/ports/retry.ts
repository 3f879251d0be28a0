import { asFault, type Fault } from '../core/fault';
import { sleep, type Clock } from './clock';

/** The wait after a failure doubles from `firstMs` up to `longestMs`. */
export interface Backoff {
  readonly firstMs: number;
  readonly longestMs: number;
}

export function backoffMs({ firstMs, longestMs }: Backoff, failures: number): number {
  return Math.min(longestMs, firstMs * 2 ** Math.max(0, failures - 1));
}

/** Gives how long to wait after a failure, or nothing to give up. `failures` counts from 1. */
export type RetryPolicy = (error: unknown, failures: number) => number | undefined;

/** Repeats the attempt until it succeeds. Once the policy gives up, it rejects with the last error. */
export async function retry<T>(policy: RetryPolicy, clock: Clock, attempt: () => Promise<T>): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      const delayMs = policy(error, failures);
      if (delayMs === undefined) throw error;
      await sleep(clock, delayMs);
    }
  }
}

/** A policy that backs off for as long as `goesOn` says so. */
export function retryWhile(backoff: Backoff, goesOn: (fault: Fault, failures: number) => boolean): RetryPolicy {
  return (error, failures) => (goesOn(asFault(error), failures) ? backoffMs(backoff, failures) : undefined);
}

/** For commands that fail rather than wait. It covers the moment in which a new topic or coordinator has no leader. */
export const BRIEFLY = retryWhile(
  { firstMs: 200, longestMs: 2000 },
  (fault, failures) => fault.code === 'broker_unreachable' && failures < 5,
);
