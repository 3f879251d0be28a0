import { Traffic } from '../../core/traffic';
import type { PartitionCheckpoint } from '../../storage/checkpoints/checkpoint';

export interface LogEnds {
  startOffset: number | undefined;
  endOffset: number | undefined;
  endSeenAtMs: number;
  /** The end at the last sample of the traffic. */
  sampledEndOffset: number | undefined;
}

/** Where a task's logs begin and end, and the rates that follow from that. It outlives the task's runs. */
export class LogWatch {
  readonly traffic = new Traffic();
  private readonly ends = new Map<number, LogEnds>();
  private sampledAtMs: number | undefined = undefined;
  private sampledMessages = 0;

  of(partition: number): LogEnds {
    let ends = this.ends.get(partition);
    if (!ends) {
      ends = { startOffset: undefined, endOffset: undefined, endSeenAtMs: -Infinity, sampledEndOffset: undefined };
      this.ends.set(partition, ends);
    }
    return ends;
  }

  noteEnd(partition: number, endOffset: number, nowMs: number): void {
    const ends = this.of(partition);
    ends.endOffset = endOffset;
    ends.endSeenAtMs = nowMs;
  }

  /** Absent while some end is unknown. */
  lagOf(partitions: readonly Pick<PartitionCheckpoint, 'partition' | 'position'>[]): number | undefined {
    let lag = 0;
    for (const { partition, position } of partitions) {
      const { endOffset } = this.of(partition);
      if (endOffset === undefined) return undefined;
      lag += Math.max(0, endOffset - position);
    }
    return lag;
  }

  /** The input comes from the end offsets, so its rate stays right while the topic is held. */
  sample(nowMs: number, messagesProcessed: number, lag: number | undefined): void {
    let input = 0;
    for (const ends of this.ends.values()) {
      if (ends.endOffset !== undefined && ends.sampledEndOffset !== undefined) {
        input += Math.max(0, ends.endOffset - ends.sampledEndOffset);
      }
      ends.sampledEndOffset = ends.endOffset;
    }
    if (this.sampledAtMs !== undefined) {
      this.traffic.record(this.sampledAtMs, nowMs, input, messagesProcessed - this.sampledMessages, lag ?? 0);
      this.sampledMessages = messagesProcessed;
    }
    this.sampledAtMs = nowMs;
  }
}
