import { backfillTopicOf, checkpointTopicOf } from '../../storage/names';
import type { Clock } from '../../ports/clock';
import type { Cluster } from '../../ports/cluster';
import type { SourceTopic } from '../../pipeline/status/views';
import type { StoredState } from '../../storage/checkpoints/checkpoint-table';
import { planTopics } from '../../plan/topic-plans';
import type { Settings } from '../../settings/settings';
import { logEndsOf } from './log-ends';
import type { Scene } from './partition-groups';

export interface Survey extends Scene {
  /** Topics that have a checkpoint but are gone, or that these settings don't match. */
  readonly otherTopics: readonly string[];
}

function sourceTopicsOf(
  partitionCounts: ReadonlyMap<string, number>,
  storedTopics: readonly string[],
  { rules, groupId }: Settings,
): Map<string, SourceTopic> {
  const planned = planTopics([...partitionCounts.keys()], rules, [
    checkpointTopicOf(groupId),
    backfillTopicOf(groupId),
  ]);
  // Someone who gives only the broker and the group still wants to see the group's topics.
  if (!storedTopics.some((topic) => planned.has(topic))) {
    const { startFrom, maxConcurrency } = rules[0];
    for (const topic of storedTopics.filter((name) => partitionCounts.has(name))) {
      planned.set(topic, { topic, outputs: [], startFrom, maxConcurrency, fault: undefined });
    }
  }
  return new Map(
    [...planned].map(([topic, plan]) => [topic, { plan, partitionCount: partitionCounts.get(topic) ?? 0 }]),
  );
}

/** The group as Kafka alone shows it. The checkpoints are read first, so that no lag comes out too low. */
export async function surveyGroup(
  source: { cluster: Cluster; clock: Clock; stored: StoredState | undefined; maxBatchSize: number },
  settings: Settings,
): Promise<Survey> {
  const { cluster, clock, stored, maxBatchSize } = source;
  const storedTopics = stored?.topics() ?? [];
  const topics = sourceTopicsOf(await cluster.listTopics(), storedTopics, settings);
  const [logEnds, members] = await Promise.all([
    logEndsOf((...query) => cluster.offsets(...query), [...topics.values()]),
    // Without a checkpoint topic no worker has ever joined.
    stored ? cluster.consumerGroupMembers(settings.groupId) : [],
  ]);
  const nowMs = clock.nowMs();
  const otherTopics = storedTopics.filter((topic) => !topics.has(topic)).sort();
  return {
    settings,
    nowMs,
    topics,
    stored,
    roster: { members, seenAtMs: nowMs },
    maxBatchSize,
    logEnds,
    otherTopics,
  };
}
