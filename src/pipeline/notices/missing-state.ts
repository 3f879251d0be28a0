import type { TopicPlan } from '../../plan/rule';
import type { SharedFinding } from '../../plan/notices/rule-checks';
import type { MissingStateNote } from '../../storage/status/note';
import type { WorkerContext } from '../context';
import type { LiveTopic } from '../restore/layout';
import { batched, partitionsOfTopic } from '../restore/start-offsets';
import type { TopicPartition } from '../../ports/cluster';

/** What is lost stays lost, so the notice can't wait for a cure. It stays long enough for an alert to be seen. */
const SHOWN_FOR_MS = 3_600_000;

/** Remembers for a while which topics have lost their open windows. */
export class MissingState {
  private readonly notes = new Map<string, MissingStateNote>();
  private readonly areOwnOffsets: (partitions: readonly TopicPartition[]) => Promise<boolean[]>;

  constructor(
    groupId: string,
    private readonly context: Omit<WorkerContext, 'notices'>,
  ) {
    this.areOwnOffsets = batched(context.clock, (partitions) => context.cluster.areOwnOffsets(groupId, partitions));
  }

  noteOf(topic: string): MissingStateNote | undefined {
    return this.notes.get(topic);
  }

  /** Takes on what an earlier owner found. */
  restore(topic: string, note: MissingStateNote | undefined): void {
    if (note && !this.notes.has(topic)) this.notes.set(topic, note);
  }

  /**
   * For a topic without a checkpoint, before one is written. Offsets alone prove nothing: kafka-aggregator leaves some,
   * and so does an operator who sets where to start.
   */
  async beforeFirstStart({ plan, partitionCount }: LiveTopic): Promise<void> {
    const { table } = this.context.feed;
    const hasRun =
      table.noteOf(plan.topic, 0)?.state === 'ACTIVE' ||
      (await this.areOwnOffsets(partitionsOfTopic(plan.topic, partitionCount))).includes(true);
    if (!hasRun || table.checkpointOf(plan.topic, 0) !== undefined) return;
    this.add(
      plan,
      `The group has aggregated ${plan.topic} before, but its checkpoint is gone from ${table.place.topic}. It goes on ` +
        "from the group's offsets, so the rows of the windows that were open are partial or missing. Redo them with " +
        'backfill, and check that the checkpoint topic has cleanup.policy=compact.',
    );
  }

  onSourceDeleted(plan: TopicPlan, recordCount: number): void {
    this.add(
      plan,
      `${plan.topic} was deleted while ${recordCount} of its records were in open windows. They count as lost, ` +
        'and their rows are missing or marked incomplete. Before deleting a source, stop its producers and let a worker write its last windows.',
    );
  }

  check(nowMs: number): SharedFinding[] {
    for (const [topic, { untilMs }] of this.notes) if (nowMs >= untilMs) this.notes.delete(topic);
    return [...this.notes].map(([topic, { message }]) => ({
      code: 'state_missing',
      subject: topic,
      message,
      topics: [topic],
      patienceMs: 0,
    }));
  }

  private add({ topic, outputs }: TopicPlan, message: string): void {
    if (outputs.every((spec) => spec.mutedNotices.includes('state_missing'))) return;
    this.notes.set(topic, { message, untilMs: this.context.clock.nowMs() + SHOWN_FOR_MS });
  }
}
