import type { Clock } from '../../ports/clock';
import type { Log } from '../../ports/observer';

const REPEAT_MS = 60_000;

interface Problem {
  readonly message: string;
  readonly loggedAtMs: number;
}

/** What is wrong with the worker as a whole, by source. Each is logged when it changes, and once a minute while it lasts. */
export class ProblemLog {
  private readonly bySource = new Map<string, Problem>();

  constructor(
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  get messages(): string[] {
    return [...this.bySource.values()].map((problem) => problem.message);
  }

  has(source: string): boolean {
    return this.bySource.has(source);
  }

  raise(source: string, message: string, error?: unknown): void {
    const [known, nowMs] = [this.bySource.get(source), this.clock.nowMs()];
    // The text of a lasting fault varies in details, such as how long an attempt took.
    if (known && nowMs - known.loggedAtMs < REPEAT_MS && known.message.slice(0, 40) === message.slice(0, 40)) return;
    this.bySource.set(source, { message, loggedAtMs: nowMs });
    this.log({ level: 'warn', source, message: `${message} The worker waits and tries again.`, error });
  }

  clear(source: string): void {
    if (this.bySource.delete(source)) this.log({ level: 'info', source, message: `The ${source} problem has passed.` });
  }
}
