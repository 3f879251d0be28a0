import { sleep, type Clock } from '../../src/ports/clock';

interface Timer {
  readonly atMs: number;
  action: (() => void) | undefined;
}

/** A clock that jumps from one timer to the next, letting all promises settle in between. */
export class VirtualTime implements Clock {
  /** Latest first. Timers of one moment run in the order in which they were set. */
  private readonly timers: Timer[] = [];

  constructor(private timeMs: number) {}

  nowMs(): number {
    return this.timeMs;
  }

  after(delayMs: number, action: () => void): () => void {
    const timer: Timer = { atMs: this.timeMs + Math.ceil(delayMs), action };
    let index = this.timers.length;
    while (index > 0 && this.timers[index - 1].atMs <= timer.atMs) index--;
    this.timers.splice(index, 0, timer);
    return () => (timer.action = undefined);
  }

  async runFor(durationMs: number): Promise<void> {
    const endMs = this.timeMs + durationMs;
    for (;;) {
      await new Promise((resolve) => process.nextTick(resolve));
      const timer = this.timers.at(-1);
      if (!timer || timer.atMs > endMs) break;
      this.timers.pop();
      this.timeMs = timer.atMs;
      timer.action?.();
    }
    this.timeMs = endMs;
  }

  /** Gives whether the condition came to hold. */
  async runUntil(condition: () => boolean, limitMs: number): Promise<boolean> {
    for (let passedMs = 0; passedMs < limitMs && !condition(); passedMs += 500) await this.runFor(500);
    return condition();
  }
}

/** One process's view of time. All that a worker waits for goes through it, so it can be frozen or killed anywhere. */
export class Process implements Clock {
  isDead = false;
  /** It can't reach Kafka until then. */
  cutOffUntilMs = 0;
  /** As `FakeKafka.stalled`, for this process alone. */
  readonly stalled = new Set<string>();
  private frozenUntilMs = 0;

  constructor(private readonly time: VirtualTime) {}

  nowMs(): number {
    return this.time.nowMs();
  }

  after(delayMs: number, action: () => void): () => void {
    let isCancelled = false;
    const fire = (): void => {
      if (this.isDead || isCancelled) return;
      if (this.frozenUntilMs > this.nowMs()) this.time.after(this.frozenUntilMs - this.nowMs(), fire);
      else action();
    };
    this.time.after(delayMs, fire);
    return () => (isCancelled = true);
  }

  sleep(delayMs: number): Promise<void> {
    return sleep(this, delayMs);
  }

  freeze(durationMs: number): void {
    this.frozenUntilMs = Math.max(this.frozenUntilMs, this.nowMs() + durationMs);
  }
}
