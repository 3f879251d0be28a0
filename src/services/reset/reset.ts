import { Fault } from '../../core/fault';
import type { OutputSpec } from '../../core/output-spec';
import { fitsGlob } from '../../core/text/glob';
import { firstGeneration, startGeneration, type LiveTopic } from '../../pipeline/restore/layout';
import { batchedOffsets, startOffsets, startsByOffset } from '../../pipeline/restore/start-offsets';
import { freshTaskProgress } from '../../pipeline/restore/task-progress';
import { TopicCatalog } from '../../pipeline/worker/topic-catalog';
import { BRIEFLY, retry } from '../../ports/retry';
import type { OpenWriter, ShardWriter } from '../../ports/writer';
import type { Settings } from '../../settings/settings';
import type { Checkpoint, TaskProgress } from '../../storage/checkpoints/checkpoint';
import { encodeCheckpoint } from '../../storage/checkpoints/checkpoint-codec';
import { CheckpointFeed } from '../../storage/checkpoints/checkpoint-feed';
import { checkpointKey, type CheckpointTable } from '../../storage/checkpoints/checkpoint-table';
import { newCheckpointTopic } from '../../storage/checkpoints/checkpoint-topic';
import { checkpointTopicOf, shardOf } from '../../storage/names';
import type { KafkaAccess } from '../kafka-access';
import { namesFitting } from '../name-choice';
import { plannerFor, sourcesFitting } from '../source-topics';
import { checkpointWithMovedOutputs, checkSameLogs, withMovedOutputs } from './moved-outputs';
import { progressAt, type ResetTarget } from './target';

export interface ResetChoice {
  /** A name or a glob, as is `output`. */
  readonly topic: string;
  /** Absent: the topics start afresh with all their outputs. */
  readonly output: string | undefined;
}

export interface MovedPartition {
  readonly partition: number;
  readonly previous_offset: number | null;
  readonly offset: number;
}

export interface MovedTopic {
  readonly topic: string;
  readonly outputs: readonly string[];
  readonly partitions: readonly MovedPartition[];
}

/** A source, with those of its outputs that are to move. */
interface Chosen {
  readonly source: LiveTopic;
  readonly outputs: readonly OutputSpec[];
}

interface Move extends Chosen {
  /** Of `outputs` alone. */
  readonly progress: TaskProgress;
}

/** Moves checkpoints. What moves starts afresh: its open windows, what has closed and its ledger are forgotten. */
export class Reset {
  private readonly catalog: TopicCatalog;
  private readonly writers = new Map<number, ShardWriter>();

  constructor(
    private readonly choice: ResetChoice,
    private readonly settings: Settings,
    private readonly ports: KafkaAccess & { readonly openWriter: OpenWriter },
  ) {
    this.catalog = new TopicCatalog(ports.cluster, ports.clock, plannerFor(settings), () => false);
  }

  /** What would move, in the order of the topics' names. It only reads. */
  async chosen(): Promise<Chosen[]> {
    const { topic, output } = this.choice;
    await this.catalog.refresh();
    const { entries } = this.catalog;
    const all = [...entries.values()].map((entry) => entry.plan).sort((a, b) => (a.topic < b.topic ? -1 : 1));
    const plans = sourcesFitting(topic, all, [...(await this.ports.cluster.listTopics()).keys()]);
    if (output !== undefined) {
      const names = plans.flatMap((plan) => plan.outputs.map((spec) => spec.outputTopic));
      const cure = `\`kafkaaggregator plan '${topic}'\` lists its outputs, such as ${names[0]}.`;
      namesFitting(output, names, `No output of ${topic} fits ${output}.`, cure);
    }
    return plans.flatMap((plan) => {
      const source = entries.get(plan.topic);
      const outputs = plan.outputs.filter((spec) => fitsGlob(output ?? '*', spec.outputTopic));
      return source && outputs.length > 0 ? { source, outputs } : [];
    });
  }

  /** Nothing is written unless every topic can be moved. */
  async run(target: ResetTarget): Promise<MovedTopic[]> {
    const { clock, cluster, reader } = this.ports;
    await this.checkNoMembers();
    const chosen = await this.chosen();
    for (const { source } of chosen) if (source.plan.fault) throw source.plan.fault;
    const offsets = batchedOffsets(cluster, clock);
    const moves = await Promise.all(
      chosen.map(async ({ source, outputs }): Promise<Move> => {
        const moved = { ...source, plan: { ...source.plan, outputs } };
        return { source, outputs, progress: await progressAt(target, moved, { offsets }, clock.nowMs()) };
      }),
    );

    const topic = checkpointTopicOf(this.settings.groupId);
    const shardCount = await this.catalog.ensureTopic(newCheckpointTopic(topic, this.settings.shards));
    const feed = new CheckpointFeed({ topic, shardCount, keyPrefix: '' }, cluster, reader, clock);
    try {
      await retry(BRIEFLY, clock, () => feed.catchUp());
      feed.table.checkShardCount();
      await this.fence(moves, feed);
      const results = moves.map((move) => this.resultOf(move, feed.table));
      await this.write(await this.checkpointsAfter(moves, feed.table), feed.table);
      return results;
    } finally {
      feed.close();
      await Promise.all([...this.writers.values()].map((writer) => writer.close()));
    }
  }

  private async checkNoMembers(): Promise<void> {
    const { clock, cluster } = this.ports;
    const { groupId } = this.settings;
    const members = await retry(BRIEFLY, clock, () => cluster.consumerGroupMembers(groupId));
    if (members.length === 0) return;
    throw new Error(
      `The group ${groupId} has running members (${members.map((member) => member.worker).join(', ')}). Stop them first. ` +
        'One that was killed stays a member until its session_timeout has passed.',
    );
  }

  /** Opening a writer fences the shard's last owner, so the checkpoints that are read after it are final. */
  private async fence(moves: readonly Move[], feed: CheckpointFeed): Promise<void> {
    const { clock, openWriter } = this.ports;
    const { table } = feed;
    const topics = moves.map(({ source }) => source.plan.topic);
    const fenceAll = async (shards: readonly number[]): Promise<void> => {
      for (const shard of shards) {
        if (this.writers.has(shard)) continue;
        this.writers.set(shard, await retry(BRIEFLY, clock, () => openWriter(shard)));
        await feed.catchUpFully(shard);
      }
    };
    await fenceAll(topics.map((topic) => shardOf(topic, 0, table.place.shardCount)));
    // Task 0 says which other tasks there are. A new generation would leave their checkpoints behind unread.
    if (this.choice.output !== undefined) {
      await fenceAll(topics.flatMap((topic) => table.tasksOf(topic).map((task) => task.shard)));
    }
    for (const { fault } of topics.flatMap((topic) => table.tasksOf(topic))) if (fault) throw fault;
  }

  private async checkpointsAfter(moves: readonly Move[], table: CheckpointTable): Promise<Checkpoint[]> {
    const { clock, cluster } = this.ports;
    const findStart = startOffsets(cluster, clock, this.settings.groupId);
    const lists = moves.map(async ({ source, progress }): Promise<Checkpoint[]> => {
      if (this.choice.output === undefined) return [this.newGeneration(progress, source, table)];
      const stored = table.tasksOf(source.plan.topic).flatMap((task) => task.checkpoint ?? []);
      if (stored.length > 0) {
        checkSameLogs(stored[0], source);
        return stored.map((checkpoint) => checkpointWithMovedOutputs(checkpoint, progress));
      }
      // The other outputs start where a worker would start them.
      const starts = startsByOffset(await findStart(source));
      const first = freshTaskProgress(source.plan.outputs, source.id, starts, clock.nowMs());
      return [this.newGeneration(withMovedOutputs(first, progress), source, table)];
    });
    return (await Promise.all(lists)).flat();
  }

  private newGeneration(progress: TaskProgress, source: LiveTopic, table: CheckpointTable): Checkpoint {
    const { topic } = source.plan;
    const nowMs = this.ports.clock.nowMs();
    const peer = (taskIndex: number): Checkpoint | undefined => table.readableCheckpointOf(topic, taskIndex);
    const generation = Math.max((peer(0)?.layout.generation ?? 0) + 1, firstGeneration(source, peer));
    return {
      ...startGeneration(progress, source, generation),
      ...{ topic, taskIndex: 0, shardCount: table.place.shardCount, worker: 'reset' },
      ...{ runStartedAtMs: nowMs, writtenAtMs: nowMs },
    };
  }

  private async write(checkpoints: readonly Checkpoint[], { place }: CheckpointTable): Promise<void> {
    const records = checkpoints.map((checkpoint) => ({
      topic: place.topic,
      partition: shardOf(checkpoint.topic, checkpoint.taskIndex, place.shardCount),
      key: Buffer.from(checkpointKey(place, checkpoint.topic, checkpoint.taskIndex)),
      value: encodeCheckpoint(checkpoint),
    }));
    let writtenCount = 0;
    for (const [shard, writer] of this.writers) {
      const own = records.filter((record) => record.partition === shard);
      const outcome = own.length > 0 ? await writer.commit([], own) : undefined;
      if (outcome && outcome.kind !== 'committed') {
        const done = writtenCount > 0 ? ` Only ${writtenCount} of ${records.length} checkpoints have moved.` : '';
        throw new Fault(outcome.fault.code, `${outcome.fault.message}${done} Run the command again.`);
      }
      writtenCount += own.length;
    }
  }

  private resultOf({ source, outputs, progress }: Move, table: CheckpointTable): MovedTopic {
    const { topic } = source.plan;
    const names = outputs.map((spec) => spec.outputTopic);
    const previous = new Map<number, number>();
    for (const { checkpoint } of table.tasksOf(topic)) {
      const index = checkpoint?.outputs.findIndex((output) => names.includes(output.topic)) ?? -1;
      for (const entry of checkpoint?.partitions ?? []) {
        const position = this.choice.output === undefined ? entry.position : entry.outputs[index]?.position;
        if (position !== undefined) previous.set(entry.partition, position);
      }
    }
    const partitions = progress.partitions.map(({ partition, position }) => ({
      partition,
      previous_offset: previous.get(partition) ?? null,
      offset: position,
    }));
    return { topic, outputs: names, partitions };
  }
}
