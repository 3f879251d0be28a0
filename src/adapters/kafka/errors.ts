import { CODES, type LibrdKafkaError } from '@confluentinc/kafka-javascript';
import { Fault, messageOf } from '../../core/fault';
import type { KafkaSettings } from '../../settings/settings';

export const ERRORS = CODES.ERRORS;

const DENIED = new Set<number>([
  ERRORS.ERR_TOPIC_AUTHORIZATION_FAILED,
  ERRORS.ERR_GROUP_AUTHORIZATION_FAILED,
  ERRORS.ERR_CLUSTER_AUTHORIZATION_FAILED,
  ERRORS.ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
]);

const FENCED = new Set<number>([ERRORS.ERR__FENCED, ERRORS.ERR_PRODUCER_FENCED, ERRORS.ERR_INVALID_PRODUCER_EPOCH]);

/** The client's errors are not instances of `Error`, and it throws plain ones too. */
export function asKafkaError(error: unknown): LibrdKafkaError {
  if (typeof error === 'object' && error !== null && 'code' in error) return error as LibrdKafkaError;
  return { message: messageOf(error), code: ERRORS.ERR_UNKNOWN, errno: ERRORS.ERR_UNKNOWN, origin: 'local' };
}

export function isDenied(error: unknown): boolean {
  return DENIED.has(asKafkaError(error).code);
}

/** `doing` completes "could not …". `lastFailure` is what the client last logged, which often says more than the code. */
export function kafkaFault(doing: string, error: unknown, kafka: KafkaSettings, lastFailure?: string): Fault {
  if (error instanceof Fault) return error;
  if (FENCED.has(asKafkaError(error).code)) {
    const message = 'This writer was fenced: another worker took the shard, or a commit timed out.';
    return new Fault('fenced', message, error);
  }
  if (asKafkaError(error).code === ERRORS.ERR_INVALID_PRODUCER_ID_MAPPING) {
    return new Fault('fenced', 'Kafka has forgotten this writer, as it does after a week without a commit.', error);
  }
  const cause = `Could not ${doing}: ${messageOf(error)}${lastFailure ? ` (${lastFailure})` : ''}.`;
  if (isDenied(error))
    return new Fault('not_authorized', `${cause} Grant the Kafka user the ACLs in docs/security.md.`, error);
  return new Fault(
    'broker_unreachable',
    `${cause} Check that Kafka is running at ${kafka.brokers.join(', ')}, and that KAFKA_BROKER_URL and the security settings are right.`,
    error,
  );
}
