import { imbalanceOf, type Ledger } from '../../core/ledger';
import type { TimeField } from '../../core/output-spec';
import type {
  OutputProgress,
  PartlyClosed,
  SnapshotAddress,
  SnapshotPointer,
  StoredSeries,
} from '../../core/aggregation/progress';
import type { OffsetRange, ParkedOutput, PartitionCheckpoint } from './checkpoint';
import {
  finite,
  flag,
  listOf,
  mapped,
  natural,
  objectOf,
  oneOf,
  optional,
  text,
  tupleOf,
  whole,
} from '../../core/shapes';

// A partition is stored in two parts. The first is made of lists, since thousands are written a second. Readers of
// format 1.0 refuse longer lists, so all that came later is in the second part, which they pass over.

export const timeField = objectOf<TimeField>({
  name: text,
  unit: oneOf('s', 'ms', 'us', 'ns'),
  picksUnit: optional(flag),
  pattern: optional(text),
  zone: optional(text),
});

const progressList = tupleOf(
  natural,
  optional(finite),
  optional(finite),
  tupleOf(natural, natural, natural, natural, natural, natural, natural, natural, natural),
  listOf(tupleOf(natural, whole, finite)),
  listOf(tupleOf(natural, optional(timeField))),
);

const snapshotPointer = mapped(
  tupleOf(natural, finite, text, natural, natural, natural, natural, finite),
  ([offset, endMs, id, partition, fromOffset, chunkCount, generation, takenAtMs]): SnapshotPointer => ({
    offset,
    endMs,
    address: { id, partition, fromOffset, chunkCount, generation, takenAtMs },
  }),
);

function snapshotListOf({ offset, endMs, address }: SnapshotPointer): unknown[] {
  const { id, partition, fromOffset, chunkCount, generation, takenAtMs } = address;
  return [offset, endMs, id, partition, fromOffset, chunkCount, generation, takenAtMs];
}

const storedSeries = objectOf<StoredSeries>({
  grouping: text,
  recent: text,
  address: optional(
    objectOf<SnapshotAddress>({
      id: text,
      partition: natural,
      fromOffset: natural,
      chunkCount: natural,
      generation: natural,
      takenAtMs: finite,
    }),
  ),
});

const progressExtra = objectOf({
  position: optional(natural),
  skipped: optional(natural),
  filtered: optional(natural),
  filter: optional(text),
  series: optional(storedSeries),
  imbalance: optional(whole),
  newestMs: optional(finite),
  gap: optional(tupleOf(optional(finite), finite, optional(oneOf('loss', 'start')))),
  addedAt: optional(natural),
  snapshot: optional(snapshotPointer),
  partlyClosed: optional(objectOf<PartlyClosed>({ startMs: finite, beforeGroup: text, windowing: text })),
  silentMs: optional(finite),
  ranOnMs: optional(finite),
});

export const partitionList = tupleOf(
  natural,
  natural,
  natural,
  natural,
  listOf(tupleOf(whole, natural)),
  listOf(progressList),
);

const parkedOutput = mapped(
  objectOf({
    topic: text,
    timeField: optional(timeField),
    parkedAtMs: finite,
    hasSuccessor: flag,
    position: natural,
    progress: tupleOf(progressList, progressExtra),
  }),
  ({ position, progress, ...rest }): ParkedOutput => ({ ...rest, progress: progressFrom(position, ...progress) }),
);

export const partitionExtra = objectOf({
  lost: optional(natural),
  truncated: optional(natural),
  lastRead: optional(tupleOf(natural, natural)),
  fatesFrom: optional(natural),
  undecodable: optional(listOf(natural)),
  outputs: optional(listOf(progressExtra)),
  parked: optional(listOf(parkedOutput)),
});

function progressFrom(
  position: number,
  [replayOffset, openFromMs, timeMs, counts, spans, eras]: ReturnType<typeof progressList>,
  extra: Partial<ReturnType<typeof progressExtra>> = {},
): OutputProgress {
  const [read, done, pending, late, future, undecodable, tombstone, untimed, lost] = counts;
  const { skipped = 0, filtered = 0, imbalance = 0, gap } = extra;
  const dropped = { late, future, undecodable, tombstone, no_timestamp: untimed, lost };
  const ledger: Ledger = {
    read: read - imbalance,
    aggregated: done - skipped - filtered,
    skipped,
    filtered,
    pending,
    dropped,
  };
  if (imbalanceOf(ledger) !== imbalance || skipped + filtered > done) throw new Error('a ledger does not add up');
  if (Math.max(replayOffset, extra.snapshot?.offset ?? 0) > (extra.position ?? position)) {
    throw new Error('a replay offset is too high');
  }
  return {
    position: extra.position ?? position,
    replayOffset,
    openFromMs,
    timeMs,
    newestMs: extra.newestMs,
    ledger,
    futureSpans: spans.map(([firstOffset, lastOffset, fromMs]) => ({ firstOffset, lastOffset, fromMs })),
    eras: eras.map(([beforeOffset, field]) => ({ beforeOffset, timeField: field })),
    gap: gap && { fromMs: gap[0] ?? -Infinity, toMs: gap[1], openAfter: gap[2] },
    addedAtOffset: extra.addedAt,
    snapshot: extra.snapshot,
    partlyClosed: extra.partlyClosed,
    series: extra.series,
    filter: extra.filter,
    silentMs: extra.silentMs,
    ranOnMs: extra.ranOnMs,
  };
}

/** The list always balances, or a reader of format 1.0 would take it for damaged. The extra part corrects it. */
function progressListOf({ replayOffset, openFromMs, timeMs, ledger, futureSpans, eras }: OutputProgress): unknown[] {
  const { late, future, undecodable, tombstone, no_timestamp: untimed, lost } = ledger.dropped;
  const [read, done] = [ledger.read + imbalanceOf(ledger), ledger.aggregated + ledger.skipped + ledger.filtered];
  return [
    replayOffset,
    openFromMs,
    timeMs,
    [read, done, ledger.pending, late, future, undecodable, tombstone, untimed, lost],
    futureSpans.map((span) => [span.firstOffset, span.lastOffset, span.fromMs]),
    eras.map((era) => [era.beforeOffset, era.timeField]),
  ];
}

function progressExtraOf(progress: OutputProgress, position: number): object {
  const { ledger, gap } = progress;
  return {
    position: progress.position === position ? undefined : progress.position,
    skipped: ledger.skipped || undefined,
    filtered: ledger.filtered || undefined,
    filter: progress.filter,
    series: progress.series,
    imbalance: imbalanceOf(ledger) || undefined,
    newestMs: progress.newestMs,
    // JSON writes a start of minus infinity as null.
    gap: gap && [gap.fromMs, gap.toMs, gap.openAfter],
    addedAt: progress.addedAtOffset,
    snapshot: progress.snapshot && snapshotListOf(progress.snapshot),
    partlyClosed: progress.partlyClosed,
    silentMs: progress.silentMs || undefined,
    ranOnMs: progress.ranOnMs || undefined,
  };
}

/** Each end of a range is stored as its distance from the one before, which keeps a long list short. */
function stepsOf(ranges: readonly OffsetRange[]): number[] {
  return ranges.flatMap(([first, last], index) => [first - (index > 0 ? ranges[index - 1][1] : 0), last - first]);
}

function rangesFrom(steps: readonly number[]): OffsetRange[] {
  if (steps.length % 2 === 1) throw new Error('a range of offsets has no end');
  const ranges: OffsetRange[] = [];
  for (let index = 0, offset = 0; index < steps.length; index += 2) {
    ranges.push([(offset += steps[index]), (offset += steps[index + 1])]);
  }
  return ranges;
}

/** Without the extra part it is of format 1.0, which didn't record the fate of any record. */
export function partitionFrom(
  [partition, position, runStartOffset, runMessages, unknownIds, outputs]: ReturnType<typeof partitionList>,
  extra: ReturnType<typeof partitionExtra> | undefined,
): PartitionCheckpoint {
  return {
    partition,
    position,
    runStartOffset,
    runMessages,
    offsetsLost: extra?.lost ?? 0,
    offsetsTruncated: extra?.truncated ?? 0,
    unknownIds,
    undecodable: rangesFrom(extra?.undecodable ?? []),
    fatesFromOffset: extra ? (extra.fatesFrom ?? 0) : position,
    lastRead: extra?.lastRead && { leaderEpoch: extra.lastRead[0], endOffset: extra.lastRead[1] },
    outputs: outputs.map((list, index) => progressFrom(position, list, extra?.outputs?.[index])),
    parked: extra?.parked ?? [],
  };
}

export function partitionListOf(entry: PartitionCheckpoint): unknown[] {
  const { partition, position, runStartOffset, runMessages, unknownIds, outputs } = entry;
  return [partition, position, runStartOffset, runMessages, unknownIds, outputs.map(progressListOf)];
}

export function partitionExtraOf(entry: PartitionCheckpoint): object {
  const { lastRead, undecodable, parked } = entry;
  return {
    lost: entry.offsetsLost || undefined,
    truncated: entry.offsetsTruncated || undefined,
    lastRead: lastRead && [lastRead.leaderEpoch, lastRead.endOffset],
    fatesFrom: entry.fatesFromOffset || undefined,
    undecodable: undecodable.length > 0 ? stepsOf(undecodable) : undefined,
    outputs: entry.outputs.map((progress) => progressExtraOf(progress, entry.position)),
    parked:
      parked.length > 0
        ? parked.map(({ progress, ...rest }) => ({
            ...rest,
            position: progress.position,
            progress: [progressListOf(progress), progressExtraOf(progress, progress.position)],
          }))
        : undefined,
  };
}
