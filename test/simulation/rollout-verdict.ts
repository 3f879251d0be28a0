import assert from 'node:assert/strict';
import type { OutputSpec } from '../../src/core/output-spec';
import type { Checkpoint } from '../../src/storage/checkpoints/checkpoint';
import type { Sent, Source } from './source';
import {
  checkLedgers,
  checkpointsOf,
  latestCheckpoints,
  checkValues,
  idOf,
  rowsOf,
  seriesOf,
  windowsOf,
  type Row,
} from './verdict';
import type { World } from './world';

// The checks of a simulation in which the rules changed. Checkpoints are asked only when an output was added.

interface Facts {
  readonly accepted: readonly Sent[];
  /** Retention took them, before or after they were read. */
  readonly expired: ReadonlySet<Sent>;
  readonly hasExpired: boolean;
}

/** Checks each row that was written, and gives the ids of the rows and the records that they hold. */
function checkWritten(world: World, specs: readonly OutputSpec[], facts: Facts, fromOffsets: readonly number[]) {
  const { accepted, expired, hasExpired } = facts;
  const { outputTopic } = specs[0];
  const bySize = new Map(specs.map((spec) => [spec.windowSizeMs, { spec, windows: windowsOf(accepted, spec) }]));
  const held = new Set<Sent>();
  const ids = new Set<string>();
  const latest = new Map<string, Row>();
  for (const row of rowsOf(world, outputTopic)) {
    const id = idOf(row);
    const { spec, windows } = bySize.get(1000 * Number(row.window_size)) ?? assert.fail(`${id} has another size`);
    const all = windows.get(id) ?? assert.fail(`${outputTopic} has a repeated or unexpected row at ${id}`);
    windows.delete(id);
    ids.add(id);
    // After a change of size under one name, a row leaves out what earlier rows have counted.
    const members = bySize.size > 1 ? all.filter((sent) => !held.has(sent)) : [...all];
    // It may also leave out the records from before the output's first window.
    const isOlder = (sent: Sent) => sent.offset < (fromOffsets[sent.partition] ?? 0);
    while (row.isIncomplete && members.length > Number(row.count) && isOlder(members[0])) members.shift();
    const before = latest.get(seriesOf(row));
    if (row.isIncomplete) assert(hasExpired || bySize.size > 1, `${outputTopic} at ${id} is marked for no reason`);
    else assert.equal(members.length, all.length, `${outputTopic} at ${id} is unmarked, yet shares records`);
    if (row.isIncomplete && members.some((sent) => expired.has(sent))) {
      const count = Number(row.count);
      const kept = members.filter((sent) => !expired.has(sent)).length;
      assert(count <= members.length && (count >= kept || bySize.size > 1), `${outputTopic} at ${id} counts ${count}`);
    } else {
      assert(
        row.isIncomplete || row.count === members.length,
        `${outputTopic} at ${id} is unmarked, yet counts ${row.count} of ${members.length}`,
      );
      checkValues(row, members, spec, before);
    }
    for (const sent of members) held.add(sent);
    latest.set(seriesOf(row), row);
  }
  return { ids, held };
}

/** By partition, the topic's next record when the output was added. */
function addedAt(checkpoints: readonly Checkpoint[], outputTopic: string): number[] {
  const offsets: number[] = [];
  for (const { outputs, partitions } of checkpoints) {
    if (!outputs.some(({ topic }) => topic === outputTopic)) continue;
    for (const { partition, runStartOffset } of partitions)
      offsets[partition] = Math.min(offsets[partition] ?? Infinity, runStartOffset);
  }
  return offsets;
}

/** `history` has the outputs under each version of the rules. The last has read all, and closed every window. */
export function checkRollouts(world: World, source: Source, history: readonly (readonly OutputSpec[])[]): void {
  const { kafka } = world;
  const accepted = source.sent.filter((sent) => !sent.mustDrop);
  const expired = new Set(accepted.filter((sent) => sent.offset < kafka.startOf(source.logs[sent.partition])));
  const hasExpired = source.logs.some((log) => kafka.startOf(log) > 0);
  const checkpoints = checkpointsOf(world, source.topic);
  const inSomeRow = new Set<Sent>();
  checkLedgers(checkpoints);
  for (const name of new Set(history.flat().map((spec) => spec.outputTopic))) {
    const specs = history.flat().filter((spec) => spec.outputTopic === name);
    const fromOffsets = addedAt(checkpoints, name);
    const { ids, held } = checkWritten(world, specs, { accepted, expired, hasExpired }, fromOffsets);
    for (const sent of held) inSomeRow.add(sent);
    const last = history[history.length - 1].find((spec) => spec.outputTopic === name);
    if (!last) continue;
    const isFirst = history[0].some((spec) => spec.outputTopic === name);
    const isDue = (sent: Sent) => !expired.has(sent) && (isFirst || sent.offset >= (fromOffsets[sent.partition] ?? 0));
    // An added output begins with the first window that it can make whole.
    const mayBeginLater = !isFirst && (hasExpired || specs.some((spec) => spec.windowSizeMs !== last.windowSizeMs));
    const begun = new Set<string>();
    for (const [id, members] of [...windowsOf(accepted, last)].sort(([a], [b]) => parseFloat(a) - parseFloat(b))) {
      const series = id.split(' ')[1];
      for (const sent of members) {
        if (last.windowStepMs === last.windowSizeMs ? held.has(sent) : ids.has(id)) begun.add(series);
        else assert(!isDue(sent) || (mayBeginLater && !begun.has(series)), `${name} lacks the row ${id}`);
      }
    }
  }
  // An output that went away, with none added after it, keeps its open windows for its return.
  const partitions = latestCheckpoints(checkpoints).flatMap((checkpoint) => checkpoint.partitions);
  const isParked = ({ partition, offset }: Sent) =>
    partitions
      .find((entry) => entry.partition === partition)
      ?.parked.some(
        ({ hasSuccessor, progress }) =>
          !hasSuccessor &&
          offset >= progress.replayOffset &&
          (offset < progress.position || progress.addedAtOffset !== undefined),
      );
  const missed = hasExpired ? undefined : accepted.find((sent) => !inSomeRow.has(sent) && !isParked(sent));
  assert(!missed, `no output has ${JSON.stringify(missed)}`);
}
