import { isDeepStrictEqual } from 'node:util';
import { until, withRig } from '../support/rig';

test.concurrent(
  "a topic without a checkpoint starts from the group's offsets, whatever start_from says",
  withRig(async (rig) => {
    const source = await rig.topic('a');
    await source.fill(0, 4.5, { isCounted: false });
    await rig.kafka.commitConsumerGroupOffsets(rig.groupId, source.name, [45, 45, 45]);
    await source.fill(4.5, 10);
    const worker = await rig.worker({ START_FROM: 'latest' });
    await rig.expectClosedRows(source);
    await worker.untilMetric('messages_consumed_total', source.samples.length);
  }),
);

test.concurrent(
  'start_from latest passes over the backlog once, and not what arrives between runs',
  withRig(async (rig) => {
    const source = await rig.topic('a');
    await source.fill(0, 5, { isCounted: false });
    const first = await rig.worker({ START_FROM: 'latest' });
    await first.untilLogged('"report":"checkpoint"', source.name);
    await first.stop();

    await source.fill(5, 10);
    await rig.worker({ START_FROM: 'latest' });
    await rig.expectClosedRows(source);
  }),
);

test.concurrent(
  'a lag tool sees the read position, even while a long window is open',
  withRig(async (rig) => {
    const source = await rig.topic('a');
    await rig.worker({ WINDOW_SIZE: '1h' });
    for (const toSeconds of [5, 10]) {
      await source.fill(toSeconds - 5, toSeconds);
      const ends = [...(await rig.kafka.endOffsets(source.name))];
      expect(ends).toEqual([10 * toSeconds, 10 * toSeconds, 10 * toSeconds]);
      const hasNoLag = async () =>
        isDeepStrictEqual(await rig.kafka.consumerGroupOffsets(rig.groupId, source.name), ends);
      await until(hasNoLag, `the group's offsets to be ${ends}`);
    }
    expect(await rig.rows(source.output)).toEqual([]);
  }),
);

test.concurrent(
  'reset needs --yes and an empty group, and then moves the checkpoint',
  withRig(async (rig) => {
    const source = await rig.topic('a');
    await source.fill(0, 5);
    const first = await rig.worker({ IDLE_TIMEOUT: 2 });
    await rig.expectAllRows(source);

    const busy = await rig.command(['reset', source.name, '--to', 'earliest', '--yes']);
    expect(busy).toMatchObject({ code: 1, stderr: expect.stringMatching(/stop/i) });
    await first.stop();
    const unconfirmed = await rig.command(['reset', source.name, '--to', 'earliest']);
    expect(unconfirmed).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });

    // Had either refusal moved the checkpoint, this run would repeat rows.
    await source.fill(5, 8);
    const second = await rig.worker({ IDLE_TIMEOUT: 2 });
    await rig.expectAllRows(source);
    await second.stop();

    await source.fill(8, 12, { isCounted: false });
    expect(await rig.command(['reset', source.name, '--to', 'latest', '--yes'])).toMatchObject({ code: 0 });
    await source.fill(12, 16);
    await rig.worker();
    await rig.expectClosedRows(source);
  }),
);

test.concurrent.each([
  ['earliest', 0],
  ['a time', 3],
])('reset to %s aggregates closed windows again', (_, fromSeconds) =>
  withRig(async (rig) => {
    const source = await rig.topic('a');
    await source.fill(0, 10);
    const first = await rig.worker();
    await rig.expectClosedRows(source);
    await first.stop();
    const before = await rig.rows(source.output);

    const fromMs = source.timeMsOf(fromSeconds);
    const to = fromSeconds === 0 ? 'earliest' : new Date(fromMs).toISOString();
    expect(await rig.command(['reset', source.name, '--to', to, '--yes'])).toMatchObject({ code: 0 });
    await rig.worker();
    const again = before.filter((row) => Number(row.time) * 1000 > fromMs);
    await until(async () => (await rig.rows(source.output)).length >= before.length + again.length, 'the rows again');
    expect(await rig.rows(source.output)).toEqual([...before, ...again]);
    rig.forgetRows(source.output);
  })(),
);

test.concurrent(
  'max_concurrency spreads one topic over two workers, and can be changed inside a window',
  withRig(
    async (rig) => {
      const source = await rig.topic('a', { partitions: 4 });
      const windowing = { sizeMs: 10_000, groupBy: 'partition' } as const;
      const pair = [await rig.worker({ MAX_CONCURRENCY: 2 }), await rig.worker({ MAX_CONCURRENCY: 2 })];
      await rig.untilMembers(2);
      await source.fill(0, 15);
      await rig.expectClosedRows(source, windowing);
      for (const worker of pair) await worker.untilMetric('messages_consumed_total', source.samples.length / 2);
      await Promise.all(pair.map((worker) => worker.stop()));

      for (const [run, concurrency] of [4, 1].entries()) {
        await source.fill(15 + 10 * run, 25 + 10 * run);
        const worker = await rig.worker({ MAX_CONCURRENCY: concurrency });
        await rig.expectClosedRows(source, windowing);
        await worker.untilMetric('messages_consumed_total', 400);
        await worker.stop();
      }
    },
    () => ({ environment: { SHARDS: 2, GROUP_BY: '$partition', WINDOW_SIZE: 10 } }),
  ),
);
