import { copyLedger, type Ledger } from '../ledger';
import {
  restartOffsetOf,
  rewound,
  rewoundPointer,
  type Gap,
  type OutputProgress,
  type PartlyClosed,
  type SnapshotPointer,
} from './progress';
import { ReplayLog } from './replay-log';
import { NO_TIME, type PartitionWatermark } from '../time/watermark';

/** Where one output stands in one partition. */
export class PartitionState {
  /** The next offset that the output takes. The records below it only refill the open windows. */
  position: number;
  /** The open windows still lack some of the partition's records. */
  isReplaying: boolean;
  /** The highest time that the replay has come to. */
  replayedMs = -Infinity;
  gap: Gap | undefined;
  addedAtOffset: number | undefined;
  snapshot: SnapshotPointer | undefined;
  partlyClosed: PartlyClosed | undefined;
  /** Its `pending` is that of the checkpoint. From then on the windows say what they hold. */
  readonly ledger: Ledger;
  replayLog: ReplayLog;

  constructor(
    public restored: OutputProgress,
    readonly watermark: PartitionWatermark,
    /** Records before this were dealt with under other window settings, or by another task. */
    readonly floorMs: number,
  ) {
    this.position = restored.position;
    this.isReplaying = restored.replayOffset < restored.position || restored.ledger.pending > 0;
    this.gap = restored.gap;
    this.addedAtOffset = restored.addedAtOffset;
    this.snapshot = restored.snapshot;
    this.partlyClosed = restored.partlyClosed;
    this.ledger = copyLedger(restored.ledger);
    this.replayLog = new ReplayLog(restored);
  }

  /** Where the replay begins. */
  get replayFromOffset(): number {
    return restartOffsetOf({ snapshot: this.snapshot, replayOffset: this.restored.replayOffset });
  }

  /** Before the replay, which then has to find all the records. */
  forgetSnapshot(): void {
    this.snapshot = undefined;
    this.replayLog = new ReplayLog(this.restored);
  }

  addGap(gap: Gap): void {
    const { fromMs, toMs, openAfter } = this.gap ?? gap;
    this.gap = {
      fromMs: Math.min(fromMs, gap.fromMs),
      toMs: Math.max(toMs, gap.toMs),
      openAfter: gap.openAfter ?? openAfter,
    };
  }

  /** The first record after an open gap shows how far the gap can reach. */
  endGapAt(timeMs: number): void {
    const { gap } = this;
    if (gap?.openAfter === undefined) return;
    const lastMs = gap.openAfter === 'start' ? timeMs - 1 : Math.max(timeMs, this.watermark.timeMs);
    this.gap = { fromMs: Math.min(gap.fromMs, timeMs), toMs: Math.min(gap.toMs, lastMs), openAfter: undefined };
  }

  rewind(offset: number): void {
    this.restored = rewound(this.restored, offset);
    this.position = Math.min(this.position, offset);
    this.snapshot = rewoundPointer(this.snapshot, offset);
    this.addedAtOffset &&= Math.min(this.addedAtOffset, offset);
    this.replayLog.rewind(offset);
  }

  /** A new object. `nextStartMs` is that of the oldest open window. */
  progress(
    nextStartMs: number,
    pendingCount: number,
  ): { -readonly [Key in keyof OutputProgress]: OutputProgress[Key] } {
    if (this.gap && this.gap.toMs < nextStartMs) this.gap = undefined;
    const { position, gap, addedAtOffset, watermark } = this;
    // No window closes during a replay, so what was stored is still true.
    if (this.isReplaying) return { ...this.restored, gap };
    const openFromMs = Math.max(this.floorMs, nextStartMs);
    if (this.snapshot && this.snapshot.endMs <= openFromMs) this.snapshot = undefined;
    const { replayOffset, newestMs, futureSpans, eras } = this.replayLog.progressAt(position);
    const ledger = copyLedger(this.ledger);
    ledger.pending = pendingCount;
    return {
      position,
      replayOffset,
      openFromMs: openFromMs === -Infinity ? undefined : openFromMs,
      timeMs: watermark.timeMs === NO_TIME ? undefined : watermark.timeMs,
      newestMs: newestMs > watermark.timeMs ? newestMs : undefined,
      ledger,
      futureSpans,
      eras,
      gap,
      addedAtOffset,
      snapshot: this.snapshot,
      partlyClosed: this.partlyClosed,
      filter: undefined,
      series: undefined,
      silentMs: undefined,
      ranOnMs: undefined,
    };
  }
}
