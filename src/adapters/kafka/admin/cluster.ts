import type {
  GroupDescriptions,
  ListOffsetsResult,
  TopicDescription as KafkaTopicDescription,
  Uuid,
} from '@confluentinc/kafka-javascript';
import { Fault, messageOf } from '../../../core/fault';
import { checkpointTopicOf } from '../../../storage/names';
import type {
  Cluster,
  ConsumerGroupMember,
  NewTopic,
  OffsetQuery,
  PartitionEpoch,
  Retention,
  TopicDescription,
  TopicPartition,
} from '../../../ports/cluster';
import type { Log } from '../../../ports/observer';
import type { KafkaSettings } from '../../../settings/settings';
import { AdminLane } from './admin-lane';
import { needsLibrdkafka } from '../connection/broker-links';
import { CALL_TIMEOUT_MS, ClientEvents } from '../client';
import { committedOffsets, OWN_OFFSET_MARK } from './committed-offsets';
import { DirectAdmin } from './direct-admin';
import { asKafkaError, ERRORS, isDenied, kafkaFault } from '../errors';
import { consumerGroupMembers } from './consumer-group-members';
import { joined } from './joined-calls';
import { memberOf } from '../member-id';
import { chunksOf, keyOf } from '../partition-lists';

const CREATION_LANES = 3;
const SPECIAL_TIMESTAMPS = { earliest: -2, latest: -1, stable: -1 } as const;
const [READ_UNCOMMITTED, READ_COMMITTED] = [0, 1];
const timeout = CALL_TIMEOUT_MS;
const REFUSED_SETTINGS: readonly number[] = [
  ERRORS.ERR_POLICY_VIOLATION,
  ERRORS.ERR_INVALID_CONFIG,
  ERRORS.ERR_INVALID_REQUEST,
];

type Descriptions = Map<string, TopicDescription | 'missing' | 'denied'>;

function listOf(config: Readonly<Record<string, string>>): string {
  return Object.entries(config)
    .map(([key, value]) => `${key}=${value}`)
    .join(', ');
}

function hexOf({ mostSignificantBits, leastSignificantBits }: Uuid): string | undefined {
  if (mostSignificantBits === 0n && leastSignificantBits === 0n) return undefined;
  const digits = (bits: bigint): string => BigInt.asUintN(64, bits).toString(16).padStart(16, '0');
  return digits(mostSignificantBits) + digits(leastSignificantBits);
}

export class KafkaCluster implements Cluster {
  private readonly events: ClientEvents;
  private readonly topicLane: AdminLane;
  private readonly offsetLane: AdminLane;
  private readonly coordinatorLane: AdminLane;
  private readonly creationLanes: AdminLane[];
  private readonly direct: DirectAdmin;
  private readonly askDescriptions = joined((names: readonly string[]) => this.describeNow(names));
  private creations = 0;
  private withoutLeader = new Map<string, number[]>();
  private didOffsetsFail = false;

  constructor(
    private readonly kafka: KafkaSettings,
    private readonly log: Log,
  ) {
    this.events = new ClientEvents(log);
    const lane = (): AdminLane => new AdminLane(kafka, this.events);
    [this.topicLane, this.offsetLane, this.coordinatorLane] = [lane(), lane(), lane()];
    this.creationLanes = Array.from({ length: CREATION_LANES }, lane);
    this.direct = new DirectAdmin(kafka, this, log);
  }

  async listTopics(): Promise<Map<string, number>> {
    const { topics } = await this.attempt('list the topics', this.topicLane.metadata());
    this.withoutLeader = new Map();
    for (const { name, partitions } of topics) {
      const ids = partitions.flatMap(({ id, leader }) => (leader < 0 ? id : []));
      if (ids.length > 0) this.withoutLeader.set(name, ids);
    }
    return new Map(topics.filter((t) => t.partitions.length > 0).map((t) => [t.name, t.partitions.length]));
  }

  leaderless(): ReadonlyMap<string, readonly number[]> {
    return this.withoutLeader;
  }

  async describeTopics(names: readonly string[]): Promise<Descriptions> {
    const all = await this.askDescriptions(names);
    const found: Descriptions = new Map();
    for (const name of names) {
      const description = all.get(name);
      if (description) found.set(name, description);
    }
    return found;
  }

  private async describeNow(names: readonly string[]): Promise<Descriptions> {
    const found: Descriptions = new Map();
    for (const chunk of chunksOf([...new Set(names)])) {
      const topics = await this.attempt(
        'describe the topics',
        this.topicLane.callController<KafkaTopicDescription[]>((admin, done) =>
          admin.describeTopics(chunk, { timeout }, done),
        ),
      );
      for (const { name, error, topicId, partitions } of topics) {
        if (!error) found.set(name, { id: hexOf(topicId), partitionCount: partitions.length });
        else if (error.code === ERRORS.ERR_UNKNOWN_TOPIC_OR_PART) found.set(name, 'missing');
        else if (isDenied(error)) found.set(name, 'denied');
      }
    }
    return found;
  }

  async createTopic(wanted: NewTopic): Promise<void> {
    if (await this.direct.createsWithOthers(wanted)) return;
    const { name, partitionCount, config = {}, tuning = {} } = wanted;
    const create = (settings: Record<string, string>): Promise<void> => {
      const topic = { topic: name, num_partitions: partitionCount, replication_factor: -1, config: settings };
      const lane = this.creationLanes[this.creations++ % CREATION_LANES];
      return lane.callController((admin, done) => admin.createTopic(topic, timeout, done));
    };
    try {
      await create({ ...tuning, ...config }).catch(async (error: unknown) => {
        if (Object.keys(tuning).length === 0 || !REFUSED_SETTINGS.includes(asKafkaError(error).code)) throw error;
        await create({ ...config });
        const message = `Created ${name} without ${listOf(tuning)}, which it works without. The cluster said: ${messageOf(error)}`;
        this.log({ level: 'warn', source: 'broker', message });
      });
    } catch (error) {
      const { code } = asKafkaError(error);
      if (code === ERRORS.ERR_TOPIC_ALREADY_EXISTS) return;
      if (code < 0) throw kafkaFault(`create the topic ${name}`, error, this.kafka, this.events.lastFailure);
      const needs = Object.keys(config).length > 0 ? ` It should have ${listOf(config)}.` : '';
      const cure = isDenied(error) ? 'Create it beforehand, or grant Create on it.' : 'Create it by hand.';
      throw new Fault(
        isDenied(error) ? 'not_authorized' : 'output_refused',
        `The broker refused to create the topic ${name}: ${messageOf(error)}. ${cure}${needs}`,
        error,
      );
    }
  }

  async offsets(partitions: readonly TopicPartition[], query: OffsetQuery): Promise<(number | undefined)[]> {
    const found = new Map<string, number>();
    const unique = [...new Map(partitions.map((entry) => [keyOf(entry), entry])).values()];
    // One partition without a leader fails a whole request, so after a failure each leader is asked on its own.
    if (!this.didOffsetsFail) await this.listOffsets(unique, query, found);
    // librdkafka's ListOffsets never refreshes a stale leader or leader epoch by itself. `byLeader` makes it do so.
    if (this.didOffsetsFail || found.size < unique.length) {
      const led = await this.byLeader(unique.filter((entry) => !found.has(keyOf(entry))));
      this.didOffsetsFail = false;
      for (const entries of led) await this.listOffsets(entries, query, found);
      this.didOffsetsFail ||= found.size < unique.length;
    }
    const offsets = partitions.map((entry) => found.get(keyOf(entry)));
    if (typeof query !== 'number') return offsets;
    // We read the end first and then ask by time again, so a record that arrives in between is not skipped.
    const past = partitions.filter((_, index) => offsets[index] === -1);
    if (past.length === 0) return offsets;
    const ends = await this.offsets(past, 'stable');
    await this.listOffsets(past, query, found);
    past.forEach((entry, index) => {
      if (found.get(keyOf(entry)) !== -1) return;
      const end = ends[index];
      if (end === undefined) found.delete(keyOf(entry));
      else found.set(keyOf(entry), end);
    });
    return partitions.map((entry) => found.get(keyOf(entry)));
  }

  epochEnds(partitions: readonly PartitionEpoch[]): Promise<(number | 'unknown' | undefined)[]> {
    return this.direct.epochEnds(partitions);
  }

  retentionOf(names: readonly string[]): Promise<Map<string, Retention>> {
    return this.direct.retentionOf(names);
  }

  defaultRetention(): Promise<Retention | undefined> {
    return this.direct.defaultRetention();
  }

  async consumerGroupOffsets(groupId: string, partitions: readonly TopicPartition[]): Promise<(number | undefined)[]> {
    return (await committedOffsets(groupId, partitions, this.kafka, this.log)).map((each) => each?.offset);
  }

  async areOwnOffsets(groupId: string, partitions: readonly TopicPartition[]): Promise<boolean[]> {
    const offsets = await committedOffsets(groupId, partitions, this.kafka, this.log);
    return offsets.map((each) => each?.metadata === OWN_OFFSET_MARK);
  }

  async consumerGroupMembers(groupId: string): Promise<ConsumerGroupMember[]> {
    if (!needsLibrdkafka(this.kafka)) return consumerGroupMembers(groupId, this.kafka);
    // This needs the same coordinator and right as the call that can crash, and fails cleanly.
    await this.consumerGroupOffsets(groupId, [{ topic: checkpointTopicOf(groupId), partition: 0 }]);
    const doing = `describe the consumer group ${groupId}`;
    const { groups } = await this.attempt(
      doing,
      this.coordinatorLane.callCoordinator<GroupDescriptions>(
        (admin, done) => admin.describeGroups([groupId], { timeout }, done),
        (answer) => answer.groups.every((group) => !group.error || group.error.code > 0),
      ),
    );
    const [{ error, members }] = groups;
    if (error?.code === ERRORS.ERR_GROUP_ID_NOT_FOUND) return [];
    if (error) throw kafkaFault(doing, error, this.kafka);
    return members.map((each) =>
      memberOf(each, each.assignment?.topicPartitions.map(({ partition }) => partition) ?? []),
    );
  }

  async close(): Promise<void> {
    this.direct.close();
    await Promise.all(
      [this.topicLane, this.offsetLane, this.coordinatorLane, ...this.creationLanes].map((l) => l.close()),
    );
  }

  private async listOffsets(
    partitions: readonly TopicPartition[],
    query: OffsetQuery,
    found: Map<string, number>,
  ): Promise<void> {
    const offset = { timestamp: typeof query === 'number' ? Math.max(0, query) : SPECIAL_TIMESTAMPS[query] };
    const options = { timeout, isolationLevel: query === 'stable' ? READ_COMMITTED : READ_UNCOMMITTED };
    for (const chunk of chunksOf(partitions)) {
      const request = chunk.map(({ topic, partition }) => ({ topic, partition, offset }));
      try {
        const results = await this.offsetLane.call<ListOffsetsResult[]>((admin, done) =>
          admin.listOffsets(request, options, done),
        );
        for (const result of results) {
          if (!result.error && (result.offset >= 0 || typeof query === 'number'))
            found.set(keyOf(result), result.offset);
        }
      } catch {
        this.didOffsetsFail = true;
        return;
      }
    }
  }

  private async byLeader(partitions: readonly TopicPartition[]): Promise<TopicPartition[][]> {
    const { topics, brokers } = await this.attempt('look up offsets', this.offsetLane.metadata());
    const leaders = new Map<string, number>();
    for (const { name, partitions: known } of topics) {
      for (const { id, leader } of known) leaders.set(keyOf({ topic: name, partition: id }), leader);
    }
    return brokers.map(({ id }) => partitions.filter((entry) => leaders.get(keyOf(entry)) === id));
  }

  private async attempt<T>(doing: string, call: Promise<T>): Promise<T> {
    try {
      return await call;
    } catch (error) {
      throw kafkaFault(doing, error, this.kafka, this.events.lastFailure);
    }
  }
}
