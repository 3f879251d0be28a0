import { setMaxListeners } from 'node:events';
import { RegistryClient } from '../../adapters/registry/registry-client';
import { backfillTopicOf, checkpointTopicOf } from '../../storage/names';
import { overallWarnings } from '../../plan/forecast';
import { planTopics } from '../../plan/topic-plans';
import type { Settings } from '../../settings/settings';
import { type Command, UsageError } from '../command';
import { withRuleNotices } from '../../services/plan/plan-notices';
import { distinctNotices, type PlanReport, planJson, planLines } from '../render/plan-report';
import { Sampler } from '../../services/plan/plan-sampler';
import { surveyTopics } from '../../services/plan/plan-survey';
import { withKafka } from '../wiring/wiring';
import type { KafkaAccess } from '../../services/kafka-access';

const EXAMPLE_TOPIC_COUNT = 5;

export const planCommand: Command = {
  summary:
    'Shows per topic its outputs, fields, input rate f, reduction factor R and expected memory, from its last ' +
    'messages. It writes nothing, and exits with 1 if a fault would hold a topic.',
  operands: ['[TOPIC]'],
  options: {
    json: { type: 'boolean', help: 'Print JSON.' },
    strict: { type: 'boolean', help: 'Exit with 1 on any notice too.' },
  },
  async run({ settings, options, operands, signal, print }): Promise<void> {
    const report = await withKafka(settings, (kafka) => makeReport(settings, kafka, operands[0], signal));
    if (options.json) print(JSON.stringify(planJson(report), undefined, 2));
    else planLines(report).forEach((line) => print(line));
    const held = report.topics.filter((topic) => topic.faults.length > 0);
    if (held.length > 0) {
      throw new Error(
        `A worker would hold ${held.length} of ${report.topics.length} topics. The first: ${held[0].faults[0].message}`,
      );
    }
    const codes = new Set(distinctNotices(report.topics).map((notice) => notice.code));
    if (options.strict && codes.size > 0) {
      throw new Error(
        `The plan has notices: ${[...codes].join(', ')}. Cure them, or list those that are meant in muted_notices.`,
      );
    }
  },
};

async function makeReport(
  settings: Settings,
  { cluster, reader }: KafkaAccess,
  onlyTopic: string | undefined,
  signal: AbortSignal,
): Promise<PlanReport> {
  const { groupId, maxBufferBytes } = settings;
  const names = [...(await cluster.listTopics()).keys()].sort();
  const all = planTopics(names, settings.rules, [checkpointTopicOf(groupId), backfillTopicOf(groupId)]);
  const plans = [...all.values()].filter((plan) => onlyTopic === undefined || plan.topic === onlyTopic);
  if (onlyTopic !== undefined && plans.length === 0) {
    throw new UsageError(
      names.includes(onlyTopic)
        ? `${onlyTopic} is not a source topic. Check topic_regex and excluded_topics.`
        : `There is no topic ${onlyTopic} that may be seen. Run plan without a topic to list the sources.`,
    );
  }
  if (plans.length === 0) return { topics: [], maxBufferBytes, warnings: [noMatchAdvice(settings, names)] };

  // Each partition that is being read listens for it.
  setMaxListeners(0, signal);
  const sourceRegistry = new RegistryClient(settings.sourceRegistry);
  const internalRegistry = new RegistryClient(settings.internalRegistry);
  try {
    const sampler = new Sampler(cluster, reader, signal);
    const tools = {
      cluster,
      sampler,
      sourceRegistry,
      internalRegistry,
      maxBufferBytes,
      signal,
      groupId,
      existingTopics: new Set(names),
    };
    const topics = withRuleNotices(await surveyTopics(plans, tools), all.values());
    return { topics, maxBufferBytes, warnings: overallWarnings(topics, maxBufferBytes) };
  } finally {
    sourceRegistry.close();
    internalRegistry.close();
  }
}

function noMatchAdvice(settings: Settings, names: readonly string[]): string {
  const patterns = settings.rules.map((rule) => rule.topicRegex.source).join(' or ');
  const visible = names.filter((name) => !name.startsWith('_'));
  const cure =
    visible.length === 0
      ? 'The broker shows no topics: check KAFKA_BROKER_URL and your rights, or create some with init-example.'
      : `Set TOPIC_REGEX to match the start of the names, and check excluded_topics. The broker has ` +
        `${visible.slice(0, EXAMPLE_TOPIC_COUNT).join(', ')}${visible.length > EXAMPLE_TOPIC_COUNT ? ' and more' : ''}.`;
  return `No source topic matches topic_regex ${patterns}. ${cure}`;
}
