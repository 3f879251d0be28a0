import { Agent, get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';

// Prints the longest time that a worker took to answer /healthz, in ms. It is a process of its own, since the
// harness's loop has pauses too.

const PROBE_EVERY_MS = 5;
const TIMEOUT_MS = 20_000;

const [port, durationMs] = process.argv.slice(2).map(Number);
const agent = new Agent({ keepAlive: true });

function answerMs(): Promise<number> {
  const startMs = performance.now();
  return new Promise((resolve, reject) => {
    get({ host: '127.0.0.1', port, path: '/healthz', agent, signal: AbortSignal.timeout(TIMEOUT_MS) }, (response) => {
      response.resume().on('end', () => resolve(performance.now() - startMs));
    }).on('error', reject);
  });
}

async function main(): Promise<void> {
  // The first request loads this side's code.
  await answerMs();
  let longestMs = 0;
  for (const endMs = Date.now() + durationMs; Date.now() < endMs; await sleep(PROBE_EVERY_MS)) {
    longestMs = Math.max(longestMs, await answerMs());
  }
  console.log(longestMs);
  agent.destroy();
}

void main();
