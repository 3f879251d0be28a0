import { Fault } from '../../core/fault';
import type { WorkerContext } from '../context';
import { sleep } from '../../ports/clock';
import { unrestorable, type SnapshotProblem } from '../snapshots/load-snapshots';
import { takesSnapshots } from '../snapshots/output-snapshots';
import type { Processor } from './processor';
import type { SourcePartition } from './source-partition';

const RETRY_READ_MS = 500;

/** Deals with source logs that no longer hold what a task expects, and says what that has cost. */
export class LogGaps {
  /** The topic has been deleted since the checkpoint, whether or not it was created again. */
  isSourceGone = false;
  /** The records that were pending when that happened, and could not be read again. */
  recordsLostWithSource = 0;
  /** By output. */
  readonly snapshotProblems = new Map<string, SnapshotProblem>();
  /** The task must go no further. */
  fault: Fault | undefined = undefined;
  /** By partition. */
  private readonly lostCounts = new Map<number, number>();

  constructor(
    private readonly topic: string,
    private readonly processor: Processor,
    private readonly context: WorkerContext,
  ) {}

  /** Moves a partition that can't be read from where it stands, and gives whether it did. Rejects with a `Fault`. */
  async repair(partition: SourcePartition, topicId: string | undefined, isCurrent: () => boolean): Promise<boolean> {
    const { catalog, cluster, clock } = this.context;
    const place = { topic: this.topic, partition: partition.id };
    const [[start], [end]] = [await cluster.offsets([place], 'earliest'), await cluster.offsets([place], 'latest')];
    // The id is looked at last, so that the offsets of a new topic can't be taken for those of the old one.
    await catalog.refresh();
    const entry = catalog.entries.get(this.topic);
    if (isCurrent() && entry?.presence === 'present' && entry.id === topicId) {
      if (start === undefined || end === undefined) {
        throw new Fault(
          'broker_unreachable',
          `${this.nameOf(partition)} has no leader. Check that all brokers are up.`,
        );
      }
      if (end < partition.position) {
        // Where the broker has no topic ids, a shorter log is the only sign of a recreated topic.
        this.truncate(partition, topicId === undefined ? start : end);
        return true;
      }
      if (start > partition.nextOffset) {
        this.skip(partition, start);
        return true;
      }
    }
    // Either nothing is wrong, or the task is about to follow the topic's deletion or recreation.
    await sleep(clock, RETRY_READ_MS);
    return false;
  }

  recreate(partitions: readonly SourcePartition[]): void {
    this.warn(`${this.topic} was recreated, and is read from its start.`);
    this.isSourceGone = true;
    for (const partition of partitions) this.rewind(partition, 0);
  }

  truncate(partition: SourcePartition, offset: number): void {
    this.warn(
      `${this.nameOf(partition)} was cut back to offset ${offset} after it had been read to ${partition.position}, ` +
        'and is read on from there. Turn off unclean leader election to prevent this.',
    );
    partition.offsetsTruncated += Math.max(0, partition.position - offset);
    this.rewind(partition, offset);
  }

  onReplayMismatch(output: string, partition: number, pendingCount: number, foundCount: number): void {
    const place = `${this.topic}[${partition}]`;
    const lost = pendingCount - foundCount;
    if (lost < 0) {
      const message =
        `The open windows of ${output} were rebuilt with ${-lost} more records of ${place} than they had. Those had ` +
        'been dropped, and are now in rows as well, so the ledger no longer balances. `reset` starts a new ledger.';
      return this.context.observer.log({ level: 'error', source: 'input', topic: this.topic, message });
    }
    const problem = this.snapshotProblems.get(output);
    if (problem) {
      this.fault ??= unrestorable(this.topic, output, `${lost} of their records are no longer in ${place}`, problem);
      return;
    }
    // Like a dropped record, a lost one counts once however many outputs lack it.
    const more = Math.max(0, lost - (this.lostCounts.get(partition) ?? 0));
    this.lostCounts.set(partition, Math.max(lost, this.lostCounts.get(partition) ?? 0));
    this.processor.outbox.counts.dropped.lost += more;
    if (this.isSourceGone) this.recordsLostWithSource += more;
    const isSaved = this.processor.channels.some(
      ({ spec }) => spec.outputTopic === output && takesSnapshots(spec, this.context),
    );
    const span = isSaved && !this.context.snapshots.problem ? 'snapshot_interval' : 'window_size + window_expires';
    this.warn(
      `${lost} records of open windows were no longer in ${place}, so the rows of ${output} lack them and are marked ` +
        `incomplete. Keep its retention.ms and min.compaction.lag.ms above ${span}, with room for an outage.`,
    );
  }

  private skip(partition: SourcePartition, offset: number): void {
    const lost = offset - partition.position;
    partition.nextOffset = offset;
    this.processor.aggregations.forEach((aggregation, index) => {
      const missed = aggregation.skipTo(partition.id, offset, this.context.clock.nowMs()) - Math.max(0, lost);
      if (missed <= 0) return;
      this.warn(
        `${missed} offsets of ${this.nameOf(partition)} were removed by retention before ` +
          `${this.processor.channels[index].spec.outputTopic} had caught up on them, so its rows lack those records.`,
      );
    });
    if (lost <= 0) return;
    this.warn(
      `${lost} offsets of ${this.nameOf(partition)}, ${partition.position} to ${offset - 1}, were removed by retention ` +
        "before they were read. Raise the topic's retention, or add workers.",
      { partition: partition.id, offsetsLost: lost },
    );
    this.processor.outbox.counts.offsetsLost += lost;
    partition.offsetsLost += lost;
    partition.position = offset;
  }

  private rewind(partition: SourcePartition, offset: number): void {
    partition.rewind(offset);
    for (const aggregation of this.processor.aggregations) aggregation.rewind(partition.id, offset);
    for (const output of this.processor.snapshots) output.onRewound();
    this.processor.advance(partition);
  }

  private nameOf(partition: SourcePartition): string {
    return `${this.topic}[${partition.id}]`;
  }

  private warn(message: string, details?: Record<string, number>): void {
    this.context.observer.log({ level: 'warn', source: 'input', topic: this.topic, message, details });
  }
}
