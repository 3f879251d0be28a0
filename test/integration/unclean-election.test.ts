import { KafkaServers } from '../support/kafka-cluster';
import { READERS } from '../support/reader-rig';
import { until, withRig } from '../support/rig';

let servers: KafkaServers;
beforeAll(async () => void (servers = await KafkaServers.start({ brokers: 3 })));
afterAll(() => servers.stop());

test(
  'a log that is cut from 100 to 50 and grows by 100 while no worker runs gives 200 read, and a warning',
  withRig(
    async (rig) => {
      const config = { 'min.insync.replicas': '1', 'unclean.leader.election.enable': 'true' };
      const source = await rig.topic('a', { partitions: 1, config });
      await rig.kafka.moveReplicas(source.name, [0, 1]);
      await source.fill(0, 5);
      const startWorkers = () =>
        Promise.all(
          READERS.map((reader) =>
            rig.worker({
              READER: reader,
              GROUP_ID: reader,
              TOPIC_RENAME_FORMAT: `${reader}.{source_topic_name}`,
              SHARDS: 1,
            }),
          ),
        );
      const first = await startWorkers();
      // Topics with three replicas can be created only while all brokers are up.
      for (const reader of READERS) await rig.expectClosedRows(source, { output: `${reader}.${source.name}` });

      await servers.stopBroker(1);
      await source.fill(5, 10);
      for (const worker of first) await worker.untilMetric('messages_consumed_total', 100);
      await Promise.all(first.map((worker) => worker.stop()));
      await servers.stopBroker(0, 'SIGKILL');
      await servers.startBroker(1);
      await until(
        async () => (await rig.kafka.replicasOf(source.name).catch(() => undefined))?.leader === 1,
        'the election',
      );
      // The windows of seconds 8 and 9 were still open, and their records are gone with the end of the log.
      source.samples = source.samples.filter(({ timeMs }) => timeMs < source.timeMsOf(8));
      await source.fill(10, 20, { producer: await rig.newProducer() });

      for (const [index, worker] of (await startWorkers()).entries()) {
        await worker.untilLogged('"warn"', `${source.name}[0] was cut back to offset 50`);
        await worker.untilMetric('messages_consumed_total', 100);
        await rig.expectClosedRows(source, { output: `${READERS[index]}.${source.name}` });
      }
    },
    () => ({ bootstrap: servers.bootstrap }),
  ),
);
