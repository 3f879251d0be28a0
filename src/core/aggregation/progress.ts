import { createHash } from 'node:crypto';
import { emptyLedger, type Ledger } from '../ledger';
import type { AggregationSettings, TimeField } from '../output-spec';

/** From `firstOffset` to `lastOffset`, the records timed `fromMs` or later were dropped as `future`. */
export interface FutureSpan {
  readonly firstOffset: number;
  readonly lastOffset: number;
  readonly fromMs: number;
}

/** Records below `beforeOffset` were read under another `timestamp_field`, and keep the time that it gave them. */
export interface TimeEra {
  readonly beforeOffset: number;
  readonly timeField: TimeField | undefined;
}

/** A stretch of time, ends included, of which one partition's records may be missing. */
export interface Gap {
  readonly fromMs: number;
  readonly toMs: number;
  /**
   * Why it is still open, with `toMs` only a bound that the partition's next record will lower. After a `loss` the
   * missing records may be as late as that record. At a topic's `start` only what began before it is affected.
   */
  readonly openAfter: 'loss' | 'start' | undefined;
}

/** Where a snapshot's chunks lie in the snapshot topic. */
export interface SnapshotAddress {
  readonly id: string;
  readonly partition: number;
  /** No chunk lies before this. */
  readonly fromOffset: number;
  readonly chunkCount: number;
  /** The generation of the task that wrote it. No other task of that generation points to it. */
  readonly generation: number;
  readonly takenAtMs: number;
}

/** A snapshot that has one partition's part of the open windows. */
export interface SnapshotPointer {
  readonly address: SnapshotAddress;
  /** It has the records below this. */
  readonly offset: number;
  /** The end of its last pane, after which it is of no use. */
  readonly endMs: number;
}

/** A large window is written over several commits, in the order of its groups' ids. */
export interface PartlyClosed {
  readonly startMs: number;
  /** The groups whose ids sort before this have had their rows. */
  readonly beforeGroup: string;
  /** The `windowingOf` the settings under which it must be finished. */
  readonly windowing: string;
}

/** Equal for settings that put every record in the same groups. It is stored, so it must never change. */
export function groupingOf(groupBy: readonly string[]): string {
  return `group_by [${groupBy.join(', ')}]`;
}

/** Equal for settings that put every record in the same windows and groups. It is stored, so it must never change. */
export function windowingOf({ windowSizeMs, windowStepMs, groupBy, calendar = {} }: AggregationSettings): string {
  const { months, timeZone, offsetMs, includesEnd } = calendar;
  return [
    months ? `window_size ${months}mo` : `window_size ${windowSizeMs}ms, window_step ${windowStepMs}ms`,
    groupingOf(groupBy),
    ...(timeZone ? [`time_zone ${timeZone}`] : []),
    ...(offsetMs ? [`windows ${offsetMs}ms off the epoch`] : []),
    ...(includesEnd ? ['window_includes end'] : []),
  ].join(', ');
}

/** Equal for equal `where` and `explode`, which decide the samples that a record gives. It is stored too. */
export function filterOf({ signals, explode }: AggregationSettings): string | undefined {
  const settings = explode === undefined ? signals?.where : [explode, signals?.where];
  return settings && createHash('sha256').update(JSON.stringify(settings)).digest('hex').slice(0, 8);
}

/** One partition's part of an output's state per series. */
export interface StoredSeries {
  /** The settings that its groups, and how far they have closed, depend on. */
  readonly grouping: string;
  /** Where the lines are that don't fit in a checkpoint. */
  readonly address: SnapshotAddress | undefined;
  /** The lines that have changed since. */
  readonly recent: string;
}

/** All that one output needs to know of one partition to rebuild its open windows exactly. */
export interface OutputProgress {
  /** The next offset that the output takes. It is below the partition's while it catches up, and above after `reset --output`. */
  readonly position: number;
  /** The oldest record in an open window, or `position` if there is none. */
  readonly replayOffset: number;
  /** Records timed before this are done with. Absent until something has closed. */
  readonly openFromMs: number | undefined;
  /** The partition's time. Absent until a record has set it. */
  readonly timeMs: number | undefined;
  /** The time of its newest pending record, where a fast clock has put that beyond `timeMs`. */
  readonly newestMs?: number;
  readonly ledger: Ledger;
  readonly futureSpans: readonly FutureSpan[];
  readonly eras: readonly TimeEra[];
  readonly gap?: Gap;
  /**
   * Only for an output that was added to a running topic, until its first row. It reads back before this offset, and
   * begins with the first whole window that holds a record from here on.
   */
  readonly addedAtOffset?: number;
  readonly snapshot?: SnapshotPointer;
  readonly partlyClosed?: PartlyClosed;
  readonly series?: StoredSeries;
  /** The `filterOf` the settings under which its pending records were taken. */
  readonly filter?: string;
  /** How long the partition has been silent, and how far the topic's time has run on. Only while windows are open. */
  readonly silentMs?: number;
  readonly ranOnMs?: number;
}

/** The first offset that a restart reads. */
export function restartOffsetOf({ snapshot, replayOffset }: Pick<OutputProgress, 'snapshot' | 'replayOffset'>): number {
  return snapshot?.offset ?? replayOffset;
}

export function freshProgress(offset: number, openFromMs?: number): OutputProgress {
  const ledger = emptyLedger();
  return { position: offset, replayOffset: offset, openFromMs, timeMs: undefined, ledger, futureSpans: [], eras: [] };
}

/** The progress once the log has been cut back or replaced, so that it holds other records from `offset` on. */
export function rewound(progress: OutputProgress, offset: number): OutputProgress {
  const { position, replayOffset, futureSpans, eras, addedAtOffset } = progress;
  return {
    ...progress,
    position: Math.min(position, offset),
    replayOffset: Math.min(replayOffset, offset),
    ...rewoundDecisions(futureSpans, eras, offset),
    snapshot: rewoundPointer(progress.snapshot, offset),
    addedAtOffset: addedAtOffset === undefined ? undefined : Math.min(addedAtOffset, offset),
  };
}

/** The snapshot stays good: open windows keep the records that the log has lost. */
export function rewoundPointer(pointer: SnapshotPointer | undefined, offset: number): SnapshotPointer | undefined {
  return pointer && { ...pointer, offset: Math.min(pointer.offset, offset) };
}

export function rewoundDecisions(
  spans: readonly FutureSpan[],
  eras: readonly TimeEra[],
  offset: number,
): { futureSpans: FutureSpan[]; eras: TimeEra[] } {
  return {
    futureSpans: spans
      .filter((span) => span.firstOffset < offset)
      .map((span) => ({ ...span, lastOffset: Math.min(span.lastOffset, offset - 1) })),
    eras: eras.map((era) => ({ ...era, beforeOffset: Math.min(era.beforeOffset, offset) })),
  };
}
