import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { endProcess, isRunning, tieToThisProcess } from '../../test/support/processes';
import { ProcessTree } from '../measure/process-tree';
import type { Engine, Job } from './engine';

const SHUTDOWN_MS = 30_000;
const COMPLAINT = /exception|error|fatal|"level":"?(warn|40|50|60)/i;

/** A running engine. */
export class EngineProcess {
  readonly startedAtMs = Date.now();
  /** The last number that a loop printed. */
  printedCount = 0;
  private running: { readonly child: ChildProcess; readonly tree: ProcessTree };
  private readonly logPath: string;

  constructor(
    private readonly engine: Engine,
    private readonly job: Job,
  ) {
    this.logPath = join(job.folder, 'log.txt');
    this.running = this.start();
  }

  get tree(): ProcessTree {
    return this.running.tree;
  }

  private get child(): ChildProcess {
    return this.running.child;
  }

  private start(): EngineProcess['running'] {
    const { command, args, env } = this.engine.launch(this.job);
    const log = openSync(this.logPath, 'a');
    const child = spawn(command, args, {
      cwd: this.job.folder,
      // Not the whole environment, where the worker would find settings that the peers don't get.
      env: { PATH: process.env.PATH, HOME: process.env.HOME, LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH, ...env },
      stdio: ['ignore', this.engine.kind === 'loop' ? 'pipe' : log, log],
    });
    closeSync(log);
    child.on('error', () => undefined);
    if (child.pid === undefined) throw new Error(`${command} could not be started`);
    tieToThisProcess(child);
    if (child.stdout) createInterface(child.stdout).on('line', (line) => (this.printedCount = Number(line)));
    return { child, tree: new ProcessTree(child.pid) };
  }

  async killAndRestart(): Promise<void> {
    await endProcess(this.child, 'SIGKILL');
    this.running = this.start();
  }

  log(): string {
    return readFileSync(this.logPath, 'utf8');
  }

  /** An error that carries the log's last complaint. */
  failure(what: string): Error {
    const lines = this.log().split('\n');
    const complaint = lines.findLast((line) => !/^\s/.test(line) && COMPLAINT.test(line));
    return new Error(complaint ? `${what}; its log says: ${complaint.slice(0, 400)}` : what);
  }

  checkRunning(): void {
    if (!isRunning(this.child)) throw this.failure(`it exited with ${this.child.exitCode ?? this.child.signalCode}`);
  }

  /** The worker gets time to shut down, since Node writes profiles on exit. */
  async stop(): Promise<void> {
    const timer = setTimeout(() => this.child.kill('SIGKILL'), SHUTDOWN_MS);
    await endProcess(this.child, this.engine.kind === 'worker' ? 'SIGTERM' : 'SIGKILL');
    clearTimeout(timer);
  }
}
