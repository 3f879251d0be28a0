import {
  Producer,
  type DeliveryReport,
  type LibrdKafkaError,
  type MessageHeader,
} from '@confluentinc/kafka-javascript';
import type { Log } from '../../../ports/observer';
import type { CommitOutcome, OutgoingRecord, ShardWriter } from '../../../ports/writer';
import { retry } from '../../../ports/retry';
import type { KafkaSettings } from '../../../settings/settings';
import { systemClock } from '../../system-clock';
import { called, CALL_TIMEOUT_MS, connect, disconnect } from '../client';
import { clientConfig, QUICK_RECOVERY } from '../client-config';
import { DeliveryFailures, failedOutcome, startFault, topicsOf } from './delivery-failures';
import { asKafkaError, ERRORS, kafkaFault } from '../errors';
import { SETTLING_LIMIT_MS, TRANSACTION_TIMEOUT_MS } from './limits';
import { ProduceRounds } from './produce-rounds';

// This is set high, so that only the broker's own limit refuses a record.
const MAX_RECORD_BYTES = 100 * 1024 * 1024;
// The binding sends an empty buffer as null unless it has an address.
const NO_BYTES = Buffer.allocUnsafeSlow(128).subarray(0, 0);

export interface WriterOptions {
  readonly kafka: KafkaSettings;
  readonly clientId: string;
  /** There is none under `at_least_once`. */
  readonly transactionalId: string | undefined;
  readonly log: Log;
}

function addressed(bytes: Buffer): Buffer {
  return bytes.length === 0 ? NO_BYTES : bytes;
}

function headersOf(record: OutgoingRecord): MessageHeader[] | undefined {
  return record.headers?.map(({ name, value }) => ({ [name]: value ?? NO_BYTES }));
}

export class LibrdkafkaWriter implements ShardWriter {
  private readonly failures = new DeliveryFailures();
  private readonly rounds = new ProduceRounds();
  private readonly writableTopics = new Set<string>();
  private underWay: Promise<unknown> = Promise.resolve();
  private closing: Promise<void> | undefined;

  private constructor(
    private readonly producer: Producer,
    private readonly options: WriterOptions,
  ) {
    producer.on('delivery-report', (error: LibrdKafkaError | null, report: DeliveryReport) => {
      if (error) this.failures.note(error, report.topic, report.partition, report.size);
    });
  }

  static async open(options: WriterOptions): Promise<LibrdkafkaWriter> {
    const { kafka, transactionalId } = options;
    const producer = new Producer({
      'linger.ms': 50,
      'retry.backoff.ms': 10,
      ...QUICK_RECOVERY,
      // A deleted output would otherwise hold up its whole shard for 30 s.
      'topic.metadata.propagation.max.ms': 3000,
      // A topic once found missing or forbidden is refused locally until this refresh.
      'topic.metadata.refresh.interval.ms': 10_000,
      'message.max.bytes': MAX_RECORD_BYTES,
      'client.id': options.clientId,
      ...clientConfig(kafka),
      // The pipeline bounds what it hands over.
      'queue.buffering.max.messages': 0,
      'queue.buffering.max.kbytes': 2_147_483_647,
      'allow.auto.create.topics': false,
      'enable.idempotence': true,
      'delivery.report.only.error': true,
      dr_cb: true,
      ...(transactionalId === undefined
        ? { 'message.timeout.ms': TRANSACTION_TIMEOUT_MS }
        : { 'transactional.id': transactionalId, 'transaction.timeout.ms': TRANSACTION_TIMEOUT_MS }),
    });
    await connect(producer, kafka, options.log);
    try {
      if (transactionalId !== undefined) await called((done) => producer.initTransactions(CALL_TIMEOUT_MS, done));
    } catch (error) {
      await disconnect(producer);
      throw startFault(transactionalId, error, kafka);
    }
    return new LibrdkafkaWriter(producer, options);
  }

  commit(records: readonly OutgoingRecord[], checkpoints: readonly OutgoingRecord[]): Promise<CommitOutcome> {
    const outcome = (
      this.options.transactionalId === undefined
        ? this.writeInTurn(records, checkpoints)
        : this.transact(records, checkpoints)
    ).catch((error: unknown): CommitOutcome => ({
      kind: 'lost',
      fault: kafkaFault('commit', error, this.options.kafka),
    }));
    this.underWay = outcome;
    return outcome;
  }

  close(): Promise<void> {
    this.closing ??= this.underWay.then(() => disconnect(this.producer));
    return this.closing;
  }

  private async transact(
    records: readonly OutgoingRecord[],
    checkpoints: readonly OutgoingRecord[],
  ): Promise<CommitOutcome> {
    const all = [...checkpoints, ...records];
    const topics = topicsOf(all);
    for (let hasShrunk = false; ;) {
      // One forbidden topic keeps all partitions out of the transaction, and aborting one that the broker never saw
      // is fatal. So before a topic's first records, the checkpoints go ahead alone.
      const parts =
        records.length > 0 && topics.some((topic) => !this.writableTopics.has(topic)) ? [checkpoints, records] : [all];
      const cause = await this.tryTransaction(parts.flatMap((part) => this.rounds.cut(part)));
      if (!cause) break;
      await this.untilSettled((done) => this.producer.abortTransaction(CALL_TIMEOUT_MS, done));
      await this.failures.arrival();
      // A refused batch leaves a gap in the sequence numbers, which costs the next transaction an abort as well.
      const isAftermath: boolean = hasShrunk;
      hasShrunk = this.mayRetrySmaller();
      if (hasShrunk) continue;
      const outcome = failedOutcome(this.failures, cause, records, checkpoints);
      if (!isAftermath || outcome.kind !== 'aborted' || this.closing) return outcome;
    }
    for (const topic of topics) this.writableTopics.add(topic);
    return { kind: 'committed' };
  }

  /** Gives the reason if the transaction has to be aborted. */
  private async tryTransaction(rounds: readonly (readonly OutgoingRecord[])[]): Promise<LibrdKafkaError | undefined> {
    this.failures.clear();
    await called((done) => this.producer.beginTransaction(done));
    try {
      for (const [index, round] of rounds.entries()) {
        if (index > 0) await this.flush();
        this.produce(round);
      }
    } catch (error) {
      if (asKafkaError(error).code === ERRORS.ERR__TIMED_OUT) throw error;
      // A record refused here never joined the transaction, which would commit without it.
      return asKafkaError(error);
    }
    try {
      await this.untilSettled((done) => this.producer.commitTransaction(CALL_TIMEOUT_MS, done));
      return undefined;
    } catch (error) {
      if (asKafkaError(error).isTxnRequiresAbort) return asKafkaError(error);
      throw error;
    }
  }

  private async writeInTurn(
    records: readonly OutgoingRecord[],
    checkpoints: readonly OutgoingRecord[],
  ): Promise<CommitOutcome> {
    for (const part of [records, checkpoints]) {
      let rounds = this.rounds.cut(part);
      for (let round = rounds.shift(); round; round = rounds.shift()) {
        const isSent = await this.tryRound(round);
        if (this.failures.all.length === 0) continue;
        if (!isSent || !this.mayRetrySmaller()) return failedOutcome(this.failures, undefined, records, checkpoints);
        // The other partitions have their records, and would get them twice.
        rounds = this.rounds.cut([...round.filter((record) => this.failures.includes(record)), ...rounds.flat()]);
      }
    }
    return { kind: 'committed' };
  }

  /** Gives whether the client took every record. */
  private async tryRound(records: readonly OutgoingRecord[]): Promise<boolean> {
    let isSent = true;
    this.failures.clear();
    try {
      this.produce(records);
    } catch (error) {
      if (asKafkaError(error).code === ERRORS.ERR__FATAL) throw error;
      isSent = false;
    }
    await this.flush();
    await this.failures.arrival();
    return isSent;
  }

  private flush(): Promise<void> {
    return this.untilSettled((done) => this.producer.flush(CALL_TIMEOUT_MS, done));
  }

  private produce(records: readonly OutgoingRecord[]): void {
    for (const record of records) {
      const { topic, partition, value, key, timestampMs } = record;
      try {
        this.producer.produce(
          topic,
          partition,
          record.isTombstone ? null : addressed(value),
          key && addressed(key),
          timestampMs,
          undefined,
          headersOf(record),
        );
      } catch (error) {
        this.failures.note(asKafkaError(error), topic, partition, value.length);
        throw error;
      }
    }
  }

  /** A call that timed out may yet succeed, and only repeating it tells. Closing the writer ends this, as does the limit. */
  private untilSettled(call: (done: (error: unknown) => void) => void): Promise<void> {
    const endMs = performance.now() + SETTLING_LIMIT_MS;
    const whileUnsettled = (thrown: unknown): number | undefined => {
      const error = asKafkaError(thrown);
      const isUnsettled = error.isRetriable || error.code === ERRORS.ERR__TIMED_OUT;
      const isOver = this.closing !== undefined || performance.now() > endMs;
      return !isUnsettled || error.isFatal || error.isTxnRequiresAbort || isOver ? undefined : 0;
    };
    return retry(whileUnsettled, systemClock, () => called(call));
  }

  private mayRetrySmaller(): boolean {
    return this.failures.shrinkBatches(this.rounds) && !this.closing;
  }
}
