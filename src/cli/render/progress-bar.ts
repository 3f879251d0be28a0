const BAR_WIDTH = 30;
/** In a log, a line is written for each such share of the work. */
const LOGGED_STEP = 0.05;

/** A bar that redraws itself on a terminal, and an occasional line anywhere else. */
export class ProgressBar {
  private loggedSteps = -1;

  constructor(private readonly stream: NodeJS.WriteStream) {}

  show(fraction: number, detail: string): void {
    const filled = Math.floor(fraction * BAR_WIDTH);
    const line = `[${'#'.repeat(filled).padEnd(BAR_WIDTH, '.')}] ${String(Math.floor(fraction * 100)).padStart(3)}%  ${detail}`;
    if (this.stream.isTTY)
      return void this.stream.write(`\r\x1b[K${line.slice(0, this.stream.columns - 1 || undefined)}`);
    const steps = Math.floor(fraction / LOGGED_STEP);
    if (steps > this.loggedSteps) this.stream.write(`${line}\n`);
    this.loggedSteps = steps;
  }

  /** Makes room for other output. */
  clear(): void {
    if (this.stream.isTTY) this.stream.write('\r\x1b[K');
  }
}
