import assert from 'node:assert/strict';
import { type Library, platformatic } from '../../src/adapters/kafka/connection/platformatic';
import { ERRORS } from '../../src/adapters/kafka/errors';
import type { Entry, FakeKafka, Transaction } from './fake-kafka';

const { Reader, Writer, readRecordsBatch } = platformatic() as unknown as typeof Library;

interface Producer {
  readonly id: number;
  epoch: number;
  /** The epoch whose owner asked for the present one, and may ask again. */
  renewedEpoch: number;
  transaction?: Transaction;
  /** Of each partition's last batch in this epoch. */
  readonly sequences: Map<Entry[], { first: number; next: number }>;
}

type Batch = { topic: string; partition: number; batch?: Library.RecordsBatch };

/** Answers a transactional producer's requests by Kafka's rules. It reads them with another codec than ours. */
export class FakeBroker {
  private readonly producers = new Map<string, Producer>();

  constructor(private readonly kafka: FakeKafka) {}

  /** `failure` may give a code for the whole request, or for one partition, which is then not carried out. */
  answer(apiName: string, request: Buffer, failure: () => number | undefined): Buffer {
    const [reader, out] = [Reader.from(request), Writer.create()];
    const name = reader.readString(apiName === 'InitProducerId');
    if (apiName !== 'Produce') out.appendInt32(0);
    if (apiName === 'FindCoordinator') {
      out.appendInt16(0).appendString(null, false).appendInt32(1).appendString('broker-1', false).appendInt32(9092);
    } else if (apiName === 'InitProducerId') {
      const epoch = reader.skip(12).readInt16();
      const code = failure() ?? this.takeEpoch(name, epoch);
      const producer = this.producers.get(name);
      out.appendInt16(code).appendInt64(BigInt(producer?.id ?? -1));
      out.appendInt16(producer?.epoch ?? -1);
    } else if (apiName === 'AddPartitionsToTxn') {
      const epoch = reader.skip(8).readInt16();
      const partitions = readPartitions(reader, false);
      const code = failure() ?? this.addPartitions(name, epoch, partitions);
      writeCodes(out, partitions, () => code, 0);
    } else if (apiName === 'Produce') {
      writeCodes(out, readPartitions(reader.skip(6), true), (each) => failure() ?? this.append(name, each), 24);
    } else {
      const [epoch, commits] = [reader.skip(8).readInt16(), reader.readBoolean()];
      out.appendInt16(failure() ?? this.end(name, epoch, commits ? 'committed' : 'aborted'));
    }
    return out.buffer;
  }

  private takeEpoch(name: string, epoch: number): number {
    const producer = this.producers.get(name) ?? {
      id: this.producers.size,
      epoch,
      renewedEpoch: -1,
      sequences: new Map(),
    };
    this.producers.set(name, producer);
    if (epoch >= 0 && epoch === producer.renewedEpoch) return 0;
    if (epoch >= 0 && producer.epoch !== epoch) return ERRORS.ERR_INVALID_PRODUCER_EPOCH;
    if (producer.transaction) this.kafka.end(producer.transaction, 'aborted');
    Object.assign(producer, { epoch: producer.epoch + 1, renewedEpoch: epoch, transaction: undefined });
    producer.sequences.clear();
    return 0;
  }

  private addPartitions(name: string, epoch: number, partitions: readonly Batch[]): number {
    const producer = this.producers.get(name)!;
    if (producer.epoch !== epoch) return ERRORS.ERR_INVALID_PRODUCER_EPOCH;
    if (producer.transaction?.state !== 'open') producer.transaction = { state: 'open', logs: new Set() };
    for (const { topic, partition } of partitions) producer.transaction.logs.add(this.logOf(topic, partition));
    return 0;
  }

  private append(name: string, { topic, partition, batch }: Batch): number {
    const { kafka } = this;
    const [producer, log] = [this.producers.get(name)!, this.logOf(topic, partition)];
    const { producerEpoch, firstSequence, firstTimestamp, records } = batch!;
    if (producer.epoch !== producerEpoch) return ERRORS.ERR_INVALID_PRODUCER_EPOCH;
    const last = producer.sequences.get(log);
    if (last?.first === firstSequence) return 0;
    if ((last?.next ?? 0) !== firstSequence) return ERRORS.ERR_OUT_OF_ORDER_SEQUENCE_NUMBER;
    const { transaction } = producer;
    if (transaction?.state !== 'open' || !transaction.logs.has(log)) return ERRORS.ERR_INVALID_TXN_STATE;
    if ((kafka.refusedUntilMs.get(topic) ?? 0) > kafka.time.nowMs()) return ERRORS.ERR_INVALID_RECORD;
    producer.sequences.set(log, { first: firstSequence, next: firstSequence + records.length });
    for (const { key, value, timestampDelta, headers } of records) {
      kafka.append(transaction, {
        ...{ topic, partition, key, value: value ?? Buffer.alloc(0), isTombstone: value === null },
        timestampMs: Number(firstTimestamp + timestampDelta),
        headers: headers.length > 0 ? headers.map(([name, value]) => ({ name: String(name), value })) : undefined,
      });
    }
    return 0;
  }

  private end(name: string, epoch: number, state: 'committed' | 'aborted'): number {
    const producer = this.producers.get(name)!;
    if (producer.epoch !== epoch) return ERRORS.ERR_INVALID_PRODUCER_EPOCH;
    if (producer.transaction) this.kafka.end(producer.transaction, state);
    return producer.transaction?.state === state ? 0 : ERRORS.ERR_INVALID_TXN_STATE;
  }

  private logOf(topic: string, partition: number): Entry[] {
    const log = this.kafka.topics.get(topic)?.logs[partition];
    assert(log, `${topic}[${partition}] does not exist`);
    return log;
  }
}

function readPartitions(reader: Library.Reader, hasBatches: boolean): Batch[] {
  const partitions: Batch[] = [];
  for (let topics = reader.readInt32(); topics > 0; topics--) {
    const topic = reader.readString(false);
    for (let count = reader.readInt32(); count > 0; count--) {
      const partition = reader.readInt32();
      const batch = hasBatches ? readRecordsBatch(Reader.from(reader.readBytes(false))) : undefined;
      partitions.push({ topic, partition, batch });
    }
  }
  return partitions;
}

function writeCodes(out: Library.Writer, all: readonly Batch[], codeOf: (each: Batch) => number, restBytes: number) {
  out.appendInt32(all.length);
  for (const each of all) {
    out.appendString(each.topic, false).appendInt32(1).appendInt32(each.partition).appendInt16(codeOf(each));
    if (restBytes > 0) out.append(Buffer.alloc(restBytes));
  }
}
