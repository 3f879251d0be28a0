import type { ClusterMetadata, ExchangeLink } from '../../src/adapters/kafka/connection/broker-link';
import { ERRORS } from '../../src/adapters/kafka/errors';
import { BatchWriter } from '../../src/adapters/kafka/writer/batch/batch-writer';
import type { OpenWriter } from '../../src/ports/writer';
import type { Dice } from './dice';
import type { FakeBroker } from './fake-broker';
import type { FakeKafka } from './fake-kafka';
import type { CommitStep, Mishap } from './fake-writer';
import type { Process } from './virtual-time';

const KAFKA = { brokers: ['broker-0:9092'], tls: undefined, sasl: undefined, properties: {} };
const STEPS: Record<string, CommitStep> = { Produce: 'rows', EndTxn: 'commit' };
const OF_COORDINATORS = [ERRORS.ERR_NOT_COORDINATOR, ERRORS.ERR_CONCURRENT_TRANSACTIONS];
const OF_LEADERS = [ERRORS.ERR_NOT_LEADER_FOR_PARTITION, ERRORS.ERR_NOT_ENOUGH_REPLICAS, ERRORS.ERR_UNKNOWN];

function metadataOf(kafka: FakeKafka, names: readonly string[]): ClusterMetadata {
  const topics = names.map((name) => {
    const logs = kafka.topics.get(name)?.logs ?? [];
    const leaders = new Map(logs.map((_, index) => [index, { address: `broker-${index % 2}:9092`, epoch: 0 }]));
    const errorCode = logs.length > 0 ? 0 : ERRORS.ERR_UNKNOWN_TOPIC_OR_PART;
    return [name, { errorCode, id: '', partitionCount: logs.length, leaders }] as const;
  });
  return { addresses: ['broker-0:9092', 'broker-1:9092'], topics: new Map(topics) };
}

/** The real batch writer, on connections that lose requests and answers, or deliver a request long after. */
export function batchWriters(
  kafka: FakeKafka,
  broker: FakeBroker,
  process: Process,
  dice: Dice,
  mishap: Mishap,
): OpenWriter {
  const travel = async (): Promise<void> => {
    await process.sleep(dice.between(1, 8));
    if (!kafka.isReachableFrom(process)) throw new Error('the connection broke');
  };
  const link: ExchangeLink = {
    metadata: (names) => travel().then(() => metadataOf(kafka, names)),
    hangUp: () => undefined,
    async exchange({ name }, request) {
      const accident = mishap(STEPS[name] ?? 'begin', process);
      await travel();
      const codes = name === 'Produce' ? OF_LEADERS : OF_COORDINATORS;
      const failure = () => (accident === 'abort' && dice.chance(0.7) ? dice.pick(codes) : undefined);
      if (accident === 'unknown') {
        const delayMs = dice.pick([undefined, 0, dice.between(1, 1500)]);
        if (delayMs !== undefined) kafka.time.after(delayMs, () => broker.answer(name, request, failure));
        throw new Error('the connection broke');
      }
      const response = broker.answer(name, request, failure);
      await travel();
      return response;
    },
  };
  return (shard) =>
    BatchWriter.open({ kafka: KAFKA, transactionalId: `shard-${shard}`, dial: () => link, clock: process });
}
