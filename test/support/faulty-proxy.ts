import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from './processes';

const END_TXN = 26;

interface Link {
  readonly sockets: readonly Socket[];
  /** It swallows all, for good, as after a firewall has forgotten it. */
  isDead: boolean;
}

/** Stands before one broker on loopback, and misbehaves as a network does. */
export class FaultyProxy {
  /** Added to each piece, in each direction, one piece after another. */
  delayMs = 0;
  /** Is called once, when a request to end a transaction has been passed on. */
  onEndTxn: (() => void) | undefined = undefined;
  private isBlackHole = false;
  private readonly links = new Set<Link>();
  private readonly server = createServer((client) => this.accept(client));

  private constructor(private readonly brokerPort: number) {}

  static async start(brokerPort: number): Promise<FaultyProxy> {
    const proxy = new FaultyProxy(brokerPort);
    await once(proxy.server.listen(0, LOOPBACK), 'listening');
    return proxy;
  }

  get port(): number {
    return (this.server.address() as AddressInfo).port;
  }

  reset(): void {
    for (const { sockets } of this.links) for (const socket of sockets) socket.resetAndDestroy();
  }

  /** The connections that there are, and those made until `heal`, are never heard of again. */
  swallow(): void {
    this.isBlackHole = true;
    for (const link of this.links) link.isDead = true;
  }

  heal(): void {
    this.isBlackHole = false;
    this.delayMs = 0;
    this.onEndTxn = undefined;
  }

  stop(): void {
    this.server.close();
    for (const { sockets } of this.links) for (const socket of sockets) socket.destroy();
  }

  private accept(client: Socket): void {
    const broker = connect(this.brokerPort, LOOPBACK);
    const link: Link = { sockets: [client, broker], isDead: this.isBlackHole };
    this.links.add(link);
    for (const socket of link.sockets) socket.setNoDelay().on('error', () => undefined);
    client.on('close', () => this.links.delete(link) && broker.destroy());
    void this.pass(link, client, broker, true);
    void this.pass(link, broker, client, false).then(() => link.isDead || client.destroy());
  }

  private async pass(link: Link, from: Socket, to: Socket, isRequest: boolean): Promise<void> {
    try {
      for await (const piece of from as AsyncIterable<Buffer>) {
        if (this.delayMs > 0) await sleep(this.delayMs);
        if (link.isDead) continue;
        await new Promise((resolve) => to.write(piece, resolve));
        const isWhole = piece.length > 6 && piece.readInt32BE(0) === piece.length - 4;
        if (!isRequest || !isWhole || piece.readInt16BE(4) !== END_TXN) continue;
        const { onEndTxn } = this;
        this.onEndTxn = undefined;
        onEndTxn?.();
      }
    } catch {
      // A reset ends the link like a close.
    }
  }
}
