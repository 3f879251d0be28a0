import type { SourceTopic } from '../../pipeline/status/views';
import { ledgersOf } from './accounts';
import type { Member, PartitionGroup, State, Subscription } from '../api';
import { isStanding, worstOf } from './health';
import { sumOfKnown } from '../http/json-values';
import type { LogEndsCache } from './log-ends';
import { lossesOf, type PartitionLoss } from './losses';
import { mergeNotices } from './notices';
import { describeGroup, factsOf, type TaskFacts, type Scene } from './partition-groups';
import { sumAverages } from './rates';
import type { Roster } from './roster';

export interface Description {
  readonly subscription: Subscription;
  readonly groups: readonly PartitionGroup[];
  readonly facts: readonly TaskFacts[];
}

const LEAST_SETTLED_FIRST: readonly State[] = ['STOPPING', 'REFRESHING', 'ACTIVE'];

/** A topic that is being read may be past its checkpoint, and reports its losses itself. */
function partitionLossesOf({ taskProgress }: TaskFacts, { health, partitions }: PartitionGroup): PartitionLoss[] {
  const starts = isStanding(health)
    ? new Map(partitions.map((entry) => [entry.partition, entry.start_offset]))
    : undefined;
  return (taskProgress?.partitions ?? []).map((checkpoint) => ({
    checkpoint,
    startOffset: starts?.get(checkpoint.partition) ?? undefined,
  }));
}

function describe(number: number, { plan, partitionCount }: SourceTopic, scene: Scene): Description {
  const { topic } = plan;
  const facts = factsOf(topic, scene);
  const groups = facts.map((entry) => describeGroup(topic, entry, scene));
  const error = groups.find((group) => group.error !== null)?.error ?? null;
  const ledgers = ledgersOf(facts);
  const told = facts.flatMap(({ view, stored }) => view?.notices ?? stored?.note?.notices ?? []);
  const notices = mergeNotices([...told, ...(scene.self?.noticesOf(topic) ?? [])], scene.settings.secrets);
  const subscription: Subscription = {
    number,
    topic,
    outputs: plan.outputs.length > 0 ? plan.outputs.map((spec) => spec.outputTopic) : ledgers.map((l) => l.output),
    consumer_id: scene.settings.groupId,
    state: LEAST_SETTLED_FIRST.find((state) => groups.some((group) => group.state === state)) ?? 'ACTIVE',
    health: worstOf([
      ...groups.map((group) => group.health),
      ledgers.every((ledger) => ledger.balanced) ? 'ok' : 'unbalanced',
      notices.length === 0 ? 'ok' : 'notice',
    ]),
    has_error: error !== null,
    error,
    notice: groups.find((group) => group.notice !== null)?.notice ?? null,
    notices,
    auto_position_policy: plan.startFrom,
    max_concurrency: plan.maxConcurrency,
    partition_group_timeout_ms: scene.settings.sessionTimeoutMs,
    partition_count: partitionCount,
    max_batch_size: scene.maxBatchSize,
    workers: [...new Set(groups.flatMap((group) => group.worker ?? []))],
    lag: sumOfKnown(groups.map((group) => group.lag)),
    averages: sumAverages(groups.map((group) => group.averages)),
    averages_updated: groups.flatMap((group) => group.averages_updated ?? []).sort()[0] ?? null,
    ledgers,
    ...lossesOf(facts.flatMap((entry, index) => partitionLossesOf(entry, groups[index]))),
  };
  return { subscription, groups, facts };
}

/** Numbered from 1 in the order of their names, so that every worker and command gives the same numbers. */
export function describeSubscriptions(scene: Scene): Description[] {
  return [...scene.topics]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, source], index) => describe(index + 1, source, scene));
}

export function describeSubscription(topic: string, scene: Scene): Description | undefined {
  const source = scene.topics.get(topic);
  return source && describe([...scene.topics.keys()].filter((name) => name <= topic).length, source, scene);
}

/** Describes those that stand still again, with the ends of their logs as they are now. */
export async function withLogEnds(
  descriptions: readonly Description[],
  scene: Scene,
  cache: LogEndsCache,
): Promise<Description[]> {
  const standingSourceOf = ({ subscription, groups }: Description): SourceTopic | undefined =>
    groups.some((group) => isStanding(group.health)) ? scene.topics.get(subscription.topic) : undefined;
  const sources = descriptions.map(standingSourceOf);
  const closer = { ...scene, logEnds: await cache.get(sources.filter((source) => source !== undefined)) };
  return descriptions.map((entry, index) => {
    const source = sources[index];
    return source ? describe(entry.subscription.number, source, closer) : entry;
  });
}

export function membersOf(roster: Roster): Member[] {
  return roster.members.map(({ worker, memberId, host, shards }) => ({ worker, member_id: memberId, host, shards }));
}
