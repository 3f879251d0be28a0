import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { messageOf } from '../../core/fault';

export interface Reply {
  readonly status: number;
  readonly contentType: string;
  readonly body: string | Buffer;
}

/** `segments` is the decoded path: `['api', 'subscriptions']`, or `['']` for the root. */
export type Handler = (segments: readonly string[], query: URLSearchParams) => Promise<Reply>;

/** A request that can't be served as it was put. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const JSON_TYPE = 'application/json; charset=utf-8';

export function jsonReply(value: unknown, status = 200): Reply {
  return { status, contentType: JSON_TYPE, body: `${JSON.stringify(value)}\n` };
}

const HEADERS = {
  'Cache-Control': 'no-store',
  'Content-Security-Policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Referrer-Policy': 'no-referrer',
  'X-Content-Type-Options': 'nosniff',
  Allow: 'GET, HEAD',
  Vary: 'Accept-Encoding',
};

const COMPRESS_FROM_BYTES = 16_384;
const MAX_CONNECTIONS = 256;
const compress = promisify(gzip);

function parseTarget(target: string): [segments: string[], query: URLSearchParams] {
  const match = /^\/([^?]*)(?:\?(.*))?$/.exec(target);
  if (!match) throw new Refusal(400, 'The path must start with a slash.');
  try {
    return [match[1].split('/').map(decodeURIComponent), new URLSearchParams(match[2])];
  } catch {
    throw new Refusal(400, 'The path has a broken percent escape.');
  }
}

function acceptsGzip(request: IncomingMessage): boolean {
  return /\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))/i.test(request.headers['accept-encoding'] ?? '');
}

function listenFailure(error: unknown, address: string): Error {
  const isTaken = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
  return new Error(
    isTaken
      ? `The status page can't listen on ${address}: the port is taken. Set HTTP_PORT to a free one.`
      : `The status page can't listen on ${address} (${messageOf(error)}). Check HTTP_HOST and HTTP_PORT.`,
  );
}

/** Read-only HTTP. Node itself answers what isn't HTTP, or is too long or too slow, with a 4xx. */
export class HttpServer {
  private readonly server = createServer(
    { headersTimeout: 10_000, requestTimeout: 10_000 },
    (request, response) => void this.serve(request, response).catch(() => response.destroy()),
  );

  constructor(
    private readonly handler: Handler,
    private readonly onError: (error: unknown) => void,
  ) {
    this.server.maxConnections = MAX_CONNECTIONS;
    // A client that stops reading would hold a large answer in memory for good.
    this.server.timeout = 30_000;
    // Without a listener Node hangs up on CONNECT and says nothing.
    this.server.on('connect', (_request, socket) => {
      socket.on('error', () => socket.destroy());
      socket.end('HTTP/1.1 405 Method Not Allowed\r\nAllow: GET, HEAD\r\n\r\n', () => socket.destroy());
    });
  }

  /** Gives the address for a browser on this machine. */
  async listen(host: string, port: number): Promise<string> {
    const hostInUrl = isIPv6(host) ? `[${host}]` : host;
    try {
      await once(this.server.listen(port, host), 'listening');
    } catch (error) {
      throw listenFailure(error, `${hostInUrl}:${port}`);
    }
    this.server.on('error', this.onError);
    const isEveryAddress = host === '0.0.0.0' || host === '::';
    return `http://${isEveryAddress ? '127.0.0.1' : hostInUrl}:${(this.server.address() as AddressInfo).port}`;
  }

  async close(): Promise<void> {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    await closed;
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { status, contentType, body } = await this.replyTo(request);
    const isCompressed = body.length >= COMPRESS_FROM_BYTES && acceptsGzip(request);
    // One large chunk, or megabytes would take hundreds of turns of a busy event loop.
    const bytes = isCompressed ? await compress(body, { level: 1, chunkSize: 2 ** 19 }) : body;
    response.writeHead(status, {
      ...HEADERS,
      'Content-Type': contentType,
      'Content-Length': Buffer.byteLength(bytes),
      ...(isCompressed && { 'Content-Encoding': 'gzip' }),
    });
    response.end(bytes);
  }

  private async replyTo({ method, url = '' }: IncomingMessage): Promise<Reply> {
    try {
      if (method !== 'GET' && method !== 'HEAD') throw new Refusal(405, 'This server is read-only: use GET.');
      return await this.handler(...parseTarget(url));
    } catch (error) {
      if (error instanceof Refusal) return jsonReply({ error: error.message }, error.status);
      this.onError(error);
      return jsonReply({ error: "Unexpected error. The worker's log has the details." }, 500);
    }
  }
}
