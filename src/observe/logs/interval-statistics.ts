import type { TaskView } from '../../pipeline/status/views';
import type { IntervalRecord } from '../../services/status/api';
import { isoTime, sumOfAll, sumOfKnown } from '../../services/status/json-values';
import { lagOf } from '../../services/status/tasks';

const RECORDS_PER_GROUP = 15;

/** Where a group stood at the end of the last interval. */
interface Mark {
  readonly traffic: TaskView['traffic'];
  readonly consumed: number;
  readonly consumedBytes: number;
  readonly endOffsets: ReadonlyMap<number, number | undefined>;
  readonly records: readonly IntervalRecord[];
}

function keyOf(view: TaskView): string {
  return `${view.topic}/${view.taskIndex}`;
}

/** Messages appended to the source since the mark, or since the group was taken over. */
function producedSince(mark: Mark | undefined, view: TaskView): number {
  if (mark === undefined) {
    const { inputPerSecond, coveredMs } = view.traffic.averages()['24h'];
    return Math.round((inputPerSecond * coveredMs) / 1000);
  }
  let produced = 0;
  for (const { partition, endOffset } of view.partitions) {
    const before = mark.endOffsets.get(partition);
    // A recreated topic starts again from zero.
    if (before !== undefined && endOffset !== undefined) produced += Math.max(0, endOffset - before);
  }
  return produced;
}

/** Turns the running counts of the partition groups into a record per interval, and keeps the latest few. */
export class IntervalStatistics {
  private marks = new Map<string, Mark>();

  constructor(
    private intervalStartMs: number,
    private readonly keepsEmpty: boolean,
  ) {}

  closeInterval(views: readonly TaskView[], nowMs: number): { topic: string; record: IntervalRecord }[] {
    const created = isoTime(nowMs);
    const marks = new Map<string, Mark>();
    const closed = [];
    for (const view of views) {
      const mark = this.markOf(view);
      const { consumed, consumedBytes } = view.counts;
      const record: IntervalRecord = {
        created,
        group: view.taskIndex,
        interval_seconds: (nowMs - this.intervalStartMs) / 1000,
        produced_messages: producedSince(mark, view),
        consumed_messages: consumed - (mark?.consumed ?? 0),
        consumed_bytes: consumedBytes - (mark?.consumedBytes ?? 0),
        offset_sum: sumOfAll(view.partitions.map((entry) => entry.position)),
        end_offset_sum: sumOfAll(view.partitions.map((entry) => entry.endOffset)),
        lag: sumOfKnown(view.partitions.map(lagOf)),
      };
      const isKept = this.keepsEmpty || record.produced_messages > 0 || record.consumed_messages > 0;
      if (isKept) closed.push({ topic: view.topic, record });
      marks.set(keyOf(view), {
        traffic: view.traffic,
        consumed,
        consumedBytes,
        endOffsets: new Map(
          view.partitions.map(({ partition, endOffset }) => [partition, endOffset ?? mark?.endOffsets.get(partition)]),
        ),
        records: [...(isKept ? [record] : []), ...(mark?.records ?? [])].slice(0, RECORDS_PER_GROUP),
      });
    }
    this.marks = marks;
    this.intervalStartMs = nowMs;
    return closed;
  }

  /** Newest first. */
  recordsOf(views: readonly TaskView[]): IntervalRecord[] {
    return views
      .flatMap((view) => this.markOf(view)?.records ?? [])
      .sort((a, b) => b.created.localeCompare(a.created) || a.group - b.group);
  }

  /** A group that was given up and came back has a new traffic record, and counts that began again. */
  private markOf(view: TaskView): Mark | undefined {
    const mark = this.marks.get(keyOf(view));
    return mark?.traffic === view.traffic ? mark : undefined;
  }
}
