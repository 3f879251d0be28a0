import type { WorkerContext } from './context';
import type { DeletedSource } from './deleted-sources';
import type { GroupRunner } from './group-runner';
import { viewOf } from './group-view';
import { shardOf } from './names';
import { OffsetChores } from './offset-chores';
import { within } from './ports/clock';
import type { Membership } from './ports/membership';
import { Shard } from './shard';
import type { GroupView } from './views';

const LAST_PUBLISH_LIMIT_MS = 2000;

/** The shards that a worker owns, each with the partition groups that belong to it. */
export class ShardSet {
  private readonly shards = new Map<number, Shard>();
  private readonly chores: OffsetChores;
  private readonly closings = new Set<Promise<void>>();
  private readonly leavings = new Map<Shard, Promise<void>>();
  private adoptedRevision: number | undefined = undefined;

  constructor(
    membership: Membership,
    private readonly context: WorkerContext,
  ) {
    this.chores = new OffsetChores(membership, context);
  }

  get ids(): number[] {
    return [...this.shards.keys()];
  }

  runners(): GroupRunner[] {
    return [...this.shards.values()].flatMap((shard) => [...shard.runners.values()]);
  }

  views(): GroupView[] {
    return [...this.shards.values()].flatMap((shard) =>
      [...shard.runners.values()].map((runner) => viewOf(runner, shard.id, shard.fault, this.context)),
    );
  }

  take(ids: readonly number[]): void {
    for (const id of ids) if (!this.shards.has(id)) this.shards.set(id, new Shard(id, this.context));
    this.adoptedRevision = undefined;
  }

  async giveUp(ids: readonly number[], occasion: 'handover' | 'shutdown' | 'failure'): Promise<void> {
    const shards = ids.flatMap((id) => this.shards.get(id) ?? []);
    await Promise.all(shards.map((shard) => this.leave(shard, occasion)));
    if (occasion === 'failure') return;
    const runners = shards.flatMap((shard) => [...shard.runners.values()]);
    await within(this.context.clock, LAST_PUBLISH_LIMIT_MS, this.chores.publish(runners));
  }

  /** Resolves when the writers of the shards given up have closed. */
  async closed(): Promise<void> {
    await Promise.all(this.closings);
  }

  /** Books the pending records of a deleted source as lost. Gives whether the group is this worker's, and not running. */
  writeOff({ plan, group, shard: id }: DeletedSource): boolean {
    const shard = this.shards.get(id);
    shard?.adopt(plan.topic, group);
    const runner = shard?.runners.get(`${plan.topic}/${group}`);
    if (!runner || runner.run) return false;
    return (runner.isSourceDeleted = true);
  }

  /** Takes on the topics that have appeared, without waiting for the next tick. */
  wake(): void {
    this.adoptGroups();
    for (const shard of this.shards.values()) shard.wake();
  }

  tick(nowMs: number): void {
    this.adoptGroups();
    for (const shard of this.shards.values()) shard.tick(nowMs);
    this.chores.tick(nowMs, () => this.runners());
  }

  private adoptGroups(): void {
    const { catalog, feed } = this.context;
    // How many groups a split topic has is for its first group's checkpoint to say, so those are looked at every time.
    for (const topic of this.adoptedRevision === catalog.revision ? feed.table.splitTopics : catalog.entries.keys()) {
      const presence = catalog.entries.get(topic)?.presence;
      if (presence === undefined || presence === 'missing') continue;
      for (let group = feed.table.groupCountOf(topic) - 1; group >= 0; group--) {
        this.shards.get(shardOf(topic, group, feed.table.place.shardCount))?.adopt(topic, group);
      }
    }
    this.adoptedRevision = catalog.revision;
  }

  /** A shutdown may come in the middle of a handover, and then waits for it. */
  private leave(shard: Shard, occasion: 'handover' | 'shutdown' | 'failure'): Promise<void> {
    const leaving =
      this.leavings.get(shard) ??
      shard.giveUp(occasion).then(({ closed }) => {
        this.shards.delete(shard.id);
        this.leavings.delete(shard);
        this.closings.add(closed);
        void closed.then(() => this.closings.delete(closed));
      });
    this.leavings.set(shard, leaving);
    return leaving;
  }
}
