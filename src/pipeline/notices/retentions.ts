import type { Cluster, Retention } from '../../ports/cluster';

const USUAL_LIFE_MS = 300_000;
/** So that a cure shows soon. */
const URGENT_LIFE_MS = 10_000;

/** The retention of topics, as last read. What is asked for and stale is read again in one request. */
export class Retentions {
  private readonly known = new Map<string, { readonly retention: Retention | undefined; readonly atMs: number }>();
  private readonly wanted = new Set<string>();
  private reading: Promise<void> | undefined = undefined;

  constructor(private readonly cluster: Cluster) {}

  of(topic: string, isUrgent: boolean, nowMs: number): Retention | undefined {
    const entry = this.known.get(topic);
    if (!entry || nowMs - entry.atMs > (isUrgent ? URGENT_LIFE_MS : USUAL_LIFE_MS)) this.wanted.add(topic);
    return entry?.retention;
  }

  refresh(nowMs: number): Promise<void> {
    if (this.wanted.size > 0) this.reading ??= this.read(nowMs).finally(() => (this.reading = undefined));
    return this.reading ?? Promise.resolve();
  }

  private async read(atMs: number): Promise<void> {
    const topics = [...this.wanted];
    // Discovery reports an unreachable broker, and the next look makes up for this one.
    const found = await this.cluster.retentionOf(topics).catch(() => undefined);
    if (!found) return;
    for (const [topic, entry] of this.known) if (atMs - entry.atMs > 2 * USUAL_LIFE_MS) this.known.delete(topic);
    for (const topic of topics) {
      this.known.set(topic, { retention: found.get(topic), atMs });
      this.wanted.delete(topic);
    }
  }
}
