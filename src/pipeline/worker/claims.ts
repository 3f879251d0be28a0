interface Claim {
  readonly generation: number;
  readonly evict: () => void;
}

/**
 * Keeps the runs of one topic within a worker to one generation. A worker that was frozen may still run a task on a
 * shard that it has lost, while another of its shards starts on the same partitions after a regrouping.
 */
export class Claims {
  private readonly byTopic = new Map<string, Map<object, Claim>>();

  /** Evicts the topic's older runs. Gives false if it has a newer one, which shows that the claimant is out of date. */
  take(topic: string, claimant: object, generation: number, evict: () => void): boolean {
    const others = [...(this.byTopic.get(topic)?.values() ?? [])];
    if (others.some((other) => other.generation > generation)) return false;
    for (const other of others) if (other.generation < generation) other.evict();
    const claims = this.byTopic.get(topic) ?? new Map<object, Claim>();
    this.byTopic.set(topic, claims.set(claimant, { generation, evict }));
    return true;
  }

  release(topic: string, claimant: object): void {
    const claims = this.byTopic.get(topic);
    if (claims?.delete(claimant) && claims.size === 0) this.byTopic.delete(topic);
  }
}
