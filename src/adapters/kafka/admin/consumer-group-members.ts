import type { ConsumerGroupMember } from '../../../ports/cluster';
import { retry } from '../../../ports/retry';
import type { KafkaSettings } from '../../../settings/settings';
import { systemClock } from '../../system-clock';
import { CALL_TIMEOUT_MS } from '../client';
import { asKafkaError, ERRORS, kafkaFault } from '../errors';
import { memberOf } from '../member-id';
import { parserOf, SocketLink } from '../connection/socket-link';
import type { Api } from '../connection/kafka-socket';
import { platformatic, type Library } from '../connection/platformatic';

/** These are the first versions with compact fields, from Kafka 2.4. */
const FIND_COORDINATOR: Api = { name: 'FindCoordinator', key: 10, version: 3, timeoutMs: CALL_TIMEOUT_MS };
const DESCRIBE_GROUPS: Api = { name: 'DescribeGroups', key: 15, version: 5, timeoutMs: CALL_TIMEOUT_MS };
const KEY_IS_CONSUMER_GROUP = 0;
const COORDINATOR_IS_MOVING: readonly number[] = [
  ERRORS.ERR_COORDINATOR_LOAD_IN_PROGRESS,
  ERRORS.ERR_COORDINATOR_NOT_AVAILABLE,
  ERRORS.ERR_NOT_COORDINATOR,
];
const RETRY_PAUSE_MS = 250;

function refusal(code: number): Error {
  const name = Object.entries(ERRORS).find(([, value]) => value === code)?.[0] ?? `error ${code}`;
  return Object.assign(new Error(`the broker answered ${name.replace(/^ERR_/, '')}`), { code });
}

/** The library has no parser for a version this old. */
function parseCoordinator(reader: Library.Reader): { code: number; address: string } {
  reader.readInt32(); // Throttle time.
  const code = reader.readInt16();
  reader.readNullableString(); // The error's message.
  reader.readInt32(); // The broker's id.
  return { code, address: `${reader.readString()}:${reader.readInt32()}` };
}

/** Reads the consumer protocol's assignment, which is empty during a rebalance. */
function shardsIn(assignment: Buffer): number[] {
  if (assignment.length === 0) return [];
  const reader = platformatic().Reader.from(assignment);
  reader.readInt16(); // Version.
  const readTopic = (): number[] => {
    reader.readString(false);
    return reader.readArray(() => reader.readInt32(), false, false);
  };
  return reader.readArray(readTopic, false, false).flat();
}

async function askOnce(groupId: string, kafka: KafkaSettings): Promise<ConsumerGroupMember[]> {
  const links = kafka.brokers.map((address) => new SocketLink(address, kafka));
  try {
    const find = (): Library.Writer =>
      platformatic().Writer.create().appendString(groupId).appendInt8(KEY_IS_CONSUMER_GROUP).appendTaggedFields();
    const found = await Promise.any(links.map((link) => link.call(FIND_COORDINATOR, find(), parseCoordinator)));
    if (found.code !== 0) throw refusal(found.code);
    const coordinator = new SocketLink(found.address, kafka);
    links.push(coordinator);
    const api = platformatic().describeGroupsV5;
    const { groups } = await coordinator.call(DESCRIBE_GROUPS, api.createRequest([groupId], false), parserOf(api));
    const [{ errorCode, protocolType, members }] = groups;
    if (errorCode !== 0 && errorCode !== ERRORS.ERR_GROUP_ID_NOT_FOUND) throw refusal(errorCode);
    return members.map((member) =>
      memberOf(member, protocolType === 'consumer' ? shardsIn(member.memberAssignment) : []),
    );
  } catch (error) {
    throw error instanceof AggregateError ? error.errors[0] : error;
  } finally {
    for (const link of links) link.hangUp();
  }
}

/** It asks over a connection of its own: the binding's `describeGroups` segfaults on any answer with an error. */
export function consumerGroupMembers(groupId: string, kafka: KafkaSettings): Promise<ConsumerGroupMember[]> {
  const deadlineMs = performance.now() + CALL_TIMEOUT_MS;
  const whileMoving = (error: unknown): number | undefined =>
    COORDINATOR_IS_MOVING.includes(asKafkaError(error).code) && performance.now() < deadlineMs
      ? RETRY_PAUSE_MS
      : undefined;
  return retry(whileMoving, systemClock, () => askOnce(groupId, kafka)).catch((error: unknown) => {
    throw kafkaFault(`describe the consumer group ${groupId}`, error, kafka);
  });
}
