import assert from 'node:assert/strict';
import { Type } from 'avsc';
import type { TimeRange } from '../../src/core/aggregation';
import { sumLedgers } from '../../src/core/ledger';
import type { OutputSpec } from '../../src/core/output-spec';
import type { Checkpoint } from '../../src/pipeline/checkpoint';
import { decodeCheckpoint } from '../../src/pipeline/checkpoints/checkpoint-codec';
import type { Sent, Source } from './source';
import { CHECKPOINT_TOPIC, type World } from './world';

// The checks of a simulation. The expected rows come from a plain batch calculation that shares no code with the product.

export type Row = Record<string, unknown>;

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

/** Every checkpoint ever committed, oldest first within a shard. Decoding refuses one whose ledger doesn't balance. */
export function checkpointsOf(world: World, topic: string): Checkpoint[] {
  return world.kafka
    .committedRecords(CHECKPOINT_TOPIC)
    .filter(({ key }) => String(key).startsWith(`${topic}/`) && !String(key).endsWith('/status'))
    .map(({ key, value }) => decodeCheckpoint(value ?? Buffer.alloc(0), String(key)));
}

export function latestCheckpoints(checkpoints: readonly Checkpoint[]): Checkpoint[] {
  const latest = new Map(checkpoints.map((checkpoint) => [checkpoint.group, checkpoint]));
  return [...latest.values()].filter(({ layout }) => layout.generation === latest.get(0)?.layout.generation);
}

function statistic(operation: string, all: readonly (number | null | undefined)[]): number {
  const values = all.filter((value) => typeof value === 'number');
  if (operation === 'count') return values.length;
  if (values.length === 0) return NaN;
  const sorted = [...values].sort((a, b) => a - b);
  const results: Record<string, number> = {
    sum: values.reduce((sum, value) => sum + value, 0),
    min: sorted[0],
    median: (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2,
    first: values[0],
    last: values[values.length - 1],
  };
  return results[operation];
}

function timeOf({ reading, timestampMs }: Sent, spec: OutputSpec): number {
  return spec.timeField && reading ? reading.stamp : timestampMs;
}

function seriesOf(row: Row): string {
  return String(row.sensor ?? row.key ?? row.partition ?? '');
}

function expectedRows(accepted: readonly Sent[], spec: OutputSpec, range: TimeRange | undefined): Map<string, Row> {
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
  const rowOf = (members: readonly Sent[]): Row => {
    const readings = members.flatMap((member) => member.reading ?? []);
    const width = Math.max(...readings.map((reading) => reading.channels.length));
    const row: Row = { count: members.length };
    for (const operation of spec.operations) {
      for (const field of ['x', 'y'] as const)
        row[`${operation}_${field}`] = statistic(
          operation,
          readings.map((each) => each[field]),
        );
      row[`${operation}_channels`] = spec.pooledFieldNames.includes('channels')
        ? statistic(
            operation,
            readings.flatMap((each) => each.channels),
          )
        : Array.from({ length: width }, (_, index) =>
            statistic(
              operation,
              readings.map((each) => each.channels[index]),
            ),
          );
    }
    return row;
  };
  return new Map([...windows].map(([id, members]) => [id, rowOf(members)]));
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
    assert(isAllowed, `${spec.outputTopic} ${reason ? `dropped as ${reason}` : 'kept'} ${JSON.stringify(sent)}`);
    return reason === undefined;
  });
}

export function checkRows(world: World, accepted: readonly Sent[], spec: OutputSpec, range?: TimeRange): void {
  const expected = expectedRows(accepted, spec, range);
  const latest = new Map<string, { time: number; partition: number }>();
  for (const row of rowsOf(world, spec.outputTopic)) {
    const id = `${row.time} ${seriesOf(row)}`;
    const wanted = expected.get(id);
    assert(wanted, `${spec.outputTopic} has a repeated or unexpected row at ${id}`);
    expected.delete(id);
    for (const [name, value] of Object.entries(wanted)) {
      // A row written before the source gained y has no such fields.
      if (!(name in row) && wanted.count_y === 0) continue;
      if (row[name] !== value)
        assert.deepEqual(row[name], value, `${spec.outputTopic} at ${id}: ${name} is ${row[name]}, not ${value}`);
    }
    const before = latest.get(seriesOf(row));
    assert(
      !before || (before.time < Number(row.time) && before.partition === row.outputPartition),
      `${id} is out of order`,
    );
    latest.set(seriesOf(row), { time: Number(row.time), partition: row.outputPartition });
  }
  assert.equal(expected.size, 0, `${spec.outputTopic} lacks the rows ${[...expected.keys()].slice(0, 5).join(', ')}`);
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

  const runs = new Map<string, number>();
  for (const { worker, runStartedAtMs, layout, partitions: entries } of checkpoints) {
    for (const entry of entries)
      runs.set([worker, runStartedAtMs, layout.generation, entry.partition].join(), entry.runMessages);
  }
  const counted = [...runs.values()].reduce((sum, messages) => sum + messages, 0);
  assert.equal(counted, source.sent.length, `the runs of ${source.topic} don't add up to its messages`);
}
