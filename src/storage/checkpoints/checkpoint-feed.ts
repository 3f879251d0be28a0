import { Fault } from '../../core/fault';
import type { RecordBatch } from '../../core/record-batch';
import { CheckpointTable, type CheckpointPlace, type StoredState } from './checkpoint-table';
import { checkpointTopicOf } from '../names';
import { sleep, type Clock } from '../../ports/clock';
import type { Cluster, OffsetQuery } from '../../ports/cluster';
import { retry } from '../../ports/retry';
import type { Cursor, Reader, ReadStop } from '../../ports/reader';

const POLL_MS = 10;
const RESTART_DELAY_MS = 1000;
const STALL_LIMIT_MS = 20_000;

interface FeedPartition {
  readonly cursor: Cursor;
  /** Absent until the start of the log is known. */
  position: number | undefined;
  fault: Fault | undefined;
}

/**
 * Follows every partition of the checkpoint topic. A takeover then has little left to read, tasks see each
 * other's checkpoints, and any worker can show the whole consumer group.
 */
export class CheckpointFeed {
  readonly table: CheckpointTable;
  private readonly partitions: FeedPartition[];
  private isClosed = false;

  constructor(
    private readonly place: CheckpointPlace,
    private readonly cluster: Cluster,
    reader: Reader,
    private readonly clock: Clock,
  ) {
    this.table = new CheckpointTable(place);
    this.partitions = Array.from({ length: place.shardCount }, (_, shard) => ({
      position: undefined,
      fault: undefined,
      cursor: reader.open(
        { topic: place.topic, topicId: undefined, partition: shard },
        {
          onBatch: (batch) => this.take(batch),
          onEnd: () => undefined,
          onInterrupted: () => undefined,
          onStop: (reason) => void this.recover(shard, reason),
        },
      ),
    }));
  }

  /** Reads all shards as far as they are committed. Rejects with a `Fault`, and may then be called again. */
  async catchUp(): Promise<void> {
    const shards = this.partitions.map((_, shard) => shard);
    const unstarted = shards.filter((shard) => this.partitions[shard].position === undefined);
    const starts = await this.offsets(unstarted, 'earliest');
    unstarted.forEach((shard, index) => this.start(shard, starts[index]));
    const ends = await this.offsets(shards, 'stable');
    for (const shard of shards) await this.reach(shard, ends[shard]);
  }

  /**
   * For a new owner that has fenced the old one. The true high watermark is needed: a read_committed end stops at the
   * oldest open transaction, and hides what was committed after it.
   */
  async catchUpFully(shard: number): Promise<void> {
    const [end] = await this.offsets([shard], 'latest');
    await this.reach(shard, end);
  }

  close(): void {
    this.isClosed = true;
    for (const { cursor } of this.partitions) cursor.close();
  }

  private start(shard: number, offset: number): void {
    if (this.isClosed) return;
    this.partitions[shard].position = offset;
    this.partitions[shard].cursor.start(offset);
  }

  private take(batch: RecordBatch): void {
    const { bytes, keyStarts, keyLengths, valueStarts, valueLengths } = batch;
    for (let index = 0; index < batch.count; index++) {
      if (keyLengths[index] < 0) continue;
      const start = valueStarts[index];
      this.table.put(
        bytes.toString('latin1', keyStarts[index], keyStarts[index] + keyLengths[index]),
        valueLengths[index] < 0 ? null : bytes.subarray(start, start + valueLengths[index]),
      );
    }
    this.partitions[batch.partition].position = batch.nextOffset;
    this.partitions[batch.partition].fault = undefined;
  }

  private async reach(shard: number, offset: number): Promise<void> {
    const partition = this.partitions[shard];
    let [seen, seenAtMs] = [partition.position, this.clock.nowMs()];
    while (partition.position === undefined || partition.position < offset) {
      if (partition.position !== seen) [seen, seenAtMs] = [partition.position, this.clock.nowMs()];
      if (partition.fault) throw partition.fault;
      if (this.isClosed || this.clock.nowMs() - seenAtMs > STALL_LIMIT_MS) {
        throw new Fault(
          'broker_unreachable',
          `Could not read ${this.place.topic}[${shard}] to its end. Check that its leader is up and that the Kafka user may read it.`,
        );
      }
      await sleep(this.clock, POLL_MS);
    }
  }

  private async recover(shard: number, reason: ReadStop): Promise<void> {
    const partition = this.partitions[shard];
    const resumeAt = reason.kind === 'fault' ? partition.position : undefined;
    if (reason.kind === 'fault') partition.fault = reason.fault;
    partition.position = resumeAt;
    await sleep(this.clock, RESTART_DELAY_MS);
    await retry(
      () => RESTART_DELAY_MS,
      this.clock,
      async () => this.isClosed || this.start(shard, resumeAt ?? (await this.offsets([shard], 'earliest'))[0]),
    );
  }

  private async offsets(shards: readonly number[], query: OffsetQuery): Promise<number[]> {
    const { topic } = this.place;
    const offsets = await this.cluster.offsets(
      shards.map((partition) => ({ topic, partition })),
      query,
    );
    return offsets.map((offset, index) => {
      if (offset !== undefined) return offset;
      throw new Fault(
        'broker_unreachable',
        `${topic}[${shards[index]}] has no leader that answers. Check that all brokers are up.`,
      );
    });
  }
}

/** What the consumer group has stored, or nothing if no worker has ever run. */
export async function readStoredState(
  cluster: Cluster,
  reader: Reader,
  clock: Clock,
  groupId: string,
): Promise<StoredState | undefined> {
  const topic = checkpointTopicOf(groupId);
  const shardCount = (await cluster.listTopics()).get(topic);
  if (shardCount === undefined) return undefined;
  const feed = new CheckpointFeed({ topic, shardCount, keyPrefix: '' }, cluster, reader, clock);
  try {
    await feed.catchUp();
    return feed.table;
  } finally {
    feed.close();
  }
}
