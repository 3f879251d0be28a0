import { fitsGlob } from '../core/text/glob';
import type { PlanTopics } from '../pipeline/worker/topic-catalog';
import type { TopicPlan } from '../plan/rule';
import { planTopics } from '../plan/topic-plans';
import type { Settings } from '../settings/settings';
import { backfillTopicOf, checkpointTopicOf } from '../storage/names';
import { isGlob, namesFitting } from './name-choice';

/** Applies the rules to topic names, and leaves out the consumer group's own topics. */
export function plannerFor({ rules, groupId }: Settings): PlanTopics {
  return (names) => planTopics(names, rules, [checkpointTopicOf(groupId), backfillTopicOf(groupId)]);
}

/** The sources that a name or glob from the command line fits. `names` are all the topics that may be seen. */
export function sourcesFitting(pattern: string, plans: readonly TopicPlan[], names: readonly string[]): TopicPlan[] {
  const writer = plans.find(({ outputs }) => outputs.some((spec) => spec.outputTopic === pattern));
  const [problem, cure] = writer
    ? [`${pattern} is not a source topic, but an output of ${writer.topic}.`, 'Name the source.']
    : names.some((name) => fitsGlob(pattern, name))
      ? [
          isGlob(pattern) ? `No topic that fits ${pattern} is a source.` : `${pattern} is not a source topic.`,
          'Check topic_regex and excluded_topics.',
        ]
      : [`No topic that may be seen fits ${pattern}.`, '`kafkaaggregator plan --all` lists the sources.'];
  const sources = plans.map((plan) => plan.topic);
  const chosen = new Set(namesFitting(pattern, sources, problem, cure));
  return plans.filter((plan) => chosen.has(plan.topic));
}

export function topicPatternsOf({ rules }: Settings): string {
  return [...new Set(rules.map((rule) => rule.topicRegex.source))].join(' or ');
}

export function noMatchMessage(settings: Settings): string {
  return (
    `No topic matches topic_regex (${topicPatternsOf(settings)}). Check TOPIC_REGEX, which is matched from the start of the name, ` +
    'EXCLUDED_TOPICS, and that the Kafka user may describe the topics. `kafkaaggregator init-example` creates some to try.'
  );
}
