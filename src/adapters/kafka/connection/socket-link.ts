import { isIP } from 'node:net';
import type { ConnectionOptions as TlsOptions } from 'node:tls';
import { messageOf } from '../../../core/fault';
import type { KafkaSettings, TlsSettings } from '../../../settings/settings';
import { tlsOptions } from '../../tls-options';
import { type Library, platformatic } from './platformatic';
import type { BrokerLink, ClusterMetadata, ExchangeLink, PartitionLeader, TopicMetadata } from './broker-link';
import { type Api, KafkaSocket } from './kafka-socket';
import { authenticate } from './sasl';

/** These are the first versions with topic ids, from Kafka 3.1. */
export const FETCH: Api = { name: 'Fetch', key: 1, version: 13, timeoutMs: 15_000 };
export const METADATA: Api = { name: 'Metadata', key: 3, version: 12, timeoutMs: 5000 };
const API_VERSIONS: Api = { name: 'ApiVersions', key: 18, version: 0, timeoutMs: 5000, isPlain: true };

const CLIENT_ID = 'kafkaaggregator';
const CLOSED = 'the connection was closed';
const CONNECT_TIMEOUT_MS = 5000;
const RENEW_AT_SHARE_OF_LIFETIME = 0.8;

/** `rejectUnauthorized` is set so that NODE_TLS_REJECT_UNAUTHORIZED can't make this client laxer than librdkafka. */
function brokerTlsOptions(tls: TlsSettings, host: string): TlsOptions {
  return { ...tlsOptions(tls), rejectUnauthorized: true, ...(isIP(host) === 0 && { servername: host }) };
}

/** A `BrokerLink` on a real connection, which it authenticates and renews. */
export class SocketLink implements BrokerLink, ExchangeLink {
  private socket: KafkaSocket | undefined;
  private renewAtMs = Infinity;
  private failCall: ((error: Error) => void) | undefined;

  constructor(
    readonly address: string,
    private readonly kafka: KafkaSettings,
  ) {}

  fetch(request: Buffer): Promise<Buffer> {
    return this.exchange(FETCH, request);
  }

  async exchange(api: Api, request: Buffer): Promise<Buffer> {
    // A new connection renews the authentication without a race. Fetch sessions don't depend on their connection.
    const socket = this.socket?.isOpen && performance.now() < this.renewAtMs ? this.socket : await this.connect();
    return this.within(api.timeoutMs, socket, socket.send(api, request));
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
    this.failCall?.(new Error(CLOSED));
    this.socket?.close(new Error(CLOSED));
  }

  /** For the requests that the library builds and parses. */
  async call<T>(api: Api, body: Library.Writer, parse: (reader: Library.Reader) => T): Promise<T> {
    const response = await this.exchange(api, body.buffer);
    try {
      return parse(platformatic().Reader.from(response));
    } catch (error) {
      this.hangUp();
      throw this.explained(error);
    }
  }

  private async connect(): Promise<KafkaSocket> {
    this.hangUp();
    const { tls, sasl, properties } = this.kafka;
    const colon = this.address.lastIndexOf(':');
    const host = this.address.slice(0, colon).replace(/^\[(.*)\]$/, '$1');
    const port = Number(this.address.slice(colon + 1));
    const startMs = performance.now();
    let socket: KafkaSocket;
    try {
      socket = new KafkaSocket(host, port, tls && brokerTlsOptions(tls, host), properties['client.id'] ?? CLIENT_ID);
    } catch (error) {
      throw this.explained(error);
    }
    this.socket = socket;
    const authenticated = socket.ready.then(() => (sasl ? authenticate(socket, sasl) : 0));
    const lifetimeMs = await this.within(CONNECT_TIMEOUT_MS, socket, authenticated);
    this.renewAtMs = lifetimeMs > 0 ? startMs + lifetimeMs * RENEW_AT_SHARE_OF_LIFETIME : Infinity;
    return socket;
  }

  /** Any failure ends the connection. */
  private async within<T>(timeoutMs: number, socket: KafkaSocket, work: Promise<T>): Promise<T> {
    let timer: NodeJS.Timeout | undefined;
    let fail: ((error: Error) => void) | undefined;
    try {
      return await new Promise<T>((resolve, reject) => {
        this.failCall = fail = reject;
        timer = setTimeout(() => reject(new Error(`no answer within ${timeoutMs / 1000} s`)), timeoutMs);
        work.then(resolve, reject);
      });
    } catch (error) {
      socket.close(new Error(CLOSED));
      throw this.explained(error);
    } finally {
      clearTimeout(timer);
      if (this.failCall === fail) this.failCall = undefined;
    }
  }

  private explained(error: unknown): Error {
    return new Error(`${this.address}: ${messageOf(rootCause(error))}`, { cause: error });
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
