import type { Overview, SubscriptionDetail } from '../../../src/services/status/api';
import { createLogger } from '../../../src/observe/logs/logger';
import { Monitoring } from '../../../src/observe/monitoring';
import { StagedWorker } from '../../support/staged-worker';

const running: Monitoring[] = [];

afterEach(() => Promise.all(running.splice(0).map((monitoring) => monitoring.stop())));

export async function observe(env: Record<string, string> = {}, members?: Parameters<Monitoring['start']>[1]) {
  const worker = new StagedWorker(env);
  const monitoring = new Monitoring(worker.settings, createLogger(worker.settings, worker.logTo), worker.clock);
  running.push(monitoring);
  const url = await (members ? monitoring.start(worker, members, worker.offsets) : worker.serve(monitoring));
  const text = async (path: string) => (await fetch(url + path)).text();
  const json = async <T>(path: string) => JSON.parse(await text(path)) as T;
  return {
    ...{ worker, monitoring, url, text, json },
    overview: () => json<Overview>('/api/subscriptions'),
    detail: (topic: string) => json<SubscriptionDetail>(`/api/subscriptions/${topic}`),
  };
}
