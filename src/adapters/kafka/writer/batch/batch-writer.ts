import type { Clock } from '../../../../ports/clock';
import type { CommitOutcome, OutgoingRecord, ShardWriter } from '../../../../ports/writer';
import type { KafkaSettings } from '../../../../settings/settings';
import type { Dial, ExchangeLink } from '../../connection/broker-link';
import { returnBytes } from '../../connection/slabs';
import { asKafkaError, ERRORS, kafkaFault } from '../../errors';
import { DeliveryFailures, failedOutcome, isRefusal, startFault } from '../delivery-failures';
import { ProduceRounds } from '../produce-rounds';
import { isPassing, isUnanswered, Patience } from './patience';
import { mostBytesOf, type OutgoingBatch, produceRequest } from './produce-request';
import { brokerError, type ByPartition, type PartitionError, PRODUCE, Response } from './protocol';
import { Routes } from './routes';
import { Transactions } from './transactions';

/** Managed clusters refuse requests of over 8 MB. */
const REQUEST_BYTES = 4 * 1024 * 1024;
/** A partition's offset, append time and log start follow its error code. */
const PRODUCE_REST_BYTES = 24;

export interface BatchWriterOptions {
  readonly kafka: KafkaSettings;
  readonly transactionalId: string;
  readonly dial: Dial<ExchangeLink>;
  readonly clock: Clock;
}

function byPartition(...lists: (readonly OutgoingRecord[])[]): ByPartition<OutgoingRecord[]> {
  const topics: ByPartition<OutgoingRecord[]> = new Map();
  let topic: string | undefined;
  let partitions: OutgoingRecord[][] = [];
  for (const records of lists) {
    for (const record of records) {
      if (record.topic !== topic) topics.set((topic = record.topic), (partitions = topics.get(topic) ?? []));
      (partitions[record.partition] ??= []).push(record);
    }
  }
  return topics;
}

/** Writes a shard's transactions with one request to each broker, and no thread of its own. */
export class BatchWriter implements ShardWriter {
  private readonly routes: Routes;
  private readonly patience: Patience;
  private readonly transactions: Transactions;
  private readonly failures = new DeliveryFailures();
  private readonly rounds = new ProduceRounds();
  private underWay: Promise<unknown> = Promise.resolve();

  private constructor(private readonly options: BatchWriterOptions) {
    this.routes = new Routes(options.kafka.brokers, options.dial);
    this.patience = new Patience(options.clock);
    this.transactions = new Transactions(options.transactionalId, this.routes, this.patience);
  }

  /** Rejects with a `Fault`. */
  static async open(options: BatchWriterOptions): Promise<BatchWriter> {
    const writer = new BatchWriter(options);
    try {
      await writer.transactions.takeNewEpoch();
    } catch (error) {
      await writer.close();
      throw startFault(options.transactionalId, error, options.kafka);
    }
    return writer;
  }

  commit(records: readonly OutgoingRecord[], checkpoints: readonly OutgoingRecord[]): Promise<CommitOutcome> {
    const outcome = this.transact(records, checkpoints).catch((error: unknown): CommitOutcome => ({
      kind: 'lost',
      fault: kafkaFault('commit', error, this.options.kafka),
    }));
    this.underWay = outcome;
    return outcome;
  }

  async close(): Promise<void> {
    this.patience.isClosing = true;
    await this.underWay;
    this.routes.close();
  }

  /** Throws where the outcome is unknown, or the writer is fenced. */
  private async transact(
    records: readonly OutgoingRecord[],
    checkpoints: readonly OutgoingRecord[],
  ): Promise<CommitOutcome> {
    const { transactions, failures } = this;
    const all = byPartition(checkpoints, records);
    if (all.size === 0) return { kind: 'committed' };
    for (;;) {
      if (transactions.needsNewEpoch) await transactions.takeNewEpoch();
      try {
        await this.write(all);
        break;
      } catch (error) {
        if (transactions.state === 'unknown' || (transactions.state === 'none' && !isOfPartitions(error))) throw error;
        if (transactions.state === 'open') {
          // Before Kafka 3.6, only an abort by the next writer makes the partitions refuse a batch that is still on its way.
          if (transactions.needsNewEpoch) throw error;
          transactions.needsNewEpoch = true;
          await transactions.end(false);
        }
        if (failures.shrinkBatches(this.rounds) && !this.patience.isClosing) continue;
        return failedOutcome(failures, asKafkaError(error), records, checkpoints);
      }
    }
    await transactions.end(true);
    return { kind: 'committed' };
  }

  private async write(all: ByPartition<OutgoingRecord[]>): Promise<void> {
    const rounds = this.roundsOf(all);
    const note = (errors: readonly PartitionError[]): void => this.note(errors, rounds[0]);
    this.failures.clear();
    // Kafka can't end a transaction while one of its partitions has no leader, so such a one must not join.
    await this.patience.run(() => this.findLeaders(rounds[0]));
    await this.transactions.begin(all, note);
    const nowMs = this.options.clock.nowMs();
    for (const round of rounds) {
      let left = round.map((batch) => ({
        ...batch,
        firstSequence: this.transactions.takeSequences(batch.topic, batch.partition, batch.records.length),
      }));
      await this.patience.run(async () => {
        const errors = await this.send(await this.findLeaders(left), nowMs);
        if (errors.length === 0) return;
        const failed = new Set(errors.map(({ topic, partition }) => `${partition} ${topic}`));
        left = left.filter(({ topic, partition }) => failed.has(`${partition} ${topic}`));
        this.routes.forget(errors.map(({ topic }) => topic));
        this.fail(errors, left);
      });
    }
    this.failures.clear();
  }

  /** A request takes one batch of a partition. So the first round has every partition, and later ones what is left. */
  private roundsOf(all: ByPartition<OutgoingRecord[]>): OutgoingBatch[][] {
    const rounds: OutgoingBatch[][] = [];
    for (const [topic, partitions] of all) {
      const limitBytes = this.rounds.limitOf(topic);
      partitions.forEach((own, partition) => {
        for (let first = 0, end = 0, round = 0; first < own.length; first = end, round++) {
          let mostBytes = mostBytesOf(own[end++]);
          while (end < own.length && mostBytes + mostBytesOf(own[end]) <= limitBytes)
            mostBytes += mostBytesOf(own[end++]);
          const records = end - first === own.length ? own : own.slice(first, end);
          (rounds[round] ??= []).push({ topic, partition, records, mostBytes, firstSequence: 0 });
        }
      });
    }
    return rounds;
  }

  /** Gives the batches by their leaders' addresses. */
  private async findLeaders(batches: readonly OutgoingBatch[]): Promise<Map<string, OutgoingBatch[]>> {
    const { routes } = this;
    const unknown = batches.filter(({ topic, partition }) => typeof routes.leaderOf(topic, partition) === 'number');
    if (unknown.length > 0) await routes.lookUp([...new Set(unknown.map(({ topic }) => topic))]);
    const byLeader = new Map<string, OutgoingBatch[]>();
    const errors: PartitionError[] = [];
    for (const batch of batches) {
      const leader = routes.leaderOf(batch.topic, batch.partition);
      if (typeof leader === 'number') errors.push({ topic: batch.topic, partition: batch.partition, code: leader });
      else if (!byLeader.get(leader)?.push(batch)) byLeader.set(leader, [batch]);
    }
    if (errors.length === 0) return byLeader;
    routes.forget([]);
    return this.fail(errors, batches);
  }

  /** Gives the batches that were not acknowledged. */
  private async send(byLeader: Map<string, OutgoingBatch[]>, nowMs: number): Promise<PartitionError[]> {
    const sendAll = async ([address, batches]: [string, OutgoingBatch[]]): Promise<PartitionError[]> => {
      let errors: PartitionError[] = [];
      for (let first = 0, end = 0; first < batches.length; first = end) {
        for (let bytes = 0; end < batches.length && bytes < REQUEST_BYTES;) bytes += batches[end++].mostBytes;
        const request = produceRequest(this.transactions.producer, batches.slice(first, end), nowMs);
        try {
          const response = new Response(await this.routes.to(address).exchange(PRODUCE, request));
          errors = errors.concat(response.partitionErrors(PRODUCE_REST_BYTES, end - first));
          returnBytes(request);
        } catch {
          this.transactions.needsNewEpoch = true;
          const code = ERRORS.ERR_NETWORK_EXCEPTION;
          return errors.concat(batches.slice(first).map(({ topic, partition }) => ({ topic, partition, code })));
        }
      }
      return errors;
    };
    return (await Promise.all([...byLeader].map(sendAll))).flat();
  }

  /** Throws the error that another attempt is least likely to cure. */
  private fail(errors: readonly PartitionError[], batches: readonly OutgoingBatch[]): never {
    this.note(errors, batches);
    throw brokerError((errors.find(({ code }) => !isPassing(code)) ?? errors[0]).code);
  }

  /** Only the failures of the last attempt say why the transaction failed. */
  private note(errors: readonly PartitionError[], batches: readonly OutgoingBatch[]): void {
    const refusals = errors.filter(({ code }) => isRefusal({ code }));
    const codes = new Map(refusals.map(({ topic, partition, code }) => [`${partition} ${topic}`, code]));
    this.failures.clear();
    for (const { topic, partition, records } of codes.size > 0 ? batches : []) {
      const code = codes.get(`${partition} ${topic}`);
      if (code !== undefined)
        for (const { value } of records) this.failures.note(brokerError(code), topic, partition, value.length);
    }
  }
}

/** Whether it is some partition that kept a transaction from beginning, and not the producer or its coordinator. */
function isOfPartitions(error: unknown): boolean {
  const failure = asKafkaError(error);
  return !isUnanswered(error) && (isRefusal(failure) || failure.code === ERRORS.ERR_LEADER_NOT_AVAILABLE);
}
