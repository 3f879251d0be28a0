import { spawn, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'yaml';
import { toolPath } from '../../scripts/tools';
import type { TopicAccount, Status } from '../../src/services/status/status';
import { launchBrowser, openPage } from '../support/browser';
import { endProcess, freePort, LOOPBACK, tieToThisProcess } from '../support/processes';
import type { ProductProcess } from '../support/product-process';
import { until, withRig, type Rig } from '../support/rig';

const MONITORING = join(__dirname, '..', '..', 'monitoring');
const ALERTS = join(MONITORING, 'alerts.yaml');

const ONLY_IN_TROUBLE = [
  'kafkaaggregator_held_offsets_lost',
  'kafkaaggregator_offsets_truncated',
  'kafkaaggregator_ledger_unbalanced',
  'kafkaaggregator_topic_notice',
  'kafkaaggregator_samples_dropped_total',
];

const rules: { alert: string; expr: string }[] = parse(readFileSync(ALERTS, 'utf8')).groups[0].rules;
const dashboard: { panels: { targets: { expr: string }[] }[]; templating: { list: { query: string }[] } } = JSON.parse(
  readFileSync(join(MONITORING, 'dashboard.json'), 'utf8'),
);

function promtool(words: string[], input?: string) {
  const { status, stdout, stderr } = spawnSync(toolPath('promtool'), words, { input, encoding: 'utf8' });
  return { status, output: stdout + stderr };
}

async function printed(rig: Rig, ...words: string[]) {
  const { code, stdout, stderr } = await rig.command(words);
  expect({ code, stderr }).toMatchObject({ code: 0 });
  return stdout;
}

async function checkPrometheus(rig: Rig, worker: ProductProcess, topic: string) {
  const metrics = (await worker.get('/metrics')).body;
  expect(promtool(['check', 'metrics'], metrics)).toEqual({ status: 0, output: '' });
  const scrape = { job_name: 'aggregator', static_configs: [{ targets: [new URL(worker.url).host] }] };
  const config = { global: { scrape_interval: '1s' }, rule_files: [ALERTS], scrape_configs: [scrape] };
  const file = rig.file('prometheus.yaml', JSON.stringify(config));
  const address = `${LOOPBACK}:${await freePort()}`;
  const flags = [
    `--config.file=${file}`,
    `--storage.tsdb.path=${dirname(file)}/tsdb`,
    `--web.listen-address=${address}`,
  ];
  const prometheus = spawn(toolPath('prometheus'), flags, { stdio: 'ignore' });
  tieToThisProcess(prometheus);
  const query = async (expression: string) => {
    const response = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query: expression })}`);
    if (!response.ok) throw new Error(`${expression}: ${await response.text()}`);
    const { data } = (await response.json()) as { data: { result: { value: [number, string] }[] } };
    return data.result.map(({ value }) => Number(value[1]));
  };
  try {
    await until(async () => (await query('count_over_time(up[1m])').catch(() => []))[0] >= 3, 'three scrapes');
    expect(await query(`kafkaaggregator_messages_consumed_total{topic="${topic}"}`)).toEqual([151]);
    const used = new Set(JSON.stringify([rules, dashboard]).match(/kafkaaggregator_\w+/g));
    expect(used.size).toBeGreaterThan(20);
    for (const name of used) {
      if (ONLY_IN_TROUBLE.includes(name)) expect(metrics).toContain(`# TYPE ${name} `);
      else expect([name, await query(name)]).not.toEqual([name, []]);
    }
    for (const { expr } of dashboard.panels.flatMap((panel) => panel.targets)) {
      const expression = expr.replace(/\$__\w+/g, '1m').replace(/\$(job|topic)/g, '.*');
      const found = await query(expression);
      if (!ONLY_IN_TROUBLE.some((name) => expr.includes(name))) expect([expr, found]).not.toEqual([expr, []]);
    }
    // The record was dropped before Prometheus started.
    const { expr } = rules.find(({ alert }) => alert === 'KafkaAggregatorRecordsDropped')!;
    expect(await query(expr)).toEqual([1]);
  } finally {
    await endProcess(prometheus, 'SIGKILL');
  }
}

async function checkPage(worker: ProductProcess, topic: string) {
  const browser = await launchBrowser();
  try {
    const { page, complaints } = await openPage(browser, worker.url);
    await page.getByText('1 topic stuck').waitFor();
    await page.getByRole('link', { name: topic }).click();
    await page.getByRole('img', { name: /^x\. Latest: messages 30/ }).waitFor();
    await page.getByText('dropped: 1 undecodable').waitFor();
    expect(complaints).toEqual([]);
  } finally {
    await browser.close();
  }
}

test('the alert rules pass their unit tests, and each has one', () => {
  const tests = join(MONITORING, 'alerts.test.yaml');
  expect(promtool(['test', 'rules', tests])).toEqual({ status: 0, output: expect.stringContaining('SUCCESS') });
  for (const { alert } of rules) expect(readFileSync(tests, 'utf8')).toContain(`- alertname: ${alert}\n`);
});

test(
  'Prometheus and a browser see a real worker with one healthy and one held topic',
  withRig(async (rig) => {
    const [healthy, held] = [await rig.topic('healthy'), await rig.topic('held', { fields: ['x'] })];
    await healthy.fill(0, 5);
    healthy.sendRaw(4.9, 0, Buffer.from('not a record'));
    for (let key = 0; key < 5; key++) held.send(0, 0, { key: `k${key}` });
    const config = rig.file(
      'rules.yaml',
      JSON.stringify({
        rules: [{ topic_regex: healthy.name }, { topic_regex: held.name, group_by: ['$key'], max_groups: 2 }],
      }),
    );
    const worker = await rig.worker({ CONFIG_FILE: config, TOPIC_REGEX: undefined });
    await worker.untilMetric('messages_consumed_total', 151, { topic: healthy.name });
    await worker.untilMetric('topic_error_info', 1, { topic: held.name, code: 'over_max_groups' });

    await checkPrometheus(rig, worker, healthy.name);
    await checkPage(worker, healthy.name);
    expect(await printed(rig, 'status')).toMatch(new RegExp(`${held.name}: over_max_groups: .*max_groups`));

    // The records that are left still hold the topic.
    await rig.kafka.deleteRecords(held.name, 0, 2);
    const lost = async () => JSON.parse((await worker.get(`/api/subscriptions/${held.name}`)).body).offsets_lost;
    await until(async () => (await lost()) === 2, 'the loss of the held topic');
    expect(await printed(rig, 'status')).toContain(`${held.name}: 2 offsets lost`);
    expect(await printed(rig, 'report', held.name)).toContain('2 offsets lost');
  }),
);

test(
  'status and report cover the group before any worker, beside one, and after it was killed',
  withRig(async (rig) => {
    const topic = await rig.topic('a');
    const status = async () => JSON.parse(await printed(rig, 'status', '--json')) as Status;
    await topic.fill(0, 5);
    expect(await status()).toMatchObject({
      members: [],
      subscriptions: [{ topic: topic.name, health: 'unowned', partition_groups: [{ owner: 'NONE' }] }],
    });
    expect(await printed(rig, 'report')).toContain('no checkpoints yet');

    const first = await rig.worker();
    await first.untilMetric('messages_consumed_total', 150);
    const beside = await status();
    expect(beside.members).toHaveLength(1);
    expect(beside.subscriptions).toMatchObject([
      { lag: 0, workers: [beside.members[0].worker], partition_groups: [{ owner: 'LOCKED', last_partition: 2 }] },
    ]);
    // With a property that only librdkafka honours, the members are asked for through it.
    const properties = { KAFKA_PROPERTIES: 'ssl.cipher.suites=HIGH' };
    expect(JSON.parse((await rig.command(['status', '--json'], properties)).stdout).members).toEqual(beside.members);
    await first.stop();

    await topic.fill(5, 7);
    const second = await rig.worker();
    await second.untilMetric('messages_consumed_total', 60);
    const account = async () => JSON.parse(await printed(rig, 'report', '--json')).topics[0] as TopicAccount;
    await until(async () => (await account()).reports[0].previous_run, 'the status note of the second run');
    await second.kill();
    await topic.fill(7, 8);

    const rows = (start: number, end: number) =>
      [0, 1, 2].map((partition) => ({
        ...{ partition, start_offset: start, checkpoint_offset: end, messages_checkpointed: end - start },
      }));
    expect(await account()).toMatchObject({
      reports: [{ checkpoint: rows(50, 70), previous_run: { checkpoint: rows(0, 50) } }],
      ledgers: [{ output: topic.output, read: 210, aggregated: 150, pending: 60, balanced: true }],
    });
    expect(await printed(rig, 'report', topic.name)).toMatch(/last run[^]*total +60\n[^]*run before[^]*total +150\n/);
    await until(async () => (await status()).members.length === 0, 'the killed worker to leave the group');
    expect(await printed(rig, 'status', topic.name)).toMatch(/0-2 +NONE +- +30 /);
    for (const command of ['status', 'report']) {
      expect(await rig.command([command, 'other'])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('other'),
      });
    }
  }),
);
