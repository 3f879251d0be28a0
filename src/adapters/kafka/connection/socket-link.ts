import { messageOf } from '../../../core/fault';
import type { KafkaSettings } from '../../../settings/settings';
import { type Library, platformatic } from './platformatic';
import type { BrokerLink, ClusterMetadata, ExchangeLink, PartitionLeader, TopicMetadata } from './broker-link';
import { saslOptions, brokerTlsOptions } from './connection-options';

export interface Api {
  readonly name: string;
  readonly key: number;
  readonly version: number;
  readonly timeoutMs: number;
  /** The version is from before there were tagged fields. */
  readonly isPlain?: boolean;
}

/** These are the first versions with topic ids, from Kafka 3.1. */
export const FETCH: Api = { name: 'Fetch', key: 1, version: 13, timeoutMs: 15_000 };
export const METADATA: Api = { name: 'Metadata', key: 3, version: 12, timeoutMs: 5000 };
const API_VERSIONS: Api = { name: 'ApiVersions', key: 18, version: 0, timeoutMs: 5000, isPlain: true };

const CONNECT_TIMEOUT_MS = 5000;
const RENEW_AT_SHARE_OF_LIFETIME = 0.8;

/** A `BrokerLink` on a connection of @platformatic/kafka. */
export class SocketLink implements BrokerLink, ExchangeLink {
  private connection: Library.Connection | undefined;
  private renewAtMs = Infinity;
  private failCall: ((error: Error) => void) | undefined;

  constructor(
    readonly address: string,
    private readonly kafka: KafkaSettings,
  ) {}

  fetch(request: Buffer): Promise<readonly Buffer[]> {
    return this.exchange(FETCH, request);
  }

  exchange(api: Api, request: Buffer): Promise<readonly Buffer[]> {
    return this.call(api, platformatic().Writer.create().append(request), (reader) => reader.buffer.buffers);
  }

  metadata(topics: readonly string[]): Promise<ClusterMetadata> {
    return this.call(METADATA, platformatic().metadataV12.createRequest([...topics], false), parseMetadata);
  }

  /** Gives those of the APIs that the broker doesn't offer in their version. */
  unsupported(apis: readonly Api[]): Promise<Api[]> {
    return this.call(API_VERSIONS, platformatic().Writer.create(), (reader) => {
      reader.readInt16(); // An error leaves the list empty.
      const offers = reader.readArray(
        () => ({ key: reader.readInt16(), min: reader.readInt16(), max: reader.readInt16() }),
        false,
        false,
      );
      return apis.filter(
        (api) => !offers.some(({ key, min, max }) => key === api.key && min <= api.version && api.version <= max),
      );
    });
  }

  hangUp(): void {
    this.drop(new Error('the connection was closed'));
  }

  async call<T>(api: Api, body: Library.Writer, parse: (reader: Library.Reader) => T): Promise<T> {
    // A new connection renews the authentication without a race. Fetch sessions don't depend on their connection.
    if (!this.connection?.isConnected() || performance.now() >= this.renewAtMs) await this.connect();
    const isFlexible = !api.isPlain;
    const parser = (_id: number, _key: number, _version: number, reader: Library.Reader): T => parse(reader);
    return this.within<T>(api.timeoutMs, (done) => {
      if (!this.connection) throw new Error('the connection was closed');
      this.connection.send(api.key, api.version, () => body, parser, isFlexible, isFlexible, done);
    });
  }

  private connect(): Promise<void> {
    this.hangUp();
    const { tls, sasl, properties } = this.kafka;
    const colon = this.address.lastIndexOf(':');
    const host = this.address.slice(0, colon).replace(/^\[(.*)\]$/, '$1');
    const startMs = performance.now();
    const onLifetime = (lifetimeMs: number): void => {
      this.renewAtMs = lifetimeMs > 0 ? startMs + lifetimeMs * RENEW_AT_SHARE_OF_LIFETIME : Infinity;
    };
    const connection = new (platformatic().Connection)(properties['client.id'] ?? 'kafkaaggregator', {
      // Our timeouts must fire first, because after one of its own the library loses its place in the stream.
      connectTimeout: 2 * CONNECT_TIMEOUT_MS,
      requestTimeout: 2 * FETCH.timeoutMs,
      tls: tls && brokerTlsOptions(tls, host),
      sasl: sasl && saslOptions(sasl, onLifetime),
    });
    connection.on('error', (error) => {
      if (this.connection === connection) this.drop(error);
    });
    this.connection = connection;
    const port = Number(this.address.slice(colon + 1));
    return this.within(CONNECT_TIMEOUT_MS, (done) => void connection.connect(host, port, done));
  }

  /** Any failure ends the connection. */
  private async within<T>(
    timeoutMs: number,
    start: (done: (error: Error | null, result?: T) => void) => void,
  ): Promise<T> {
    const timer = setTimeout(() => this.drop(new Error(`no answer within ${timeoutMs / 1000} s`)), timeoutMs);
    try {
      return await new Promise<T>((resolve, reject) => {
        this.failCall = reject;
        start((error, result) => (error ? reject(error) : resolve(result as T)));
      });
    } catch (error) {
      this.hangUp();
      throw new Error(`${this.address}: ${messageOf(rootCause(error))}`, { cause: error });
    } finally {
      clearTimeout(timer);
      this.failCall = undefined;
    }
  }

  private drop(error: Error): void {
    const { connection } = this;
    this.connection = undefined;
    this.failCall?.(error);
    // The library's own `close` waits for the peer, and leaves the timer of a connection attempt running.
    connection?.emit('error', error);
    connection?.socket?.destroy();
  }
}

/** The library wraps an error several times over, and the innermost says the most. */
function rootCause(error: unknown): unknown {
  const { cause, errors } = error as { cause?: unknown; errors?: unknown[] };
  const inner = cause ?? errors?.[0];
  return inner ? rootCause(inner) : error;
}

/** Wraps a parser of the library so that error codes stay in the response. Otherwise one topic's error throws. */
export function parserOf<T>(api: {
  parseResponse(correlationId: number, key: number, version: number, reader: Library.Reader): T;
}): (reader: Library.Reader) => T {
  return (reader) => {
    try {
      return api.parseResponse(0, 0, 0, reader);
    } catch (error) {
      const attached = (error as { response?: T }).response;
      if (!attached) throw error;
      return attached;
    }
  };
}

function parseMetadata(reader: Library.Reader): ClusterMetadata {
  const response = parserOf(platformatic().metadataV12)(reader);
  const addresses = new Map(response.brokers.map(({ nodeId, host, port }) => [nodeId, `${host}:${port}`]));
  const topics = new Map<string, TopicMetadata>();
  for (const { name, errorCode, topicId, partitions } of response.topics) {
    const leaders = new Map<number, PartitionLeader>();
    for (const { partitionIndex, leaderId, leaderEpoch } of partitions) {
      const address = addresses.get(leaderId);
      if (address) leaders.set(partitionIndex, { address, epoch: leaderEpoch });
    }
    topics.set(name ?? '', { errorCode, id: topicId.replaceAll('-', ''), partitionCount: partitions.length, leaders });
  }
  return { addresses: [...addresses.values()], topics };
}
