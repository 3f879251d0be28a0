import { accountLines } from '../../../src/cli/render/account-report';
import { accountsOf } from '../../../src/services/status/status';
import { statusLines } from '../../../src/cli/render/status-report';
import { statusOf } from '../../../src/services/status/status';
import { Fault } from '../../../src/core/fault';
import type { Notice } from '../../../src/core/notices/notice';
import { readConsumerGroup } from '../../../src/services/status/consumer-group';
import type { KafkaAccess } from '../../../src/services/kafka-access';
import { readStoredState } from '../../../src/storage/checkpoints/checkpoint-feed';
import type { StagedWorker, Staging } from '../../support/staged-worker';
import { until } from '../../support/until';
import { observe } from './staging';

jest.mock('../../../src/storage/checkpoints/checkpoint-feed');

const MERGED: Notice = { code: 'unmatched_name', message: 'Did you mean tags.host?' };
const DIFFER: Notice = { code: 'settings_differ', message: 'The members have different rules.' };
const HELD = new Fault('waiting', 'It waits for its output.');

/** A worker that is past its start. */
async function settled() {
  const observed = await observe();
  observed.worker.clock.advance(30_000);
  return observed;
}

function stageElsewhere(worker: StagedWorker, staging: Staging = {}) {
  const view = worker.stage('a', { owner: 'b', partitions: [0], ...staging });
  worker.members.push({ memberId: 'b', worker: 'b', host: 'h', shards: [view.shard] });
  return view;
}

async function commands(worker: StagedWorker) {
  const cluster = {
    listTopics: async () => new Map([...worker.sourceTopics()].map(([name, topic]) => [name, topic.partitionCount])),
    offsets: worker.offsets,
    consumerGroupMembers: async () => worker.members,
  };
  jest.mocked(readStoredState).mockResolvedValue(worker.stored);
  const kafka = { cluster, clock: worker.clock, reader: worker } as unknown as KafkaAccess;
  const survey = await readConsumerGroup(kafka, worker.settings);
  const [status, [account]] = [statusOf(survey), accountsOf(survey)];
  const [statusText, reportText] = [statusLines(status).join('\n'), accountLines(account).join('\n')];
  return { status: status.subscriptions[0], account, statusText, reportText };
}

describe('notices', () => {
  test('of the owner, of other workers and of the group come once each, and go with their cause', async () => {
    const { worker, overview, detail, text } = await settled();
    const own = worker.stage('a', { groupCount: 2, partitions: [0], notices: [MERGED, DIFFER] });
    worker.members[0] = { ...worker.members[0], shards: [own.shard] };
    const late: Notice = { code: 'many_dropped', message: 'Raise window_expires.' };
    const theirs = [MERGED, late];
    stageElsewhere(worker, { groupCount: 2, group: 1, partitions: [1], notices: theirs });
    worker.notices.set('a', [DIFFER]);
    const expected = { health: 'notice', has_error: false, notices: [MERGED, DIFFER, late] };
    expect(await detail('a')).toMatchObject(expected);
    expect((await overview()).subscriptions).toMatchObject([expected]);
    expect((await text('/metrics')).match(/topic_notice\{.*/g)).toEqual([
      'topic_notice{topic="a",code="settings_differ"} 1',
      'topic_notice{topic="a",code="unmatched_name"} 1',
    ]);
    const { status, statusText } = await commands(worker);
    expect(status).toMatchObject(expected);
    expect(statusText).toContain('a: unmatched_name: Did you mean tags.host?');

    own.notices = [];
    theirs.length = 0;
    worker.notices.clear();
    expect(await detail('a')).toMatchObject({ health: 'ok', notices: [] });
    expect(await text('/metrics')).not.toContain('topic_notice{');
  });

  test('a topic that the member with its shard leaves out is unowned', async () => {
    const { worker, detail, text } = await observe();
    stageElsewhere(worker);
    worker.notices.set('a', [{ code: 'unowned', message: 'No member takes it.' }]);
    expect(await detail('a')).toMatchObject({ health: 'unowned', workers: [] });
    expect(await text('/metrics')).toContain('topic_notice{topic="a",code="unowned"} 1');
  });

  test('that of a deleted topic is shown', async () => {
    const { worker, overview, text } = await settled();
    const gone: Notice = { code: 'state_missing', message: 'It was deleted with 10 records pending.' };
    stageElsewhere(worker, { notices: [gone] });
    worker.sourceTopics().delete('a');
    worker.notices.set('a', [gone]);
    expect((await overview()).other_notices).toEqual([{ topic: 'a', ...gone }]);
    expect(await text('/metrics')).toContain('topic_notice{topic="a",code="state_missing"} 1');
  });
});

test('skipped messages balance a ledger, and one too many unbalances it everywhere', async () => {
  const { worker, detail, text } = await settled();
  const { ledger } = worker.stage('a', { partitions: [0] }).checkpoint!.partitions[0].outputs[0];
  Object.assign(ledger, { aggregated: 0, skipped: 990 });
  expect(await detail('a')).toMatchObject({ health: 'ok', ledgers: [{ skipped: 990, balanced: true }] });
  expect(await text('/metrics')).not.toContain('ledger_unbalanced{');
  expect((await commands(worker)).statusText).toContain('990 messages skipped');

  ledger.skipped++;
  expect(await detail('a')).toMatchObject({ health: 'unbalanced', ledgers: [{ balanced: false }] });
  expect(await text('/metrics')).toContain('ledger_unbalanced{topic="a"} 1');
  const { statusText, reportText } = await commands(worker);
  expect(statusText).toMatch(/ unbalanced [^]*a-aggregated does not balance/);
  expect(reportText).toMatch(/does not balance[^]* 1000 +0 +991 +0 +10 .* NO/);
});

describe('losses', () => {
  test("are the checkpoint's, for its owner, another worker and the commands", async () => {
    const staging = { offsetsLost: 117, offsetsTruncated: 50, partitions: [0] };
    const expected = { offsets_lost: 117, offsets_truncated: 50, replay_offsets_lost: 0 };
    const [owner, other] = [await settled(), await settled()];
    owner.worker.stage('a', staging);
    stageElsewhere(other.worker, staging);
    const { status, account, statusText, reportText } = await commands(other.worker);
    for (const shown of [await owner.detail('a'), await other.detail('a'), status, account]) {
      expect(shown).toMatchObject(expected);
    }
    for (const shown of [statusText, reportText]) expect(shown).toMatch(/117 offsets lost[^]*50 offsets truncated/);
    expect(await owner.text('/metrics')).toContain('offsets_truncated{topic="a"} 50\n');
  });

  test.each([
    ['short of the open windows', 990, 0, 0],
    ['into the open windows', 994, 0, 4],
    ['past the position', 1030, 30, 10],
  ])('of a held topic are current everywhere: retention %s', async (_, earliest, lost, replayLost) => {
    const expected = { health: 'error', offsets_lost: 7 + lost, replay_offsets_lost: replayLost };
    const [owner, other] = [await settled(), await settled()];
    const view = owner.worker.stage('a', { fault: HELD, offsetsLost: 7, partitions: [0] });
    stageElsewhere(other.worker, { fault: HELD, offsetsLost: 7 });
    owner.worker.logEnds = other.worker.logEnds = { earliest, latest: 1100 };
    expect(await owner.detail('a')).toMatchObject(expected);
    expect((await other.overview()).subscriptions).toMatchObject([{ ...expected, lag: 100 }]);
    expect(await commands(other.worker)).toMatchObject({ status: expected, account: { offsets_lost: 7 + lost } });

    view.partitions = [{ ...view.partitions[0], startOffset: earliest }];
    const series = (await owner.text('/metrics')).match(/(?<=held_offsets_lost\{topic="a"\} )\d+/);
    expect(Number(series?.[0] ?? 0)).toBe(lost + replayLost);
  });

  test('are not made up for a topic that is read, and is ahead of its checkpoint', async () => {
    const { worker, detail } = await settled();
    stageElsewhere(worker);
    worker.logEnds = { earliest: 1005, latest: 1005 };
    for (const shown of [await detail('a'), (await commands(worker)).status]) {
      expect(shown).toMatchObject({ health: 'ok', offsets_lost: 0, replay_offsets_lost: 0 });
    }
  });

  test('a broker that never tells the offsets is asked once and holds up no answer', async () => {
    const { worker, detail } = await settled();
    worker.stage('a', { fault: HELD });
    const offsets = jest.spyOn(worker, 'offsets').mockReturnValue(new Promise(() => undefined));
    const first = detail('a');
    await until(() => offsets.mock.calls.length > 0, 'the question');
    worker.clock.advance(5000);
    expect([(await first).health, (await detail('a')).health]).toEqual(['error', 'error']);
    expect(offsets).toHaveBeenCalledTimes(1);
  });
});

describe('ok is earned', () => {
  test.each<[string, (worker: StagedWorker) => unknown]>([
    ['its loop stands', (worker) => (worker.frozenAtMs = worker.clock.nowMs() - 11_000)],
    ['it is cut off', (worker) => Object.assign(worker, { isReady: false, problems: ['No broker answers.'] })],
  ])("a worker doesn't know its own topics or another's when %s", async (_, spoil) => {
    const { worker, overview, text } = await settled();
    stageElsewhere(worker);
    worker.stage('own');
    const healths = async () => (await overview()).subscriptions.map((entry) => entry.health);
    expect(await healths()).toEqual(['ok', 'ok']);
    spoil(worker);
    expect(await healths()).toEqual(['unknown', 'unknown']);
    expect(await text('/metrics')).toContain('worker_problems 1');
  });

  test('a topic whose lag is not known is unknown', async () => {
    const { worker, detail } = await settled();
    const view = worker.stage('a', { partitions: [0] });
    view.partitions = [{ ...view.partitions[0], endOffset: undefined }];
    expect((await detail('a')).health).toBe('unknown');
  });

  test('an owner that is listed and says nothing is unknown, and then stalled', async () => {
    const { worker, detail } = await settled();
    stageElsewhere(worker);
    const healths = [];
    for (const stepMs of [35_000, 15_000, 50_000]) {
      worker.clock.advance(stepMs);
      healths.push([(await detail('a')).health, (await commands(worker)).status.health]);
    }
    expect(healths).toEqual(['ok', 'unknown', 'stalled'].map((health) => [health, health]));
  });

  test('a new owner that never gets going is not changing for ever', async () => {
    const { worker, detail } = await settled();
    stageElsewhere(worker, { note: { worker: 'former' } });
    expect((await detail('a')).health).toBe('changing');
    worker.clock.advance(50_000);
    expect((await detail('a')).health).toBe('unknown');
  });

  test("a held topic was last updated by its checkpoint, however fresh its owner's note", async () => {
    const { worker, detail } = await settled();
    const { checkpoint } = stageElsewhere(worker, {
      fault: HELD,
      note: { writtenAtMs: worker.clock.nowMs() + 600_000 },
    });
    worker.clock.advance(600_000);
    expect((await detail('a')).partition_groups[0].updated).toBe(new Date(checkpoint!.writtenAtMs).toISOString());
  });

  test('topics are starting in the first seconds, and not for ever', async () => {
    const { worker, overview } = await observe();
    worker.stage('left', { owner: 'gone' });
    Object.assign(worker.stage('own'), { state: 'REFRESHING', checkpoint: undefined });
    const healths = [];
    for (const stepMs of [0, 31_000, 60_000]) {
      worker.clock.advance(stepMs);
      healths.push((await overview()).subscriptions.map((entry) => entry.health).join());
    }
    expect(healths).toEqual(['starting,starting', 'unowned,changing', 'unowned,stalled']);
  });
});
