import { Fault, messageOf } from '../../core/fault';
import { isBalanced, type Ledger } from '../../core/ledger';
import type { TimeField } from '../../core/output-spec';
import type { OutputProgress } from '../../core/progress';
import type { Checkpoint, OutputCheckpoint, PartitionCheckpoint, Standing } from '../checkpoint';
import {
  finite,
  flag,
  listOf,
  mapped,
  natural,
  object,
  objectOf,
  oneOf,
  optional,
  text,
  tupleOf,
  whole,
} from './shapes';

/** The format is described in docs/architecture.md. A change to it needs a new version, a migration and a fixture. */
export const CHECKPOINT_VERSION = 1;

const UNSPLIT_START = Buffer.from(`{"version":${CHECKPOINT_VERSION},"groups":1,`);
const MAX_PARTITIONS = 1_000_000;

// What repeats for each partition is written as lists: thousands of checkpoints are written a second.
const timeField = objectOf<TimeField>({ name: text, unit: oneOf('s', 'ms', 'us', 'ns') });

const ledger = mapped(
  tupleOf(natural, natural, natural, natural, natural, natural, natural, natural, natural),
  ([read, aggregated, pending, late, future, undecodable, tombstone, untimed, lost]): Ledger => ({
    read,
    aggregated,
    skipped: 0,
    pending,
    dropped: { late, future, undecodable, tombstone, no_timestamp: untimed, lost },
  }),
);

const progress = mapped(
  tupleOf(
    natural,
    optional(finite),
    optional(finite),
    ledger,
    listOf(tupleOf(natural, whole, finite)),
    listOf(tupleOf(natural, optional(timeField))),
  ),
  ([replayOffset, openFromMs, timeMs, counts, spans, eras]): OutputProgress => ({
    replayOffset,
    openFromMs,
    timeMs,
    ledger: counts,
    futureSpans: spans.map(([firstOffset, lastOffset, fromMs]) => ({ firstOffset, lastOffset, fromMs })),
    eras: eras.map(([beforeOffset, field]) => ({ beforeOffset, timeField: field })),
  }),
);

const partition = mapped(
  tupleOf(natural, natural, natural, natural, listOf(tupleOf(whole, natural)), listOf(progress)),
  ([id, position, runStartOffset, runMessages, unknownIds, outputs]): PartitionCheckpoint => ({
    partition: id,
    position,
    runStartOffset,
    runMessages,
    offsetsLost: 0,
    offsetsTruncated: 0,
    unknownIds,
    outputs,
  }),
);

const output = objectOf<OutputCheckpoint>({ topic: text, timeField: optional(timeField), runRows: listOf(natural) });
const standing = objectOf<Standing>({
  topicId: optional(text),
  outputs: listOf(output),
  partitions: listOf(partition),
});
const heading = objectOf({
  groups: natural,
  generation: natural,
  partitionCount: natural,
  shards: natural,
  sealed: flag,
  topic: text,
  group: natural,
  worker: text,
  runStartedAtMs: finite,
  writtenAtMs: finite,
  bequest: optional(standing),
});

function listsOf(partitions: readonly PartitionCheckpoint[]): unknown[] {
  return partitions.map((entry) => [
    entry.partition,
    entry.position,
    entry.runStartOffset,
    entry.runMessages,
    entry.unknownIds,
    entry.outputs.map(({ replayOffset, openFromMs, timeMs, ledger: counts, futureSpans, eras }) => {
      const { late, future, undecodable, tombstone, no_timestamp: untimed, lost } = counts.dropped;
      return [
        replayOffset,
        openFromMs,
        timeMs,
        [counts.read, counts.aggregated, counts.pending, late, future, undecodable, tombstone, untimed, lost],
        futureSpans.map((span) => [span.firstOffset, span.lastOffset, span.fromMs]),
        eras.map((era) => [era.beforeOffset, era.timeField]),
      ];
    }),
  ]);
}

export function encodeCheckpoint(checkpoint: Checkpoint): Buffer {
  const { layout, bequest } = checkpoint;
  return Buffer.from(
    JSON.stringify({
      version: CHECKPOINT_VERSION,
      groups: layout.groupCount,
      generation: layout.generation,
      partitionCount: layout.partitionCount,
      shards: checkpoint.shardCount,
      sealed: checkpoint.sealed,
      topic: checkpoint.topic,
      group: checkpoint.group,
      worker: checkpoint.worker,
      runStartedAtMs: checkpoint.runStartedAtMs,
      writtenAtMs: checkpoint.writtenAtMs,
      topicId: checkpoint.topicId,
      outputs: checkpoint.outputs,
      partitions: listsOf(checkpoint.partitions),
      bequest: bequest && {
        topicId: bequest.topicId,
        outputs: bequest.outputs,
        partitions: listsOf(bequest.partitions),
      },
    }),
  );
}

/** True only if the topic has one partition group. It spares parsing the checkpoints of other workers' topics. */
export function isPlainlyUnsplit(value: Buffer): boolean {
  return value.length > UNSPLIT_START.length && UNSPLIT_START.compare(value, 0, UNSPLIT_START.length) === 0;
}

function checkSense({ outputs, partitions }: Standing, partitionCount: number): void {
  if (new Set(partitions.map((entry) => entry.partition)).size !== partitions.length)
    throw new Error('a partition is repeated');
  for (const entry of partitions) {
    if (entry.partition >= partitionCount) throw new Error('a partition is out of range');
    if (entry.outputs.length !== outputs.length) throw new Error('a partition lacks an output');
    if (entry.outputs.some((each) => each.replayOffset > entry.position))
      throw new Error('a replay offset is too high');
    if (entry.outputs.some((each) => !isBalanced(each.ledger))) throw new Error('a ledger does not balance');
  }
}

/** `place` names the record in the message of the `Fault` that is thrown if it can't be used. */
export function decodeCheckpoint(value: Buffer, place: string): Checkpoint {
  try {
    const fields = object(JSON.parse(value.toString()));
    if (natural(fields.version) !== CHECKPOINT_VERSION) {
      throw new Fault(
        'checkpoint_unreadable',
        `The checkpoint ${place} has format version ${Number(fields.version)}, and this release reads version ` +
          `${CHECKPOINT_VERSION}. It is left as it is. Run the release that wrote it, or a later one.`,
      );
    }
    const { groups, generation, partitionCount, shards, ...rest } = heading(fields);
    const own = standing(fields);
    if (
      rest.group >= groups ||
      groups > partitionCount ||
      partitionCount > MAX_PARTITIONS ||
      own.partitions.length === 0
    ) {
      throw new Error('its groups make no sense');
    }
    for (const each of rest.bequest ? [own, rest.bequest] : [own]) checkSense(each, partitionCount);
    return { ...rest, ...own, shardCount: shards, layout: { generation, groupCount: groups, partitionCount } };
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw new Fault(
      'checkpoint_unreadable',
      `The checkpoint ${place} is damaged (${messageOf(error)}). It is left as it is. To go on from the group's ` +
        "offsets, without the windows that were open, write a tombstone for that key and, if it doesn't end in /0, for the one that does.",
    );
  }
}
