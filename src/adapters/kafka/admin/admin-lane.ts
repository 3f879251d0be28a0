import { AdminClient, type IAdminClient, type Metadata, type Producer } from '@confluentinc/kafka-javascript';
import { Fault } from '../../../core/fault';
import type { KafkaSettings } from '../../../settings/settings';
import { called, CALL_TIMEOUT_MS, type ClientEvents, forgetMetadata } from '../client';
import { clientConfig, QUICK_RECOVERY } from '../client-config';
import { asKafkaError, ERRORS } from '../errors';

/** The admin client inherits `getMetadata`, though its declared type lacks it. */
type Admin = IAdminClient & Pick<Producer, 'getMetadata'>;

type Start<T> = (admin: Admin, done: (error: unknown, result?: T) => void) => void;

/**
 * An admin client, made on first use, whose calls run one at a time. The binding locks the client for each call, so
 * calls made together would only wait in pool threads that others need.
 */
export class AdminLane {
  private admin: Admin | undefined;
  private last: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  constructor(
    private readonly kafka: KafkaSettings,
    private readonly events: ClientEvents,
  ) {}

  call<T = void>(start: Start<T>): Promise<T> {
    const result = this.last.then(() => called<T>((done) => start(this.client(), done)));
    this.last = result.catch(() => undefined);
    return result;
  }

  /** These calls go to the broker last named as the controller, so after a time-out we ask who that is now. */
  async callController<T = void>(start: Start<T>): Promise<T> {
    try {
      return await this.call(start);
    } catch (error) {
      if (asKafkaError(error).code === ERRORS.ERR__TIMED_OUT) void this.metadata().catch(() => undefined);
      throw error;
    }
  }

  metadata(): Promise<Metadata> {
    return this.call<Metadata>((admin, done) =>
      admin.getMetadata({ allTopics: true, timeout: CALL_TIMEOUT_MS }, (error, metadata) => {
        forgetMetadata(admin);
        done(error, metadata);
      }),
    );
  }

  /**
   * These calls go to a consumer group's coordinator. librdkafka keeps one that has timed out, and aborts the process
   * when the coordinator is back, so the client is thrown away before that can happen.
   */
  callCoordinator<T>(start: Start<T>, isWhole: (answer: T) => boolean): Promise<T> {
    const result = this.call(start);
    this.last = result.then(
      (answer) => isWhole(answer) || this.disconnect(),
      () => this.disconnect(),
    );
    return result;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.last;
    this.disconnect();
  }

  private disconnect(): void {
    this.admin?.disconnect();
    this.admin = undefined;
  }

  private client(): Admin {
    if (this.isClosed) throw new Fault('broker_unreachable', 'The connection to Kafka has been closed.');
    this.admin ??= AdminClient.create(
      { ...QUICK_RECOVERY, ...clientConfig(this.kafka), 'allow.auto.create.topics': false },
      this.events.handlers,
    ) as Admin;
    return this.admin;
  }
}
