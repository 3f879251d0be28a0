import { restartOffsetOf } from '../../src/core/aggregation/progress';
import type { Limits } from '../../src/pipeline/limits';
import { decodeCheckpoint } from '../../src/storage/checkpoints/checkpoint-codec';
import type { Dice } from './dice';
import type { Entry } from './fake-kafka';
import type { Source } from './source';
import { CHECKPOINT_TOPIC, SNAPSHOT_TOPIC, type World } from './world';

/** Every window is saved, in many chunks and over several commits. */
export function tinySnapshots(dice: Dice): Partial<Limits> {
  const chunkBytes = dice.pick([300, 2000, 200_000]);
  return { shortestSavedWindowMs: 0, chunkBytes, snapshotBytesPerCommit: dice.pick([4000, 20_000, 1 << 20]) };
}

/** Windows are written a row or two at a commit. */
export function tinyCommits(dice: Dice): Partial<Limits> {
  const bytes = dice.pick([1, 1000]);
  return { largeWindowBytes: dice.pick([0, 5000]), earlyCommitBytes: bytes, shardOutboxBytes: bytes };
}

/** What a release without snapshots makes of a checkpoint: it passes over the newer fields, and can't read version 2. */
export function asOlderReleaseSees(value: Buffer): Buffer {
  const fields = JSON.parse(value.toString(), (key, each) =>
    ['snapshot', 'silentMs', 'ranOnMs', 'partlyClosed'].includes(key) ? undefined : each,
  );
  return Buffer.from(JSON.stringify({ ...fields, version: fields.version === 1 ? 1 : 99 }));
}

/** By partition, the first offset that a restart needs. Absent while the topic is new or being regrouped. */
function restartOffsets(world: World, source: Source): number[] | undefined {
  const records = world.kafka.committedRecords(CHECKPOINT_TOPIC);
  const latest = (index: number) => {
    const value = records.findLast(({ key }) => String(key) === `${source.topic}/${index}`)?.value;
    return value ? decodeCheckpoint(value, 'in the simulation') : undefined;
  };
  const layout = latest(0)?.layout;
  const tasks = Array.from({ length: layout?.taskCount ?? 1 }, (_, index) => latest(index));
  const offsets = source.logs.map(() => 0);
  for (const task of tasks) {
    if (!task || task.layout.generation !== layout?.generation) return undefined;
    for (const { partition, outputs } of task.partitions)
      offsets[partition] = Math.min(...outputs.map(restartOffsetOf));
  }
  return offsets;
}

/** Retention or compaction takes all that the checkpoints say is no longer needed. */
export function trimSource(world: World, source: Source, how: 'delete' | 'compact'): void {
  restartOffsets(world, source)?.forEach((offset, partition) => {
    const log = source.logs[partition];
    if (how === 'delete') world.kafka.deleteBefore(log, offset);
    else log.fill({}, 0, offset);
  });
}

function snapshotLogs(world: World): Entry[][] {
  return world.kafka.topics.get(SNAPSHOT_TOPIC)?.logs ?? [];
}

export function compactSnapshots(world: World): void {
  for (const log of snapshotLogs(world)) {
    const seen = new Set<string>();
    for (let offset = world.kafka.stableEnd(log) - 1; offset >= 0; offset--) {
      const { record, transaction } = log[offset];
      if (!record) continue;
      const isAborted = transaction?.state === 'aborted';
      if (isAborted || seen.has(String(record.key)) || !record.value) log[offset] = {};
      if (!isAborted) seen.add(String(record.key));
    }
  }
}

/** Some of the latest chunks get a bit flipped, are cut short or vanish. */
export function damageSnapshots(world: World): void {
  const { dice } = world;
  for (const log of snapshotLogs(world)) {
    for (let offset = Math.max(0, log.length - 60); offset < log.length; offset++) {
      const { record } = log[offset];
      if (!record?.value?.length || !dice.chance(0.2)) continue;
      const flipped = Buffer.from(record.value);
      flipped[dice.between(0, flipped.length - 1)] ^= 1 << dice.between(0, 7);
      const value = dice.pick([flipped, record.value.subarray(0, dice.between(0, flipped.length - 1)), null]);
      log[offset] = { ...log[offset], record: { ...record, value } };
    }
  }
}
