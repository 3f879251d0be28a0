import { fitsGlob } from '../../core/text/glob';
import { namesFitting } from '../name-choice';
import { ledgersOf, lossesOf, runsOf } from './accounts';
import type { GroupRuns, Losses, Member, OutputLedger, PartitionGroup, Subscription } from './api';
import type { ConsumerGroupState } from './consumer-group';
import { isoTime } from './json-values';
import { describeSubscriptions, membersOf } from './subscriptions';
import { factsOf } from './tasks';

export type StatusEntry = Subscription & { readonly partition_groups: readonly PartitionGroup[] };

export interface Status {
  readonly time: string;
  readonly group_id: string;
  readonly members: readonly Member[];
  readonly subscriptions: readonly StatusEntry[];
  /** Topics that have a checkpoint but are gone, or that these settings don't match. */
  readonly other_topics: readonly string[];
}

export interface TopicAccount extends Losses {
  readonly topic: string;
  readonly reports: readonly GroupRuns[];
  readonly ledgers: readonly OutputLedger[];
  /** Why a checkpoint of the topic can't be read, and is missing from the figures. */
  readonly unreadable: readonly string[];
}

/** Whether someone should look at it. A topic that is only starting or changing hands needs nobody. */
export function hasProblem(entry: Subscription): boolean {
  const { health, offsets_lost, offsets_truncated, replay_offsets_lost, ledgers } = entry;
  const hasLosses = Boolean(offsets_lost || offsets_truncated || replay_offsets_lost);
  return !['ok', 'starting', 'changing'].includes(health) || hasLosses || ledgers.some(passesNothing);
}

export function passesNothing({ filtered, aggregated, pending }: OutputLedger): boolean {
  return filtered > 0 && aggregated + pending === 0;
}

/** What the command `status` shows, of all topics or of those that a name or glob fits. */
export function statusOf(known: ConsumerGroupState, pattern?: string): Status {
  if (pattern !== undefined) {
    namesFitting(
      pattern,
      [...known.topics.keys()],
      `The group ${known.settings.groupId} has no subscription to ${pattern}.`,
      'Run status without a topic to list them, and check GROUP_ID and TOPIC_REGEX.',
    );
  }
  const isChosen = (topic: string): boolean => fitsGlob(pattern ?? '*', topic);
  const subscriptions = describeSubscriptions(known)
    .filter(({ subscription }) => isChosen(subscription.topic))
    .map(({ subscription, tasks }) => ({ ...subscription, partition_groups: tasks }));
  return {
    time: isoTime(known.nowMs),
    group_id: known.settings.groupId,
    members: known.memberList ? membersOf(known.memberList) : [],
    subscriptions,
    other_topics: (known.stored?.topics() ?? []).filter((topic) => !known.topics.has(topic)).sort(),
  };
}

/** What the command `report` shows, of all topics that have a checkpoint or of those that a name or glob fits. */
export function accountsOf(known: ConsumerGroupState, pattern?: string): TopicAccount[] {
  const { stored, settings } = known;
  const all = (stored?.topics() ?? []).sort();
  const topics =
    pattern === undefined
      ? all
      : namesFitting(
          pattern,
          all,
          `The group ${settings.groupId} has no checkpoint of ${pattern}.`,
          'Name a source topic, or run report without one to see them all. Check GROUP_ID too.',
        );
  const current = new Map(describeSubscriptions(known).map(({ subscription }) => [subscription.topic, subscription]));
  return topics.map((topic) => {
    const tasks = factsOf(topic, { settings, stored, topics: new Map() });
    const unreadable = tasks.flatMap((task) => task.stored?.fault?.message ?? []);
    const partitions = tasks.flatMap((task) => task.taskProgress?.partitions ?? []);
    // A topic that is gone, or that these settings don't match, has only its checkpoint to tell of losses.
    const { offsets_lost, offsets_truncated, replay_offsets_lost } =
      current.get(topic) ?? lossesOf(partitions.map((checkpoint) => ({ checkpoint, startOffset: undefined })));
    const [reports, ledgers] = [runsOf(tasks, stored), ledgersOf(tasks)];
    return { topic, reports, ledgers, offsets_lost, offsets_truncated, replay_offsets_lost, unreadable };
  });
}
