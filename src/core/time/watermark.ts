import type { Laggard } from '../aggregation/evidence';

/** The time of a partition from which nothing has been read: before everything, so it holds the topic back. */
export const NO_TIME = -Infinity;

/** Readers confirm about once a second. After a longer gap the worker or the broker was away, and may have missed records. */
const LONGEST_REGULAR_GAP_MS = 2500;
/** What a longer gap counts for, so that a topic still goes quiet under a broker that is always slow. */
const IRREGULAR_GAP_CREDIT_MS = 250;

function creditFor(gapMs: number): number {
  return gapMs > LONGEST_REGULAR_GAP_MS ? IRREGULAR_GAP_CREDIT_MS : Math.max(0, gapMs);
}

export class PartitionWatermark {
  /** Up to when `silentMs` has been counted. Absent while the partition is not being read. */
  countedToMs: number | undefined = undefined;
  /** When the broker last said that the partition is read to its end. Absent if it has since said otherwise. */
  atEndMs: number | undefined = undefined;

  constructor(
    readonly partition: number,
    public timeMs: number,
    public silentMs: number,
  ) {}
}

/**
 * The watermark of a topic, from the times of its partitions. Silence, and the running on of time, are counted only between
 * confirmations from the broker, so no outage, pause or freeze can close a window.
 */
export class Watermark {
  private readonly partitions: PartitionWatermark[] = [];
  /** Since all partitions went quiet. */
  ranOnMs = 0;
  private hasRestoredSilence = false;
  private ranOnToMs: number | undefined = undefined;

  constructor(
    private readonly idleTimeoutMs: number,
    private readonly windowExpiresMs: number,
    private readonly maxPartitionDelayMs: number,
  ) {}

  addPartition(id: number, timeMs: number, silentMs = 0): PartitionWatermark {
    const partition = new PartitionWatermark(id, timeMs, silentMs);
    this.hasRestoredSilence ||= silentMs > 0;
    this.partitions.push(partition);
    return partition;
  }

  /** A record with a usable time has come. */
  hear(partition: PartitionWatermark, nowMs: number): void {
    // Nobody knows what kept producers away while no worker ran, so an earlier run's silence ends with any record.
    const isWaking = this.hasRestoredSilence || this.partitions.every((other) => other.silentMs >= this.idleTimeoutMs);
    this.hasRestoredSilence = false;
    for (const woken of isWaking ? this.partitions : [partition]) {
      woken.silentMs = 0;
      if (woken.countedToMs !== undefined) woken.countedToMs = nowMs;
    }
    this.ranOnMs = 0;
    this.ranOnToMs = undefined;
  }

  confirm(partition: PartitionWatermark, isReadToEnd: boolean, nowMs: number): void {
    if (isReadToEnd && partition.countedToMs !== undefined)
      partition.silentMs += creditFor(nowMs - partition.countedToMs);
    partition.countedToMs = nowMs;
    partition.atEndMs = isReadToEnd ? nowMs : undefined;
    let confirmedToMs = nowMs;
    for (const other of this.partitions) {
      if (other.silentMs < this.idleTimeoutMs || other.atEndMs === undefined) return void (this.ranOnToMs = undefined);
      confirmedToMs = Math.min(confirmedToMs, other.atEndMs);
    }
    if (this.ranOnToMs !== undefined) this.ranOnMs += creditFor(confirmedToMs - this.ranOnToMs);
    this.ranOnToMs = Math.max(confirmedToMs, Math.min(this.ranOnToMs ?? nowMs, nowMs));
  }

  /** The worker has stopped reading the partition. The pause doesn't count as silence, but what came before it does. */
  pause(partition: PartitionWatermark): void {
    partition.countedToMs = partition.atEndMs = this.ranOnToMs = undefined;
  }

  /** Its broker is away. Producers may be holding records back too, so the silence starts again. */
  interrupt(partition: PartitionWatermark): void {
    partition.silentMs = 0;
    this.pause(partition);
  }

  /** The lowest time of the partitions that aren't quiet, leaving out `except`. Infinite if there is none. */
  lowestMs(nowMs: number, except?: PartitionWatermark): number {
    const waitedForMs = this.maxPartitionDelayMs === Infinity ? NO_TIME : this.highestMs - this.maxPartitionDelayMs;
    let lowestMs = Infinity;
    for (const partition of this.partitions) {
      if (partition === except || partition.timeMs >= lowestMs || this.isQuiet(partition, nowMs)) continue;
      // A partition with a backlog is always waited for, or reading one partition before another would lose records.
      const isOverdue = partition.timeMs < waitedForMs && isAtEnd(partition, nowMs);
      lowestMs = Math.min(lowestMs, isOverdue ? waitedForMs : partition.timeMs);
    }
    return lowestMs;
  }

  /** The partition that the watermark is waiting for, if it has delivered all that it has. */
  laggard(nowMs: number): Laggard | undefined {
    const timeMs = this.lowestMs(nowMs);
    const lowest = this.partitions.find((partition) => partition.timeMs === timeMs && !this.isQuiet(partition, nowMs));
    if (!lowest || timeMs === NO_TIME || !isAtEnd(lowest, nowMs)) return undefined;
    return { partition: lowest.partition, timeMs, behindMs: this.highestMs - timeMs };
  }

  /**
   * After a stall of the worker, a busy partition can deliver seconds of records just before a quiet one delivers its
   * own. So time goes no further past the broker's last word on the quiet ones than `window_expires` makes up for.
   */
  quietLimitMs(nowMs: number): number {
    let vouchedToMs = Infinity;
    for (const partition of this.partitions) {
      if (this.isQuiet(partition, nowMs)) vouchedToMs = Math.min(vouchedToMs, partition.atEndMs ?? nowMs);
    }
    return vouchedToMs + this.windowExpiresMs / 2;
  }

  /** It grows with the wall clock for as long as the whole topic is silent. */
  get idleMs(): number {
    return this.partitions.reduce((least, { silentMs }) => Math.min(least, silentMs), Infinity);
  }

  /** The watermark while all partitions are quiet. */
  get runningOnMs(): number {
    return this.highestMs + this.ranOnMs;
  }

  private get highestMs(): number {
    return this.partitions.reduce((highestMs, { timeMs }) => Math.max(highestMs, timeMs), NO_TIME);
  }

  private isQuiet(partition: PartitionWatermark, nowMs: number): boolean {
    return partition.silentMs >= this.idleTimeoutMs && isAtEnd(partition, nowMs);
  }
}

function isAtEnd({ atEndMs }: PartitionWatermark, nowMs: number): boolean {
  return atEndMs !== undefined && nowMs - atEndMs <= LONGEST_REGULAR_GAP_MS;
}
