import { readdirSync, readFileSync } from 'node:fs';

/** /proc counts CPU time in hundredths of a second, whatever the kernel's own tick. */
const TICK_MS = 10;
const RESCAN_MS = 1000;
const JVM_COMPILER = /^C[12] Compiler/;

export interface Usage {
  /** User and system time of every thread of every process. */
  readonly cpuMs: number;
  /** The part of it that the JVM's compiler threads took. */
  readonly compilerMs: number;
  /** The sum of the processes' highest resident sizes. */
  readonly peakBytes: number;
}

/** Empty if the process has gone. */
function read(path: string): string {
  try {
    return readFileSync(path, 'latin1');
  } catch {
    return '';
  }
}

/** From the state on, since the name before it may hold spaces. */
function statFields(folder: string): number[] {
  const text = read(`${folder}/stat`);
  return text
    .slice(text.lastIndexOf(')') + 2)
    .split(' ')
    .map(Number);
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

/** Own user and system time, then that of children that have ended. */
function cpuMsIn(folders: readonly string[]): number {
  return TICK_MS * sum(folders.flatMap((folder) => statFields(folder).slice(11, 15)));
}

export function cpuMsOf(pids: readonly number[]): number {
  return cpuMsIn(pids.map((pid) => `/proc/${pid}`));
}

/** The children of this process whose command line holds the text. */
export function childrenWith(text: string): number[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name) && statFields(`/proc/${name}`)[1] === process.pid)
    .filter((name) => read(`/proc/${name}/cmdline`).includes(text))
    .map(Number);
}

/** What a process and its descendants have used. */
export class ProcessTree {
  private folders: string[] = [];
  private compilerFolders: string[] = [];
  private scannedAtMs = -Infinity;

  constructor(private readonly rootPid: number) {}

  usage(): Usage {
    if (Date.now() - this.scannedAtMs > RESCAN_MS) this.scan();
    const peakKib = this.folders.map((folder) => Number(/VmHWM:\s*(\d+)/.exec(read(`${folder}/status`))?.[1] ?? 0));
    return {
      cpuMs: cpuMsIn(this.folders),
      compilerMs: TICK_MS * sum(this.compilerFolders.flatMap((folder) => statFields(folder).slice(11, 13))),
      peakBytes: 1024 * sum(peakKib),
    };
  }

  private scan(): void {
    this.scannedAtMs = Date.now();
    const others = readdirSync('/proc')
      .filter((name) => /^\d+$/.test(name))
      .map((name) => ({ pid: Number(name), parent: statFields(`/proc/${name}`)[1] }));
    const pids = [this.rootPid];
    for (const pid of pids) pids.push(...others.filter(({ parent }) => parent === pid).map((child) => child.pid));
    this.folders = pids.map((pid) => `/proc/${pid}`);
    this.compilerFolders = this.folders.flatMap(threadsOf).filter((task) => JVM_COMPILER.test(read(`${task}/comm`)));
  }
}

function threadsOf(folder: string): string[] {
  try {
    return readdirSync(`${folder}/task`).map((task) => `${folder}/task/${task}`);
  } catch {
    return [];
  }
}
