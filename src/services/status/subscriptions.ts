import type { Notice } from '../../core/notices/notice';
import type { SourceTopic } from '../../pipeline/status/views';
import { redact } from '../../settings/redact';
import { ledgersOf, lossesOf, type PartitionLoss } from './accounts';
import type { Member, PartitionGroup, Problem, State, Subscription } from './api';
import type { LogEnds, MemberList, ConsumerGroupState } from './consumer-group';
import { isUnread, worstOf } from './health';
import { sumOfKnown } from './json-values';
import { sumAverages } from './rates';
import { mapInSlices } from './slices';
import { describeTask, factsOf, type TaskFacts } from './tasks';

export interface Description {
  readonly subscription: Subscription;
  readonly tasks: readonly PartitionGroup[];
  readonly facts: readonly TaskFacts[];
}

const LEAST_SETTLED_FIRST: readonly State[] = ['STOPPING', 'REFRESHING', 'ACTIVE'];

/** A topic that is being read may be past its checkpoint, and reports its losses itself. */
function partitionLossesOf({ taskProgress }: TaskFacts, { health, partitions }: PartitionGroup): PartitionLoss[] {
  const starts = isUnread(health)
    ? new Map(partitions.map((entry) => [entry.partition, entry.start_offset]))
    : undefined;
  return (taskProgress?.partitions ?? []).map((checkpoint) => ({
    checkpoint,
    startOffset: starts?.get(checkpoint.partition) ?? undefined,
  }));
}

/** One notice may come from several tasks, and from the answering worker as well. */
export function mergeNotices(notices: readonly Notice[], secrets: readonly string[]): Problem[] {
  const distinct = new Map(notices.map((notice) => [`${notice.code} ${notice.message}`, notice]));
  return [...distinct.values()].map(({ code, message }) => ({ code, message: redact(message, secrets) }));
}

function describe(number: number, { plan, partitionCount }: SourceTopic, known: ConsumerGroupState): Description {
  const { topic } = plan;
  const facts = factsOf(topic, known);
  const tasks = facts.map((entry) => describeTask(topic, entry, known));
  const error = tasks.find((task) => task.error !== null)?.error ?? null;
  const ledgers = ledgersOf(facts);
  const ofTasks = facts.flatMap(({ view, stored }) => view?.notices ?? stored?.note?.notices ?? []);
  const notices = mergeNotices([...ofTasks, ...(known.self?.noticesOf(topic) ?? [])], known.settings.secrets);
  const subscription: Subscription = {
    number,
    topic,
    outputs: plan.outputs.length > 0 ? plan.outputs.map((spec) => spec.outputTopic) : ledgers.map((l) => l.output),
    consumer_id: known.settings.groupId,
    state: LEAST_SETTLED_FIRST.find((state) => tasks.some((task) => task.state === state)) ?? 'ACTIVE',
    health: worstOf([
      ...tasks.map((task) => task.health),
      ledgers.every((ledger) => ledger.balanced) ? 'ok' : 'unbalanced',
      notices.length === 0 ? 'ok' : 'notice',
    ]),
    has_error: error !== null,
    error,
    notice: tasks.find((task) => task.notice !== null)?.notice ?? null,
    notices,
    auto_position_policy: plan.startFrom,
    max_concurrency: plan.maxConcurrency,
    partition_group_timeout_ms: known.settings.sessionTimeoutMs,
    partition_count: partitionCount,
    max_batch_size: known.maxBatchSize,
    workers: [...new Set(tasks.flatMap((task) => task.worker ?? []))],
    lag: sumOfKnown(tasks.map((task) => task.lag)),
    averages: sumAverages(tasks.map((task) => task.averages)),
    averages_updated: tasks.flatMap((task) => task.averages_updated ?? []).sort()[0] ?? null,
    ledgers,
    ...lossesOf(facts.flatMap((entry, index) => partitionLossesOf(entry, tasks[index]))),
  };
  return { subscription, tasks, facts };
}

/** Numbered from 1 in the order of their names, so that every worker and command gives the same numbers. */
export function describeSubscriptions(known: ConsumerGroupState): Description[] {
  return sourcesByName(known).map((source, index) => describe(index + 1, source, known));
}

/** The same for a worker, whose loop must go on meanwhile. */
export function describeInSlices(known: ConsumerGroupState): Promise<Description[]> {
  return mapInSlices(sourcesByName(known), (source, index) => describe(index + 1, source, known));
}

function sourcesByName({ topics }: ConsumerGroupState): SourceTopic[] {
  return [...topics].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, source]) => source);
}

export function describeSubscription(topic: string, known: ConsumerGroupState): Description | undefined {
  const source = known.topics.get(topic);
  return source && describe([...known.topics.keys()].filter((name) => name <= topic).length, source, known);
}

/** Describes the topics that nothing reads once more, with the present ends of their logs. */
export async function withLogEnds(
  descriptions: readonly Description[],
  known: ConsumerGroupState,
  findLogEnds: (topics: readonly SourceTopic[]) => Promise<ReadonlyMap<string, LogEnds>>,
): Promise<Description[]> {
  const unreadSourceOf = ({ subscription, tasks }: Description): SourceTopic | undefined =>
    tasks.some((task) => isUnread(task.health)) ? known.topics.get(subscription.topic) : undefined;
  const sources = descriptions.map(unreadSourceOf);
  const withEnds = { ...known, logEnds: await findLogEnds(sources.filter((source) => source !== undefined)) };
  return mapInSlices(descriptions, (entry, index) => {
    const source = sources[index];
    return source ? describe(entry.subscription.number, source, withEnds) : entry;
  });
}

export function membersOf(memberList: MemberList): Member[] {
  return memberList.members.map(({ worker, memberId, host, shards }) => ({
    worker,
    member_id: memberId,
    host,
    shards,
  }));
}
