import { openReader } from '../../src/adapters/kafka/reader/open-reader';
import type { Reader } from '../../src/ports/reader';
import type { ClientChoice } from '../../src/settings/settings';

export function openPlainReader(choice: ClientChoice, broker: string, groupId: string): Promise<Reader> {
  const kafka = { brokers: [broker], tls: undefined, sasl: undefined, properties: {} };
  return openReader(choice, kafka, groupId, ({ level, message }) => {
    if (level === 'error') console.error(message);
  });
}
