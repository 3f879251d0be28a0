import { imbalanceOf } from '../../../src/core/ledger';
import { decodeCheckpoint, encodeCheckpoint } from '../../../src/storage/checkpoints/checkpoint-codec';
import { rowsOf } from '../../simulation/verdict';
import { START_MS } from '../../simulation/world';
import { PAST_MS, Scene, sized } from './scene';

describe('the header incomplete', () => {
  test('is on no row of healthy data, through restarts', async () => {
    const scene = new Scene(2);
    for (const from of [3, 18, 33]) {
      scene.fill(from, from + 15);
      await scene.runAndStop([sized(10)]);
    }
    expect(scene.rows('out-10')).toEqual(['0: 14', '10: 20', '20: 20', '30: 20']);
    expect(scene.logged('warn')).toEqual([]);
  });

  test('is on the windows that lost unread records, and the loss is remembered by later workers', async () => {
    const scene = new Scene();
    scene.fill(0, 15);
    await scene.runAndStop([sized(10)]);
    scene.fill(15, 152);
    scene.kafka.deleteBefore(scene.source.logs[0], 132);
    await scene.runAndStop([sized(10)]);
    const next = await scene.run([sized(10)]);
    expect(scene.rows('out-10')).toEqual(['0: 10', '130: 8 incomplete', '140: 10']);
    expect(scene.ledger()).toMatchObject({ read: 35, aggregated: 28, pending: 2, dropped: { lost: 5 } });
    expect(scene.partitions[0].offsetsLost).toBe(117);
    expect(next.supervisors()[0].committed?.partitions[0].offsetsLost).toBe(117);
    expect(scene.logged('warn').filter((line) => line.startsWith('117 offsets'))).toHaveLength(1);
  });

  test('is on both sides of a loss that a running worker meets', async () => {
    const scene = new Scene();
    scene.fill(0, 15);
    await scene.run([sized(10)]);
    scene.fill(15, 42);
    scene.kafka.deleteBefore(scene.source.logs[0], 23);
    await scene.world.time.runFor(5000);
    expect(scene.rows('out-10')).toEqual(['0: 10', '10: 5 incomplete', '20: 7 incomplete', '30: 10']);
  });

  test('is on a window that was rebuilt without some records, after a further restart too', async () => {
    const scene = new Scene();
    scene.fill(0, 17);
    await scene.runAndStop([sized(10)]);
    scene.kafka.deleteBefore(scene.source.logs[0], 13);
    await scene.runAndStop([sized(10)]);
    scene.fill(17, 32);
    await scene.run([sized(10)]);
    expect(scene.rows('out-10')).toEqual(['0: 10', '10: 7 incomplete', '20: 10']);
    expect([scene.ledger().dropped.lost, scene.partitions[0].offsetsLost]).toEqual([3, 0]);
  });

  test('is not caused by retention of records that are done with', async () => {
    const scene = new Scene();
    scene.fill(0, 17);
    await scene.runAndStop([sized(10)]);
    scene.kafka.deleteBefore(scene.source.logs[0], 10);
    scene.fill(17, 22);
    await scene.run([sized(10)]);
    expect(scene.rows('out-10')).toEqual(['0: 10', '10: 10']);
  });

  test.each([
    [15, {}, ['10: 10 incomplete', '20: 20']],
    [20, {}, ['20: 20']],
    [15, { windowStepMs: 5000 }, ['10: 10 incomplete', '15: 20', '20: 20']],
  ])('is on the window inside which start_from latest began: second %d, %j', async (second, changes, rows) => {
    const scene = new Scene(2);
    scene.fill(0, second);
    await scene.run([sized(10, { startFrom: 'latest', ...changes })]);
    scene.fill(second, 32);
    await scene.world.time.runFor(3000);
    expect(scene.rows('out-10')).toEqual(rows);
  });

  test('is on every window in which a partition was passed over by the first run', async () => {
    const scene = new Scene(2);
    scene.fill(0, 42);
    scene.kafka.consumerGroupOffsets.set('source-0/0', 0).set('source-0/1', 25);
    await scene.run([sized(10)]);
    expect(scene.rows('out-10')).toEqual(['0: 10 incomplete', '10: 10 incomplete', '20: 15 incomplete', '30: 20']);
  });
});

describe('a log that is cut from 100 to 50 and grows by 100', () => {
  test.each([false, true])('is read from the cut, with a warning (a worker is running: %s)', async (isRunning) => {
    const scene = new Scene();
    scene.fill(0, 100);
    await (isRunning ? scene.run([sized(10)]) : scene.runAndStop([sized(10)]));
    scene.kafka.electLeader(scene.source.logs[0], 50);
    scene.fill(100, 200);
    await scene.runAndStop([sized(10)]);
    await scene.run([sized(10)]);
    expect(scene.ledger().read).toBe(200);
    expect(imbalanceOf(scene.ledger())).toBe(0);
    expect(scene.partitions[0]).toMatchObject({ position: 150, offsetsTruncated: 50 });
    expect(scene.logged('warn').filter((line) => line.includes('cut back to offset 50'))).toHaveLength(1);
    expect(scene.rows('out-10').slice(-9)).toEqual(Array.from({ length: 9 }, (_, index) => `${100 + 10 * index}: 10`));
  });

  test('is not mistaken for a clean change of leader', async () => {
    const scene = new Scene();
    scene.fill(0, 15);
    await scene.runAndStop([sized(10)]);
    scene.kafka.electLeader(scene.source.logs[0]);
    scene.fill(15, 22);
    await scene.run([sized(10)]);
    expect([scene.rows('out-10'), scene.logged('warn')]).toEqual([['0: 10', '10: 10'], []]);
  });
});

describe('each record has one fate', () => {
  const subjectOf = (...names: string[]) =>
    JSON.stringify({ type: 'record', name: 'R', fields: names.map((name) => ({ name, type: 'double' })) });

  /** Of 30 records in one window, 10 have text for y. The window is closed by a second run. */
  async function twoRuns(first: string[], second: string[], excludedFieldNames: string[]) {
    const scene = new Scene();
    const send = (second: number, value: object) =>
      scene.source.sendBytes(Buffer.from(JSON.stringify(value)), { timestampMs: PAST_MS + 1000 * second });
    scene.world.sourceRegistry.add('source-0-value', subjectOf(...first));
    for (let index = 0; index < 30; index++) send(index, { x: 1, y: index % 3 === 1 ? 'n/a' : 2 });
    await scene.runAndStop([sized(60, { deadLetterTopic: 'dead' })]);
    scene.world.sourceRegistry.add('source-0-value', subjectOf(...second));
    send(70, { x: 1, y: 2 });
    await scene.run([sized(60, { deadLetterTopic: 'dead', excludedFieldNames })]);
    return scene;
  }

  test('dead letters stay out of the rows when their field is excluded', async () => {
    const scene = await twoRuns(['x', 'y'], ['x', 'y'], ['y']);
    expect([scene.rows('out-60'), scene.kafka.committedRecords('dead').length]).toEqual([['0: 20'], 10]);
    expect(scene.ledger()).toMatchObject({ read: 31, aggregated: 20, dropped: { undecodable: 10, lost: 0 } });
  });

  test('pending records stay in the rows when the subject gains their field', async () => {
    const scene = await twoRuns(['x'], ['x', 'y'], []);
    expect([scene.rows('out-60'), scene.kafka.committedRecords('dead').length]).toEqual([['0: 30'], 0]);
    expect(rowsOf(scene.world, 'out-60')).toMatchObject([{ sum_x: 30, sum_y: 40 }]);
    expect(scene.ledger()).toMatchObject({ read: 31, aggregated: 30, dropped: { undecodable: 0, lost: 0 } });
  });

  test('a future record stays out when its time has come', async () => {
    const scene = new Scene();
    const rules = [sized(60, { maxFutureSkewMs: 1000 })];
    scene.fill(3600, 3601);
    scene.fill(3630, 3631);
    await scene.runAndStop(rules);
    await scene.world.time.runFor(START_MS + 70_000 - scene.world.time.nowMs());
    scene.fill(3665, 3666);
    await scene.run(rules);
    expect([scene.rows('out-60'), scene.ledger().dropped.future]).toEqual([['3600: 1'], 1]);
  });

  test('those of a topic with nothing to aggregate are skipped', async () => {
    const scene = new Scene();
    scene.fill(0, 22);
    await scene.run([sized(10, { excludedFieldNames: ['*'] })]);
    expect(scene.ledger()).toMatchObject({ read: 22, aggregated: 0, skipped: 20, pending: 2 });
    expect(scene.kafka.topics.has('out-10')).toBe(false);
  });

  test('or else the ledger fails to balance, for good, and the worker says so', async () => {
    const scene = new Scene();
    const rules = [sized(40, { maxFutureSkewMs: 1000 })];
    scene.kafka.tamper = (value) => {
      const checkpoint = decodeCheckpoint(value, 'in transit');
      const partitions = checkpoint.partitions.map((entry) => ({
        ...entry,
        outputs: entry.outputs.map((output) => ({ ...output, futureSpans: [] })),
      }));
      return encodeCheckpoint({ ...checkpoint, partitions });
    };
    scene.fill(3600, 3601);
    scene.fill(3630, 3631);
    await scene.runAndStop(rules);
    expect(imbalanceOf(scene.ledger())).toBe(0);
    await scene.runAndStop(rules);
    await scene.run(rules);
    expect(imbalanceOf(scene.ledger())).toBe(1);
    expect(scene.logged('error')).toEqual([expect.stringContaining('the ledger no longer balances')]);
  });
});
