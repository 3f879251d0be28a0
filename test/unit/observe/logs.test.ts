import { setImmediate } from 'node:timers/promises';
import { asFault, Fault } from '../../../src/core/fault';
import { ConsumerLogs } from '../../../src/observe/logs/consumer-logs';
import { observe } from './staging';

test('each report is one record, and the run before stays out of its rows', async () => {
  const { worker, monitoring } = await observe();
  const [report, previous] = [2000, 1000].map((position) => worker.stage('a', { position, partitions: [0] }).report()!);
  monitoring.onReport('takeover', report, previous);
  expect(worker.records.map((record) => record.report)).toEqual(['consumption', 'checkpoint', 'production']);
  expect(worker.records[1]).toMatchObject({
    ...{ level: 'info', topic: 'a', group: 0, occasion: 'takeover', worker: 'worker-a' },
    partitions: [{ partition: 0, checkpoint_offset: 2000, messages_checkpointed: 2000, replay_offset: 1990 }],
    previous_run: { partitions: [{ checkpoint_offset: 1000 }] },
  });
});

test('no secret reaches the log or the API, even one that JSON escapes', async () => {
  const secret = 'hun"ter\\zebra';
  const { worker, monitoring, text } = await observe({
    ...{ KAFKA_SECURITY_PROTOCOL: 'SASL_PLAINTEXT', KAFKA_SASL_MECHANISM: 'PLAIN' },
    ...{ KAFKA_SASL_USERNAME: 'user', KAFKA_SASL_PASSWORD: secret },
  });
  const message = `Refused ${secret}.`;
  worker.stage('a', { fault: new Fault('not_authorized', message) }).notice = message;
  Object.assign(worker, { isReady: false, problems: [message] });
  monitoring.log({ level: 'error', source: 'kafka', topic: 'a', message, details: { reason: message } });
  const answers = await Promise.all(['/api/subscriptions', '/api/subscriptions/a', '/readyz'].map(text));
  for (const shown of [JSON.stringify(worker.records), ...answers]) {
    expect(shown).toContain('Refused ***.');
    expect(shown).not.toContain('zebra');
  }
});

test('the consumer log keeps what the log level hides, and folds repeats', async () => {
  const { worker, monitoring, detail } = await observe({ LOG_LEVEL: 'error' });
  worker.stage('a');
  for (const message of ['one', 'two', 'two']) monitoring.log({ level: 'info', source: 's', topic: 'a', message });
  monitoring.log({ level: 'debug', source: 's', topic: 'a', message: 'chatter' });
  expect(worker.records).toEqual([]);
  expect((await detail('a')).logs).toMatchObject([
    { level: 'info', source: 's', message: 'two', count: 2 },
    { message: 'one', count: 1 },
  ]);
});

test('consumer logs are bounded per line, per topic and overall', () => {
  const logs = new ConsumerLogs(100_000);
  const add = (topic: string, message: string) => logs.add(topic, 0, { level: 'warn', source: 's', message });
  for (let line = 0; line < 1000; line++) add('chatty', `line ${line}`);
  expect(logs.of('chatty').map((line) => line.message)).toEqual(
    Array.from({ length: 50 }, (_, n) => `line ${999 - n}`),
  );
  for (let topic = 0; topic < 100; topic++) add(`t${topic}`, 'x'.repeat(50_000));
  expect(logs.of('chatty')).toEqual([]);
  expect(logs.of('t99')[0].message).toHaveLength(2001);
});

describe('interval statistics', () => {
  async function passInterval({ clock }: Awaited<ReturnType<typeof observe>>['worker']) {
    clock.advance(60_000);
    await setImmediate();
  }

  test('count what happened within each interval', async () => {
    const { worker, detail } = await observe();
    const view = worker.stage('a', { lag: 5 });
    await passInterval(worker);
    view.partitions = view.partitions.map((entry) => ({ ...entry, position: 1100, endOffset: 1155 }));
    Object.assign(view.counts, { consumed: 4400, consumedBytes: view.counts.consumedBytes + 777 });
    await passInterval(worker);
    const second = {
      ...{ group: 0, interval_seconds: 60, produced_messages: 600, consumed_messages: 400, consumed_bytes: 777 },
      ...{ offset_sum: 4400, end_offset_sum: 4620, lag: 220 },
    };
    const first = { produced_messages: 6000, consumed_messages: 4000, lag: 20 };
    expect(worker.records).toMatchObject([first, { topic: 'a', source: 'statistics', ...second }]);
    expect((await detail('a')).statistics).toMatchObject([second, first]);
  });

  test('start again for a group that left and came back', async () => {
    const { worker } = await observe();
    worker.stage('a');
    await passInterval(worker);
    worker.views = [];
    worker.stage('a', { position: 25 });
    await passInterval(worker);
    expect(worker.records.map((record) => record.consumed_messages)).toEqual([4000, 100]);
  });

  test.each([
    ['true', 3],
    ['false', 1],
  ])('with log_empty_stats %s make %d records of three intervals', async (setting, count) => {
    const { worker } = await observe({ LOG_EMPTY_STATS: setting });
    worker.stage('a');
    for (let interval = 0; interval < 3; interval++) await passInterval(worker);
    expect(worker.records).toHaveLength(count);
  });
});

test('an unexpected error is logged with its stack and causes, without secrets, and an expected one without', async () => {
  const { worker, monitoring } = await observe({
    ...{ KAFKA_SECURITY_PROTOCOL: 'SASL_PLAINTEXT', KAFKA_SASL_MECHANISM: 'PLAIN' },
    ...{ KAFKA_SASL_USERNAME: 'user', KAFKA_SASL_PASSWORD: 'hunter2' },
  });
  const root = Object.assign(new Error('Refused hunter2.'), { source: 'hunter2', cause: undefined as unknown });
  const thrown = new TypeError('Broken.', { cause: new AggregateError([root, 'https://me:pw@host'], 'All failed.') });
  root.cause = thrown;
  for (const error of [asFault(thrown), new Fault('bad_rule', 'Expected.', thrown)]) {
    monitoring.log({ level: 'error', source: 's', message: error.message, error });
  }
  const members = [{ message: 'Refused ***.', stack: expect.stringContaining('***') }, { message: 'https://***@host' }];
  expect(worker.records[0].error).toMatchObject({
    causes: [{ message: 'Broken.', stack: expect.stringContaining('logs.test.ts'), causes: [{ causes: members }] }],
  });
  expect(JSON.stringify(worker.records)).not.toMatch(/hunter2|too deep/);
  expect(worker.records[1]).not.toHaveProperty('error');
});
