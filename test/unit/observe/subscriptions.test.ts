import { Fault } from '../../../src/core/fault';
import type { ConsumerGroupMember } from '../../../src/ports/cluster';
import { START_MS } from '../../support/staged-worker';
import { until } from '../../support/until';
import { observe } from './staging';

const iso = (offsetMs: number) => new Date(START_MS + offsetMs).toISOString();
const member = (worker: string, ...shards: number[]): ConsumerGroupMember => ({
  memberId: worker,
  worker,
  host: 'h',
  shards,
});

test('a subscription has every field, and numbers follow the names', async () => {
  const { worker, overview, detail } = await observe();
  worker.stage('b', { lag: 2, dropped: { late: 3 } });
  worker.stage('a');
  const rates = { input_rate: 10, processing_rate: 10, queue_depth: 8 };
  const expected = {
    ...{ number: 2, topic: 'b', outputs: ['b-aggregated'], consumer_id: 'kafkaaggregator', state: 'ACTIVE' },
    ...{ health: 'ok', has_error: false, error: null, notice: null, auto_position_policy: 'earliest' },
    ...{ max_concurrency: 1, partition_group_timeout_ms: 10_000, partition_count: 4, max_batch_size: 2000 },
    ...{
      workers: ['worker-a'],
      lag: 8,
      offsets_lost: 0,
      offsets_truncated: 0,
      replay_offsets_lost: 0,
      notices: [],
      averages_updated: iso(0),
    },
    averages: {
      '5m': { covered_seconds: 300, ...rates },
      '1h': { covered_seconds: 600, ...rates },
      '24h': { covered_seconds: 600, ...rates },
    },
    ledgers: [
      {
        ...{
          output: 'b-aggregated',
          read: 4000,
          aggregated: 3948,
          skipped: 0,
          filtered: 0,
          pending: 40,
          balanced: true,
        },
        dropped: { late: 12, future: 0, undecodable: 0, tombstone: 0, no_timestamp: 0, lost: 0 },
      },
    ],
  };
  expect((await overview()).subscriptions[1]).toEqual(expected);
  const found = await detail('b');
  expect(found).toMatchObject(expected);
  expect(found.history['5m']).toHaveLength(30);
  expect(found.partition_groups).toMatchObject([
    { number: 0, first_partition: 0, last_partition: 3, worker: 'worker-a', ownership_lapses: iso(10_000) },
  ]);
});

test.each([
  ['the little lag of a live topic', { lag: 2 }, 'LOCKED', 'ok'],
  ['a few seconds of backlog', { lag: 20 }, 'PROCESSING', 'ok'],
  ['a shrinking backlog', { lag: 5000, processingRate: 50 }, 'PROCESSING', 'catching_up'],
  ['a growing backlog', { lag: 5000, processingRate: 5 }, 'PROCESSING', 'behind'],
  ['an error', { lag: 5000, fault: new Fault('name_clash', 'Rename it.') }, 'PROCESSING', 'error'],
  ['a shard without a member', { owner: 'gone' }, 'NONE', 'unowned'],
])('%s', async (_, staging, owner, health) => {
  const { worker, detail } = await observe();
  worker.clock.advance(30_000);
  worker.stage('a', staging);
  expect(await detail('a')).toMatchObject({ health, partition_groups: [{ owner }] });
});

test('a checkpoint that stands still is a stall', async () => {
  const { worker, detail } = await observe();
  worker.stage('a');
  worker.clock.advance(100_000);
  expect((await detail('a')).health).toBe('stalled');
});

test('a ledger that is off in two partitions by opposite amounts is not balanced', async () => {
  const { worker, detail } = await observe();
  const [first, second] = worker.stage('a').checkpoint!.partitions;
  first.outputs[0].ledger.read++;
  second.outputs[0].ledger.read--;
  expect((await detail('a')).ledgers[0]).toMatchObject({ read: 4000, balanced: false });
});

test("another worker's group comes from the checkpoint topic, and adds to this one's", async () => {
  const { worker, detail } = await observe();
  worker.stage('a', { groupCount: 2, partitions: [0, 1], lag: 1 });
  const fault = new Fault('over_max_groups', 'Raise max_groups.');
  const other = worker.stage('a', { groupCount: 2, group: 1, partitions: [2, 3], lag: 50, owner: 'b', fault });
  worker.members.push(member('b', other.shard));
  expect(await detail('a')).toMatchObject({
    ...{ workers: ['worker-a', 'b'], lag: 102, has_error: true, error: { code: 'over_max_groups' } },
    ...{ averages: { '5m': { input_rate: 20 } }, averages_updated: iso(-20_000), ledgers: [{ read: 4000 }] },
    partition_groups: [{ health: 'ok' }, { first_partition: 2, last_partition: 3, worker: 'b', health: 'error' }],
    reports: [{ worker: 'worker-a' }, { worker: 'b', checkpoint: [{ checkpoint_offset: 1000 }, { partition: 3 }] }],
  });
});

test('owners stay through a rebalance, and go when their member does', async () => {
  const { worker, detail } = await observe();
  worker.members = [member('b', worker.stage('a', { owner: 'b' }).shard)];
  const ownersWith = async (members: ConsumerGroupMember[]) => {
    worker.members = members;
    worker.clock.advance(3000);
    return (await detail('a')).workers;
  };
  expect(await ownersWith(worker.members)).toEqual(['b']);
  expect(await ownersWith([member('b'), member('c')])).toEqual(['b']);
  expect(await ownersWith([member('c')])).toEqual([]);
});

test('a broker that never answers is asked once and holds up no answer', async () => {
  const members = jest.fn(() => new Promise<ConsumerGroupMember[]>(() => undefined));
  const { worker, overview } = await observe({}, members);
  worker.stage('a', { owner: 'b' });
  const first = overview();
  await until(() => members.mock.calls.length > 0, 'the question');
  worker.clock.advance(5000);
  expect(await first).toMatchObject({ members: null, subscriptions: [{ workers: ['b'] }] });
  expect((await overview()).members).toBeNull();
  expect(members).toHaveBeenCalledTimes(1);
});

test('the run before is shown only if the note is that of the run itself', async () => {
  const { worker, detail } = await observe();
  const same = worker.stage('model').report()!;
  const earlier = { ...same, startedAtMs: same.startedAtMs - 5000 };
  worker.stage('current', { note: { previousRun: earlier } });
  worker.stage('older', { note: { previousRun: earlier, writtenAtMs: same.startedAtMs - 1 } });
  worker.stage('newer', { note: { previousRun: same } });
  const details = await Promise.all(['current', 'older', 'newer'].map(detail));
  expect(details.map(({ reports }) => reports[0].previous_run?.started)).toEqual([iso(-605_000), undefined, undefined]);
});

test('ownership lapses once the broker has failed to confirm it for session_timeout', async () => {
  const members = jest.fn<Promise<ConsumerGroupMember[]>, []>().mockRejectedValue(new Error('down'));
  const { worker, detail } = await observe({}, members);
  worker.clock.advance(30_000);
  members.mockResolvedValueOnce([member('b', worker.stage('a', { owner: 'b' }).shard)]);
  const healths = [];
  for (const stepMs of [0, 9000, 3000]) {
    worker.clock.advance(stepMs);
    healths.push((await detail('a')).health);
  }
  expect(healths).toEqual(['ok', 'ok', 'unknown']);
});
