#!/usr/bin/env node
import { constants } from 'node:os';
import { Dispatch } from './dispatch';

/** One Ctrl-C arrives twice under npm, which passes on the signal that the terminal has sent to both. */
const SIGNAL_ECHO_MS = 300;

// Each blocking call of the Kafka client holds a thread of this pool, which is sized at its first use. The modules
// imported above don't use it.
process.env.UV_THREADPOOL_SIZE ||= '48';

const stop = new AbortController();
const dispatch = new Dispatch({
  env: process.env,
  signal: stop.signal,
  print: (line) => write(process.stdout, line),
  printError: (line) => write(process.stderr, line),
});
let firstSignalAtMs: number | undefined;
let outputFailed = false;

function write(stream: NodeJS.WriteStream, line: string): void {
  if (stream.writable) stream.write(`${line}\n`);
}

function isEchoDue(): boolean {
  return firstSignalAtMs !== undefined && performance.now() - firstSignalAtMs < SIGNAL_ECHO_MS;
}

/** Node waits here for threads that are blocked in the Kafka client, and runs no handler: let a signal end that. */
function exit(code: number): never {
  if (!isEchoDue()) process.removeAllListeners('SIGINT').removeAllListeners('SIGTERM');
  process.exit(code);
}

function onSignal(signal: 'SIGINT' | 'SIGTERM'): void {
  firstSignalAtMs ??= performance.now();
  stop.abort();
  if (isEchoDue()) return;
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
  // Reached only by process 1 of a container, which a signal without a handler doesn't end.
  process.exit(128 + constants.signals[signal]);
}

/** A reader that has seen enough, as in `tail | head`, is no failure. */
function onOutputError(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE' && !outputFailed) {
    outputFailed = true;
    dispatch.complain(`Cannot write the output: ${error.message}`);
  }
  stop.abort();
}

function onCrash(error: unknown): void {
  dispatch.complain(`Unexpected error, please report it: ${error instanceof Error ? error.stack : String(error)}`);
  // At once: nothing may be committed from a state that is unknown.
  exit(1);
}

/** Writes to a pipe may be queued, and exiting would cut them off. */
function flush(stream: NodeJS.WriteStream): Promise<void> {
  return new Promise((resolve) => (stream.writable ? stream.write('', () => setImmediate(resolve)) : resolve()));
}

async function main(): Promise<void> {
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal).on('uncaughtException', onCrash);
  process.stdout.on('error', onOutputError);
  process.stderr.on('error', () => undefined);
  // If the event loop runs dry while the command still waits, that must not pass for success.
  process.exitCode = 1;
  const code = await dispatch.run(process.argv.slice(2));
  await flush(process.stdout);
  await flush(process.stderr);
  // Explicitly, since a client that never connected can keep the event loop alive.
  exit(code === 0 && outputFailed ? 1 : code);
}

void main();
