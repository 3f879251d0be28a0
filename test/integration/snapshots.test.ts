import { restartOffsetOf } from '../../src/core/aggregation/progress';
import { decodeCheckpoint } from '../../src/storage/checkpoints/checkpoint-codec';
import { KafkaServers } from '../support/kafka-cluster';
import { Rig, until, withRig } from '../support/rig';
import type { SourceTopic } from '../support/source-topic';

const DAY_SECONDS = 86_400;

/** By partition, the first offset that a restart would read. */
async function restartOffsets(rig: Rig, source: SourceTopic): Promise<number[]> {
  const messages = await rig.kafka.messages(`${rig.groupId}-checkpoints`);
  const value = messages.findLast(({ key }) => String(key) === `${source.name}/0`)?.value;
  return value ? decodeCheckpoint(value, 'here').partitions.map(({ outputs }) => restartOffsetOf(outputs[0])) : [];
}

test(
  "a day's window over a source that keeps ten minutes is exact through kills",
  withRig(async (rig) => {
    const source = await rig.topic('meter', { partitions: 2 });
    rig.configure({ WINDOW_SIZE: '1d', SNAPSHOT_INTERVAL: '200ms', GROUP_BY: '$key', SESSION_TIMEOUT: 3 });
    const midnight = -((rig.originMs / 1000) % DAY_SECONDS) - DAY_SECONDS;
    const sendMinutes = async (from: number, to: number) => {
      for (let second = 60 * from; second < 60 * to; second += 10) {
        for (const partition of [0, 1]) source.send(midnight + second, partition, { key: `m${(second / 10) % 3}` });
      }
      await rig.producer.flush();
    };
    let worker = await rig.worker();
    for (let minute = 0; minute < 1440; minute += 360) {
      await sendMinutes(minute, minute + 350);
      const ends = await rig.kafka.endOffsets(source.name);
      await until(async () => (await restartOffsets(rig, source)).join() === ends.join(), 'a snapshot');
      await sendMinutes(minute + 350, minute + 360);
      await worker.kill();
      for (const partition of [0, 1]) await rig.kafka.deleteRecords(source.name, partition, ends[partition]);
      worker = await rig.worker();
    }
    await sendMinutes(1440, 1441);
    await rig.expectClosedRows(source, { sizeMs: 1000 * DAY_SECONDS, groupBy: 'key' });
    const messages = await rig.kafka.messages(source.output);
    expect(messages.map((message) => [rig.decodeRow(message).count, message.headers])).toEqual(
      new Array(3).fill([5760, undefined]),
    );
    // Nothing points to the day's snapshots any more.
    const chunks = () => rig.kafka.messages(`__${rig.groupId}-snapshots`);
    await until(async () => (await chunks()).some(({ value }) => value === null), 'tombstones');
  }),
);

test(
  'a snapshot topic that takes no chunk gives a notice, and the rows come by replay',
  withRig(async (rig) => {
    const source = await rig.topic('a', { partitions: 1 });
    await rig.kafka.createTopic(`__${rig.groupId}-snapshots`, 1, { 'max.message.bytes': '100' });
    rig.configure({ WINDOW_SIZE: '1m', SNAPSHOT_INTERVAL: '200ms' });
    await source.fill(0, 30);
    const first = await rig.worker();
    await first.untilMetric('topic_notice', 1, { code: 'no_snapshots' });
    expect(await first.metric('topic_error')).toBe(0);
    await first.stop();
    await source.fill(30, 62);
    await rig.worker();
    await rig.expectClosedRows(source, { sizeMs: 60_000 });
  }),
);

describe('on a cluster of its own', () => {
  let servers: KafkaServers;
  beforeAll(async () => {
    servers = await KafkaServers.start({ proxied: true });
  }, 200_000);
  afterAll(() => servers.stop());

  test(
    'a black hole after the end of a transaction loses and repeats nothing',
    withRig(
      async (rig) => {
        const [proxy] = servers.proxies;
        const source = await rig.topic('a');
        const feed = rig.feed([source]);
        await rig.worker({ KAFKA_BROKER_URL: servers.proxiedBootstrap, SHARDS: 1 });
        await rig.untilRowsFrom([source], 2);
        await new Promise<void>((resolve) => (proxy.onEndTxn = () => resolve(proxy.swallow())));
        proxy.heal();
        await rig.untilRowsFrom([source], feed.seconds + 5);
        feed.stop();
        await rig.expectClosedRows(source);
      },
      () => ({ bootstrap: servers.bootstrap }),
    ),
  );
});
