import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { endProcess, isRunning, LOOPBACK, tieToThisProcess } from './processes';
import { until } from './until';

const MAIN = join(__dirname, '..', '..', 'dist', 'cli', 'main.js');

export type Environment = Readonly<Record<string, string | number | undefined>>;
export type LogRecord = Record<string, unknown>;

/** One process of the built `kafkaaggregator` command. */
export class ProductProcess {
  stdout = '';
  stderr = '';
  /** The exit code, or the signal that ended it. By then all that it printed has been read. */
  readonly exited: Promise<number | string>;
  /** Whether the test ended it, as opposed to its ending by itself. */
  wasEnded = false;
  readonly url: string;
  private readonly child: ChildProcess;

  constructor(
    readonly words: readonly string[],
    environment: Environment,
  ) {
    if (!existsSync(MAIN)) throw new Error('There is no built command to test. Run: npm run build');
    // Only what the test sets: a developer's own KAFKA_… variables must not lead it to another cluster.
    const clients = { READER: process.env.READER || undefined, WRITER: process.env.WRITER || undefined };
    const given = Object.entries({ PATH: process.env.PATH, ...clients, ...environment });
    const env = Object.fromEntries(given.flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]])));
    this.url = `http://${LOOPBACK}:${env.HTTP_PORT}`;
    this.child = spawn(process.execPath, [MAIN, ...words], { env, stdio: ['ignore', 'pipe', 'pipe'] });
    tieToThisProcess(this.child);
    this.child.stdout?.setEncoding('utf8').on('data', (text: string) => (this.stdout += text));
    this.child.stderr?.setEncoding('utf8').on('data', (text: string) => (this.stderr += text));
    this.exited = new Promise((resolve) => this.child.once('close', (code, signal) => resolve(code ?? `${signal}`)));
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  get isRunning(): boolean {
    return isRunning(this.child);
  }

  get ending(): string {
    return this.child.signalCode ?? `exit code ${this.child.exitCode}`;
  }

  get output(): string {
    return this.stdout + this.stderr;
  }

  logRecords(): LogRecord[] {
    const wholeLines = [this.stdout, this.stderr].flatMap((text) => text.split('\n').slice(0, -1));
    return wholeLines.filter((line) => line.startsWith('{"')).map((line) => JSON.parse(line) as LogRecord);
  }

  /** Its last lines, with each log record cut down to what explains a failed test. */
  digest(lineCount = 30): string {
    const lines = this.output.split('\n').flatMap((line) => {
      if (!line.startsWith('{"') || !line.endsWith('}')) return line === '' ? [] : [line];
      const { time, level, topic = '', msg, report = 'checkpoint' } = JSON.parse(line) as Record<string, string>;
      return report === 'checkpoint' ? [`${time} ${level} ${topic} ${msg}`] : [];
    });
    return lines.slice(-lineCount).join('\n');
  }

  signal(signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.child.kill(signal);
  }

  async kill(): Promise<void> {
    this.wasEnded = true;
    await endProcess(this.child, 'SIGKILL');
    await this.exited;
  }

  /** SIGTERM. Rejects unless it exits with 0. */
  async stop(): Promise<void> {
    // Until Node has loaded the program, the signal would simply kill it.
    await until(
      async () => this.output !== '' || !this.isRunning || (await this.get('/healthz')).status > 0,
      'it to start',
    );
    this.wasEnded = true;
    this.child.kill('SIGTERM');
    await until(() => !this.isRunning, 'the process to exit after SIGTERM');
    const outcome = await this.exited;
    if (outcome !== 0) throw new Error(`After SIGTERM it ended with ${outcome}.`);
  }

  /** Like `until`, but gives up at once if the process has ended. */
  until<T>(condition: () => T | false | undefined | Promise<T | false | undefined>, what: string): Promise<T> {
    return until(async () => {
      const result = await condition();
      if (result || this.isRunning) return result;
      throw new Error(`It ended with ${await this.exited} while the test waited for ${what}.`);
    }, what);
  }

  /** The first line that it has printed, or will, that matches all the patterns. */
  untilLogged(...patterns: (RegExp | string)[]): Promise<string> {
    const matches = (line: string): boolean =>
      patterns.every((pattern) => (typeof pattern === 'string' ? line.includes(pattern) : pattern.test(line)));
    return this.until(() => this.output.split('\n').find(matches), `a line with ${patterns.join(' and ')}`);
  }

  /** Status 0 while it doesn't listen. */
  async get(path: string): Promise<{ status: number; body: string }> {
    try {
      const response = await fetch(this.url + path, { signal: AbortSignal.timeout(20_000) });
      return { status: response.status, body: await response.text() };
    } catch {
      return { status: 0, body: '' };
    }
  }

  async untilReady(): Promise<void> {
    await this.until(async () => (await this.get('/readyz')).status === 200, 'the worker to be ready');
  }

  /** The sum of the series of `kafkaaggregator_<name>` that have these labels. Undefined if there is none. */
  async metric(name: string, labels: Readonly<Record<string, string | number>> = {}): Promise<number | undefined> {
    const wanted = Object.entries(labels).map(([label, value]) => `${label}="${value}"`);
    const values = (await this.get('/metrics')).body
      .split('\n')
      .filter((line) => line.split(/[{ ]/, 1)[0] === `kafkaaggregator_${name}`)
      .filter((line) => wanted.every((label) => line.includes(label)))
      .map((line) => Number(line.slice(line.lastIndexOf(' '))));
    return values.length === 0 ? undefined : values.reduce((sum, value) => sum + value);
  }

  async untilMetric(
    name: string,
    value: number,
    labels: Readonly<Record<string, string | number>> = {},
  ): Promise<void> {
    let last: number | undefined;
    const what = `${name}${JSON.stringify(labels)} to be ${value}`;
    await this.until(async () => (last = await this.metric(name, labels)) === value, what).catch((error: Error) => {
      throw new Error(`${error.message}; it is ${last}`);
    });
  }
}
