import type { SourceTopic } from '../pipeline/views';
import { ledgersOf } from './accounts';
import type { Member, PartitionGroup, State, Subscription } from './api';
import { WORST_FIRST } from './health';
import { sumOfKnown } from './json-values';
import { mergeNotices } from './notices';
import { describeGroup, factsOf, type GroupFacts, type Scene } from './partition-groups';
import { sumAverages } from './rates';
import type { Roster } from './roster';

export interface Description {
  readonly subscription: Subscription;
  readonly groups: readonly PartitionGroup[];
  readonly facts: readonly GroupFacts[];
}

const LEAST_SETTLED_FIRST: readonly State[] = ['STOPPING', 'REFRESHING', 'ACTIVE'];

function describe(number: number, { plan, partitionCount }: SourceTopic, scene: Scene): Description {
  const { topic } = plan;
  const facts = factsOf(topic, scene);
  const groups = facts.map((entry) => describeGroup(topic, entry, scene));
  const error = groups.find((group) => group.error !== null)?.error ?? null;
  const ledgers = ledgersOf(facts);
  const notices = facts.flatMap(({ view, stored }) => view?.notices ?? stored?.note?.notices ?? []);
  const standings = facts.flatMap(({ standing }) => standing?.partitions ?? []);
  const subscription: Subscription = {
    number,
    topic,
    outputs: plan.outputs.length > 0 ? plan.outputs.map((spec) => spec.outputTopic) : ledgers.map((l) => l.output),
    consumer_id: scene.settings.groupId,
    state: LEAST_SETTLED_FIRST.find((state) => groups.some((group) => group.state === state)) ?? 'ACTIVE',
    health: WORST_FIRST.find((health) => groups.some((group) => group.health === health)) ?? 'ok',
    has_error: error !== null,
    error,
    notice: groups.find((group) => group.notice !== null)?.notice ?? null,
    notices: mergeNotices([...notices, ...(scene.self?.noticesOf(topic) ?? [])], scene.settings.secrets),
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
    offsets_lost: sumOfKnown(standings.map((entry) => entry.offsetsLost)),
    offsets_truncated: sumOfKnown(standings.map((entry) => entry.offsetsTruncated)),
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

export function membersOf(roster: Roster): Member[] {
  return roster.members.map(({ worker, memberId, host, shards }) => ({ worker, member_id: memberId, host, shards }));
}
