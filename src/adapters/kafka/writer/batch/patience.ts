import type { Clock } from '../../../../ports/clock';
import { backoffMs, retry } from '../../../../ports/retry';
import { asKafkaError, ERRORS } from '../../errors';
import { SETTLING_LIMIT_MS } from '../limits';

const BACKOFF = { firstMs: 5, longestMs: 500 };
/** A new topic takes a moment to reach every broker, and a deleted one must not hold up its shard for long. */
const MISSING_TOPIC_LIMIT_MS = 3000;
/** The search for the tasks at fault takes many commits, which must not each wait again. */
const MISSING_TOPIC_MEMORY_MS = 10_000;

/** The same request may work a moment later, perhaps on another broker. */
const PASSING = new Set<number>([
  ERRORS.ERR_UNKNOWN_TOPIC_OR_PART,
  ERRORS.ERR_LEADER_NOT_AVAILABLE,
  ERRORS.ERR_NOT_LEADER_FOR_PARTITION,
  ERRORS.ERR_REQUEST_TIMED_OUT,
  ERRORS.ERR_REPLICA_NOT_AVAILABLE,
  ERRORS.ERR_NETWORK_EXCEPTION,
  ERRORS.ERR_COORDINATOR_LOAD_IN_PROGRESS,
  ERRORS.ERR_COORDINATOR_NOT_AVAILABLE,
  ERRORS.ERR_NOT_COORDINATOR,
  ERRORS.ERR_NOT_ENOUGH_REPLICAS,
  ERRORS.ERR_NOT_ENOUGH_REPLICAS_AFTER_APPEND,
  ERRORS.ERR_CONCURRENT_TRANSACTIONS,
  ERRORS.ERR_KAFKA_STORAGE_ERROR,
  ERRORS.ERR_FENCED_LEADER_EPOCH,
]);

export function isPassing(code: number): boolean {
  return PASSING.has(code);
}

/** Whether it is the connection that failed, so that the broker may or may not have got the request. */
export function isUnanswered(error: unknown): boolean {
  return error instanceof Error;
}

/** Repeats steps while their failures may pass, for a limited time. */
export class Patience {
  isClosing = false;
  private refusesMissingUntilMs = -Infinity;

  constructor(private readonly clock: Clock) {}

  run<T>(step: () => Promise<T>): Promise<T> {
    const startMs = this.clock.nowMs();
    let missingSinceMs: number | undefined;
    const policy = (error: unknown, failures: number): number | undefined => {
      const code = isUnanswered(error) ? ERRORS.ERR_NETWORK_EXCEPTION : asKafkaError(error).code;
      const nowMs = this.clock.nowMs();
      missingSinceMs = code === ERRORS.ERR_UNKNOWN_TOPIC_OR_PART ? (missingSinceMs ?? nowMs) : undefined;
      if (missingSinceMs !== undefined && nowMs < this.refusesMissingUntilMs) return undefined;
      if (missingSinceMs !== undefined && nowMs - missingSinceMs > MISSING_TOPIC_LIMIT_MS) {
        this.refusesMissingUntilMs = nowMs + MISSING_TOPIC_MEMORY_MS;
        return undefined;
      }
      const isOver = this.isClosing || nowMs - startMs > SETTLING_LIMIT_MS;
      return isPassing(code) && !isOver ? backoffMs(BACKOFF, failures) : undefined;
    };
    return retry(policy, this.clock, step);
  }
}
