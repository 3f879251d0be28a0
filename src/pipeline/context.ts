import type { TimeRange } from '../core/aggregation/aggregation';
import type { CheckpointFeed } from '../storage/checkpoints/checkpoint-feed';
import type { Claims } from './worker/claims';
import type { MemoryBudget } from './worker/memory-budget';
import type { Limits } from './limits';
import type { SnapshotStore } from './snapshots/snapshot-store';
import type { Pacer } from './worker/pacer';
import type { NoticeWatch } from './notices/notice-watch';
import type { Clock } from '../ports/clock';
import type { Cluster } from '../ports/cluster';
import type { Observer } from '../ports/observer';
import type { Reader } from '../ports/reader';
import type { SchemaSource, SchemaStore } from '../ports/registry';
import type { OpenWriter } from '../ports/writer';
import type { FindStart } from './restore/start-offsets';
import type { TopicCatalog } from './worker/topic-catalog';
import type { Counts } from './status/views';

export interface Ports {
  readonly clock: Clock;
  readonly cluster: Cluster;
  readonly openWriter: OpenWriter;
  readonly sourceRegistry: SchemaSource;
  readonly internalRegistry: SchemaStore;
  readonly observer: Observer;
}

/** Makes a worker aggregate a past range and then rest. */
export interface Bounds {
  readonly range: TimeRange;
  /** By topic and partition, where reading ends at the latest. */
  readonly endOffsets: ReadonlyMap<string, readonly number[]>;
}

/** What all parts of a connected worker share. */
export interface WorkerContext extends Ports {
  readonly workerName: string;
  readonly commitIntervalMs: number;
  readonly sessionTimeoutMs: number;
  readonly bounds: Bounds | undefined;
  readonly reader: Reader;
  readonly feed: CheckpointFeed;
  readonly catalog: TopicCatalog;
  readonly budget: MemoryBudget;
  readonly pacer: Pacer;
  readonly limits: Limits;
  readonly snapshots: SnapshotStore;
  readonly claims: Claims;
  readonly notices: NoticeWatch;
  readonly findStart: FindStart;
  /** For lookups that many topics make at once. */
  readonly findOffsets: Cluster['offsets'];
  totalsOf(topic: string): Counts;
}
