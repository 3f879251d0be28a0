import { Fault, messageOf } from '../../../core/fault';
import type { Log } from '../../../ports/observer';
import type { Reader } from '../../../ports/reader';
import type { KafkaSettings, ClientChoice } from '../../../settings/settings';
import { openBatchReader } from './batch/open-batch-reader';
import { openLibrdkafkaReader } from './librdkafka/open-librdkafka-reader';

/** Call this after the broker has answered librdkafka. Rejects with a `Fault`. */
export async function openReader(
  choice: ClientChoice,
  kafka: KafkaSettings,
  groupId: string,
  log: Log,
): Promise<Reader> {
  if (choice === 'librdkafka') return openLibrdkafkaReader(kafka, groupId, log);
  try {
    return await openBatchReader(kafka, log);
  } catch (error) {
    const problem = `The batch reader cannot be used: ${messageOf(error).replace(/\.$/, '')}.`;
    if (choice === 'batch') {
      const code = error instanceof Fault ? error.code : 'input_unreadable';
      throw new Fault(code, `${problem} Set READER=auto or READER=librdkafka.`, error);
    }
    log({ level: 'warn', source: 'reader', message: `${problem} Reading with librdkafka, which is slower.`, error });
    return openLibrdkafkaReader(kafka, groupId, log);
  }
}
