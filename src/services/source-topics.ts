import type { PlanTopics } from '../pipeline/worker/topic-catalog';
import { planTopics } from '../plan/topic-plans';
import type { Settings } from '../settings/settings';
import { backfillTopicOf, checkpointTopicOf } from '../storage/names';

/** Applies the rules to topic names, and leaves out the consumer group's own topics. */
export function plannerFor({ rules, groupId }: Settings): PlanTopics {
  return (names) => planTopics(names, rules, [checkpointTopicOf(groupId), backfillTopicOf(groupId)]);
}

export function topicPatternsOf({ rules }: Settings): string {
  return rules.map((rule) => rule.topicRegex.source).join(' or ');
}

export function noMatchMessage(settings: Settings): string {
  return (
    `No topic matches topic_regex (${topicPatternsOf(settings)}). Check TOPIC_REGEX, which is matched from the start of the name, ` +
    'EXCLUDED_TOPICS, and that the Kafka user may describe the topics. `kafkaaggregator init-example` creates some to try.'
  );
}
