import { setTimeout as sleep } from 'node:timers/promises';
import { WINDOW_EXPIRES_MS } from '../workloads';
import { BrokerClient, type TopicBatches } from './broker-client';
import { recordBatchOf, type Source, timestampOf } from './source';

const [TICK_MS, FLEET_TICK_MS] = [10, 50];

/** Feeds single-partition topics in real time. */
export class LiveFeed {
  /** By topic and window: when the record that lets the window close was sent. */
  readonly closableAtMs: number[][];
  private readonly sent: number[];
  private readonly batchSizes: number[];
  private isStopped = false;
  private readonly feeding: Promise<void>;

  constructor(
    address: string,
    private readonly source: Source,
    private readonly windowMs: number,
  ) {
    this.closableAtMs = source.topics.map(() => []);
    this.sent = source.topics.map(() => 0);
    this.batchSizes = source.topics.map((_, topic) => 1 + (topic % (source.shape.largestLiveBatch ?? 1)));
    this.feeding = this.feed(address);
    // `stop` reports it.
    this.feeding.catch(() => undefined);
  }

  stop(): Promise<void> {
    this.isStopped = true;
    return this.feeding;
  }

  private async feed(address: string): Promise<void> {
    const client = await BrokerClient.connect(address);
    const topicCount = this.source.topics.length;
    const tickMs = topicCount < 1000 ? TICK_MS : FLEET_TICK_MS;
    try {
      while (!this.isStopped) {
        const nowMs = Date.now();
        const due: TopicBatches[] = [];
        for (let topic = 0; topic < topicCount; topic++) {
          const batch = this.dueBatch(topic, nowMs);
          if (batch) due.push(batch);
        }
        if (due.length > 0) await client.produce(due);
        // A slow answer is made up for at once, so the rate holds.
        if (Date.now() < nowMs + tickMs) await sleep(nowMs + tickMs - Date.now());
      }
    } finally {
      await client.close();
    }
  }

  private dueBatch(topic: number, nowMs: number): TopicBatches | undefined {
    const { source, windowMs } = this;
    const first = this.sent[topic];
    const { liveSpreadMs } = source.shape;
    const isDue = (record: number): boolean =>
      timestampOf(source, record) + ((liveSpreadMs ?? 0) * topic) / source.topics.length <= nowMs;
    let count = this.batchSizes[topic];
    if (!isDue(first + count - 1)) return undefined;
    // A request to thousands of partitions can take seconds, and with one record each a fleet would never catch up.
    while (liveSpreadMs !== undefined && isDue(first + count)) count++;
    const lastMs = timestampOf(source, first + count - 1);
    this.sent[topic] += count;
    this.batchSizes[topic] = (count % (source.shape.largestLiveBatch ?? 1)) + 1;
    const closable = this.closableAtMs[topic];
    while (source.startMs + (closable.length + 1) * windowMs + WINDOW_EXPIRES_MS <= lastMs) closable.push(nowMs);
    return { topic: source.topics[topic], batches: [recordBatchOf(source, topic, first, count)] };
  }
}
