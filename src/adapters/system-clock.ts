import type { Clock } from '../ports/clock';

let toldMs = Date.now();
let toldAtMs = performance.now();

export const systemClock: Clock = {
  /** After the wall clock is set back, this runs at half speed until they meet, so that no deadline waits for it. */
  nowMs(): number {
    const atMs = performance.now();
    toldMs = Math.max(Date.now(), toldMs + (atMs - toldAtMs) / 2);
    toldAtMs = atMs;
    return Math.floor(toldMs);
  },
  after(delayMs: number, action: () => void): () => void {
    const timer = setTimeout(action, delayMs);
    return () => clearTimeout(timer);
  },
};
