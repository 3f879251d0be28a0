import http from 'node:http';
import https from 'node:https';
import { retry } from '../../ports/retry';
import type { TlsSettings } from '../../settings/settings';
import { systemClock } from '../system-clock';
import { tlsOptions } from '../tls-options';

/** This is below the idle limits of common proxies, so that they seldom close a connection just as it is used. */
const IDLE_CONNECTION_MS = 25_000;
const MAX_STALE_CONNECTIONS = 8;

export interface HttpRequest {
  readonly method: string;
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | undefined;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: http.IncomingHttpHeaders;
  /** It is undefined if the body is not JSON, as with the error page of a proxy. */
  readonly json: unknown;
}

class StaleConnection extends Error {}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * Sends requests to one server, with bounds on time and size, and follows no redirect. It is built on `node:http`
 * because Node's `fetch` takes neither a private CA nor a client certificate.
 */
export class HttpClient {
  private agent: http.Agent | undefined;
  private isClosed = false;

  constructor(private readonly options: { timeoutMs: number; maxReplyMiB: number; tls?: TlsSettings }) {}

  /** The request must be safe to repeat, because it is sent again if the server had closed a kept connection. */
  send(request: HttpRequest): Promise<HttpReply> {
    return retry(
      (error, failures) => (error instanceof StaleConnection && failures <= MAX_STALE_CONNECTIONS ? 0 : undefined),
      systemClock,
      () => this.attempt(request),
    );
  }

  close(): void {
    this.isClosed = true;
    this.agent?.destroy();
  }

  private attempt({ method, url, headers, body }: HttpRequest): Promise<HttpReply> {
    const { timeoutMs, maxReplyMiB, tls } = this.options;
    let timer: NodeJS.Timeout | undefined;
    return new Promise<HttpReply>((resolve, reject) => {
      if (this.isClosed) throw new Error('the client is closed');
      const scheme = new URL(url).protocol === 'https:' ? https : http;
      this.agent ??= new scheme.Agent({ keepAlive: true, timeout: IDLE_CONNECTION_MS, ...(tls && tlsOptions(tls)) });
      const outgoing = scheme.request(url, { method, headers, agent: this.agent });
      const giveUp = (reason: string): void => {
        reject(new Error(reason));
        outgoing.destroy();
      };
      timer = setTimeout(() => giveUp(`no answer within ${timeoutMs / 1000} s`), timeoutMs);
      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        const isStale = outgoing.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
        reject(isStale ? new StaleConnection(error.message) : error);
      });
      outgoing.on('response', (incoming) => {
        const chunks: Buffer[] = [];
        let sizeBytes = 0;
        incoming.on('data', (chunk: Buffer) => {
          sizeBytes += chunk.length;
          if (sizeBytes > maxReplyMiB * 2 ** 20) giveUp(`its answer is over ${maxReplyMiB} MiB`);
          else chunks.push(chunk);
        });
        incoming.on('error', () => giveUp('its answer was cut short'));
        incoming.on('end', () => {
          const json = parseJson(Buffer.concat(chunks).toString());
          resolve({ status: incoming.statusCode ?? 0, headers: incoming.headers, json });
        });
      });
      outgoing.end(body);
    }).finally(() => clearTimeout(timer));
  }
}
