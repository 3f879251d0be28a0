import type { Clock } from '../../ports/clock';

const LONGEST_TURN_MS = 25;

/** Cuts long work into turns of the loop, so that sockets, timers and other topics get theirs. */
export class Pacer {
  private turnEndMs: number | undefined = undefined;
  private readonly waiting = new Set<() => void>();

  constructor(private readonly clock: Clock) {}

  /** Whether long work has had its share of this turn. */
  get isTurnOver(): boolean {
    const nowMs = this.clock.nowMs();
    return nowMs > (this.turnEndMs ?? this.beginTurn(nowMs));
  }

  /** Calls the action now, or `later` if this turn is over. */
  soon(action: () => void): void {
    if (this.isTurnOver) this.later(action);
    else action();
  }

  /** Calls the action once, in a later turn and after those that have waited longer. */
  later(action: () => void): void {
    if (this.turnEndMs === undefined) this.beginTurn(this.clock.nowMs());
    this.waiting.add(action);
  }

  private beginTurn(nowMs: number): number {
    this.clock.after(0, () => {
      this.turnEndMs = undefined;
      for (const action of [...this.waiting]) {
        if (this.isTurnOver) return;
        this.waiting.delete(action);
        action();
      }
    });
    return (this.turnEndMs = nowMs + LONGEST_TURN_MS);
  }
}
