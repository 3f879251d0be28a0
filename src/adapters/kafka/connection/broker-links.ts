import { Fault, messageOf } from '../../../core/fault';
import { retry } from '../../../ports/retry';
import type { KafkaSettings } from '../../../settings/settings';
import { systemClock } from '../../system-clock';
import type { Api } from './kafka-socket';
import { SocketLink } from './socket-link';

const PROBE_PAUSE_MS = 500;

/** Whether further properties change how to connect, in ways that only librdkafka knows. */
export function needsLibrdkafka({ properties }: KafkaSettings): boolean {
  return Object.keys(properties).some((name) => /^((enable\.)?(ssl|sasl)|plugin)\./.test(name));
}

/**
 * Keeps connections of our own for the admin calls that the binding lacks. They stay open between calls, and each
 * serves one request at a time.
 */
export class BrokerLinks {
  /** Whether a broker has ever answered. */
  hasConnected = false;
  private readonly links = new Map<string, SocketLink>();
  private answering: SocketLink | undefined;
  private isClosed = false;

  constructor(
    private readonly kafka: KafkaSettings,
    private readonly apis: readonly Api[],
  ) {}

  to(address: string): SocketLink {
    if (this.isClosed) throw new Error('the connection was closed');
    const link = this.links.get(address) ?? new SocketLink(address, this.kafka);
    this.links.set(address, link);
    return link;
  }

  /** Asks whichever broker answers. Gives nothing where the settings or the broker's version rule the APIs out. */
  async askAny<T>(ask: (link: SocketLink) => Promise<T>): Promise<T | undefined> {
    if (needsLibrdkafka(this.kafka)) return undefined;
    if (this.answering && !this.isClosed) {
      try {
        return await ask(this.answering);
      } catch {
        this.answering = undefined;
      }
    }
    const link = await this.probe();
    return link && ask(link);
  }

  close(): void {
    this.isClosed = true;
    for (const link of this.links.values()) link.hangUp();
  }

  private async probe(): Promise<SocketLink | undefined> {
    const links = [...new Set(this.kafka.brokers)].map((address) => this.to(address));
    const { link, missing } = await firstToAnswer(links, this.apis);
    this.hasConnected = true;
    return (this.answering = missing.length === 0 ? link : undefined);
  }
}

/** Gives the first broker that answers, and those of the APIs that it lacks. It hangs up on the other brokers. */
async function firstToAnswer(
  links: readonly SocketLink[],
  apis: readonly Api[],
): Promise<{ link: SocketLink; missing: Api[] }> {
  const answers = links.map(async (link) => ({ link, missing: await link.unsupported(apis) }));
  const first = await Promise.any(answers).catch((error: AggregateError) => Promise.reject(error.errors[0] as Error));
  for (const link of links) if (link !== first.link) link.hangUp();
  await Promise.allSettled(answers);
  return first;
}

/** Gives the first broker that answers. A second try keeps one lost connection from ruling our own clients out. */
export async function probeAny(kafka: KafkaSettings, apis: readonly Api[]): Promise<string> {
  const links = kafka.brokers.map((address) => new SocketLink(address, kafka));
  const { link, missing } = await retry(
    (_, failures) => (failures === 1 ? PROBE_PAUSE_MS : undefined),
    systemClock,
    () => firstToAnswer(links, apis),
  ).catch((error) =>
    Promise.reject(new Fault('broker_unreachable', `it cannot connect to ${messageOf(error)}`, error)),
  );
  link.hangUp();
  if (missing.length === 0) return link.address;
  const names = missing.map(({ name, version }) => `${name} version ${version}`).join(' and ');
  throw new Error(`the broker lacks ${names}, which Kafka has from 3.1 on`);
}
