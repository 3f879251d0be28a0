const FIRST_PAUSE_MS = 5_000;
const LONGEST_PAUSE_MS = 300_000;
/** Messages with ever new keys must not become a request each. */
const PROMPT_CHECKS_PER_PAUSE = 16;

/** Says when a JSON topic's subject is worth fetching again. */
export class SubjectChecks {
  private dueAtMs = -Infinity;
  private pauseMs = FIRST_PAUSE_MS;
  private promptChecksLeft = PROMPT_CHECKS_PER_PAUSE;
  private isAsking = false;
  private isFresh = false;

  /** A new number is asked about at once, since its values would be lost while waiting. */
  noteNewNumber(): void {
    this.pauseMs = FIRST_PAUSE_MS;
    if (this.isFresh || this.promptChecksLeft === 0) return;
    this.promptChecksLeft--;
    this.isAsking = true;
  }

  /** Called for each record. The first after an answer always passes, however long the answer took. */
  mustAsk(isInDoubt: boolean, nowMs: number): boolean {
    if (this.isFresh) this.isFresh = false;
    else if (isInDoubt && nowMs >= this.dueAtMs) this.isAsking = true;
    return this.isAsking;
  }

  noteAnswer(nowMs: number): void {
    if (nowMs >= this.dueAtMs) {
      this.promptChecksLeft = PROMPT_CHECKS_PER_PAUSE;
      this.dueAtMs = nowMs + this.pauseMs;
      this.pauseMs = Math.min(2 * this.pauseMs, LONGEST_PAUSE_MS);
    } else {
      this.dueAtMs = Math.min(this.dueAtMs, nowMs + this.pauseMs);
    }
    this.isAsking = false;
    this.isFresh = true;
  }
}
