import type { KafkaSettings } from '../../../settings/settings';
import { type Api, SocketLink } from './socket-link';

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
export async function firstToAnswer(
  links: readonly SocketLink[],
  apis: readonly Api[],
): Promise<{ link: SocketLink; missing: Api[] }> {
  const answers = links.map(async (link) => ({ link, missing: await link.unsupported(apis) }));
  const first = await Promise.any(answers).catch((error: AggregateError) => Promise.reject(error.errors[0] as Error));
  for (const link of links) if (link !== first.link) link.hangUp();
  await Promise.allSettled(answers);
  return first;
}
