import type { Rule } from '../../../src/plan/rule';
import { rowsOf } from '../../simulation/verdict';
import { PAST_MS, Scene, sized } from './scene';

const STAMP = { timeField: { name: 'stamp', unit: 'ms' } } as const;

describe('an output is known by its name', () => {
  test('resized below a new rule, it has the records that were pending', async () => {
    const scene = new Scene();
    scene.fill(0, 150);
    await scene.runAndStop([sized(60)]);
    scene.fill(150, 242);
    await scene.run([sized(30), sized(120)]);
    expect(scene.rows('out-60')).toEqual(['0: 60', '60: 60']);
    expect(scene.rows('out-120')).toEqual(['120: 120']);
    expect(scene.rows('out-30')).toEqual(['120: 30', '150: 30', '180: 30', '210: 30']);
  });

  test('reordered, the rules keep their windows and ledgers', async () => {
    const scene = new Scene();
    scene.fill(0, 45);
    await scene.runAndStop([sized(20), sized(60)]);
    scene.fill(45, 62);
    await scene.run([sized(60), sized(20)]);
    expect([scene.rows('out-20'), scene.rows('out-60')]).toEqual([['0: 20', '20: 20', '40: 20'], ['0: 60']]);
    expect(scene.ledger()).toMatchObject({ read: 62, aggregated: 60, pending: 2 });
  });

  test('added, rolled back and added again, it lacks nothing', async () => {
    const scene = new Scene();
    for (const [index, rules] of [
      [sized(50)],
      [sized(50), sized(300)],
      [sized(50)],
      [sized(300), sized(50)],
    ].entries()) {
      scene.fill(100 * index, 100 * index + 100);
      await scene.runAndStop(rules);
    }
    expect(scene.rows('out-300')).toEqual(['0: 300']);
    expect(scene.rows('out-50')).toEqual([0, 50, 100, 150, 200, 250, 300].map((start) => `${start}: 50`));
    expect(scene.ledger()).toMatchObject({ read: 400, aggregated: 300, pending: 100 });
  });

  test('a worker with the old rules that joins and leaves costs nothing', async () => {
    const scene = new Scene();
    scene.fill(0, 100);
    const first = await scene.run([sized(50), sized(300)]);
    const old = await scene.run([sized(50)]);
    first.stop();
    scene.fill(100, 200);
    await scene.world.time.runFor(6000);
    expect(scene.partitions[0]).toMatchObject({ position: 200, parked: [{ topic: 'out-300' }] });
    await scene.run([sized(50), sized(300)]);
    old.stop();
    scene.fill(200, 302);
    await scene.world.time.runFor(6000);
    expect(scene.rows('out-300')).toEqual(['0: 300']);
  });

  test('back within a day, it writes the windows that it missed', async () => {
    const scene = new Scene();
    scene.fill(0, 15);
    await scene.runAndStop([sized(5), sized(10)]);
    scene.fill(15, 45);
    await scene.runAndStop([sized(5)]);
    await scene.world.time.runFor(86_000_000);
    await scene.run([sized(5), sized(10)]);
    expect(scene.rows('out-10')).toEqual(['0: 10', '10: 10', '20: 10', '30: 10']);
  });

  test('back after more than a day, it is added anew', async () => {
    const scene = new Scene();
    scene.fill(0, 15);
    await scene.runAndStop([sized(5), sized(10)]);
    scene.fill(15, 45);
    await scene.runAndStop([sized(5)]);
    await scene.world.time.runFor(87_000_000);
    scene.fill(45, 52);
    await scene.run([sized(5), sized(10)]);
    expect(scene.rows('out-10')).toEqual(['0: 10', '40: 10']);
  });

  test('back after more than a day, it repeats no window, though the next record is in one', async () => {
    const scene = new Scene();
    scene.fill(0, 15);
    await scene.runAndStop([sized(5), sized(20, { idleTimeoutMs: 1000 })], 15_000);
    await scene.runAndStop([sized(5)]);
    await scene.world.time.runFor(87_000_000);
    await scene.runAndStop([sized(5)]);
    scene.fill(15, 42);
    await scene.run([sized(5), sized(20)]);
    expect(scene.rows('out-20')).toEqual(['0: 15', '20: 20']);
    expect(scene.ledger(1).dropped.late).toBe(5);
  });

  test('back after days in place of an output with long windows, it repeats none of its own', async () => {
    const scene = new Scene();
    const [daySeconds, week] = [86_400, sized(604_800)];
    const weekStart = -((PAST_MS / 1000) % 604_800);
    scene.fill(weekStart, weekStart + 22);
    await scene.runAndStop([sized(10), week]);
    await scene.runAndStop([week]);
    await scene.world.time.runFor(87_000_000);
    scene.fill(weekStart + 2 * daySeconds, weekStart + 2 * daySeconds + 1);
    await scene.runAndStop([week]);
    await scene.run([sized(10)]);
    expect(scene.rows('out-10')).toEqual([`${weekStart}: 10`, `${weekStart + 10}: 10`, `${weekStart + 20}: 2`]);
  });

  test('back after retention has passed it, it marks its rows and says what it missed', async () => {
    const scene = new Scene();
    scene.fill(0, 15);
    await scene.runAndStop([sized(5), sized(10)]);
    scene.fill(15, 45);
    await scene.runAndStop([sized(5)]);
    scene.kafka.deleteBefore(scene.source.logs[0], 23);
    await scene.run([sized(5), sized(10)]);
    expect(scene.rows('out-10')).toEqual(['0: 10', '20: 7 incomplete', '30: 10']);
    expect(scene.logged('warn')).toContainEqual(expect.stringMatching(/^8 offsets of source-0\[0\] .* out-10 /));
  });

  test('with a longer window under the same name, the row that shares a window is marked', async () => {
    const scene = new Scene();
    scene.fill(0, 25);
    await scene.runAndStop([sized(10)]);
    scene.fill(25, 62);
    await scene.run([sized(30, { topicRenameFormat: 'out-10' })]);
    expect(scene.rows('out-10')).toEqual(['0: 10', '10: 10', '0: 10 incomplete', '30: 30']);
  });
});

describe('a rule that is added to a running topic begins with a whole window', () => {
  async function ranUntil229(partitionCount = 1, changes: Partial<Rule> = {}) {
    const scene = new Scene(partitionCount);
    scene.fill(0, 229);
    await scene.runAndStop([sized(10, changes)], 10_000);
    return scene;
  }

  test.each<[string, number, Partial<Rule>, string[]]>([
    ['in one partition', 1, {}, ['120: 120', '240: 120']],
    ['in several partitions', 3, {}, ['120: 360', '240: 360']],
    ['with a timestamp_field', 2, STAMP, ['120: 240', '240: 240']],
    ['with ignore_kafka_timestamp', 1, { ...STAMP, ignoresKafkaTimestamp: true }, ['120: 120', '240: 120']],
    ['when hopping', 1, { windowStepMs: 60_000 }, ['120: 120', '180: 120', '240: 120']],
  ])('%s', async (_, partitionCount, changes, rows) => {
    const scene = await ranUntil229(partitionCount);
    scene.fill(229, 362);
    const worker = await scene.run([sized(10), sized(120, changes)], 10_000);
    expect(scene.rows('out-120')).toEqual(rows);
    expect(scene.rows('out-10')).toHaveLength(36);
    expect(scene.ledger(1)).toMatchObject({ read: 242 * partitionCount, dropped: { late: 0 } });
    expect(worker.totals().get('source-0')?.consumed).toBe(133 * partitionCount);
  });

  test('when the Kafka timestamps are behind the times of its timestamp_field', async () => {
    const scene = new Scene();
    const behind = (stamp: number) => ({ timestampMs: stamp - 50_000 });
    scene.fill(0, 229, behind);
    await scene.runAndStop([sized(10, STAMP)]);
    scene.fill(229, 300, behind);
    await scene.run([sized(10, STAMP), sized(120, STAMP)]);
    expect(scene.rows('out-120')).toEqual(['120: 120']);
  });

  test('when the next record is far ahead', async () => {
    const scene = await ranUntil229();
    scene.fill(1000, 1082);
    await scene.run([sized(10), sized(120)]);
    expect(scene.rows('out-120')).toEqual(['960: 80']);
    expect(scene.ledger(1)).toMatchObject({ read: 82, aggregated: 80, pending: 2 });
  });

  test.each([
    [100, ['120: 120', '240: 120']],
    [150, ['240: 120']],
    [229, ['240: 120']],
  ])('when the source begins at second %d', async (offset, rows) => {
    const scene = await ranUntil229();
    scene.kafka.deleteBefore(scene.source.logs[0], offset);
    scene.fill(229, 362);
    await scene.run([sized(10), sized(120)]);
    expect(scene.rows('out-120')).toEqual(rows);
  });

  test('when another partition has long been empty', async () => {
    const scene = new Scene(2);
    scene.fill(-900, -890);
    scene.fill(0, 229, () => ({ partition: 0 }));
    const quiet = { idleTimeoutMs: 2000 };
    await scene.runAndStop([sized(10, { ...quiet, windowExpiresMs: 10_000 })]);
    scene.kafka.deleteBefore(scene.source.logs[1], 10);
    scene.fill(229, 242, () => ({ partition: 0 }));
    await scene.run([sized(10, quiet), sized(120, quiet)], 10_000);
    expect(scene.rows('out-120')).toEqual(['120: 240']);
  });

  test('through restarts before its first row', async () => {
    const scene = await ranUntil229(2);
    for (const [from, to] of [
      [229, 229],
      [229, 235],
      [235, 242],
    ]) {
      scene.fill(from, to);
      await scene.run([sized(10), sized(120)], 12_000);
      scene.world.killAll();
    }
    expect(scene.rows('out-120')).toEqual(['120: 240']);
  });

  test('under max_concurrency', async () => {
    const split = { groupBy: ['$partition'], maxConcurrency: 2 };
    const scene = await ranUntil229(3, split);
    scene.fill(229, 242);
    await scene.run([sized(10, split), sized(120, split)], 10_000);
    expect(scene.rows('out-120')).toEqual(['120: 120', '120: 120', '120: 120']);
    expect(rowsOf(scene.world, 'out-120').map((row) => [row.first_x, row.last_x])).toEqual(Array(3).fill([120, 239]));
  });

  test('and writes no dead letter again', async () => {
    const scene = new Scene();
    const letters = { deadLetterTopic: 'dead' };
    scene.fill(0, 5);
    scene.source.sendBytes(Buffer.from('noise'), { timestampMs: PAST_MS + 5000 });
    await scene.runAndStop([sized(1, letters)]);
    scene.fill(5, 12);
    await scene.run([sized(1, letters), sized(10, letters)]);
    expect([scene.rows('out-10'), scene.kafka.committedRecords('dead').length]).toEqual([['0: 10'], 1]);
  });
});

test('an added output writes no window of which records expired before anybody read them', async () => {
  const scene = new Scene();
  scene.fill(0, 10);
  await scene.runAndStop([sized(2)]);
  scene.fill(10, 35);
  scene.kafka.deleteBefore(scene.source.logs[0], 15);
  await scene.run([sized(2), sized(10)]);
  expect(scene.rows('out-10')).toEqual(['20: 10']);
});
