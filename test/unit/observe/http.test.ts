import { setImmediate } from 'node:timers/promises';
import { connect } from 'node:net';
import { createLogger } from '../../../src/observe/logs/logger';
import { Monitoring } from '../../../src/observe/monitoring';
import { observe } from './staging';

async function statusOfRaw(url: string, requestLine: string) {
  const { hostname, port } = new URL(url);
  const socket = connect(Number(port), hostname);
  socket.write(`${requestLine}\r\nHost: x\r\nConnection: close\r\n\r\n`);
  for await (const chunk of socket) return Number(String(chunk).split(' ')[1]);
  return 0;
}

test.each([
  ['GET /nothing', 404],
  ['GET /metrics/more', 404],
  ['GET //metrics', 404],
  ['GET /api/subscriptions/missing', 404],
  ['GET /api/subscriptions/__proto__', 404],
  ['GET /api/subscriptions/a/other', 404],
  ['GET /api/subscriptions/a/rows?output=other', 404],
  ['GET /page/../logger.ts', 404],
  ['GET /page/..%2Fapi.d.ts', 404],
  ['GET /page/tsconfig.json', 404],
  ['GET /api/subscriptions/%E0%A4', 400],
  ['GET /api/subscriptions/a/rows?element=-1', 400],
  ['GET *', 400],
  ['not http at all', 400],
  ['POST /api/subscriptions', 405],
  ['DELETE /api/subscriptions/a', 405],
  ['HEAD /metrics', 200],
  ['GET /healthz?from=probe', 200],
])('%s gets %d', async (request, status) => {
  const { worker, url } = await observe();
  worker.stage('a');
  expect(await statusOfRaw(url, `${request} HTTP/1.1`)).toBe(status);
  expect(worker.records).toEqual([]);
});

test('a broker outage fails readiness at most, and only a silent loop fails health', async () => {
  const { worker, url, text } = await observe();
  const probes = () => Promise.all(['/healthz', '/readyz'].map(async (path) => (await fetch(url + path)).status));
  expect(await probes()).toEqual([200, 200]);
  Object.assign(worker, { isReady: false, problems: ['No broker answers.'] });
  expect(await probes()).toEqual([200, 503]);
  expect(await text('/readyz')).toContain('No broker answers.');
  worker.frozenAtMs = worker.clock.nowMs();
  worker.clock.advance(61_000);
  expect(await probes()).toEqual([503, 503]);
});

test('a snapshot that throws costs one answer and a log line', async () => {
  const { worker, url } = await observe();
  worker.ownTasks = () => {
    throw new Error('broken');
  };
  expect((await fetch(`${url}/metrics`)).status).toBe(500);
  worker.clock.advance(60_000);
  await setImmediate();
  expect(worker.records.map((record) => record.source)).toEqual(['http', 'statistics']);
});

test('a port that is taken is named, with the setting to change', async () => {
  const { worker, url } = await observe();
  const settings = { ...worker.settings, httpPort: Number(new URL(url).port) };
  const second = new Monitoring(settings, createLogger(settings, worker.logTo), worker.clock);
  await expect(worker.serve(second)).rejects.toThrow(new RegExp(`${settings.httpPort}.*taken.*HTTP_PORT`));
  await second.stop();
});
