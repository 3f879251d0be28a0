import { setTimeout as sleep } from 'node:timers/promises';
import { Producer, type DeliveryReport, type LibrdKafkaError } from '@confluentinc/kafka-javascript';
import type { Fault } from '../../core/fault';
import type { Log } from '../../ports/observer';
import { retry } from '../../ports/retry';
import type { KafkaSettings } from '../../settings/settings';
import { called, CALL_TIMEOUT_MS, connect, disconnect } from '../kafka/client';
import { clientConfig } from '../kafka/client-config';
import { asKafkaError, ERRORS, kafkaFault } from '../kafka/errors';
import { systemClock } from '../system-clock';

const DELIVERY_TIMEOUT_MS = 30_000;
const POLL_INTERVAL_MS = 20;

interface Message {
  readonly topic: string;
  readonly partition: number;
  readonly value: Buffer;
  readonly timestampMs: number;
}

/** Writes the example's messages. The first that can't be delivered fails every later call. */
export class ExampleWriter {
  private failure: Fault | undefined;
  private undelivered = 0;
  private readonly producer: Producer;

  private constructor(private readonly kafka: KafkaSettings) {
    this.producer = new Producer({
      'client.id': 'kafkaaggregator-example',
      'message.timeout.ms': DELIVERY_TIMEOUT_MS,
      'queue.buffering.max.kbytes': 64 * 1024,
      ...clientConfig(kafka),
      'enable.idempotence': true,
      'delivery.report.only.error': false,
      dr_cb: true,
    });
    this.producer.on('delivery-report', (error: LibrdKafkaError | null, report: DeliveryReport) => {
      this.undelivered--;
      if (error) this.failure ??= kafkaFault(`write to ${report.topic}`, error, kafka);
    });
  }

  static async open(kafka: KafkaSettings, log: Log): Promise<ExampleWriter> {
    const writer = new ExampleWriter(kafka);
    await connect(writer.producer, kafka, log);
    writer.producer.setPollInterval(POLL_INTERVAL_MS);
    return writer;
  }

  /** Resolves once the message is queued. */
  readonly send = async ({ topic, partition, value, timestampMs }: Message): Promise<void> => {
    const whileFull = (error: unknown): number | undefined =>
      asKafkaError(error).code === ERRORS.ERR__QUEUE_FULL ? POLL_INTERVAL_MS : undefined;
    await retry(whileFull, systemClock, async () => {
      if (this.failure) throw this.failure;
      this.producer.produce(topic, partition, value, null, timestampMs);
      this.undelivered++;
    }).catch((error: unknown) => Promise.reject((this.failure ??= kafkaFault(`write to ${topic}`, error, this.kafka))));
  };

  /** Resolves once the broker has every message. After the signal it waits for a few seconds at most. */
  async flush(signal: AbortSignal): Promise<void> {
    while (this.undelivered > 0 && !this.failure) {
      await called((done) => this.producer.flush(CALL_TIMEOUT_MS, done)).catch((error: unknown) => {
        if (signal.aborted) this.failure ??= kafkaFault(`deliver ${this.undelivered} messages`, error, this.kafka);
      });
      await sleep(POLL_INTERVAL_MS);
    }
    if (this.failure) throw this.failure;
  }

  close(): Promise<void> {
    this.producer.setPollInterval(0);
    return disconnect(this.producer);
  }
}
