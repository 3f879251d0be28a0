import http from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RegistrySettings } from '../../settings/settings';

const MAX_CONCURRENT_REQUESTS = 8;
const MAX_WAITING_REQUESTS = 20_000;
const MAX_REPLY_BYTES = 16 * 1024 * 1024;
/** Below the idle limits of common proxies, so that they seldom close a connection just as it is used. */
const IDLE_CONNECTION_MS = 25_000;
/** A wrong date or a wrong unit in Retry-After must not stop all topics for long. */
const MAX_PAUSE_MS = 300_000;
const MAX_TRIES_WHEN_BUSY = 3;

export interface HttpRequest {
  readonly method: string;
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string | undefined;
}

export interface HttpReply {
  readonly status: number;
  readonly body: string;
  /** What a refusal's Retry-After header asks for. */
  readonly pauseMs: number | undefined;
}

interface Waiter {
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

class StaleConnection extends Error {}

/** The registry asked for a pause that is longer than a caller may wait. */
export class RegistryBusy extends Error {}

/** A date is measured on the registry's own clock where it gives that. */
function pauseMsOf({ statusCode = 0, headers }: http.IncomingMessage): number | undefined {
  const asked = headers['retry-after'];
  if (statusCode < 400 || !asked) return undefined;
  const pauseMs = Number(asked) * 1000 || Date.parse(asked) - (Date.parse(headers.date ?? '') || Date.now());
  return pauseMs > 0 ? Math.min(pauseMs, MAX_PAUSE_MS) : undefined;
}

/** HTTP to one registry, with bounds on time, size and concurrency. It rejects only when no whole reply came. */
export class Transport {
  private agent: http.Agent | undefined;
  private readonly waiting: Waiter[] = [];
  private running = 0;
  private repliesSeen = 0;
  private pausedUntilMs = 0;
  private readonly closing = new AbortController();

  constructor(
    private readonly settings: RegistrySettings,
    private readonly timeoutMs: number,
  ) {}

  /** `onStart` is called when the request's turn has come. */
  async send(request: HttpRequest, onStart: () => void): Promise<HttpReply> {
    await this.takeTurn();
    const repliesBefore = this.repliesSeen;
    try {
      onStart();
      const reply = await this.exchangeWhenAllowed(request);
      this.repliesSeen++;
      return reply;
    } catch (error) {
      // Waiting for a silent registry eight at a time would hold 3,000 topics for an hour.
      if (this.repliesSeen === repliesBefore) this.failWaiting(error);
      throw error;
    } finally {
      const next = this.waiting.shift();
      if (next) next.resolve();
      else this.running--;
    }
  }

  close(): void {
    this.closing.abort();
    this.failWaiting(new Error('the client is closed'));
    this.agent?.destroy();
  }

  private async takeTurn(): Promise<void> {
    if (this.waiting.length >= MAX_WAITING_REQUESTS) throw new Error('too many requests are waiting for it');
    if (this.running < MAX_CONCURRENT_REQUESTS) this.running++;
    else await new Promise<void>((resolve, reject) => this.waiting.push({ resolve, reject }));
  }

  private failWaiting(error: unknown): void {
    for (const waiter of this.waiting.splice(0)) waiter.reject(error);
  }

  /** A pause that one request is told of applies to all. A short one is waited out, and a long one fails them unsent. */
  private async exchangeWhenAllowed(request: HttpRequest): Promise<HttpReply> {
    const deadlineMs = performance.now() + this.timeoutMs;
    for (let tries = 1; ; tries++) {
      while (this.pausedUntilMs > performance.now()) {
        const leftMs = this.pausedUntilMs - performance.now();
        if (this.pausedUntilMs > deadlineMs) throw new RegistryBusy('it asked for a pause with Retry-After');
        await sleep(leftMs, undefined, { signal: this.closing.signal });
      }
      const reply = await this.exchange(request, MAX_CONCURRENT_REQUESTS);
      if (reply.pauseMs === undefined) return reply;
      this.pausedUntilMs = Math.max(this.pausedUntilMs, performance.now() + reply.pauseMs);
      if (tries === MAX_TRIES_WHEN_BUSY) return reply;
    }
  }

  /** Every request that is made here can safely be made twice. */
  private async exchange(request: HttpRequest, retriesLeft: number): Promise<HttpReply> {
    try {
      return await this.attempt(request);
    } catch (error) {
      if (error instanceof StaleConnection && retriesLeft > 0) return this.exchange(request, retriesLeft - 1);
      throw error;
    }
  }

  private attempt({ method, url, headers, body }: HttpRequest): Promise<HttpReply> {
    let timer: NodeJS.Timeout | undefined;
    return new Promise<HttpReply>((resolve, reject) => {
      if (this.closing.signal.aborted) throw new Error('the client is closed');
      const isSecure = new URL(url).protocol === 'https:';
      const agent = (this.agent ??= this.newAgent(isSecure));
      const outgoing = (isSecure ? https : http).request(url, { method, headers, agent });
      const giveUp = (reason: string): void => {
        reject(new Error(reason));
        outgoing.destroy();
      };
      timer = setTimeout(() => giveUp(`no answer within ${this.timeoutMs / 1000} s`), this.timeoutMs);
      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        const isStale = outgoing.reusedSocket && (error.code === 'ECONNRESET' || error.code === 'EPIPE');
        reject(isStale ? new StaleConnection(error.message) : error);
      });
      outgoing.on('response', (incoming) => {
        const chunks: Buffer[] = [];
        let size = 0;
        incoming.on('data', (chunk: Buffer) => {
          size += chunk.length;
          if (size > MAX_REPLY_BYTES) giveUp('its answer is over the limit of 16 MiB');
          else chunks.push(chunk);
        });
        incoming.on('error', () => giveUp('its answer was cut short'));
        incoming.on('end', () =>
          resolve({
            status: incoming.statusCode ?? 0,
            body: Buffer.concat(chunks).toString(),
            pauseMs: pauseMsOf(incoming),
          }),
        );
      });
      outgoing.end(body);
    }).finally(() => clearTimeout(timer));
  }

  private newAgent(isSecure: boolean): http.Agent {
    const options = { keepAlive: true, timeout: IDLE_CONNECTION_MS };
    if (!isSecure) return new http.Agent(options);
    const { ca, certificate, key, keyPassword, verifyHostname } = this.settings.tls;
    const identity = verifyHostname ? {} : { checkServerIdentity: (): undefined => undefined };
    return new https.Agent({ ...options, ...identity, ca, cert: certificate, key, passphrase: keyPassword });
  }
}
