import type { LibrdKafkaError } from '@confluentinc/kafka-javascript';
import type { ReadStop, ReadTarget } from '../../../../ports/reader';
import { ERRORS } from '../../errors';
import { readDenied, SKIP_CURE, unreadable } from '../read-faults';

const CODEC_ERRORS = [ERRORS.ERR__NOT_IMPLEMENTED, ERRORS.ERR_UNSUPPORTED_COMPRESSION_TYPE];
const DAMAGE_ERRORS = [ERRORS.ERR__BAD_MSG, ERRORS.ERR__BAD_COMPRESSION, ERRORS.ERR_INVALID_MSG, ...CODEC_ERRORS];

/** After these librdkafka may go on with the next batch, as if the bad one had been compacted away. */
export function isDamage(error: LibrdKafkaError): boolean {
  return DAMAGE_ERRORS.includes(error.code);
}

/** Whether the error is of a kind that doesn't pass by itself. */
export function isLasting(error: LibrdKafkaError): boolean {
  return error.code === ERRORS.ERR_TOPIC_AUTHORIZATION_FAILED || isDamage(error);
}

/** Explains why a partition is stuck, from the last lasting error. */
export function stopFor(error: LibrdKafkaError | undefined, target: ReadTarget, offset: number): ReadStop {
  if (!error) {
    const cure = 'Check the Read right on the topic, or set READER=batch, which can tell the cause.';
    return unreadable(target, offset, 'librdkafka gives nothing, though the broker has more', cure);
  }
  if (error.code === ERRORS.ERR_TOPIC_AUTHORIZATION_FAILED) return readDenied(target);
  if (CODEC_ERRORS.includes(error.code)) {
    return unreadable(target, offset, 'this build of librdkafka lacks its compression codec', 'Set READER=batch.');
  }
  return unreadable(target, offset, `librdkafka reports "${error.message}"`, SKIP_CURE);
}
