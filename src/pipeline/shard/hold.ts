import type { Fault, FaultCode } from '../../core/fault';
import { backoffMs } from '../../ports/retry';

const [FIRST_RETRY_MS, LONGEST_RETRY_MS] = [1000, 15_000];
/** A retry reads the open windows again, and only a restart or other topics shrinking can lift a limit. */
const LONGEST_LIMIT_RETRY_MS = 300_000;
const LIMITS: readonly FaultCode[] = ['over_max_buffer', 'over_max_groups'];
const FOUND_BEFORE_READING: readonly FaultCode[] = [
  'bad_rule',
  'name_clash',
  'checkpoint_unreadable',
  'broker_unreachable',
];

/** Why a partition group is held at its checkpoint. The fault stays on show until a retry gets past what failed. */
export class Hold {
  fault: Fault | undefined = undefined;
  retryAtMs = 0;
  /** The broker refused its records, so the next go in a transaction of their own. */
  isRefusal = false;
  private failures = 0;

  begin(fault: Fault, nowMs: number): void {
    this.fault = fault;
    const longestMs = LIMITS.includes(fault.code) ? LONGEST_LIMIT_RETRY_MS : LONGEST_RETRY_MS;
    this.retryAtMs = nowMs + backoffMs({ firstMs: FIRST_RETRY_MS, longestMs: longestMs }, ++this.failures);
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
