import type { KafkaConsumer, Producer } from '@confluentinc/kafka-javascript';
import { messageOf } from '../../core/fault';
import type { Log } from '../../ports/observer';
import type { KafkaSettings } from '../../settings/settings';
import { kafkaFault } from './errors';

/** A blocked call holds a pool thread, which even `process.exit` waits for, so none may block for longer. */
export const CALL_TIMEOUT_MS = 5000;

const SYSLOG_ERROR = 3;
const FAILURE_RELEVANT_MS = 60_000;

interface ClientLogLine {
  readonly severity: number;
  readonly message: string;
}

/** Turns a call that ends in an error-first callback into a promise. */
export function called<T = void>(start: (done: (error: unknown, result?: T) => void) => void): Promise<T> {
  return new Promise((resolve, reject) => start((error, result) => (error ? reject(error) : resolve(result as T))));
}

/** Sends a client's own log to ours at debug level, and keeps its last failure to explain a bare time-out. */
export class ClientEvents {
  private failure: { readonly text: string; readonly atMs: number } | undefined;

  constructor(private readonly log: Log) {}

  readonly handlers = {
    'event.log': (line: ClientLogLine): void => this.note(line.message, line.severity <= SYSLOG_ERROR),
    'event.error': (error: unknown): void => this.note(messageOf(error), false),
    // A failed token refresh comes as `error`, which would end the process if nobody listened.
    error: (error: unknown): void => this.note(messageOf(error), true),
  };

  get lastFailure(): string | undefined {
    return this.failure && Date.now() - this.failure.atMs < FAILURE_RELEVANT_MS ? this.failure.text : undefined;
  }

  private note(message: string, isFailure: boolean): void {
    const text = message.replace(/^\[thrd:[^\]]*\]: /, '');
    if (isFailure) this.failure = { text, atMs: Date.now() };
    this.log({ level: 'debug', source: 'librdkafka', message: text });
  }
}

/** Rejects with a `Fault`, after which the client is not to be used again. */
export async function connect(client: Producer | KafkaConsumer, kafka: KafkaSettings, log: Log): Promise<void> {
  const events = new ClientEvents(log);
  for (const [name, handler] of Object.entries(events.handlers)) client.addListener(name, handler);
  try {
    await called((done) => client.connect({ allTopics: false, timeout: CALL_TIMEOUT_MS }, (error) => done(error)));
    forgetMetadata(client);
  } catch (error) {
    // A failed connect leaves the client's callbacks registered, and they keep it in memory.
    await disconnect(client);
    throw kafkaFault('connect to Kafka', error, kafka, events.lastFailure);
  }
}

/** The binding keeps its last answer for ever, which is megabytes in a cluster of thousands of topics. */
export function forgetMetadata(client: object): void {
  Object.assign(client, { _metadata: {} });
}

/** Call this only once, and only when no other call on the client is under way. The binding crashes otherwise. */
export function disconnect(client: Producer | KafkaConsumer): Promise<void> {
  // A producer's public `disconnect` flushes first, and throws if it never connected.
  const raw = client as { _disconnect?: (done: () => void) => void; disconnect: (done: () => void) => void };
  return new Promise((resolve) => (raw._disconnect ?? raw.disconnect).call(client, () => resolve()));
}
