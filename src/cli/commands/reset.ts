import { systemClock as clock } from '../../adapters/system-clock';
import { CheckpointFeed } from '../../storage/checkpoints/checkpoint-feed';
import { newCheckpointTopic } from '../../storage/checkpoints/checkpoint-topic';
import { checkpointTopicOf } from '../../storage/names';
import { resetTopic, type ResetTarget } from '../../services/reset';
import { BRIEFLY, retry } from '../../ports/retry';
import { TopicCatalog } from '../../pipeline/worker/topic-catalog';
import { UsageError, type Command, type Invocation } from '../command';
import { formatTable } from '../render/table';
import { parseTime } from '../time-argument';
import { withKafka } from '../wiring/wiring';
import type { KafkaAccess } from '../../services/kafka-access';
import { plannerFor, writersFor } from '../wiring/worker-wiring';

function targetOf(value: string | boolean | undefined): ResetTarget {
  const keyword = typeof value === 'string' ? value.trim().toLowerCase() : undefined;
  return keyword === 'earliest' || keyword === 'latest' ? keyword : parseTime('--to', value, 'earliest, latest, ');
}

async function reset(
  invocation: Invocation,
  target: ResetTarget,
  { cluster, reader, log }: KafkaAccess,
): Promise<void> {
  const { settings, operands, options, print } = invocation;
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
  const topic = catalog.entries.get(operands[0]);
  if (!topic) {
    throw new UsageError(
      `${operands[0]} is not a source topic under these settings. \`kafkaaggregator plan\` lists those that are.`,
    );
  }
  if (topic.plan.fault) throw topic.plan.fault;

  const checkpointTopic = checkpointTopicOf(groupId);
  const shardCount = await catalog.ensureTopic(newCheckpointTopic(checkpointTopic, settings.shards));
  const feed = new CheckpointFeed({ topic: checkpointTopic, shardCount, keyPrefix: '' }, cluster, reader, clock);
  try {
    await retry(BRIEFLY, clock, () => feed.catchUp());
    feed.table.checkShardCount();
    const openWriter = writersFor(settings, groupId, 'kafkaaggregator-reset', log);
    const { before, after } = await resetTopic(topic, target, feed, {
      cluster,
      clock,
      openWriter: (shard) => retry(BRIEFLY, clock, () => openWriter(shard)),
    });
    const partitions = after.map((offset, partition) => ({
      partition,
      previous_offset: before.get(partition) ?? null,
      offset,
    }));
    if (options.json) return print(JSON.stringify({ topic: operands[0], partitions }));
    print(`Moved the checkpoint of ${operands[0]}.`);
    const rows = partitions.map((row) => [row.partition, row.previous_offset ?? '-', row.offset]);
    formatTable(['partition', 'previous_offset', 'offset'], rows).forEach((line) => print(line));
  } finally {
    feed.close();
  }
}

export const resetCommand: Command = {
  summary: "Move a topic's checkpoint, while no worker of the group is running",
  operands: ['TOPIC'],
  options: {
    to: { type: 'string', placeholder: 'earliest|latest|TIME', help: 'Where the topic is read from next.' },
    yes: { type: 'boolean', help: 'Confirm that rows may be written again, or records passed over.' },
    json: { type: 'boolean', help: 'Print JSON.' },
  },
  async run(invocation: Invocation): Promise<void> {
    const target = targetOf(invocation.options.to);
    if (!invocation.options.yes) {
      throw new UsageError(
        'Moving a checkpoint back writes rows a second time, and moving it on passes over records and open windows. Add --yes to do it.',
      );
    }
    await withKafka(invocation.settings, (kafka) => reset(invocation, target, kafka));
  },
};
