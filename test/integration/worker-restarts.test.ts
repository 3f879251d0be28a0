import { setTimeout as sleep } from 'node:timers/promises';
import { compareRows, expectedRows, watermarkMs } from '../support/expected-rows';
import { KafkaServers } from '../support/kafka-cluster';
import { withRig } from '../support/rig';

test.concurrent(
  'a restart inside a window changes no row',
  withRig(async (rig) => {
    const source = await rig.topic('a');
    await source.fill(0, 95);
    const first = await rig.worker({ WINDOW_SIZE: 60 });
    await rig.expectClosedRows(source, { sizeMs: 60_000 });
    await first.untilMetric('messages_consumed_total', source.samples.length);
    await first.stop();
    expect(await rig.rows(source.output)).toHaveLength(1);

    await source.fill(95, 122);
    const second = await rig.worker({ WINDOW_SIZE: 60 });
    await rig.expectClosedRows(source, { sizeMs: 60_000 });
    // What it read again to rebuild the open window is not counted again.
    await second.untilMetric('messages_consumed_total', 27 * 10 * 3);
  }),
);

test.concurrent(
  'a worker killed again and again under load loses and repeats nothing',
  withRig(async (rig) => {
    const sources = [await rig.topic('a'), await rig.topic('b')];
    const settings = { WINDOW_SIZE: 3, SESSION_TIMEOUT: 3, COMMIT_INTERVAL: 0.05 };
    const feed = rig.feed(sources);
    for (let run = 0; run < 3; run++) {
      const worker = await rig.worker(settings);
      await rig.untilRowsFrom(sources, feed.seconds);
      await worker.kill();
    }
    await rig.worker(settings);
    await rig.untilRowsFrom(sources, feed.seconds);
    feed.stop();
    for (const source of sources) await rig.expectClosedRows(source, { sizeMs: 3000 });
  }),
);

test.concurrent(
  'under at_least_once, a worker killed again and again under load loses no row and gets none wrong',
  withRig(async (rig) => {
    const sources = [await rig.topic('a'), await rig.topic('b')];
    const settings = {
      PROCESSING_GUARANTEE: 'at_least_once',
      WINDOW_SIZE: 3,
      SESSION_TIMEOUT: 3,
      COMMIT_INTERVAL: 0.05,
    };
    const feed = rig.feed(sources);
    for (let kills = 0; kills < 3; kills++) {
      const worker = await rig.worker(settings);
      await rig.untilRowsFrom(sources, feed.seconds);
      await worker.kill();
    }
    const last = await rig.worker(settings);
    feed.stop();
    for (const source of sources) {
      const closedThroughMs = watermarkMs(source.samples, source.partitionCount) - 1000;
      const expected = expectedRows(source.samples, { sizeMs: 3000, closedThroughMs });
      const compare = async () => compareRows(await rig.rows(source.output), expected);
      await last.until(async () => (await compare()).missing.length === 0, `every row of ${source.output}`);
      expect((await compare()).wrong).toEqual([]);
      // A row may be repeated, but only with the same bytes.
      const copies = (await rig.kafka.messages(source.output)).map(({ value }) => value?.toString('hex'));
      expect(new Set(copies).size).toBe(expected.length);
      // A transaction would have left markers, which take offsets of their own.
      const ends = await rig.kafka.endOffsets(source.output);
      expect(await rig.rows(source.output)).toHaveLength(ends.reduce((sum, end) => sum + end));
    }
  }),
);

test.concurrent(
  "a frozen worker's topics are taken over, and it writes nothing stale when it wakes",
  withRig(async (rig) => {
    const sources = await rig.topicPerShard();
    const settings = { WINDOW_SIZE: 3, COMMIT_INTERVAL: 0.05 };
    const [frozen, ...others] = await Promise.all([1, 2, 3].map(() => rig.worker(settings)));
    await rig.untilMembers(3);
    const feed = rig.feed(sources);
    await rig.untilRowsFrom(sources, 3);

    frozen.signal('SIGSTOP');
    await rig.untilRowsFrom(sources, feed.seconds + 3);
    frozen.signal('SIGCONT');
    await rig.untilMembers(3);
    await rig.untilRowsFrom(sources, feed.seconds);

    // The one that woke can do the work alone.
    await Promise.all(others.map((worker) => worker.stop()));
    await rig.untilRowsFrom(sources, feed.seconds);
    feed.stop();
    for (const source of sources) await rig.expectClosedRows(source, { sizeMs: 3000 });
  }),
);

test.concurrent(
  'topics pass to a worker that joins, and from one that stops, without waiting for a session to end',
  withRig(async (rig) => {
    const sources = await rig.topicPerShard();
    // The session outlasts the test, so only a graceful handover can move a topic.
    const settings = { WINDOW_SIZE: 3, SESSION_TIMEOUT: 600 };
    const feed = rig.feed(sources);
    const first = await rig.worker(settings);
    await rig.untilRowsFrom(sources, 3);
    const second = await rig.worker(settings);
    await rig.untilMembers(2);
    await rig.untilRowsFrom(sources, feed.seconds);
    await second.until(async () => Number(await second.metric('rows_produced_total')) > 0, 'rows from the newcomer');

    await first.stop();
    await rig.untilRowsFrom(sources, feed.seconds);
    feed.stop();
    for (const source of sources) await rig.expectClosedRows(source, { sizeMs: 3000 });
  }),
);

test.concurrent('a broker outage longer than idle_timeout closes no window', async () => {
  const servers = await KafkaServers.start();
  const scenario = withRig(
    async (rig) => {
      const source = await rig.topic('a');
      await source.fill(0, 13);
      // Records keep coming, all timed inside the second window. Some 11 s of real silence would close it.
      const trickle = setInterval(() => source.sendSpan(13, 13.1), 200);
      rig.defer(() => clearInterval(trickle));
      const worker = await rig.worker({ WINDOW_SIZE: 10, IDLE_TIMEOUT: 3 });
      await rig.expectAllRows(source, { sizeMs: 10_000, closedThroughMs: source.timeMsOf(10) });

      await servers.stopBroker(0, 'SIGKILL');
      await sleep(12_000);
      expect((await worker.get('/healthz')).status).toBe(200);
      await servers.startBroker(0);

      const sentByNow = source.samples.length;
      const hasCaughtUp = async () => Number(await worker.metric('messages_consumed_total')) >= sentByNow;
      await worker.until(hasCaughtUp, 'the worker to read again');
      clearInterval(trickle);
      await source.fill(13, 30);
      await rig.expectAllRows(source, { sizeMs: 10_000 });
    },
    () => ({ bootstrap: servers.bootstrap }),
  );
  await scenario().finally(() => servers.stop());
});
