import type { Checkpoint } from '../../storage/checkpoints/checkpoint';
import type { WorkerContext } from '../context';
import type { TaskSupervisor } from '../shard/task-supervisor';
import { lagOf, partitionIdsOf } from '../status/task-view';
import type { PartitionOffset } from '../../ports/cluster';
import type { Membership } from '../../ports/membership';

const SAMPLE_INTERVAL_MS = 2000;
const END_STALE_MS = 3000;
const START_INTERVAL_MS = 60_000;
const PUBLISH_INTERVAL_MS = 1000;
/** So that a worker with thousands of topics doesn't flood the offsets topic. */
const PUBLISHED_OFFSETS_PER_SECOND = 1000;
/** The offsets of topics that a group doesn't subscribe to expire after seven days, even while it is active. */
const REPUBLISH_MS = 3_600_000;

interface Published {
  readonly checkpoint: Checkpoint;
  /** As far as it was known. The offsets of partitions beyond it were left out. */
  readonly partitionCount: number;
  readonly atMs: number;
}

/** The work with offsets on which no row depends: rates, the ends of held topics, and the group's offsets for lag tools. */
export class OffsetChores {
  private readonly published = new WeakMap<TaskSupervisor, Published>();
  private readonly startsAtMs = new WeakMap<TaskSupervisor, number>();
  private sampleAtMs = 0;
  private publishAtMs = 0;
  private isLooking = false;
  private publishing: Promise<void> | undefined = undefined;

  constructor(
    private readonly membership: Membership,
    private readonly context: WorkerContext,
  ) {}

  tick(nowMs: number, supervisorsOf: () => TaskSupervisor[]): void {
    if (nowMs >= this.publishAtMs && !this.publishing) void this.publish(supervisorsOf());
    if (nowMs < this.sampleAtMs) return;
    this.sampleAtMs = nowMs + SAMPLE_INTERVAL_MS;
    const supervisors = supervisorsOf();
    for (const supervisor of supervisors) supervisor.watch.sample(nowMs, supervisor.counts.consumed, lagOf(supervisor));
    if (!this.isLooking) void this.lookAtLogs(supervisors, nowMs);
  }

  async publish(supervisors: readonly TaskSupervisor[]): Promise<void> {
    while (this.publishing) await this.publishing;
    this.publishing = this.publishChanges(supervisors).finally(() => (this.publishing = undefined));
    return this.publishing;
  }

  private async publishChanges(supervisors: readonly TaskSupervisor[]): Promise<void> {
    const { clock, catalog } = this.context;
    const atMs = clock.nowMs();
    const offsets: PartitionOffset[] = [];
    const sent = new Map<TaskSupervisor, Published>();
    for (const supervisor of supervisors) {
      const { committed: checkpoint, topic } = supervisor;
      const [last, entry] = [this.published.get(supervisor), catalog.entries.get(topic)];
      const isCurrent = last && atMs - last.atMs < REPUBLISH_MS && last.partitionCount === entry?.partitionCount;
      const known = isCurrent ? last : undefined;
      if (
        !checkpoint ||
        checkpoint === known?.checkpoint ||
        entry?.presence !== 'present' ||
        entry.id !== checkpoint.topicId
      )
        continue;
      const before = known?.checkpoint.topicId === checkpoint.topicId ? known?.checkpoint.partitions : undefined;
      checkpoint.partitions.forEach(({ partition, position }, index) => {
        const isSame = before?.[index]?.partition === partition && before[index].position === position;
        if (!isSame && partition < entry.partitionCount) offsets.push({ topic, partition, offset: position });
      });
      sent.set(supervisor, { checkpoint, partitionCount: entry.partitionCount, atMs: known?.atMs ?? atMs });
    }
    this.publishAtMs = atMs + Math.max(PUBLISH_INTERVAL_MS, (1000 * offsets.length) / PUBLISHED_OFFSETS_PER_SECOND);
    if (offsets.length > 0 && !(await this.membership.publishOffsets(offsets))) return;
    for (const [supervisor, published] of sent) this.published.set(supervisor, published);
  }

  private async lookAtLogs(supervisors: readonly TaskSupervisor[], nowMs: number): Promise<void> {
    const { cluster, clock, catalog } = this.context;
    const placesOf = (supervisor: TaskSupervisor): { supervisor: TaskSupervisor; topic: string; partition: number }[] =>
      partitionIdsOf(supervisor, this.context).map((partition) => ({ supervisor, topic: supervisor.topic, partition }));
    const present = supervisors.filter((supervisor) => catalog.entries.get(supervisor.topic)?.presence === 'present');
    // The reader tells the ends of the partitions that are being read.
    const unread = present
      .flatMap(placesOf)
      .filter((at) => nowMs - at.supervisor.watch.of(at.partition).endSeenAtMs > END_STALE_MS);
    // Retention may be eating what a held topic has yet to read, and no reader would tell.
    const isHeld = (supervisor: TaskSupervisor): boolean => !supervisor.run || supervisor.fault !== undefined;
    const due = present.filter((supervisor) => isHeld(supervisor) || nowMs >= (this.startsAtMs.get(supervisor) ?? 0));
    for (const supervisor of due) this.startsAtMs.set(supervisor, nowMs + START_INTERVAL_MS);
    const aging = due.flatMap(placesOf);
    this.isLooking = true;
    try {
      (await cluster.offsets(unread, 'latest')).forEach((offset, index) => {
        if (offset !== undefined)
          unread[index].supervisor.watch.noteEnd(unread[index].partition, offset, clock.nowMs());
      });
      (await cluster.offsets(aging, 'earliest')).forEach((offset, index) => {
        if (offset !== undefined) aging[index].supervisor.watch.of(aging[index].partition).startOffset = offset;
      });
    } catch {
      // Discovery reports an unreachable broker, and the next look makes up for this one.
    }
    this.isLooking = false;
  }
}
