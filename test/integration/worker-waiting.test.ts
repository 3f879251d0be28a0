import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { checkpointTopicOf, shardOf } from '../../src/storage/names';
import { freePort, LOOPBACK } from '../support/processes';
import { type Rig, withRig } from '../support/rig';

/** Makes one of the test's servers appear at a port where nothing listened. */
function forward(rig: Rig, port: number, address: string) {
  const targetPort = Number(address.split(':').at(-1));
  const server = createServer((socket) => pipeline(socket, connect(targetPort, LOOPBACK), socket, () => undefined));
  server.listen(port, LOOPBACK);
  rig.defer(() => server.close());
}

test.concurrent(
  'an unreachable broker is named with its setting, and waited for',
  withRig(async (rig) => {
    const source = await rig.topic('a');
    await source.fill(0, 5);
    const port = await freePort();
    const worker = await rig.worker({ KAFKA_BROKER_URL: `kafka://${LOOPBACK}:${port}` });
    await worker.untilLogged(`${LOOPBACK}:${port}`, 'KAFKA_BROKER_URL');
    expect((await worker.get('/healthz')).status).toBe(200);
    expect((await worker.get('/readyz')).status).toBe(503);

    forward(rig, port, rig.kafka.bootstrap);
    await rig.expectClosedRows(source);
    await worker.untilReady();
  }),
);

test.concurrent(
  'a worker that waits for its broker still stops cleanly',
  withRig(async (rig) => {
    const worker = await rig.worker({ KAFKA_BROKER_URL: `${LOOPBACK}:${await freePort()}` });
    await worker.untilLogged('KAFKA_BROKER_URL');
    await worker.stop();
    expect(await worker.exited).toBe(0);
  }),
);

test.concurrent(
  'each unreachable registry is named with its setting, and waited for without dropping a record',
  withRig(async (rig) => {
    const source = await rig.topic('a');
    await source.fill(0, 5);
    const [sourcePort, internalPort] = [await freePort(), await freePort()];
    const worker = await rig.worker({
      SCHEMA_REGISTRY_URL: `http://${LOOPBACK}:${sourcePort}`,
      INTERNAL_SCHEMA_REGISTRY_URL: `http://${LOOPBACK}:${internalPort}`,
      IDLE_TIMEOUT: 2,
    });
    await worker.untilLogged(`${LOOPBACK}:${sourcePort}`, /\bSCHEMA_REGISTRY_URL/);
    forward(rig, sourcePort, rig.sourceRegistry.url);
    await worker.untilLogged(`${LOOPBACK}:${internalPort}`, 'INTERNAL_SCHEMA_REGISTRY_URL');
    forward(rig, internalPort, rig.internalRegistry.url);
    await rig.expectAllRows(source);
    await worker.untilMetric('topic_error', 0);
  }),
);

test.concurrent(
  'a regex that matches nothing is named, and the first topic that does is picked up',
  withRig(async (rig) => {
    const worker = await rig.worker();
    await worker.untilLogged(/topic_regex/i, /no topic|nothing/i, `^${rig.prefix}-in-`);
    const source = await rig.topic('a');
    await source.fill(0, 5);
    await rig.expectClosedRows(source);
  }),
);

test.concurrent(
  'a row too large for its output holds that topic alone, until the limit is raised',
  withRig(
    async (rig) => {
      const wide = await rig.topic('wide', { fields: Array.from({ length: 100 }, (_, index) => `f${index}`) });
      const narrow = await rig.topic('narrow');
      await rig.kafka.createTopic(wide.output, 1, { 'max.message.bytes': '2000' });
      await Promise.all([wide.fill(0, 5), narrow.fill(0, 5)]);
      const worker = await rig.worker();
      await worker.untilLogged(wide.output, 'max.message.bytes');
      await worker.untilMetric('topic_error', 1, { topic: wide.name });
      await narrow.fill(5, 10);
      await rig.expectClosedRows(narrow);
      expect(await rig.rows(wide.output)).toEqual([]);

      await rig.kafka.setTopicConfig(wide.output, 'max.message.bytes', '1000000');
      await rig.expectClosedRows(wide);
      await worker.untilMetric('topic_error', 0, { topic: wide.name });
    },
    // One shard, so that both topics share a transaction.
    () => ({ environment: { SHARDS: 1 } }),
  ),
);

test.concurrent(
  'a checkpoint of an unknown version holds its topic, and is never overwritten',
  withRig(async (rig) => {
    const [held, other] = [await rig.topic('held'), await rig.topic('other')];
    await Promise.all([held.fill(0, 5), other.fill(0, 5)]);
    const checkpoints = checkpointTopicOf(rig.groupId);
    const [key, value] = [`${held.name}/0`, JSON.stringify({ version: 999, shape: 'of the future' })];
    await rig.kafka.createTopic(checkpoints, 4, { 'cleanup.policy': 'compact' });
    rig.producer.send(checkpoints, shardOf(held.name, 0, 4), Buffer.from(value), key, Date.now());

    const worker = await rig.worker();
    await worker.untilLogged(held.name, /version 999/);
    await worker.untilMetric('topic_error', 1, { topic: held.name });
    await rig.expectClosedRows(other);
    await worker.stop();

    expect(await rig.rows(held.output)).toEqual([]);
    const stored = (await rig.kafka.messages(checkpoints)).filter((message) => String(message.key) === key);
    expect(stored.map((message) => String(message.value))).toEqual([value]);
  }),
);
