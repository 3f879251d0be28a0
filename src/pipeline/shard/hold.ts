import type { Fault, FaultCode } from '../../core/fault';
import { backoffMs } from '../../ports/retry';

const BACKOFF = { firstMs: 1000, longestMs: 15_000 };
/** A retry reads the open windows again, and only a restart or other topics shrinking can lift a limit. */
const LIMIT_BACKOFF = { firstMs: 1000, longestMs: 300_000 };
const LIMITS: readonly FaultCode[] = ['over_max_buffer', 'over_max_groups', 'state_unusable'];
const FOUND_BEFORE_READING: readonly FaultCode[] = [
  'bad_rule',
  'name_clash',
  'checkpoint_unreadable',
  'broker_unreachable',
];

/** Why a task is held at its checkpoint. The fault stays on show until a retry gets past what failed. */
export class Hold {
  fault: Fault | undefined = undefined;
  retryAtMs = 0;
  /** The broker refused its records, so the next go in a transaction of their own. */
  isRefusal = false;
  private failures = 0;

  begin(fault: Fault, nowMs: number): void {
    this.fault = fault;
    this.retryAtMs = nowMs + backoffMs(LIMITS.includes(fault.code) ? LIMIT_BACKOFF : BACKOFF, ++this.failures);
  }

  onStarted(): void {
    if (this.fault && FOUND_BEFORE_READING.includes(this.fault.code)) this.onCaughtUp();
  }

  /** A window that is still open has not shown that its row can be written. */
  onCaughtUp(): void {
    if (!this.isRefusal) this.end();
  }

  end(): void {
    this.fault = undefined;
    this.isRefusal = false;
    this.failures = this.retryAtMs = 0;
  }
}
