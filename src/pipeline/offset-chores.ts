import type { Checkpoint } from './checkpoint';
import type { WorkerContext } from './context';
import type { GroupRunner } from './group-runner';
import { lagOf, partitionIdsOf } from './group-view';
import type { PartitionOffset } from './ports/cluster';
import type { Membership } from './ports/membership';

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
  private readonly published = new WeakMap<GroupRunner, Published>();
  private readonly startsAtMs = new WeakMap<GroupRunner, number>();
  private sampleAtMs = 0;
  private publishAtMs = 0;
  private isLooking = false;
  private publishing: Promise<void> | undefined = undefined;

  constructor(
    private readonly membership: Membership,
    private readonly context: WorkerContext,
  ) {}

  tick(nowMs: number, runnersOf: () => GroupRunner[]): void {
    if (nowMs >= this.publishAtMs && !this.publishing) void this.publish(runnersOf());
    if (nowMs < this.sampleAtMs) return;
    this.sampleAtMs = nowMs + SAMPLE_INTERVAL_MS;
    const runners = runnersOf();
    for (const runner of runners) runner.watch.sample(nowMs, runner.counts.consumed, lagOf(runner));
    if (!this.isLooking) void this.lookAtLogs(runners, nowMs);
  }

  async publish(runners: readonly GroupRunner[]): Promise<void> {
    while (this.publishing) await this.publishing;
    this.publishing = this.publishChanges(runners).finally(() => (this.publishing = undefined));
    return this.publishing;
  }

  private async publishChanges(runners: readonly GroupRunner[]): Promise<void> {
    const { clock, catalog } = this.context;
    const atMs = clock.nowMs();
    const offsets: PartitionOffset[] = [];
    const sent = new Map<GroupRunner, Published>();
    for (const runner of runners) {
      const { committed: checkpoint, topic } = runner;
      const [last, entry] = [this.published.get(runner), catalog.entries.get(topic)];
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
      sent.set(runner, { checkpoint, partitionCount: entry.partitionCount, atMs: known?.atMs ?? atMs });
    }
    this.publishAtMs = atMs + Math.max(PUBLISH_INTERVAL_MS, (1000 * offsets.length) / PUBLISHED_OFFSETS_PER_SECOND);
    if (offsets.length > 0 && !(await this.membership.publishOffsets(offsets))) return;
    for (const [runner, published] of sent) this.published.set(runner, published);
  }

  private async lookAtLogs(runners: readonly GroupRunner[], nowMs: number): Promise<void> {
    const { cluster, clock, catalog } = this.context;
    const placesOf = (runner: GroupRunner): { runner: GroupRunner; topic: string; partition: number }[] =>
      partitionIdsOf(runner, this.context).map((partition) => ({ runner, topic: runner.topic, partition }));
    const present = runners.filter((runner) => catalog.entries.get(runner.topic)?.presence === 'present');
    // The reader tells the ends of the partitions that are being read.
    const unread = present
      .flatMap(placesOf)
      .filter((at) => nowMs - at.runner.watch.of(at.partition).endSeenAtMs > END_STALE_MS);
    // Retention may be eating what a held topic has yet to read, and no reader would tell.
    const isHeld = (runner: GroupRunner): boolean => !runner.run || runner.fault !== undefined;
    const due = present.filter((runner) => isHeld(runner) || nowMs >= (this.startsAtMs.get(runner) ?? 0));
    for (const runner of due) this.startsAtMs.set(runner, nowMs + START_INTERVAL_MS);
    const aging = due.flatMap(placesOf);
    this.isLooking = true;
    try {
      (await cluster.offsets(unread, 'latest')).forEach((offset, index) => {
        if (offset !== undefined) unread[index].runner.watch.noteEnd(unread[index].partition, offset, clock.nowMs());
      });
      (await cluster.offsets(aging, 'earliest')).forEach((offset, index) => {
        if (offset !== undefined) aging[index].runner.watch.of(aging[index].partition).startOffset = offset;
      });
    } catch {
      // Discovery reports an unreachable broker, and the next look makes up for this one.
    }
    this.isLooking = false;
  }
}
