import type { PartitionOffset } from '../../ports/cluster';
import type { Membership } from '../../ports/membership';
import type { Checkpoint } from '../../storage/checkpoints/checkpoint';
import type { WorkerContext } from '../context';
import type { TaskSupervisor } from '../shard/task-supervisor';

const PUBLISH_INTERVAL_MS = 1000;
/** This keeps a worker with thousands of topics from flooding the offsets topic. */
const PUBLISHED_OFFSETS_PER_SECOND = 300;
/** The offsets of topics that a consumer group doesn't subscribe to expire after seven days, even while it is active. */
const REPUBLISH_MS = 3_600_000;
/** During a regrouping, a partition's former task may publish after its new one. */
const FIRST_REPUBLISH_MS = 30_000;

interface Published {
  readonly checkpoint: Checkpoint;
  /** The offsets of partitions beyond this count were left out, since the catalog didn't know them yet. */
  readonly partitionCount: number;
  readonly untilMs: number;
}

/** Commits the checkpointed positions as the consumer group's offsets. They are for lag tools: no row depends on them. */
export class OffsetPublisher {
  private readonly published = new WeakMap<TaskSupervisor, Published>();
  private publishAtMs = 0;
  private publishing: Promise<void> | undefined = undefined;

  constructor(
    private readonly membership: Membership,
    private readonly context: WorkerContext,
  ) {}

  isDue(nowMs: number): boolean {
    return nowMs >= this.publishAtMs && !this.publishing;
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
      const isCurrent = last && atMs < last.untilMs && last.partitionCount === entry?.partitionCount;
      const known = isCurrent ? last : undefined;
      if (!checkpoint || checkpoint === known?.checkpoint) continue;
      if (entry?.presence !== 'present' || entry.id !== checkpoint.topicId) continue;
      const before = known?.checkpoint.topicId === checkpoint.topicId ? known?.checkpoint.partitions : undefined;
      checkpoint.partitions.forEach(({ partition, position }, index) => {
        const isSame = before?.[index]?.partition === partition && before[index].position === position;
        if (!isSame && partition < entry.partitionCount) offsets.push({ topic, partition, offset: position });
      });
      const untilMs = known?.untilMs ?? atMs + (last ? REPUBLISH_MS : FIRST_REPUBLISH_MS);
      sent.set(supervisor, { checkpoint, partitionCount: entry.partitionCount, untilMs });
    }
    this.publishAtMs = atMs + Math.max(PUBLISH_INTERVAL_MS, (1000 * offsets.length) / PUBLISHED_OFFSETS_PER_SECOND);
    if (offsets.length > 0 && !(await this.membership.publishOffsets(offsets))) return;
    for (const [supervisor, published] of sent) this.published.set(supervisor, published);
  }
}
