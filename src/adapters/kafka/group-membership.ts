import { setTimeout as sleep } from 'node:timers/promises';
import { KafkaConsumer, type LibrdKafkaError, type TopicPartition } from '@confluentinc/kafka-javascript';
import { Fault, messageOf } from '../../core/fault';
import type { PartitionOffset } from '../../ports/cluster';
import type { Membership, ShardListener } from '../../ports/membership';
import type { Log } from '../../ports/observer';
import type { KafkaSettings } from '../../settings/settings';
import { called, CALL_TIMEOUT_MS, connect, disconnect } from './client';
import { clientConfig, QUICK_RECOVERY } from './client-config';
import { OWN_OFFSET_MARK } from './admin/committed-offsets';
import { asKafkaError, ERRORS, kafkaFault } from './errors';
import { memberClientId } from './member-id';

const POLL_MS = 500;
// Others learn of a rebalance at their next heartbeat, so this sets the length of a handover.
const HEARTBEAT_MS = 1000;
const OFFSET_END = -1;
const CURES = new Map<number, string>([
  [ERRORS.ERR_INVALID_SESSION_TIMEOUT, "Set SESSION_TIMEOUT within the broker's group.*.session.timeout.ms."],
  [ERRORS.ERR_INCONSISTENT_GROUP_PROTOCOL, 'Stop the other program in that consumer group, or set another GROUP_ID.'],
]);

/** The consumer has these methods, though its declared type lacks them. */
interface CooperativeConsumer extends KafkaConsumer {
  incrementalAssign(partitions: TopicPartition[]): void;
  incrementalUnassign(partitions: TopicPartition[]): void;
  assignmentLost(): boolean;
}

export interface MembershipOptions {
  readonly kafka: KafkaSettings;
  readonly groupId: string;
  readonly workerName: string;
  readonly rulesFingerprint?: string;
  readonly sessionTimeoutMs: number;
  readonly log: Log;
}

/** A consumer that subscribes to the checkpoint topic only to be given some of its partitions. It reads nothing. */
export class GroupMembership implements Membership {
  private consumer: KafkaConsumer | undefined;
  private polling: Promise<void> = Promise.resolve();
  private rebalancing: Promise<void> = Promise.resolve();
  private isLeaving = false;
  private onOffsetsAnswered: ((isTaken: boolean) => void) | undefined;

  constructor(private readonly options: MembershipOptions) {}

  async join(checkpointTopic: string, listener: ShardListener): Promise<void> {
    const { kafka, groupId, workerName, rulesFingerprint, sessionTimeoutMs, log } = this.options;
    const consumer = new KafkaConsumer({
      ...QUICK_RECOVERY,
      ...clientConfig(kafka),
      'client.id': memberClientId(workerName, rulesFingerprint),
      'group.id': groupId,
      'group.protocol': 'classic',
      'partition.assignment.strategy': 'cooperative-sticky',
      'session.timeout.ms': sessionTimeoutMs,
      'heartbeat.interval.ms': Math.min(HEARTBEAT_MS, Math.floor(sessionTimeoutMs / 3)),
      'max.poll.interval.ms': Math.max(300_000, sessionTimeoutMs),
      'enable.auto.commit': false,
      'enable.auto.offset.store': false,
      'allow.auto.create.topics': false,
      rebalance_cb: (event: LibrdKafkaError, partitions: TopicPartition[]): void => {
        this.rebalancing = this.rebalancing.then(() => this.rebalance(consumer, listener, event, partitions));
      },
      offset_commit_cb: (error: LibrdKafkaError | undefined): void => this.onOffsetsAnswered?.(!error),
    }) as CooperativeConsumer;
    await connect(consumer, kafka, log);
    if (this.isLeaving) return disconnect(consumer);
    consumer.setDefaultConsumeTimeout(POLL_MS);
    consumer.subscribe([checkpointTopic]);
    this.consumer = consumer;
    this.polling = this.poll(consumer, listener);
  }

  async publishOffsets(offsets: readonly PartitionOffset[]): Promise<boolean> {
    if (!this.consumer || this.isLeaving || this.onOffsetsAnswered) return false;
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise<boolean>((resolve) => {
        this.onOffsetsAnswered = resolve;
        timer = setTimeout(resolve, CALL_TIMEOUT_MS, false);
        this.consumer?.commit(offsets.map((offset) => ({ ...offset, metadata: OWN_OFFSET_MARK })));
      });
    } catch {
      return false;
    } finally {
      clearTimeout(timer);
      this.onOffsetsAnswered = undefined;
    }
  }

  async leave(): Promise<void> {
    if (this.isLeaving) return;
    this.isLeaving = true;
    await this.polling;
    await this.rebalancing;
    if (this.consumer) await disconnect(this.consumer);
  }

  /** Rebalances are delivered only inside `consume`. */
  private async poll(consumer: KafkaConsumer, listener: ShardListener): Promise<void> {
    while (!this.isLeaving) {
      try {
        await called((done) => consumer.consume(1, (error) => done(error)));
      } catch (error) {
        listener.onTrouble(this.faultOf(error));
        await sleep(POLL_MS);
      }
    }
  }

  private async rebalance(
    consumer: CooperativeConsumer,
    listener: ShardListener,
    event: LibrdKafkaError,
    partitions: TopicPartition[],
  ): Promise<void> {
    const shards = partitions.map((entry) => entry.partition);
    try {
      if (event.code === ERRORS.ERR__ASSIGN_PARTITIONS) {
        consumer.incrementalAssign(partitions.map((entry) => ({ ...entry, offset: OFFSET_END })));
        if (this.isLeaving) return;
        if (partitions.length > 0) consumer.pause(partitions);
        listener.onAssigned(shards);
      } else {
        // While leaving, the shards are given up already, and `assignmentLost` would crash on a closed client.
        if (!this.isLeaving) await listener.onRevoked(shards, consumer.assignmentLost());
        consumer.incrementalUnassign(partitions);
      }
    } catch (error) {
      if (!this.isLeaving) listener.onTrouble(this.faultOf(error));
    }
  }

  private faultOf(error: unknown): Fault {
    const { groupId, kafka } = this.options;
    const doing = `take part in the consumer group ${groupId}`;
    const cure = CURES.get(asKafkaError(error).code);
    return cure
      ? new Fault('broker_unreachable', `Could not ${doing}: ${messageOf(error)}. ${cure}`)
      : kafkaFault(doing, error, kafka);
  }
}
