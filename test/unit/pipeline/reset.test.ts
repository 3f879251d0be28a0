import { isBalanced } from '../../../src/core/ledger';
import type { Rule } from '../../../src/plan/rule';
import { Reset } from '../../../src/services/reset/reset';
import type { ResetTarget } from '../../../src/services/reset/target';
import { loadSettings } from '../../../src/settings/load';
import { fakeCluster } from '../../simulation/fake-cluster';
import { FakeReader } from '../../simulation/fake-reader';
import { fakeWriters } from '../../simulation/fake-writer';
import { Source } from '../../simulation/source';
import { rowsOf } from '../../simulation/verdict';
import { Process } from '../../simulation/virtual-time';
import { CHECKPOINT_TOPIC, ruleWith } from '../../simulation/world';
import { PAST_MS, Scene, sized } from './scene';

async function reset({ world }: Scene, rules: Partial<Rule>[], to: ResetTarget, output?: string, topic = 'source-0') {
  const { kafka, dice, time } = world;
  const clock = new Process(time);
  const settings = { ...loadSettings({ env: { GROUP_ID: 'group', SHARDS: '3' } }), rules: rules.map(ruleWith) };
  const running = new Reset({ topic, output }, settings, {
    clock,
    cluster: fakeCluster(kafka, clock, dice),
    reader: new FakeReader(kafka, clock, dice, (_, value) => value),
    openWriter: fakeWriters(kafka, clock, dice, () => undefined),
    log: () => undefined,
  }).run(to);
  await Promise.allSettled([running, time.runFor(3000)]);
  return running;
}

const second = (seconds: number) => PAST_MS + 1000 * seconds;
const starts = (from: number, to: number, step: number, count: number) =>
  Array.from({ length: (to - from) / step }, (_, index) => `${from + index * step}: ${count}`);
const valuesOf = (scene: Scene, output: string) =>
  rowsOf(scene.world, output).toSorted((a, b) =>
    `${a.time}${a.sensor}${a.partition}`.localeCompare(`${b.time}${b.sensor}${b.partition}`),
  );

const COUNTER = { signals: { fields: [{ match: ['x'], kind: 'counter' as const }] } };
const SPLIT = { maxConcurrency: 2, groupBy: ['$partition'] };
const TARGETS = {
  earliest: 'earliest',
  latest: 'latest',
  'a time behind': second(65),
  'a time ahead': second(185),
} as const;

describe.each([
  ['gauges', {}],
  ['counters by group', { ...COUNTER, groupBy: ['sensor'] }],
  ['a split topic', { ...COUNTER, ...SPLIT }],
])('of %s', (_, changes) => {
  // The windows of a minute have snapshots.
  const rules = [
    sized(10, { ...changes, deadLetterTopic: 'dead' }),
    sized(60, { ...changes, deadLetterTopic: 'dead' }),
  ];

  /** The worker stops inside both windows, and is a hundred seconds behind when an output is moved. */
  async function play(move?: (scene: Scene) => Promise<unknown>) {
    const scene = new Scene(2);
    scene.fill(0, 135);
    await scene.runAndStop(rules);
    scene.fill(135, 150);
    scene.source.sendBytes(Buffer.from('junk'), { timestampMs: second(150) });
    scene.fill(150, 235);
    await move?.(scene);
    await scene.runAndStop(rules);
    scene.fill(235, 305);
    await scene.runAndStop(rules);
    return scene;
  }
  let untouched: Scene;
  beforeAll(async () => (untouched = await play()));

  describe.each([
    ['out-10', 'out-60', 1],
    ['out-60', 'out-10', 0],
  ])('moving %s', (moved, other, otherIndex) => {
    test.each(Object.entries(TARGETS))(`to %s changes nothing in ${other}`, async (_, target) => {
      const scene = await play((each) => reset(each, rules, target, moved));
      expect(valuesOf(scene, other)).toEqual(valuesOf(untouched, other));
      expect(scene.ledger(otherIndex)).toEqual(untouched.ledger(otherIndex));
      expect(scene.kafka.committedRecords('dead')).toHaveLength(1);
      expect(scene.partitions.flatMap(({ outputs }) => outputs).every(({ ledger }) => isBalanced(ledger))).toBe(true);
      expect(scene.logged('error')).toEqual([]);

      // The moved one gives the rows from the target on, as an unbroken run does, after those that it had written.
      const sizeS = moved === 'out-10' ? 10 : 60;
      const fromS = target === 'earliest' ? 0 : target === 'latest' ? 240 : (target - PAST_MS) / 1000;
      const startOf = (row: Record<string, unknown>) => Number(row.time) - sizeS / 2 - PAST_MS / 1000;
      const all = valuesOf(untouched, moved);
      const expected = [
        ...all.filter((row) => startOf(row) + sizeS < 134),
        ...all.filter((row) => startOf(row) + sizeS > fromS),
      ];
      const whole = valuesOf(scene, moved).filter((row) => !row.isIncomplete);
      expect(whole).toHaveLength(expected.length);
      expect(whole).toEqual(expect.arrayContaining(expected));
    });
  });
});

const TWO = [sized(10), sized(60)];

test("the other output's snapshot is still used when the source no longer has its open window", async () => {
  const scene = new Scene();
  scene.fill(0, 95);
  await scene.runAndStop(TWO);
  await reset(scene, TWO, second(90), 'out-10');
  scene.kafka.deleteBefore(scene.source.logs[0], 85);
  scene.fill(95, 125);
  await scene.runAndStop(TWO);
  expect(scene.rows('out-60')).toEqual(starts(0, 120, 60, 60));
  expect(scene.rows('out-10')).toEqual(starts(0, 120, 10, 10));
});

test('an output that is new to a checkpoint can be given the whole past', async () => {
  const scene = new Scene();
  scene.fill(0, 135);
  await scene.runAndStop([sized(10)]);
  expect(await reset(scene, TWO, 'earliest', 'out-60')).toEqual([
    { topic: 'source-0', outputs: ['out-60'], partitions: [{ partition: 0, previous_offset: null, offset: 0 }] },
  ]);
  await scene.runAndStop(TWO);
  expect(scene.rows('out-60')).toEqual(starts(0, 120, 60, 60));
  expect(scene.rows('out-10')).toEqual(starts(0, 130, 10, 10));
});

test('without a checkpoint, the other outputs start where start_from says', async () => {
  const scene = new Scene();
  scene.fill(0, 135);
  await reset(scene, TWO, second(100), 'out-10');
  await scene.runAndStop(TWO);
  expect(scene.rows('out-60')).toEqual(starts(0, 120, 60, 60));
  expect(scene.rows('out-10')).toEqual(starts(100, 130, 10, 10));
});

test('a glob moves the topics that it fits, and a wrong name moves nothing', async () => {
  const scene = new Scene();
  for (const name of ['source-10', 'source-11', 'source-20']) new Source(scene.world, name, 1);
  const rules = [{ topicRenameFormat: '{source_topic_name}-fine' }];
  await expect(reset(scene, rules, 'latest', undefined, 'suorce-1*')).rejects.toThrow("Did you mean 'source-1*'?");
  await expect(reset(scene, rules, 'latest', 'source-0-fin')).rejects.toThrow('source-0-fine');
  await expect(reset(scene, rules, 'latest', undefined, 'source-0-fine')).rejects.toThrow('an output of source-0');
  expect(scene.kafka.topics.has(CHECKPOINT_TOPIC)).toBe(false);

  await reset(scene, rules, 'latest', undefined, 'source-1*');
  const keys = scene.kafka.committedRecords(CHECKPOINT_TOPIC).map(({ key }) => String(key));
  expect(keys.sort()).toEqual(['source-10/0', 'source-11/0']);
});

test('one output of a topic that was recreated is not moved alone', async () => {
  const scene = new Scene();
  scene.fill(0, 15);
  await scene.runAndStop(TWO);
  scene.kafka.topics.delete('source-0');
  scene.kafka.createTopic('source-0', 1);
  await expect(reset(scene, TWO, 'earliest', 'out-10')).rejects.toThrow('has been recreated since its checkpoint');
});
