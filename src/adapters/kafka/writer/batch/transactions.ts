import type { Api } from '../../connection/kafka-socket';
import { asKafkaError, ERRORS } from '../../errors';
import { TRANSACTION_TIMEOUT_MS } from '../limits';
import { isPassing, isUnanswered, type Patience } from './patience';
import {
  ADD_PARTITIONS,
  addPartitionsRequest,
  brokerError,
  type ByPartition,
  END_TRANSACTION,
  endTransactionRequest,
  INIT_PRODUCER_ID,
  initProducerIdRequest,
  type PartitionError,
  type ProducerIdentity,
  Response,
} from './protocol';
import type { Routes } from './routes';

/** Sequence numbers go round after this many. */
const SEQUENCES = 2 ** 31;
const THROTTLE_BYTES = 4;

/** Talks to the coordinator of one transactional id. Its methods throw the broker's error, or that of the connection. */
export class Transactions {
  producer: ProducerIdentity;
  /** Whether the coordinator has a transaction of this producer, as far as its answers tell. */
  state: 'none' | 'open' | 'unknown' = 'none';
  /**
   * A request went unanswered, or a batch was refused. The first may still arrive, in the next transaction, and the
   * second has left a gap in the sequence numbers. A new epoch ends both.
   */
  needsNewEpoch = true;
  private readonly sequences: ByPartition<number> = new Map();

  constructor(
    transactionalId: string,
    private readonly routes: Routes,
    private readonly patience: Patience,
  ) {
    this.producer = { transactionalId, id: -1, epoch: -1 };
  }

  /** The first fences the earlier writers, and aborts what they left open. */
  async takeNewEpoch(): Promise<void> {
    const request = initProducerIdRequest(this.producer, TRANSACTION_TIMEOUT_MS);
    const response = await this.ask(INIT_PRODUCER_ID, request, withoutError);
    this.producer = { ...this.producer, id: response.int64(), epoch: response.int16() };
    this.sequences.clear();
    this.needsNewEpoch = false;
  }

  /** Gives the first of `count` sequence numbers. */
  takeSequences(topic: string, partition: number, count: number): number {
    let own = this.sequences.get(topic);
    if (!own) this.sequences.set(topic, (own = []));
    const first = own[partition] ?? 0;
    own[partition] = (first + count) % SEQUENCES;
    return first;
  }

  /** It takes all the partitions or none. `onErrors` is told which ones were at fault. */
  async begin(partitions: ByPartition<unknown>, onErrors: (errors: readonly PartitionError[]) => void): Promise<void> {
    const { request, count } = addPartitionsRequest(this.producer, partitions);
    const read = (response: Response): void => {
      const all = response.partitionErrors(0, count);
      const errors = all.filter(({ code }) => code !== ERRORS.ERR_OPERATION_NOT_ATTEMPTED);
      if (all.length === 0) return;
      onErrors(errors);
      throw brokerError((errors.find(({ code }) => !isPassing(code)) ?? errors.at(0) ?? all[0]).code);
    };
    await this.ask(ADD_PARTITIONS, request, read, (error) => {
      // A coordinator that has lost its place may have stored the partitions all the same.
      if (isUnanswered(error) || hasMoved(error)) this.state = 'unknown';
    });
    this.state = 'open';
  }

  /** A repeat of the same request is harmless, so an unanswered one is sent again. */
  async end(commits: boolean): Promise<void> {
    await this.ask(END_TRANSACTION, endTransactionRequest(this.producer, commits), withoutError);
    this.state = 'none';
  }

  private ask<T>(
    api: Api,
    request: Buffer,
    read: (response: Response) => T,
    onFailure?: (error: unknown) => void,
  ): Promise<T> {
    return this.patience.run(async () => {
      const link = await this.routes.toCoordinator(this.producer.transactionalId);
      try {
        return read(new Response(await link.exchange(api, request)).skip(THROTTLE_BYTES));
      } catch (error) {
        if (isUnanswered(error)) this.needsNewEpoch = true;
        if (isUnanswered(error) || hasMoved(error)) this.routes.forgetCoordinator();
        onFailure?.(error);
        throw error;
      }
    });
  }
}

function hasMoved(error: unknown): boolean {
  const { code } = asKafkaError(error);
  return code === ERRORS.ERR_NOT_COORDINATOR || code === ERRORS.ERR_COORDINATOR_NOT_AVAILABLE;
}

function withoutError(response: Response): Response {
  const code = response.int16();
  if (code !== ERRORS.ERR_NO_ERROR) throw brokerError(code);
  return response;
}
