export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

export interface PartitionOffset extends TopicPartition {
  readonly offset: number;
}

export interface TopicDescription {
  /** 32 lower-case hexadecimal digits. Absent where the broker has no topic ids. */
  readonly id: string | undefined;
  readonly partitionCount: number;
}

export interface NewTopic {
  readonly name: string;
  readonly partitionCount: number;
  readonly config?: Readonly<Record<string, string>>;
  /** Settings that correctness doesn't need. Where the cluster refuses them, the topic is created without. */
  readonly tuning?: Readonly<Record<string, string>>;
}

export interface PartitionEpoch extends TopicPartition {
  readonly leaderEpoch: number;
}

/** How long a topic keeps a record, counted from its timestamp. */
export interface Retention {
  /** Infinite where records are not deleted by age. */
  readonly retentionMs: number;
  /** Whether the broker stamps records on arrival, so that their own timestamps don't count. */
  readonly isStampedByBroker: boolean;
}

/** `latest` is the high watermark, `stable` the end for read_committed, a number the first record at or after that time. */
export type OffsetQuery = 'earliest' | 'latest' | 'stable' | number;

export interface ConsumerGroupMember {
  readonly memberId: string;
  /** From the member's `client.id`, which a worker begins with its name. */
  readonly worker: string;
  /** Absent for an older release. */
  readonly rulesFingerprint?: string;
  readonly host: string;
  readonly shards: readonly number[];
}

/** Kafka's admin calls. Each ends within seconds, and rejects with a `Fault`. */
export interface Cluster {
  /** The partition count of every topic that may be seen. */
  listTopics(): Promise<Map<string, number>>;
  /** By topic, the partitions that had no leader at the last `listTopics`. */
  leaderless(): ReadonlyMap<string, readonly number[]>;
  /** A topic for which the broker gave no clear answer is left out. */
  describeTopics(names: readonly string[]): Promise<Map<string, TopicDescription | 'missing' | 'denied'>>;
  /** Succeeds too if the topic exists. */
  createTopic(topic: NewTopic): Promise<void>;
  /** In the order asked, with a gap for each partition that gave no answer. A time past the last record gives the end. */
  offsets(partitions: readonly TopicPartition[], query: OffsetQuery): Promise<(number | undefined)[]>;
  /** In the order asked, with a gap where the consumer group has committed nothing. */
  consumerGroupOffsets(groupId: string, partitions: readonly TopicPartition[]): Promise<(number | undefined)[]>;
  /** In the order asked, whether a worker committed the offset, and not another program or an older release. */
  areOwnOffsets(groupId: string, partitions: readonly TopicPartition[]): Promise<boolean[]>;
  /**
   * Where each leader epoch ends in today's log, in the order asked. A position beyond that shows that the log was cut.
   * It is `unknown` where the cluster can't tell, and there is a gap for each partition that gave no answer.
   */
  epochEnds(partitions: readonly PartitionEpoch[]): Promise<(number | 'unknown' | undefined)[]>;
  /** A topic whose settings can't be read, as for want of the right, is left out. */
  retentionOf(names: readonly string[]): Promise<Map<string, Retention>>;
  /** What a new topic would get. Absent where the cluster doesn't tell. */
  defaultRetention(): Promise<Retention | undefined>;
  consumerGroupMembers(groupId: string): Promise<ConsumerGroupMember[]>;
  close(): Promise<void>;
}
