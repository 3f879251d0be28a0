import { sleep, type Clock } from '../../../ports/clock';
import { backoffMs } from '../../../ports/retry';

const FREE_VERSIONS = 4;
const BACKOFF = { firstMs: 500, longestMs: 10_000 };
const CALM_MS = 60_000;

/**
 * Where every message brings a new key, every message would bring a version of the output's schema. So versions that
 * follow each other closely are made to wait, and the messages that gather meanwhile share the next.
 */
export class VersionThrottle {
  private count = 0;
  private lastAtMs = -Infinity;

  constructor(private readonly clock: Clock) {}

  noteVersion(): void {
    const nowMs = this.clock.nowMs();
    this.count = nowMs - this.lastAtMs > CALM_MS ? 1 : this.count + 1;
    this.lastAtMs = nowMs;
  }

  async wait(): Promise<void> {
    if (this.count <= FREE_VERSIONS) return;
    const leftMs = this.lastAtMs + backoffMs(BACKOFF, this.count - FREE_VERSIONS) - this.clock.nowMs();
    if (leftMs > 0) await sleep(this.clock, Math.min(leftMs, BACKOFF.longestMs));
  }
}
