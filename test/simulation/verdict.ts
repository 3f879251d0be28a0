import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { Type } from 'avsc';
import type { TimeRange } from '../../src/core/aggregation/aggregation';
import { sumLedgers } from '../../src/core/ledger';
import type { OutputSpec } from '../../src/core/output-spec';
import type { Checkpoint } from '../../src/storage/checkpoints/checkpoint';
import { decodeCheckpoint } from '../../src/storage/checkpoints/checkpoint-codec';
import type { Sent, Source } from './source';
import { CHECKPOINT_TOPIC, type World } from './world';

// The checks of a simulation. The expected rows come from a plain batch calculation that shares no code with the product.

export type Row = Record<string, unknown>;

type Value = number | null | undefined;

const types = new Map<string, Type>();

export function rowsOf(
  world: World,
  outputTopic: string,
): (Row & { outputPartition: number; isIncomplete: boolean })[] {
  return world.kafka.committedRecords(outputTopic).map(({ value, partition, headers = [] }) => {
    assert(value);
    const text = world.internalRegistry.textOf(value.readInt32BE(1));
    if (types.size > 200) types.clear();
    const type = types.get(text) ?? Type.forSchema(JSON.parse(text));
    types.set(text, type);
    const isIncomplete = headers.some(({ name }) => name === 'incomplete');
    return { ...type.fromBuffer(value.subarray(5)), outputPartition: partition, isIncomplete };
  });
}

/** Every checkpoint ever committed, oldest first within a shard. */
export function checkpointsOf(world: World, topic: string): Checkpoint[] {
  return world.kafka
    .committedRecords(CHECKPOINT_TOPIC)
    .filter(({ key }) => String(key).startsWith(`${topic}/`) && !String(key).endsWith('/status'))
    .map(({ key, value }) => decodeCheckpoint(value ?? Buffer.alloc(0), String(key)));
}

export function latestCheckpoints(checkpoints: readonly Checkpoint[]): Checkpoint[] {
  const latest = new Map(checkpoints.map((checkpoint) => [checkpoint.taskIndex, checkpoint]));
  return [...latest.values()].filter(({ layout }) => layout.generation === latest.get(0)?.layout.generation);
}

function statistics(all: readonly Value[]): Record<string, number | undefined> {
  const values = all.filter((value) => typeof value === 'number');
  if (values.length === 0) return { count: 0 };
  const sorted = [...values].sort((a, b) => a - b);
  return {
    count: values.length,
    sum: values.reduce((sum, value) => sum + value, 0),
    min: sorted[0],
    median: (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2,
    first: values[0],
    last: values[values.length - 1],
  };
}

export function timeOf({ reading, timestampMs }: Sent, spec: OutputSpec): number {
  return spec.timeField && reading ? reading.stamp : timestampMs;
}

export function seriesOf(row: Row): string {
  return String(row.sensor ?? row.key ?? row.partition ?? '');
}

export function idOf(row: Row): string {
  return `${row.time} ${seriesOf(row)}`;
}

/** The records of each window and series, in order, by the id of its row. */
export function windowsOf(accepted: readonly Sent[], spec: OutputSpec, range?: TimeRange): Map<string, Sent[]> {
  const { windowSizeMs: sizeMs, windowStepMs: stepMs } = spec;
  const windows = new Map<string, Sent[]>();
  const ordered = [...accepted].sort(
    (a, b) => timeOf(a, spec) - timeOf(b, spec) || a.partition - b.partition || a.offset - b.offset,
  );
  for (const sent of ordered) {
    const timeMs = timeOf(sent, spec);
    const series =
      spec.groupBy.length === 0 ? '' : spec.groupBy[0] === '$partition' ? sent.partition : sent.reading?.sensor;
    for (let startMs = timeMs - (timeMs % stepMs); startMs + sizeMs > timeMs; startMs -= stepMs) {
      if (range && (startMs < range.fromMs || startMs + sizeMs > range.toMs)) continue;
      const id = `${(startMs + sizeMs / 2) / 1000} ${series}`;
      const members = windows.get(id) ?? [];
      windows.set(id, members);
      members.push(sent);
    }
  }
  return windows;
}

/** The row holds exactly these records. `before` is the last row of its series. */
export function checkValues(row: Row, members: readonly Sent[], spec: OutputSpec, before: Row | undefined): void {
  const readings = members.flatMap((member) => member.reading ?? []);
  const width = Math.max(...readings.map((reading) => reading.channels.length));
  const check = (name: string, value: unknown) => {
    if (Object.is(row[name], value) || isDeepStrictEqual(row[name], value)) return;
    assert.fail(`${spec.outputTopic} at ${idOf(row)}: ${name} is ${row[name]}, not ${value}`);
  };
  // The columns of y are due from the first record that has it, and from then on for good.
  const hasY = 'count_y' in row || (before && 'count_y' in before) || readings.some((each) => each.y !== undefined);
  const x = statistics(readings.map((each) => each.x));
  const y = statistics(readings.map((each) => each.y));
  const isPooled = spec.pooledFieldNames.includes('channels');
  const channels = isPooled
    ? [statistics(readings.flatMap((each) => each.channels))]
    : Array.from({ length: width }, (_, index) => statistics(readings.map((each) => each.channels[index])));
  check('count', members.length);
  for (const operation of spec.operations) {
    const elements = channels.map((channel) => channel[operation] ?? NaN);
    check(`${operation}_x`, x[operation] ?? NaN);
    if (hasY) check(`${operation}_y`, y[operation] ?? NaN);
    check(`${operation}_channels`, isPooled ? elements[0] : elements);
  }
}

/** Each output has a dead-letter topic of its own, which says what it dropped where the specification leaves that to timing. */
function acceptedBy(world: World, source: Source, spec: OutputSpec): Sent[] {
  const letters = new Map<string, string>();
  for (const { headers = [] } of world.kafka.committedRecords(spec.deadLetterTopic ?? '')) {
    const { topic, partition, offset, reason } = Object.fromEntries(
      headers.map(({ name, value }) => [name, String(value)]),
    );
    if (topic !== source.topic) continue;
    assert(!letters.has(`${partition}/${offset}`), `${topic}[${partition}] offset ${offset} is a dead letter twice`);
    letters.set(`${partition}/${offset}`, reason);
  }
  return source.sent.filter((sent) => {
    const reason = sent.mustDrop === 'tombstone' ? 'tombstone' : letters.get(`${sent.partition}/${sent.offset}`);
    // The header has the reason of the first output that dropped the record.
    const isAllowed = sent.mustDrop
      ? reason !== undefined
      : reason === undefined || sent.mayDrop.some((each) => each === reason);
    if (!isAllowed)
      assert.fail(`${spec.outputTopic} ${reason ? `dropped as ${reason}` : 'kept'} ${JSON.stringify(sent)}`);
    return reason === undefined;
  });
}

export function checkRows(world: World, accepted: readonly Sent[], spec: OutputSpec, range?: TimeRange): void {
  const expected = windowsOf(accepted, spec, range);
  const latest = new Map<string, Row>();
  for (const row of rowsOf(world, spec.outputTopic)) {
    const id = idOf(row);
    const members = expected.get(id);
    assert(members, `${spec.outputTopic} has a repeated or unexpected row at ${id}`);
    assert(!row.isIncomplete, `${spec.outputTopic} has a whole row marked incomplete at ${id}`);
    expected.delete(id);
    const before = latest.get(seriesOf(row));
    checkValues(row, members, spec, before);
    assert(
      !before || (Number(before.time) < Number(row.time) && before.outputPartition === row.outputPartition),
      `${id} is out of order`,
    );
    latest.set(seriesOf(row), row);
  }
  assert.equal(expected.size, 0, `${spec.outputTopic} lacks the rows ${[...expected.keys()].slice(0, 5).join(', ')}`);
}

export function checkLedgers(checkpoints: readonly Checkpoint[]): void {
  for (const { ledger } of checkpoints.flatMap((each) => each.partitions).flatMap((entry) => entry.outputs)) {
    const { read, aggregated, skipped, filtered, pending, dropped } = ledger;
    const fates = Object.values(dropped).reduce((sum, count) => sum + count, aggregated + skipped + filtered + pending);
    if (fates !== read) assert.fail(`a ledger does not balance: ${JSON.stringify(ledger)}`);
  }
}

/** For a topic that has been read to its end, with every window closed. */
export function checkTopic(world: World, source: Source, specs: readonly OutputSpec[]): void {
  const checkpoints = checkpointsOf(world, source.topic);
  const partitions = latestCheckpoints(checkpoints).flatMap((checkpoint) => checkpoint.partitions);
  specs.forEach((spec, index) => {
    const accepted = acceptedBy(world, source, spec);
    checkRows(world, accepted, spec);
    const { read, aggregated, pending, dropped } = sumLedgers(partitions.map((entry) => entry.outputs[index].ledger));
    assert.deepEqual(
      { read, aggregated, pending, lost: dropped.lost },
      { read: source.sent.length, aggregated: accepted.length, pending: 0, lost: 0 },
      `the ledger of ${spec.outputTopic} is wrong`,
    );
  });

  checkLedgers(checkpoints);

  const runs = new Map<string, number>();
  for (const { worker, runStartedAtMs, layout, partitions: entries } of checkpoints) {
    for (const entry of entries)
      runs.set([worker, runStartedAtMs, layout.generation, entry.partition].join(), entry.runMessages);
  }
  const counted = [...runs.values()].reduce((sum, messages) => sum + messages, 0);
  assert.equal(counted, source.sent.length, `the runs of ${source.topic} don't add up to its messages`);
}
