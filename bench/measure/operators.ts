import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Job } from '../engines/engine';
import { TS_NODE } from '../paths';

const ROUND_MS = 2000;

export async function getFromWorker({ httpPort }: Job, path: string): Promise<string> {
  const response = await fetch(`http://127.0.0.1:${httpPort}${path}`, { signal: AbortSignal.timeout(20_000) });
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  return response.text();
}

/** The longest pause of the worker's loop as seen from outside, while it is scraped and its page is open. */
export async function longestPauseMs(job: Job, durationMs: number): Promise<number> {
  const operators = watchLikeOperators(job);
  try {
    const args = [...TS_NODE, join(__dirname, 'pause-probe.ts'), String(job.httpPort), String(durationMs)];
    const { stdout } = await promisify(execFile)(process.execPath, args);
    if (operators.answered() === 0) throw new Error('it answered no round of scrapes and page requests');
    return Number(stdout);
  } finally {
    await operators.stop();
  }
}

/** Asks what Prometheus and two open status pages ask, the list and one subscription, every two seconds. */
export function watchLikeOperators(job: Job): { answered(): number; stop(): Promise<void> } {
  const paths = ['/metrics', '/api/subscriptions', `/api/subscriptions/${job.source.topics[0]}`];
  const stopping = new AbortController();
  let answered = 0;
  const watching = (async () => {
    while (!stopping.signal.aborted) {
      const pause = sleep(ROUND_MS, undefined, stopping).catch(() => undefined);
      // The worker doesn't listen while it starts and stops.
      const outcomes = await Promise.allSettled(paths.map((path) => getFromWorker(job, path)));
      if (outcomes.every(({ status }) => status === 'fulfilled')) answered++;
      await pause;
    }
  })();
  return {
    answered: () => answered,
    stop(): Promise<void> {
      stopping.abort();
      return watching;
    },
  };
}
