import { asFault, Fault } from '../../core/fault';
import { backoffMs, retry, type RetryPolicy } from '../../ports/retry';
import type { Clock } from '../../ports/clock';

const OUTAGE_BACKOFF = { firstMs: 200, longestMs: 3000 };
const REFUSAL_BACKOFF = { firstMs: 200, longestMs: 15_000 };
const PASSING_CODES = new Set(['broker_unreachable', 'registry_unreachable', 'schema_unknown']);

/** A broker answers a reader at least this often. */
export const SHORT_WAIT_MS = 3000;
/** A topic that has waited this long for anything says so. */
export const LONG_WAIT_MS = 30_000;

/** `what` completes "waiting for …". */
export function longWait(topic: string, what: string, cure: string): Fault {
  return new Fault('waiting', `${topic} has been waiting for ${what} for over ${LONG_WAIT_MS / 1000} s. ${cure}`);
}

interface Wait {
  readonly what: string;
  readonly sinceMs: number;
  fault: Fault | undefined;
}

/** Repeats a task's lookups until they succeed, and knows what they are waiting for. Nothing is dropped meanwhile. */
export class Retrier {
  isStopped = false;
  private readonly waits = new Set<Wait>();

  constructor(
    private readonly topic: string,
    private readonly clock: Clock,
  ) {}

  get isWaiting(): boolean {
    return this.waits.size > 0;
  }

  get fault(): Fault | undefined {
    for (const wait of this.waits) {
      if (this.clock.nowMs() - wait.sinceMs > LONG_WAIT_MS) {
        wait.fault ??= longWait(this.topic, wait.what, 'Check that the brokers and the registries answer.');
      }
      if (wait.fault) return wait.fault;
    }
    return undefined;
  }

  /** Ends early if the retrier is stopped. */
  async untilDone(what: string, attempt: () => Promise<void>): Promise<void> {
    const wait: Wait = { what, sinceMs: this.clock.nowMs(), fault: undefined };
    this.waits.add(wait);
    const policy: RetryPolicy = (error, failures) => {
      wait.fault = asFault(error);
      return backoffMs(PASSING_CODES.has(wait.fault.code) ? OUTAGE_BACKOFF : REFUSAL_BACKOFF, failures);
    };
    await retry(policy, this.clock, async () => (this.isStopped ? undefined : attempt()));
    this.waits.delete(wait);
  }
}
