import { Fault } from '../../src/core/fault';
import type { RegisteredSchema } from '../../src/formats/registered-schema';
import type { Cluster } from '../../src/ports/cluster';
import type { SchemaStore } from '../../src/ports/registry';
import type { Dice } from './dice';
import { DEFAULT_RETENTION_MS, type FakeKafka } from './fake-kafka';
import type { Process } from './virtual-time';

export const UNREACHABLE = new Fault('broker_unreachable', 'Kafka can not be reached.');

export function fakeCluster(kafka: FakeKafka, process: Process, dice: Dice): Cluster {
  /** The answer is old by the time that it arrives. */
  const call = async <T>(answer: () => T): Promise<T> => {
    await process.sleep(dice.between(1, 20));
    if (!kafka.isReachableFrom(process)) throw UNREACHABLE;
    const result = answer();
    await process.sleep(dice.between(1, 20));
    return result;
  };
  const cluster: Cluster = {
    listTopics: () => call(() => new Map([...kafka.topics].map(([name, { logs }]) => [name, logs.length]))),
    leaderless: () => kafka.leaderless,
    describeTopics: (names) =>
      call(() => {
        const describe = (name: string) => {
          const topic = kafka.topics.get(name);
          return topic ? { id: topic.id, partitionCount: topic.logs.length } : ('missing' as const);
        };
        return new Map(names.map((name) => [name, describe(name)]));
      }),
    createTopic: ({ name, partitionCount, config, tuning }) =>
      call(() => {
        if (kafka.uncreatable.has(name)) throw new Fault('not_authorized', `The broker refused to create ${name}.`);
        kafka.createTopic(name, partitionCount, { ...tuning, ...config });
      }),
    offsets: (partitions, query) =>
      partitions.length === 0
        ? Promise.resolve([])
        : call(() =>
            partitions.map(({ topic, partition }) => {
              const log = kafka.topics.get(topic)?.logs[partition];
              if (!log) return undefined;
              const start = kafka.startOf(log);
              if (query === 'earliest') return start;
              if (query === 'latest') return log.length;
              const found =
                query === 'stable'
                  ? -1
                  : log.findIndex(({ record }, offset) => offset >= start && record && record.timestampMs >= query);
              return found < 0 ? kafka.stableEnd(log) : found;
            }),
          ),
    consumerGroupOffsets: (_, partitions) =>
      call(() => partitions.map(({ topic, partition }) => kafka.consumerGroupOffsets.get(`${topic}/${partition}`))),
    areOwnOffsets: (_, partitions) =>
      call(() => partitions.map(({ topic, partition }) => kafka.consumerGroupOffsets.has(`${topic}/${partition}`))),
    epochEnds: (partitions) =>
      call(() =>
        partitions.map(({ topic, partition, leaderEpoch }) => {
          const log = kafka.topics.get(topic)?.logs[partition];
          return log && kafka.epochEnd(log, leaderEpoch);
        }),
      ),
    retentionOf: (names) =>
      call(() => {
        const shown = names.filter((name) => kafka.showsConfigs && kafka.topics.has(name));
        const isStamped = (name: string) => kafka.configs.get(name)?.['message.timestamp.type'] === 'LogAppendTime';
        return new Map(
          shown.map((name) => [name, { retentionMs: kafka.retentionMsOf(name), isStampedByBroker: isStamped(name) }]),
        );
      }),
    defaultRetention: () =>
      call(() => (kafka.showsConfigs ? { retentionMs: DEFAULT_RETENTION_MS, isStampedByBroker: false } : undefined)),
    consumerGroupMembers: () => call(() => []),
    close: () => Promise.resolve(),
  };
  return { ...kafka.stallable(cluster, process), leaderless: cluster.leaderless };
}

export class FakeRegistry {
  downUntilMs = 0;
  private readonly schemas = new Map<number, RegisteredSchema>();
  private readonly latestIds = new Map<string, number>();

  add(subject: string | undefined, text: string, id = this.schemas.size + 1): number {
    this.schemas.set(id, { id, format: 'AVRO', text, references: [] });
    if (subject !== undefined) this.latestIds.set(subject, id);
    return id;
  }

  deleteSubject(subject: string): void {
    this.latestIds.delete(subject);
  }

  textOf(id: number): string {
    const schema = this.schemas.get(id);
    if (!schema) throw new Error(`No schema has the id ${id}`);
    return schema.text;
  }

  clientFor(process: Process, dice: Dice): SchemaStore {
    const call = async <T>(answer: () => T): Promise<T> => {
      await process.sleep(dice.between(1, 40));
      if (process.nowMs() < this.downUntilMs) throw new Fault('registry_unreachable', 'The registry is down.');
      return answer();
    };
    return {
      schemaById: (id) => call(() => this.schemas.get(id)),
      latest: (subject) => call(() => this.schemas.get(this.latestIds.get(subject) ?? -1)),
      register: (subject, text) => call(() => this.add(subject, text)),
    };
  }
}
