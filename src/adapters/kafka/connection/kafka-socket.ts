import { connect, type OnReadOpts, type Socket } from 'node:net';
import { type ConnectionOptions as TlsOptions, connect as connectTls } from 'node:tls';
import { RequestBytes } from './request-bytes';
import { takeBytes } from './slabs';

export interface Api {
  readonly name: string;
  readonly key: number;
  readonly version: number;
  readonly timeoutMs: number;
  /** The version is from before there were tagged fields. */
  readonly isPlain?: boolean;
}

interface Waiter<T> {
  resolve(result: T): void;
  reject(error: Error): void;
}

const LENGTH_BYTES = 4;
const ID_BYTES = 4;
const FIRST_READ_BYTES = 16 * 1024;
const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;
const MOST_FIXED_HEADER_BYTES = 16;
const NOT_KAFKA = "the answer is not in Kafka's protocol (check the port and KAFKA_SECURITY_PROTOCOL)";

/**
 * One connection to a broker, with one request in flight at most. A response is read straight into its own buffer: a
 * stream would allocate each 64 KB, and those would have to be joined. Any failure ends the connection.
 */
export class KafkaSocket {
  isOpen = true;
  /** Rejects if there is no connection. */
  readonly ready: Promise<void>;
  private readonly socket: Socket;
  private opening!: Waiter<void>;
  private waiter: Waiter<Buffer> | undefined = undefined;
  private correlationId = 0;
  private readonly firstBytes = Buffer.allocUnsafeSlow(FIRST_READ_BYTES);
  /** What is being read, with its length. Until that is known it is `firstBytes`. */
  private frame: Buffer = this.firstBytes;
  private filledBytes = 0;

  constructor(
    host: string,
    port: number,
    tls: TlsOptions | undefined,
    private readonly clientId: string,
  ) {
    const onread: OnReadOpts = {
      buffer: () => (this.filledBytes === 0 ? this.frame : this.frame.subarray(this.filledBytes)),
      callback: (byteCount) => this.onRead(byteCount),
    };
    const options = { host, port, onread };
    this.ready = new Promise((resolve, reject) => (this.opening = { resolve, reject }));
    this.socket = tls ? connectTls({ ...tls, ...options }) : connect(options);
    this.socket.setNoDelay(true);
    this.socket.once(tls ? 'secureConnect' : 'connect', () => this.opening.resolve());
    this.socket.on('error', (error) => this.close(error));
    this.socket.on('end', () => this.close(new Error('the broker closed the connection')));
    this.socket.on('close', () => this.close(new Error('the connection was closed')));
  }

  /** Takes the body of a request, and gives that of the response, which came from `takeBytes`. */
  async send({ key, version, isPlain }: Api, body: Buffer): Promise<Buffer> {
    if (this.waiter) this.close(new Error('it was given a request while another was in flight'));
    if (!this.isOpen) throw new Error('the connection was closed');
    const header = new RequestBytes(MOST_FIXED_HEADER_BYTES + 3 * this.clientId.length);
    header.at = LENGTH_BYTES;
    header.int16(key);
    header.int16(version);
    header.int32((this.correlationId = (this.correlationId + 1) | 0));
    header.text(this.clientId);
    if (!isPlain) header.noTags();
    header.view.setInt32(0, header.at - LENGTH_BYTES + body.length);
    const answer = new Promise<Buffer>((resolve, reject) => (this.waiter = { resolve, reject }));
    this.socket.cork();
    this.socket.write(header.written());
    this.socket.write(body);
    this.socket.uncork();
    // Kafka puts no tagged fields in a response's header, so their count takes one byte.
    return (await answer).subarray(LENGTH_BYTES + ID_BYTES + (isPlain ? 0 : 1));
  }

  close(error: Error): void {
    this.isOpen = false;
    this.opening.reject(error);
    this.waiter?.reject(error);
    this.waiter = undefined;
    this.socket.destroy();
  }

  /** Gives whether to read on. */
  private onRead(byteCount: number): boolean {
    const { waiter, firstBytes } = this;
    this.filledBytes += byteCount;
    if (this.frame === firstBytes) {
      if (this.filledBytes < LENGTH_BYTES + ID_BYTES) return true;
      const length = LENGTH_BYTES + firstBytes.readUInt32BE(0);
      const isExpected = waiter !== undefined && firstBytes.readInt32BE(LENGTH_BYTES) === this.correlationId;
      if (!isExpected || length < this.filledBytes || length > MAX_RESPONSE_BYTES) return this.refuse();
      this.frame = takeBytes(length);
      firstBytes.copy(this.frame, 0, 0, this.filledBytes);
    }
    if (this.filledBytes < this.frame.length) return true;
    waiter?.resolve(this.frame);
    this.waiter = undefined;
    this.frame = firstBytes;
    this.filledBytes = 0;
    return true;
  }

  private refuse(): false {
    this.filledBytes = 0;
    this.close(new Error(NOT_KAFKA));
    return false;
  }
}
