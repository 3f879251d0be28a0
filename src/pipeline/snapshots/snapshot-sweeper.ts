import type { SnapshotAddress } from '../../core/aggregation/progress';
import { asFault } from '../../core/fault';
import type { OutgoingRecord } from '../../ports/writer';
import { hasProgress, snapshotsOf, type Checkpoint } from '../../storage/checkpoints/checkpoint';
import { chunkKey, parseChunkKey, type ChunkName } from '../../storage/snapshots/chunk-codec';
import type { WorkerContext } from '../context';
import { BACKFILL_ID_PREFIX } from './series-log';

const [FIRST_SWEEP_MS, SWEEP_INTERVAL_MS] = [600_000, 86_400_000];
/** Far longer than a chunk can wait for its pointer, or a worker's view of the checkpoints can lag. */
const GRACE_MS = 3_600_000;
/** For so long a backfill that was interrupted can go on. */
const BACKFILL_GRACE_MS = 30 * 86_400_000;
/** The rest is left for the next sweep. */
const MAX_KEYS = 200_000;
const TOMBSTONES_PER_COMMIT = 5000;
const NO_BYTES = Buffer.alloc(0);

/** Deletes a shard's snapshots once no checkpoint points to them. */
export class SnapshotSweeper {
  private readonly garbage: { readonly key: string; readonly partition: number }[] = [];
  private sweepAtMs: number;

  constructor(
    private readonly shard: number,
    private readonly context: WorkerContext,
  ) {
    this.sweepAtMs = context.clock.nowMs() + FIRST_SWEEP_MS;
  }

  get hasGarbage(): boolean {
    return this.garbage.length > 0;
  }

  /** One checkpoint of a task has been committed over another. A snapshot from before a regrouping may be shared. */
  onReplaced(before: Checkpoint, after: Checkpoint): void {
    if (!hasProgress(before, ({ snapshot, series }) => snapshot ?? series)) return;
    const kept = snapshotsOf(after);
    for (const address of snapshotsOf(before).values()) {
      if (!kept.has(address.id) && address.generation === after.layout.generation) this.discard(after.topic, address);
    }
  }

  takeTombstones(): OutgoingRecord[] {
    const { topic } = this.context.snapshots;
    return this.garbage
      .splice(0, TOMBSTONES_PER_COMMIT)
      .map(({ key, partition }) => ({ topic, partition, key: Buffer.from(key), value: NO_BYTES, isTombstone: true }));
  }

  /** Now and then it looks for what crashes, regroupings, `reset` and older releases have left behind. */
  tick(nowMs: number): void {
    // A backfill doesn't see the workers' checkpoints, and would take their snapshots for unused.
    if (nowMs < this.sweepAtMs || this.context.bounds) return;
    this.sweepAtMs = nowMs + SWEEP_INTERVAL_MS;
    const { catalog, snapshots, observer } = this.context;
    if (this.shard >= (catalog.partitionCountOf(snapshots.topic) ?? 0)) return;
    this.sweep(nowMs).then(
      () => (snapshots.denial = undefined),
      (error: unknown) => {
        const fault = asFault(error);
        this.sweepAtMs = nowMs + FIRST_SWEEP_MS;
        if (fault.code === 'not_authorized') return void (snapshots.denial = fault);
        const message = `Could not look for unused snapshots in ${snapshots.topic}. ${fault.message}`;
        observer.log({ level: 'warn', source: 'snapshot', message, error });
      },
    );
  }

  private discard(topic: string, { id, partition, chunkCount }: SnapshotAddress): void {
    for (let index = 0; index < chunkCount && this.garbage.length < MAX_KEYS; index++) {
      this.garbage.push({ key: chunkKey({ topic, id, index }), partition });
    }
  }

  private async sweep(nowMs: number): Promise<void> {
    const chunks = new Map<string, ChunkName>();
    const recentIds = new Set<string>();
    await this.context.snapshots.reader.visit(this.shard, {
      wantedOffset: () => 0,
      onRecord: (key, value, timestampMs): void => {
        const name = parseChunkKey(key);
        if (!name || !value) return void chunks.delete(key);
        if (chunks.size >= MAX_KEYS) return;
        chunks.set(key, name);
        if (nowMs - timestampMs < (name.id.startsWith(BACKFILL_ID_PREFIX) ? BACKFILL_GRACE_MS : GRACE_MS))
          recentIds.add(name.id);
      },
    });
    const idsByTopic = new Map<string, Set<string> | undefined>();
    for (const [key, { topic, id }] of chunks) {
      if (!idsByTopic.has(topic)) idsByTopic.set(topic, this.idsInUse(topic));
      if (!recentIds.has(id) && idsByTopic.get(topic)?.has(id) === false)
        this.garbage.push({ key, partition: this.shard });
    }
  }

  /** Absent while it can't be told: a checkpoint is of a later release, or the topic's tasks are being regrouped. */
  private idsInUse(topic: string): Set<string> | undefined {
    const tasks = this.context.feed.table.tasksOf(topic);
    if (tasks.some(({ fault, checkpoint }) => fault || (!checkpoint && tasks.length > 1))) return undefined;
    return new Set(tasks.flatMap(({ checkpoint }) => (checkpoint ? [...snapshotsOf(checkpoint).keys()] : [])));
  }
}
