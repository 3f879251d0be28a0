import type { Dial, ExchangeLink, TopicMetadata } from '../../connection/broker-link';
import { ERRORS } from '../../errors';
import { brokerError, FIND_COORDINATOR, findCoordinatorRequest, Response } from './protocol';

/** One writer's connections, and what it knows of who leads what. It asks each broker one thing at a time. */
export class Routes {
  private readonly links = new Map<string, ExchangeLink>();
  private readonly topics = new Map<string, TopicMetadata>();
  private addresses: readonly string[];
  private turn = 0;
  private coordinator: string | undefined = undefined;
  private isClosed = false;

  constructor(
    private readonly bootstrap: readonly string[],
    private readonly dial: Dial<ExchangeLink>,
  ) {
    this.addresses = bootstrap;
  }

  to(address: string): ExchangeLink {
    if (this.isClosed) throw new Error('the connection was closed');
    const link = this.links.get(address) ?? this.dial(address);
    this.links.set(address, link);
    return link;
  }

  /** Throws the broker's error, or that of the connection. */
  async toCoordinator(transactionalId: string): Promise<ExchangeLink> {
    this.coordinator ??= await this.askAny(async (link) => {
      const response = new Response(await link.exchange(FIND_COORDINATOR, findCoordinatorRequest(transactionalId)));
      const code = response.skip(4).int16();
      if (code !== ERRORS.ERR_NO_ERROR) throw brokerError(code);
      response.text();
      return `${response.skip(4).text()}:${response.int32()}`;
    });
    return this.to(this.coordinator);
  }

  forgetCoordinator(): void {
    this.coordinator = undefined;
  }

  /** The leader's address, or the code of the reason why none is known. */
  leaderOf(topic: string, partition: number): string | number {
    const known = this.topics.get(topic);
    const address = known?.leaders.get(partition)?.address;
    if (address !== undefined) return address;
    if (known && known.errorCode !== ERRORS.ERR_NO_ERROR) return known.errorCode;
    return known && partition < known.partitionCount
      ? ERRORS.ERR_LEADER_NOT_AVAILABLE
      : ERRORS.ERR_UNKNOWN_TOPIC_OR_PART;
  }

  async lookUp(topics: readonly string[]): Promise<void> {
    const metadata = await this.askAny((link) => link.metadata(topics));
    this.addresses = [...new Set([...this.bootstrap, ...metadata.addresses])];
    for (const [name, topic] of metadata.topics) this.topics.set(name, topic);
  }

  /** The next question goes to another broker, since one that is cut off from its cluster goes on naming old leaders. */
  forget(topics: Iterable<string>): void {
    for (const topic of topics) this.topics.delete(topic);
    this.turn++;
  }

  close(): void {
    this.isClosed = true;
    for (const link of this.links.values()) link.hangUp();
  }

  private async askAny<T>(ask: (link: ExchangeLink) => Promise<T>): Promise<T> {
    try {
      return await ask(this.to(this.addresses[this.turn % this.addresses.length]));
    } catch (error) {
      this.turn++;
      throw error;
    }
  }
}
