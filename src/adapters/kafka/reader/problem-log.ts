import type { Log } from '../../../ports/observer';

const QUIET_MS = 60_000;
const MAX_PROBLEMS = 20;

/** Logs each problem once a minute, though the readers meet it at every retry. */
export class ProblemLog {
  private readonly logged = new Set<string>();
  private sinceMs = -Infinity;

  constructor(private readonly log: Log) {}

  report(problem: string): void {
    if (performance.now() - this.sinceMs > QUIET_MS) {
      this.logged.clear();
      this.sinceMs = performance.now();
    }
    if (this.logged.has(problem) || this.logged.size >= MAX_PROBLEMS) return;
    this.logged.add(problem);
    this.log({ level: 'warn', source: 'reader', message: `A fetch from Kafka failed and is tried again: ${problem}` });
  }
}
