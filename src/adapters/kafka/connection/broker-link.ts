import type { Api } from './kafka-socket';

export interface PartitionLeader {
  /** `host:port`. */
  readonly address: string;
  readonly epoch: number;
}

export interface TopicMetadata {
  readonly errorCode: number;
  /** 32 hexadecimal digits. */
  readonly id: string;
  readonly partitionCount: number;
  /** A partition without a leader is left out. */
  readonly leaders: ReadonlyMap<number, PartitionLeader>;
}

export interface ClusterMetadata {
  readonly addresses: readonly string[];
  readonly topics: ReadonlyMap<string, TopicMetadata>;
}

/** A link carries one request at a time to one broker. It connects when needed, also after a failure. */
export interface BrokerLink {
  /** Takes the body of a Fetch request, and gives that of the response, which may go to `returnBytes`. */
  fetch(request: Buffer): Promise<Buffer>;
  metadata(topics: readonly string[]): Promise<ClusterMetadata>;
  /** Drops the connection, and fails the request in flight. */
  hangUp(): void;
}

export interface ExchangeLink extends Pick<BrokerLink, 'metadata' | 'hangUp'> {
  /** As `fetch`, for any API. */
  exchange(api: Api, request: Buffer): Promise<Buffer>;
}

export type Dial<Link = BrokerLink> = (address: string) => Link;
