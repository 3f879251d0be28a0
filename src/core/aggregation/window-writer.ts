import type { ByteCounter } from '../byte-counter';
import type { WindowRow } from '../columns';
import type { OutputSpec } from '../output-spec';
import type { WindowGrid } from '../time/window-grid';
import type { Accumulator } from '../windows/accumulator';
import type { RowBuilder } from '../windows/row-builder';
import type { WindowStore } from '../windows/window-store';
import type { Evidence } from './evidence';
import type { PartitionState } from './partition-state';

export interface RowSink {
  readonly onRow: (row: WindowRow) => void;
  /** While this holds, windows that are due wait for `closeDue`: one record can close thousands of hopping ones. */
  readonly isFull: () => boolean;
  /** A window whose samples and rows may come to more than this is closed in steps. */
  readonly largeWindowBytes: number;
}

/** Decides which rows a closing window gives and how they are marked, and books its records in the ledger. */
export class WindowWriter {
  /** Whether the topic has anything to aggregate. */
  hasStatistics = false;
  /** The time of the oldest record that is new to an added output. It begins with that record's first window. */
  firstNewMs = Infinity;
  // These are of the window that is being closed.
  private isIncomplete = false;
  private isWithheld = false;
  private isPartlyWritten = false;

  constructor(
    private readonly spec: OutputSpec,
    private readonly grid: WindowGrid,
    private readonly store: WindowStore,
    /** By partition, with holes for those of other tasks. */
    private readonly partitions: readonly PartitionState[],
    readonly builder: RowBuilder,
    private readonly sink: RowSink,
    private readonly evidence: Evidence,
  ) {}

  /** `partitions` are those that the rows to come can have records of. */
  beginWindow(startMs: number, partitions = this.partitions): void {
    const endMs = this.grid.windowEndMs(startMs);
    let [isBeginning, hasGap, isShared] = [false, false, false];
    partitions.forEach((state) => {
      // A partition that has been quiet since the topic's start casts doubt on the first row only.
      if (state.gap?.openAfter === 'start') state.endGapAt(startMs + 1);
      hasGap ||= state.gap !== undefined && startMs <= state.gap.toMs && endMs > state.gap.fromMs;
      // After a change of window settings, a window may begin among records that earlier rows have counted.
      const floorPaneMs = this.grid.paneStartMs(state.floorMs);
      isShared ||= floorPaneMs < state.floorMs && startMs <= floorPaneMs && endMs > floorPaneMs;
      isBeginning ||= state.addedAtOffset !== undefined;
    });
    this.isPartlyWritten = partitions.some((state) => state.partlyClosed?.startMs === startMs);
    this.isIncomplete = hasGap || isShared;
    this.isWithheld = isBeginning && (hasGap || endMs <= this.firstNewMs);
    if (isBeginning && !this.isWithheld) partitions.forEach((state) => (state.addedAtOffset = undefined));
  }

  /** Writes the row of a group's accumulators, if it gets one. */
  write(startMs: number, all: readonly Accumulator[]): void {
    const parts = this.partsOfRow(startMs, all);
    if (parts) this.sink.onRow(this.builder.build(startMs, this.isIncomplete, parts, this.store.layout));
  }

  /** As `write`, with pauses if the row is large. */
  *writeInSteps(startMs: number, all: readonly Accumulator[], counter: ByteCounter): Generator<void> {
    const parts = this.partsOfRow(startMs, all);
    if (!parts) return;
    this.sink.onRow(yield* this.builder.buildInSteps(startMs, this.isIncomplete, parts, this.store.layout, counter));
    counter.clear();
  }

  readonly retire = (partition: number, records: number): void => {
    const { ledger, addedAtOffset } = this.partitions[partition];
    // The windows before an added output's first are no part of it, like those before a backfill's range.
    if (addedAtOffset !== undefined) ledger.read -= records;
    else if (this.hasStatistics) ledger.aggregated += records;
    else ledger.skipped += records;
  };

  /** Those of a group's accumulators that go into its row. Absent if it gets none. */
  private partsOfRow(startMs: number, all: readonly Accumulator[]): readonly Accumulator[] | undefined {
    const { series } = this.store;
    if (series?.hasOwnTimes && startMs < (series.find(all[0].group)?.closedToMs ?? -Infinity)) return undefined;
    const isPlain = this.grid.isTumbling && !this.isWithheld && !this.isPartlyWritten && all[0].count > 0;
    const parts = isPlain ? all : all.filter((part) => this.isUnwritten(part, startMs));
    if (parts.length === 0) return undefined;
    const { minSampleAction, minSampleSize } = this.spec;
    const { evidence } = this;
    const { group, partition } = parts[0];
    let count = 0;
    let otherPartition = partition;
    for (const part of parts) {
      count += part.count;
      if (part.partition !== partition) otherPartition = part.partition;
    }
    if (count === 0) return parts;
    evidence.rowCount++;
    if (count < minSampleSize) evidence.smallRowCount++;
    if (group && otherPartition !== partition && evidence.spreadRowCount++ % 1024 === 0) {
      evidence.spreadGroup = { group, partitions: [partition, otherPartition] };
    }
    return minSampleAction === 'skip' && count < minSampleSize ? undefined : parts;
  }

  /** It is not, if an earlier owner of the partition has written its share of the window. */
  private isUnwritten({ partition, group }: Accumulator, startMs: number): boolean {
    const { floorMs, addedAtOffset, partlyClosed } = this.partitions[partition];
    if (partlyClosed?.startMs === startMs && (group?.id ?? '') < partlyClosed.beforeGroup) return false;
    return addedAtOffset === undefined && startMs >= this.grid.paneStartMs(floorMs);
  }
}
