import { Fault } from '../core/fault';
import type { OutputSpec } from '../core/output-spec';
import { lookBackMsOf } from '../core/signals/signal-settings';
import { earliestStampOf } from '../pipeline/restore/output-changes';
import { gridOf, nextWindowMs } from '../core/time/window-grid';
import { firstGeneration, startGeneration, type LiveTopic } from '../pipeline/restore/layout';
import { allAnswered, partitionsOfTopic, startsByOffset, startsByTime } from '../pipeline/restore/start-offsets';
import { freshTaskProgress } from '../pipeline/restore/task-progress';
import { TopicCatalog } from '../pipeline/worker/topic-catalog';
import { BRIEFLY, retry } from '../ports/retry';
import type { OpenWriter } from '../ports/writer';
import type { Settings } from '../settings/settings';
import type { Checkpoint, TaskProgress } from '../storage/checkpoints/checkpoint';
import { encodeCheckpoint } from '../storage/checkpoints/checkpoint-codec';
import { CheckpointFeed } from '../storage/checkpoints/checkpoint-feed';
import { checkpointKey } from '../storage/checkpoints/checkpoint-table';
import { newCheckpointTopic } from '../storage/checkpoints/checkpoint-topic';
import { checkpointTopicOf, shardOf } from '../storage/names';
import type { KafkaAccess } from './kafka-access';
import { plannerFor } from './source-topics';
import { UsageError } from './usage-error';

/** A number is a time in milliseconds. */
export type ResetTarget = 'earliest' | 'latest' | number;

export interface MovedPartition {
  readonly partition: number;
  readonly previous_offset: number | null;
  readonly offset: number;
}

type ResetPorts = KafkaAccess & { readonly openWriter: OpenWriter };

/** Starts the topic afresh at the target: its open windows, what has closed and its ledger are forgotten. */
export async function resetTopic(
  name: string,
  target: ResetTarget,
  settings: Settings,
  ports: ResetPorts,
): Promise<MovedPartition[]> {
  const { clock, cluster, reader } = ports;
  const { groupId } = settings;
  const members = await retry(BRIEFLY, clock, () => cluster.consumerGroupMembers(groupId));
  if (members.length > 0) {
    throw new Error(
      `The group ${groupId} has running members (${members.map((member) => member.worker).join(', ')}). Stop them first. ` +
        'One that was killed stays a member until its session_timeout has passed.',
    );
  }
  const catalog = new TopicCatalog(cluster, clock, plannerFor(settings), () => false);
  await catalog.refresh();
  const source = catalog.entries.get(name);
  if (!source) {
    throw new UsageError(
      `${name} is not a source topic under these settings. \`kafkaaggregator plan\` lists those that are.`,
    );
  }
  if (source.plan.fault) throw source.plan.fault;

  const topic = checkpointTopicOf(groupId);
  const shardCount = await catalog.ensureTopic(newCheckpointTopic(topic, settings.shards));
  const feed = new CheckpointFeed({ topic, shardCount, keyPrefix: '' }, cluster, reader, clock);
  try {
    await retry(BRIEFLY, clock, () => feed.catchUp());
    feed.table.checkShardCount();
    return await replaceCheckpoint(source, target, feed, ports);
  } finally {
    feed.close();
  }
}

/** Moves a time back to the start of the longest pane that holds it, so that the first rows are of whole windows. */
function alignedMs(timeMs: number, outputs: readonly OutputSpec[]): number {
  const panes = outputs.map(gridOf).map((grid) => {
    const startMs = grid.paneStartMs(timeMs + grid.shiftMs);
    return { startMs: startMs - grid.shiftMs, lengthMs: grid.paneEndMs(startMs) - startMs };
  });
  return panes.sort((a, b) => b.lengthMs - a.lengthMs)[0].startMs;
}

/** An output that carries values from window to window reads further back, as one does that is added to a running topic. */
async function withLookBack(
  fresh: TaskProgress,
  { plan, partitionCount }: LiveTopic,
  startMs: number,
  { cluster }: ResetPorts,
): Promise<TaskProgress> {
  const places = partitionsOfTopic(plan.topic, partitionCount);
  const startsByOutput: (number[] | undefined)[] = [];
  for (const spec of plan.outputs) {
    const fromMs = earliestStampOf(spec, startMs - lookBackMsOf(spec));
    const found = lookBackMsOf(spec) > 0 ? await cluster.offsets(places, fromMs > 0 ? fromMs : 'earliest') : undefined;
    startsByOutput.push(found && allAnswered(plan.topic, found));
  }
  const partitions = fresh.partitions.map((entry) => ({
    ...entry,
    outputs: entry.outputs.map((progress, index) => {
      const position = Math.min(startsByOutput[index]?.[entry.partition] ?? Infinity, entry.position);
      if (position === entry.position) return progress;
      return { ...progress, position, replayOffset: position, addedAtOffset: entry.position };
    }),
  }));
  return { ...fresh, partitions };
}

async function replaceCheckpoint(
  topic: LiveTopic,
  target: ResetTarget,
  feed: CheckpointFeed,
  ports: ResetPorts,
): Promise<MovedPartition[]> {
  const { cluster, clock, openWriter } = ports;
  const { plan, id, partitionCount } = topic;
  const { table } = feed;
  const startMs = typeof target === 'number' ? alignedMs(target, plan.outputs) : undefined;
  const query = startMs ?? (target === 'latest' ? 'stable' : 'earliest');
  const offsets = allAnswered(plan.topic, await cluster.offsets(partitionsOfTopic(plan.topic, partitionCount), query));
  const openFromMs =
    startMs === undefined ? undefined : (spec: OutputSpec): number => nextWindowMs(gridOf(spec), startMs);
  const starts =
    startMs === undefined
      ? startsByOffset(offsets)
      : await startsByTime(plan.topic, offsets, (partitions, at) => cluster.offsets(partitions, at));
  const fresh = freshTaskProgress(plan.outputs, id, starts, clock.nowMs(), openFromMs);
  const progress = startMs === undefined ? fresh : await withLookBack(fresh, topic, startMs, ports);

  const shard = shardOf(plan.topic, 0, table.place.shardCount);
  // Opening the writer fences the last owner, so the checkpoints that are read after it are final.
  const writer = await retry(BRIEFLY, clock, () => openWriter(shard));
  try {
    await feed.catchUpFully(shard);
    const tasks = table.tasksOf(plan.topic);
    for (const { fault } of tasks) if (fault) throw fault;
    const peer = (taskIndex: number): Checkpoint | undefined => table.readableCheckpointOf(plan.topic, taskIndex);
    const generation = Math.max((peer(0)?.layout.generation ?? 0) + 1, firstGeneration(topic, peer));
    const checkpoint: Checkpoint = {
      ...startGeneration(progress, topic, generation),
      ...{ topic: plan.topic, taskIndex: 0, shardCount: table.place.shardCount, worker: 'reset' },
      ...{ runStartedAtMs: clock.nowMs(), writtenAtMs: clock.nowMs() },
    };
    const key = Buffer.from(checkpointKey(table.place, plan.topic, 0));
    const outcome = await writer.commit(
      [],
      [{ topic: table.place.topic, partition: shard, key, value: encodeCheckpoint(checkpoint) }],
    );
    if (outcome.kind !== 'committed')
      throw new Fault(outcome.fault.code, `${outcome.fault.message} Run the command again.`);
    const stored = tasks.flatMap((task) => task.checkpoint?.partitions ?? []);
    const previous = new Map(stored.map((entry) => [entry.partition, entry.position]));
    return offsets.map((offset, partition) => ({
      partition,
      previous_offset: previous.get(partition) ?? null,
      offset,
    }));
  } finally {
    await writer.close();
  }
}
