import type { WorkerContext } from '../context';
import type { DeletedSource } from './deleted-sources';
import type { TaskSupervisor } from '../shard/task-supervisor';
import { LagSampler } from '../status/lag-sampler';
import { shardOf } from '../../storage/names';
import { OffsetPublisher } from '../status/offset-publisher';
import type { EndOfRun } from '../../ports/observer';
import { within } from '../../ports/clock';
import type { Membership } from '../../ports/membership';
import { Shard } from '../shard/shard';
import type { TaskView } from '../status/views';

const LAST_PUBLISH_LIMIT_MS = 2000;

/** The shards that a worker owns, each with the tasks that belong to it. */
export class ShardSet {
  private readonly shards = new Map<number, Shard>();
  private readonly publisher: OffsetPublisher;
  private readonly sampler: LagSampler;
  private readonly closings = new Set<Promise<void>>();
  private readonly leavings = new Map<Shard, Promise<void>>();
  private adoptedRevision: number | undefined = undefined;

  constructor(
    membership: Membership,
    private readonly context: WorkerContext,
  ) {
    this.publisher = new OffsetPublisher(membership, context);
    this.sampler = new LagSampler(context);
  }

  get ids(): number[] {
    return [...this.shards.keys()];
  }

  get taskCount(): number {
    return [...this.shards.values()].reduce((sum, shard) => sum + shard.supervisors.size, 0);
  }

  supervisors(): TaskSupervisor[] {
    return [...this.shards.values()].flatMap((shard) => [...shard.supervisors.values()]);
  }

  *views(): Generator<TaskView> {
    for (const shard of [...this.shards.values()]) yield* shard.views();
  }

  take(ids: readonly number[]): void {
    for (const id of ids) if (!this.shards.has(id)) this.shards.set(id, new Shard(id, this.context));
    this.adoptedRevision = undefined;
  }

  async giveUp(ids: readonly number[], occasion: EndOfRun): Promise<void> {
    const shards = ids.flatMap((id) => this.shards.get(id) ?? []);
    await Promise.all(shards.map((shard) => this.leave(shard, occasion)));
    if (occasion === 'failure') return;
    const supervisors = shards.flatMap((shard) => [...shard.supervisors.values()]);
    await within(this.context.clock, LAST_PUBLISH_LIMIT_MS, this.publisher.publish(supervisors));
  }

  /** Resolves when the writers of the shards given up have closed. */
  async closed(): Promise<void> {
    await Promise.all(this.closings);
  }

  /** Books the pending records of a deleted source as lost. Gives whether the task is this worker's, and not running. */
  writeOff({ plan, taskIndex, shard: id }: DeletedSource): boolean {
    const shard = this.shards.get(id);
    shard?.adopt(plan.topic, taskIndex);
    const supervisor = shard?.supervisors.get(`${plan.topic}/${taskIndex}`);
    if (!supervisor || supervisor.run) return false;
    return (supervisor.isSourceDeleted = true);
  }

  /** Takes on the topics that have appeared, without waiting for the next tick. */
  wake(): void {
    this.adoptTasks();
    for (const shard of this.shards.values()) shard.wake();
  }

  tick(nowMs: number): void {
    this.adoptTasks();
    const { pacer } = this.context;
    for (const shard of this.shards.values()) pacer.soon(shard.resume);
    if (this.publisher.isDue(nowMs)) pacer.soon(this.publish);
    if (this.sampler.isDue(nowMs)) pacer.soon(this.sample);
  }

  private readonly publish = (): void => void this.publisher.publish(this.supervisors());

  private readonly sample = (): void => this.sampler.sample(this.supervisors(), this.context.clock.nowMs());

  private adoptTasks(): void {
    const { catalog, feed } = this.context;
    // The checkpoint of task 0 says how many tasks a split topic has, so split topics are looked at every time.
    for (const topic of this.adoptedRevision === catalog.revision ? feed.table.splitTopics : catalog.entries.keys()) {
      const presence = catalog.entries.get(topic)?.presence;
      if (presence === undefined || presence === 'missing') continue;
      for (let taskIndex = feed.table.taskCountOf(topic) - 1; taskIndex >= 0; taskIndex--) {
        this.shards.get(shardOf(topic, taskIndex, feed.table.place.shardCount))?.adopt(topic, taskIndex);
      }
    }
    this.adoptedRevision = catalog.revision;
  }

  /** A shutdown may come in the middle of a handover, and then waits for it. */
  private leave(shard: Shard, occasion: EndOfRun): Promise<void> {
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
