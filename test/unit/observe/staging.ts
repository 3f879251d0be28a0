import type { Overview, SubscriptionDetail } from '../../../src/observe/api';
import { createLogger } from '../../../src/observe/logger';
import { Observatory } from '../../../src/observe/observatory';
import { StagedWorker } from '../../support/staged-worker';

const running: Observatory[] = [];

afterEach(() => Promise.all(running.splice(0).map((observatory) => observatory.stop())));

export async function observe(env: Record<string, string> = {}, members?: Parameters<Observatory['start']>[1]) {
  const worker = new StagedWorker(env);
  const observatory = new Observatory(worker.settings, createLogger(worker.settings, worker.logTo), worker.clock);
  running.push(observatory);
  const url = await (members ? observatory.start(worker, members, worker.offsets) : worker.serve(observatory));
  const text = async (path: string) => (await fetch(url + path)).text();
  const json = async <T>(path: string) => JSON.parse(await text(path)) as T;
  return {
    ...{ worker, observatory, url, text, json },
    overview: () => json<Overview>('/api/subscriptions'),
    detail: (topic: string) => json<SubscriptionDetail>(`/api/subscriptions/${topic}`),
  };
}
