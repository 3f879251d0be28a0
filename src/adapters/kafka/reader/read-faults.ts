import { Fault } from '../../../core/fault';
import type { ReadStop, ReadTarget } from '../../../ports/reader';

export function readDenied({ topic }: ReadTarget): ReadStop {
  const message = `Kafka refuses to let this client read ${topic}. Grant it Read and Describe on that topic.`;
  return { kind: 'fault', fault: new Fault('not_authorized', message) };
}

export const SKIP_CURE = 'Repair the partition, or pass the damage with "kafkaaggregator reset".';

export function unreadable({ topic, partition }: ReadTarget, offset: number, cause: string, cure: string): ReadStop {
  const message = `Partition ${partition} of ${topic} cannot be read at offset ${offset}: ${cause}. ${cure}`;
  return { kind: 'fault', fault: new Fault('input_unreadable', message) };
}
