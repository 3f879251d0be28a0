import type { LibrdKafkaError } from '@confluentinc/kafka-javascript';
import { platformatic } from '../../connection/platformatic';
import { RequestBytes } from '../../connection/request-bytes';
import type { Api } from '../../connection/kafka-socket';

// These are the transactions in which the client adds the partitions.

/** How long a broker may wait for its replicas. */
export const PRODUCE_TIMEOUT_MS = 10_000;
export const PRODUCE: Api = {
  name: 'Produce',
  key: 0,
  version: 7,
  timeoutMs: PRODUCE_TIMEOUT_MS + 2000,
  isPlain: true,
};
export const FIND_COORDINATOR: Api = { name: 'FindCoordinator', key: 10, version: 2, timeoutMs: 5000, isPlain: true };
export const INIT_PRODUCER_ID: Api = { name: 'InitProducerId', key: 22, version: 3, timeoutMs: 8000 };
export const ADD_PARTITIONS: Api = { name: 'AddPartitionsToTxn', key: 24, version: 1, timeoutMs: 8000, isPlain: true };
export const END_TRANSACTION: Api = { name: 'EndTxn', key: 26, version: 1, timeoutMs: 8000, isPlain: true };

const TRANSACTION_KEY = 1;
const MOST_FIXED_BYTES = 40;

/** Who writes. Only the newest epoch of a transactional id may. */
export interface ProducerIdentity {
  readonly transactionalId: string;
  readonly id: number;
  readonly epoch: number;
}

/** By topic, and then by partition with holes. */
export type ByPartition<T> = Map<string, T[]>;

export interface PartitionError {
  readonly topic: string;
  readonly partition: number;
  readonly code: number;
}

/** In the form that librdkafka gives it, so that both writers explain it alike. */
export function brokerError(code: number): LibrdKafkaError {
  const { protocolErrors, protocolErrorsCodesById } = platformatic();
  const message = protocolErrors[protocolErrorsCodesById[code]]?.message ?? `Error ${code}`;
  return { code, errno: code, origin: 'kafka', message: `Broker: ${message.replace(/\.$/, '')}` };
}

/** Reads the body of a response. It throws if that is cut short. */
export class Response {
  private at = 0;

  constructor(private readonly bytes: Buffer) {}

  skip(byteCount: number): this {
    this.at += byteCount;
    return this;
  }

  int16(): number {
    return this.bytes.readInt16BE((this.at += 2) - 2);
  }

  int32(): number {
    return this.bytes.readInt32BE((this.at += 4) - 4);
  }

  int64(): number {
    return this.int32() * 2 ** 32 + (this.int32() >>> 0);
  }

  text(): string {
    const length = Math.max(0, this.int16());
    return this.bytes.toString('utf8', this.at, (this.at += length));
  }

  /** Reads a list of topics with their partitions, each of which has `restBytes` after its error code. */
  partitionErrors(restBytes: number, expectedCount: number): PartitionError[] {
    const errors: PartitionError[] = [];
    let count = 0;
    for (let topics = this.int32(); topics > 0; topics--) {
      const nameLength = this.int16();
      const nameAt = (this.at += nameLength) - nameLength;
      for (let partitions = this.int32(); partitions > 0; partitions--, count++) {
        const partition = this.int32();
        const code = this.int16();
        if (code !== 0)
          errors.push({ topic: this.bytes.toString('utf8', nameAt, nameAt + nameLength), partition, code });
        this.skip(restBytes);
      }
    }
    // Silence about a partition must not pass for success.
    if (count !== expectedCount) throw new Error(`the broker answered for ${count} of ${expectedCount} partitions`);
    return errors;
  }
}

function startedBy({ transactionalId, id, epoch }: ProducerIdentity, moreBytes: number): RequestBytes {
  const out = new RequestBytes(MOST_FIXED_BYTES + 3 * transactionalId.length + moreBytes);
  out.text(transactionalId);
  out.int64(id);
  out.int16(epoch);
  return out;
}

export function findCoordinatorRequest(transactionalId: string): Buffer {
  const out = new RequestBytes(MOST_FIXED_BYTES + 3 * transactionalId.length);
  out.text(transactionalId);
  out.byte(TRANSACTION_KEY);
  return out.written();
}

/** With an id and epoch of -1 it fences whoever has the transactional id. With its own, it fails if it is fenced. */
export function initProducerIdRequest({ transactionalId, id, epoch }: ProducerIdentity, timeoutMs: number): Buffer {
  const name = Buffer.from(transactionalId);
  const out = new RequestBytes(MOST_FIXED_BYTES + name.length);
  out.length(name.length);
  out.at += name.copy(out.bytes, out.at);
  out.int32(timeoutMs);
  out.int64(id);
  out.int16(epoch);
  out.noTags();
  return out.written();
}

export function addPartitionsRequest(
  producer: ProducerIdentity,
  partitions: ByPartition<unknown>,
): { request: Buffer; count: number } {
  let [bytes, count] = [0, 0];
  for (const [topic, own] of partitions) bytes += 6 + topic.length + 4 * own.length;
  const out = startedBy(producer, bytes);
  out.int32(partitions.size);
  for (const [topic, own] of partitions) {
    out.text(topic);
    const countAt = (out.at += 4) - 4;
    own.forEach((_, partition) => out.int32(partition));
    const ownCount = (out.at - countAt - 4) / 4;
    out.view.setInt32(countAt, ownCount);
    count += ownCount;
  }
  return { request: out.written(), count };
}

export function endTransactionRequest(producer: ProducerIdentity, commits: boolean): Buffer {
  const out = startedBy(producer, 0);
  out.byte(Number(commits));
  return out.written();
}
