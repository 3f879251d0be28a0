import { asFault, Fault } from '../../core/fault';
import type { ScanPorts } from '../../storage/snapshots/log-scan';
import { SnapshotReader } from '../../storage/snapshots/snapshot-reader';
import { newSnapshotTopic } from '../../storage/snapshots/snapshot-topic';
import { allAnswered } from '../restore/start-offsets';
import type { TopicCatalog } from '../worker/topic-catalog';

const PLACE_LIFE_MS = 5000;
const RETRY_MS = 10_000;

/** Whether an error in loading says that the state can't be had, and that waiting would not help. */
export function isLasting(error: unknown): boolean {
  return !(error instanceof Fault) || error.code === 'not_authorized' || error.code === 'input_unreadable';
}

/** Where a shard's next chunks go. */
export interface SnapshotPlace {
  readonly topicId: string | undefined;
  readonly partition: number;
  /** They will lie at this offset or later. */
  readonly endOffset: number;
  readonly seenAtMs: number;
}

/** The snapshot topic, as all shards of a worker share it. It is created when a window first needs it. */
export class SnapshotStore {
  readonly reader: SnapshotReader;
  /** Why Kafka took none of the last chunks. */
  refusal: Fault | undefined = undefined;
  /** Why the last sweep was not let read them. Snapshots that can't be read protect nothing. */
  denial: Fault | undefined = undefined;
  private unavailable: { readonly fault: Fault; readonly retryAtMs: number } | undefined = undefined;
  private readonly places = new Map<number, SnapshotPlace>();
  private readonly lookUps = new Map<number, Promise<void>>();

  constructor(
    readonly topic: string,
    private readonly shardCount: number,
    private readonly catalog: TopicCatalog,
    private readonly ports: ScanPorts,
  ) {
    this.reader = new SnapshotReader(topic, ports);
  }

  /** What keeps snapshots from being written, other than an outage. */
  get problem(): Fault | undefined {
    const fault = this.unavailable?.fault;
    return fault && fault.code !== 'broker_unreachable' ? fault : (this.refusal ?? this.denial);
  }

  /** Absent until a `lookUp` has succeeded, and again soon after. */
  placeOf(shard: number): SnapshotPlace | undefined {
    const place = this.places.get(shard);
    return place && this.ports.clock.nowMs() - place.seenAtMs < PLACE_LIFE_MS ? place : undefined;
  }

  /** However old it is. */
  lastPlaceOf(shard: number): SnapshotPlace | undefined {
    return this.places.get(shard);
  }

  /** It never rejects, and does nothing for a while after a failure. */
  lookUp(shard: number): Promise<void> {
    const { clock } = this.ports;
    if (this.placeOf(shard) || clock.nowMs() < (this.unavailable?.retryAtMs ?? 0)) return Promise.resolve();
    const lookUp =
      this.lookUps.get(shard) ??
      this.find(shard)
        .catch((error: unknown) => {
          const fault = asFault(error);
          // One partition without a leader must not keep the other shards from theirs.
          const waitMs = fault.code === 'broker_unreachable' ? 0 : RETRY_MS;
          this.unavailable = { fault, retryAtMs: clock.nowMs() + waitMs };
        })
        .finally(() => this.lookUps.delete(shard));
    this.lookUps.set(shard, lookUp);
    return lookUp;
  }

  private async find(shard: number): Promise<void> {
    const { topic } = this;
    const { cluster, clock } = this.ports;
    await this.catalog.ensureTopic(newSnapshotTopic(topic, this.shardCount));
    const found = (await cluster.describeTopics([topic])).get(topic);
    if (found === 'denied')
      throw new Fault('not_authorized', `The Kafka user may not see ${topic}. Grant it Read and Write.`);
    if (typeof found !== 'object') throw new Fault('broker_unreachable', `${topic} can't be found.`);
    const partition = shard % found.partitionCount;
    const [endOffset] = allAnswered(topic, await cluster.offsets([{ topic, partition }], 'latest'));
    this.places.set(shard, { topicId: found.id, partition, endOffset, seenAtMs: clock.nowMs() });
    this.unavailable = undefined;
  }
}
