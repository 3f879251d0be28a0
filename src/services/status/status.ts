import { UsageError } from '../usage-error';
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

/** What the command `status` shows, of all topics or of one. */
export function statusOf(known: ConsumerGroupState, only?: string): Status {
  const subscriptions = describeSubscriptions(known)
    .filter(({ subscription }) => only === undefined || subscription.topic === only)
    .map(({ subscription, tasks }) => ({ ...subscription, partition_groups: tasks }));
  if (only !== undefined && subscriptions.length === 0) {
    throw new UsageError(
      `The group ${known.settings.groupId} has no subscription to ${only}. ` +
        'Run status without a topic to list them, and check GROUP_ID and TOPIC_REGEX.',
    );
  }
  return {
    time: isoTime(known.nowMs),
    group_id: known.settings.groupId,
    members: known.memberList ? membersOf(known.memberList) : [],
    subscriptions,
    other_topics: (known.stored?.topics() ?? []).filter((topic) => !known.topics.has(topic)).sort(),
  };
}

/** What the command `report` shows, of all topics that have a checkpoint or of one. */
export function accountsOf(known: ConsumerGroupState, only?: string): TopicAccount[] {
  const { stored, settings } = known;
  const topics = (stored?.topics() ?? []).filter((topic) => only === undefined || topic === only).sort();
  if (only !== undefined && topics.length === 0) {
    throw new UsageError(
      `The group ${settings.groupId} has no checkpoint of ${only}. ` +
        'Name a source topic, or run report without one to see them all. Check GROUP_ID too.',
    );
  }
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
