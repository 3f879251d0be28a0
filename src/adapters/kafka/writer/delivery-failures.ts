import { setImmediate as nextTurn } from 'node:timers/promises';
import type { LibrdKafkaError } from '@confluentinc/kafka-javascript';
import { Fault, messageOf } from '../../../core/fault';
import type { CommitOutcome, OutgoingRecord } from '../../../ports/writer';
import type { KafkaSettings } from '../../../settings/settings';
import { ERRORS, isDenied, kafkaFault } from '../errors';
import { keyOf } from '../partition-lists';
import { type ProduceRounds, RECORD_OVERHEAD_BYTES, sizeOf } from './produce-rounds';

const TOO_LARGE: readonly number[] = [ERRORS.ERR_MSG_SIZE_TOO_LARGE, ERRORS.ERR_RECORD_LIST_TOO_LARGE];
const MISSING = 'Create the topic, or grant Create on it.';
const TIMESTAMP =
  "Widen the topic's message.timestamp.before.max.ms and message.timestamp.after.max.ms, or set row_timestamp to write_time.";
const COMPACTED = 'If the topic is compacted, set its cleanup.policy to delete.';
const CURES = new Map<number, string>([
  ...TOO_LARGE.map((code) => [code, 'Raise max.message.bytes of that topic.'] as const),
  [ERRORS.ERR_TOPIC_AUTHORIZATION_FAILED, 'Grant the Kafka user Write on that topic.'],
  [ERRORS.ERR_UNKNOWN_TOPIC_OR_PART, MISSING],
  [ERRORS.ERR__UNKNOWN_TOPIC, MISSING],
  [ERRORS.ERR__UNKNOWN_PARTITION, MISSING],
  [ERRORS.ERR_TOPIC_EXCEPTION, 'Give it a legal name with topic_rename_format.'],
  [ERRORS.ERR_INVALID_TIMESTAMP, TIMESTAMP],
  [ERRORS.ERR_INVALID_RECORD, COMPACTED],
]);

/** The records of one partition that failed for one reason. */
export interface DeliveryFailure {
  readonly error: LibrdKafkaError;
  readonly topic: string;
  readonly partition: number;
  count: number;
  valueBytes: number;
}

/** Collects what a producer could not deliver in one attempt. */
export class DeliveryFailures {
  private readonly byPartition = new Map<string, DeliveryFailure>();
  private reports = 0;

  get all(): DeliveryFailure[] {
    return [...this.byPartition.values()];
  }

  /** Once one batch fails the rest are purged, so a failure with a cure is the one to keep. */
  note(error: LibrdKafkaError, topic: string, partition: number, valueBytes: number): void {
    this.reports++;
    const key = keyOf({ topic, partition });
    const known = this.byPartition.get(key);
    if (!known || (!isRefusal(known.error) && isRefusal(error))) {
      this.byPartition.set(key, { error, topic, partition, count: 1, valueBytes });
    } else if (known.error.code === error.code) {
      known.count++;
      known.valueBytes += valueBytes;
    }
  }

  includes(record: OutgoingRecord): boolean {
    return this.byPartition.has(keyOf(record));
  }

  /** The binding hands over reports through the event loop, a hundred a turn, so they trail the call that saw them. */
  async arrival(): Promise<void> {
    let seen: number;
    do {
      seen = this.reports;
      for (let turn = 0; turn < 2; turn++) await nextTurn();
    } while (seen !== this.reports);
  }

  /** Gives whether smaller batches are worth another attempt. */
  shrinkBatches(rounds: ProduceRounds): boolean {
    const bytesByTopic = new Map<string, number>();
    for (const { topic, count, valueBytes } of this.all.filter(isBatchTooLarge)) {
      bytesByTopic.set(topic, valueBytes + count * RECORD_OVERHEAD_BYTES);
    }
    return [...bytesByTopic].filter(([topic, bytes]) => rounds.shrink(topic, bytes)).length > 0;
  }

  clear(): void {
    this.byPartition.clear();
  }
}

/** Whether trying again is of no use until somebody changes something. */
export function isRefusal(error: Pick<LibrdKafkaError, 'code'>): boolean {
  return CURES.has(error.code);
}

/** Whether the records were refused only for having been sent together. */
function isBatchTooLarge({ error, count }: DeliveryFailure): boolean {
  return TOO_LARGE.includes(error.code) && count > 1;
}

function refusalOf(error: LibrdKafkaError, what: string, cure = CURES.get(error.code)): Fault {
  const code = isDenied(error) ? 'not_authorized' : 'output_refused';
  return new Fault(code, `Kafka refused ${what}: ${messageOf(error).replace(/\.$/, '')}. ${cure}`, error);
}

/** `cause` is the transaction's error, where there is one. */
function explain(failure: DeliveryFailure, cause: LibrdKafkaError | undefined, sent: readonly OutgoingRecord[]): Fault {
  const { error, topic, partition, valueBytes } = failure;
  const records = sent.filter((record) => record.topic === topic && record.partition === partition);
  if (TOO_LARGE.includes(error.code)) {
    const alike = records.filter(({ value }) => value.length === valueBytes);
    const bytes = alike.reduce((most, record) => Math.max(most, sizeOf(record)), valueBytes);
    const cure =
      `Raise max.message.bytes of that topic to ${bytes + RECORD_OVERHEAD_BYTES} or more. ` +
      'Rows also get smaller with operations or excluded_field_names.';
    return refusalOf(error, `a record of ${bytes} bytes for ${topic}`, cure);
  }
  if (error.code === ERRORS.ERR_INVALID_RECORD) {
    // librdkafka gives this code to any refusal that concerns several records. Only the transaction keeps the broker's.
    if (cause?.code === ERRORS.ERR_INVALID_TIMESTAMP) return refusalOf(cause, `a record for ${topic}`);
    const mayBeTimestamp = failure.count > 1 && cause?.code !== ERRORS.ERR_INVALID_RECORD;
    const cures = [
      ...(mayBeTimestamp ? [`The usual cause is a timestamp out of range. ${TIMESTAMP}`] : []),
      ...(records.some(({ key }) => key === null) ? [COMPACTED] : []),
    ];
    return refusalOf(error, `a record for ${topic}`, cures.join(' ') || "The broker's log says which check it failed.");
  }
  return refusalOf(error, `a record for ${topic}`);
}

export function topicsOf(records: readonly OutgoingRecord[]): string[] {
  return [...new Set(records.map(({ topic }) => topic))];
}

/** For a commit that certainly failed. */
export function failedOutcome(
  failures: DeliveryFailures,
  transactionError: LibrdKafkaError | undefined,
  records: readonly OutgoingRecord[],
  checkpoints: readonly OutgoingRecord[],
): CommitOutcome {
  const cause = transactionError ?? failures.all[0].error;
  const refusals = failures.all.filter(({ error }) => isRefusal(error));
  const failure = refusals.find((each) => !isBatchTooLarge(each));
  if (failure) return { kind: 'refused', fault: explain(failure, transactionError, [...records, ...checkpoints]) };
  if (refusals.length === 0 && isRefusal(cause)) {
    const topics = topicsOf(records.length > 0 ? records : checkpoints).slice(0, 5);
    return { kind: 'refused', fault: refusalOf(cause, `the records for ${topics.join(' or ')}`) };
  }
  const message = `A commit failed: ${messageOf(cause)}. If this goes on, check that the brokers and their replicas are well.`;
  return { kind: 'aborted', fault: new Fault('broker_unreachable', message, cause) };
}

export function startFault(transactionalId: string | undefined, error: unknown, kafka: KafkaSettings): Fault {
  const fault = kafkaFault(`start transactions as ${transactionalId}`, error, kafka);
  return isDenied(error)
    ? new Fault(fault.code, `${fault.message} Or set PROCESSING_GUARANTEE=at_least_once.`, error)
    : fault;
}
