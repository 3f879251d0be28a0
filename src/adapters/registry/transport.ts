import { retry } from '../../ports/retry';
import type { RegistrySettings } from '../../settings/settings';
import { HttpClient, type HttpReply, type HttpRequest } from '../http/http-client';
import { systemClock } from '../system-clock';

const MAX_CONCURRENT_REQUESTS = 24;
const MAX_WAITING_REQUESTS = 20_000;
/** A wrong date or a wrong unit in Retry-After must not stop all topics for long. */
const MAX_PAUSE_MS = 300_000;
const MAX_TRIES_WHEN_BUSY = 3;

/** The registry asked for a pause that is longer than a caller may wait. */
export class RegistryBusy extends Error {}

/** Reads a refusal's Retry-After header. A date is measured on the registry's own clock where it gives that. */
function pauseMsOf({ status, headers }: HttpReply): number | undefined {
  const asked = headers['retry-after'];
  if (status < 400 || !asked) return undefined;
  const pauseMs = Number(asked) * 1000 || Date.parse(asked) - (Date.parse(headers.date ?? '') || Date.now());
  return pauseMs > 0 ? Math.min(pauseMs, MAX_PAUSE_MS) : undefined;
}

/** Queues the requests to one registry, and honours Retry-After. It rejects only when no whole reply came. */
export class Transport {
  private readonly http: HttpClient;
  private readonly waiting: { resolve(): void; reject(error: unknown): void }[] = [];
  private running = 0;
  private repliesSeen = 0;
  private pausedUntilMs = 0;

  constructor(
    { tls }: RegistrySettings,
    private readonly timeoutMs: number,
  ) {
    this.http = new HttpClient({ timeoutMs, maxReplyMiB: 16, tls });
  }

  /** `onStart` is called when the request's turn has come. */
  async send(request: HttpRequest, onStart: () => void): Promise<HttpReply> {
    if (this.waiting.length >= MAX_WAITING_REQUESTS) throw new Error('too many requests are waiting for it');
    if (this.running < MAX_CONCURRENT_REQUESTS) this.running++;
    else await new Promise<void>((resolve, reject) => this.waiting.push({ resolve, reject }));
    const repliesBefore = this.repliesSeen;
    try {
      onStart();
      const reply = await this.sendWhenAllowed(request);
      this.repliesSeen++;
      return reply;
    } catch (error) {
      // Waiting for a silent registry a few at a time would hold 3,000 topics for a quarter of an hour.
      if (this.repliesSeen === repliesBefore) this.failWaiting(error);
      throw error;
    } finally {
      const next = this.waiting.shift();
      if (next) next.resolve();
      else this.running--;
    }
  }

  close(): void {
    this.failWaiting(new Error('the client is closed'));
    this.http.close();
  }

  private failWaiting(error: unknown): void {
    for (const waiter of this.waiting.splice(0)) waiter.reject(error);
  }

  /** A pause that one request is told of applies to all. A short one is waited out, and a long one fails them unsent. */
  private sendWhenAllowed(request: HttpRequest): Promise<HttpReply> {
    const deadlineMs = performance.now() + this.timeoutMs;
    const untilPauseEnds = (error: unknown): number | undefined =>
      error instanceof RegistryBusy && this.pausedUntilMs <= deadlineMs
        ? Math.max(0, this.pausedUntilMs - performance.now())
        : undefined;
    let tries = 0;
    return retry(untilPauseEnds, systemClock, async () => {
      if (this.pausedUntilMs <= performance.now()) {
        const reply = await this.http.send(request);
        const pauseMs = pauseMsOf(reply);
        if (pauseMs !== undefined) this.pausedUntilMs = Math.max(this.pausedUntilMs, performance.now() + pauseMs);
        if (pauseMs === undefined || ++tries === MAX_TRIES_WHEN_BUSY) return reply;
      }
      throw new RegistryBusy('it asked for a pause with Retry-After');
    });
  }
}
