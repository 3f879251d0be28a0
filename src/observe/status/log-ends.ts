import { within, type Clock } from '../../ports/clock';
import type { Cluster } from '../../ports/cluster';
import type { SourceTopic } from '../../pipeline/status/views';

/** Where a topic's logs begin and end, by partition. */
export interface LogEnds {
  readonly startOffsets: readonly (number | undefined)[];
  readonly endOffsets: readonly (number | undefined)[];
}

export type AskOffsets = Cluster['offsets'];

const FRESH_MS = 3000;
const PATIENCE_MS = 500;
const KEEP_MS = 60_000;

export async function logEndsOf(ask: AskOffsets, topics: readonly SourceTopic[]): Promise<Map<string, LogEnds>> {
  const partitions = topics.flatMap(({ plan, partitionCount }) =>
    Array.from({ length: partitionCount }, (_, partition) => ({ topic: plan.topic, partition })),
  );
  const [starts, ends] = [await ask(partitions, 'earliest'), await ask(partitions, 'latest')];
  let next = 0;
  return new Map(
    topics.map(({ plan, partitionCount }) => {
      const [from, to] = [next, (next += partitionCount)];
      return [plan.topic, { startOffsets: starts.slice(from, to), endOffsets: ends.slice(from, to) }];
    }),
  );
}

/** Asks the broker only while someone is looking, once at a time, and answers without it when it is slow. */
export class LogEndsCache {
  private readonly known = new Map<string, LogEnds & { readonly seenAtMs: number }>();
  private asking: Promise<unknown> | undefined;

  constructor(
    private readonly askOffsets: AskOffsets,
    private readonly clock: Clock,
  ) {}

  async get(topics: readonly SourceTopic[]): Promise<ReadonlyMap<string, LogEnds>> {
    const nowMs = this.clock.nowMs();
    for (const [topic, { seenAtMs }] of this.known) if (Math.abs(nowMs - seenAtMs) > KEEP_MS) this.known.delete(topic);
    const due = topics.filter(({ plan }) => nowMs - (this.known.get(plan.topic)?.seenAtMs ?? -Infinity) >= FRESH_MS);
    if (due.length > 0) {
      this.asking ??= within(
        this.clock,
        PATIENCE_MS,
        this.ask(due).finally(() => (this.asking = undefined)),
      );
      await this.asking;
    }
    return this.known;
  }

  private async ask(topics: readonly SourceTopic[]): Promise<void> {
    try {
      const found = await logEndsOf(this.askOffsets, topics);
      for (const [topic, ends] of found) this.known.set(topic, { ...ends, seenAtMs: this.clock.nowMs() });
    } catch {
      // The worker reports an unreachable broker itself.
    }
  }
}
