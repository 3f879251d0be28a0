import { Fault } from '../../../src/core/fault';
import { observe } from './staging';

test('a topic has its series, and none once it is given up', async () => {
  const { worker, text } = await observe();
  worker.stage('a', { lag: 7, dropped: { late: 2 }, fault: new Fault('bad_rule', 'No.') });
  worker.clock.advance(3000);
  const lines = (await text('/metrics')).replaceAll('kafkaaggregator_', '').split('\n');
  expect(lines).toEqual(
    expect.arrayContaining([
      'messages_consumed_total{topic="a"} 4000',
      'bytes_consumed_total{topic="a"} 372000',
      'messages_dropped_total{topic="a",reason="late"} 2',
      'messages_dropped_total{topic="a",reason="future"} 0',
      'rows_produced_total{topic="a"} 600',
      'consumer_lag{topic="a",partition="3"} 7',
      'watermark_delay_seconds{topic="a"} 4.5',
      'checkpoint_age_seconds{topic="a"} 3',
      'open_windows{topic="a"} 2',
      'buffer_bytes{topic="a"} 4096',
      'topic_error{topic="a"} 1',
      'topic_error_info{topic="a",code="bad_rule"} 1',
    ]),
  );
  worker.views = [];
  expect(await text('/metrics')).not.toContain('topic="a"');
});

test('commits, registry requests and rebalances are counted', async () => {
  const { monitoring, text } = await observe();
  monitoring.onCommit('aborted', 250);
  monitoring.onRegistryRequest('internal', 'error', 1500);
  monitoring.onRebalance('lost');
  const metrics = await text('/metrics');
  expect(metrics).toContain('commit_duration_seconds_sum{outcome="aborted"} 0.25\n');
  expect(metrics).toContain('registry_request_duration_seconds_sum{registry="internal",outcome="error"} 1.5\n');
  expect(metrics).toContain('rebalances_total{kind="lost"} 1\n');
});

test.each([
  ['a log that was never cut', 0, 0, 1],
  ['a log of which nothing is needed', 1000, 1000, 1],
  ['a needed record a tenth into the log', 500, 550, 0.1],
  ['a needed record that is gone', 500, 400, 0],
])('the retention margin of %s', async (_, startOffset, replayOffset, margin) => {
  const { worker, text } = await observe();
  worker.stage('a').partitions = [{ partition: 0, position: 1000, endOffset: 1000, startOffset, replayOffset }];
  expect(await text('/metrics')).toContain(`retention_margin_ratio{topic="a"} ${margin}\n`);
});

test('3,000 topics, one of them in two groups, give each series once', async () => {
  const { worker, text } = await observe();
  for (let topic = 1; topic < 3000; topic++) worker.stage(`t${topic}`);
  for (const group of [0, 1]) worker.stage('split', { group, groupCount: 2, partitions: [2 * group, 2 * group + 1] });
  const series = (await text('/metrics')).match(/^\w+\{topic=.*\}/gm)!;
  expect(series).toHaveLength(3000 * 23);
  expect(new Set(series).size).toBe(series.length);
});
