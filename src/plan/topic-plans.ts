import { Fault } from '../core/fault';
import type { PlannedOutput } from './effective-settings';
import { outputRecognizerOf } from './former-outputs';
import { overridesOf, rulesFor, unusedOverridesOf, withVariants } from './overrides';
import { outputNameOf } from './rename';
import type { Rule, TopicPlan } from './rule';
import { isInternalTopic, isLegalTopicName, TOPIC_NAME_RULE } from './topic-name';

/** One rule's way from a source to an output. */
interface Route {
  readonly rule: Rule;
  readonly source: string;
  readonly output: string;
}

/** Decides which topics are sources, and what each is aggregated into. The plans are in the order of `topicNames`. */
export function planTopics(
  topicNames: readonly string[],
  rules: readonly Rule[],
  reservedTopics: readonly string[],
): Map<string, TopicPlan> {
  const deadLetterTopics = [...rules, ...overridesOf(rules)].flatMap((entry) => entry.deadLetterTopic ?? []);
  const reserved = new Set([...reservedTopics, ...deadLetterTopics]);
  const isReserved = (topic: string): boolean => reserved.has(topic) || isInternalTopic(topic);

  const candidates = [...new Set(topicNames)]
    .filter((topic) => !isReserved(topic))
    .map((topic) => routesFrom(topic, rules))
    .filter((routes) => routes.length > 0);
  const { outputs, circular } = traceOutputs(candidates.flat(), rules);
  const recognizers = withVariants(rules, ['topic_rename_format']).map(outputRecognizerOf);
  const sources = candidates.filter((routes) => {
    const topic = routes[0].source;
    const regexes = routes.map((route) => route.rule.topicRegex);
    return !outputs.has(topic) && !recognizers.some((isOutput) => isOutput(topic, regexes));
  });

  const writers = groupByOutput(sources.flat());
  const problemOf = (route: Route): string | undefined => {
    if (!isLegalTopicName(route.output)) return `which is no legal topic name (${TOPIC_NAME_RULE})`;
    if (route.output === route.source) return 'which is the source itself';
    if (isReserved(route.output)) return 'which is kept for checkpoints, dead letters or Kafka itself';
    if (circular.has(route)) return 'whose own output would be the source again';
    const rival = writers.get(route.output)?.find((other) => other !== route);
    return rival && `and so would ${nameOf(rival.rule)} for ${rival.source}`;
  };
  const plans = new Map(sources.map((routes) => [routes[0].source, planOf(routes, problemOf)]));
  for (const [topic, unusedOverrides] of unusedOverridesOf([...plans.keys()], rules)) {
    plans.set(topic, { ...(plans.get(topic) as TopicPlan), unusedOverrides });
  }
  return plans;
}

function routesFrom(source: string, rules: readonly Rule[]): Route[] {
  return rulesFor(source, rules).map((rule) => ({ rule, source, output: outputNameOf(rule, source) ?? '' }));
}

/**
 * The outputs of the routes and the outputs of those, whether they exist or not, so that the plans stay the same
 * when the outputs are created. A route that leads back to its source is set apart, or the source would hide itself.
 */
function traceOutputs(
  routes: readonly Route[],
  rules: readonly Rule[],
): { outputs: Set<string>; circular: Set<Route> } {
  const outputs = new Set<string>();
  const circular = new Set<Route>();
  for (const route of routes) {
    const further = routesFrom(route.output, rules).map((next) => next.output);
    if (route.output === route.source || further.includes(route.source)) circular.add(route);
    else for (const name of [route.output, ...further]) outputs.add(name);
  }
  return { outputs, circular };
}

function groupByOutput(routes: readonly Route[]): Map<string, Route[]> {
  const writers = new Map<string, Route[]>();
  for (const route of routes) {
    const others = writers.get(route.output);
    if (others) others.push(route);
    else writers.set(route.output, [route]);
  }
  return writers;
}

function planOf(routes: readonly Route[], problemOf: (route: Route) => string | undefined): TopicPlan {
  return {
    topic: routes[0].source,
    outputs: routes.map(outputSpecOf),
    startFrom: routes.some((route) => route.rule.startFrom === 'earliest') ? 'earliest' : 'latest',
    maxConcurrency: Math.min(...routes.map((route) => route.rule.maxConcurrency)),
    fault: faultOf(routes, problemOf),
  };
}

function faultOf(routes: readonly Route[], problemOf: (route: Route) => string | undefined): Fault | undefined {
  const conflict = routes.find((route) => route.rule.conflict !== undefined)?.rule.conflict;
  if (conflict !== undefined) return new Fault('bad_rule', `For ${routes[0].source}, ${conflict}`);
  const faulty = routes.find((route) => problemOf(route) !== undefined);
  return (
    faulty &&
    new Fault(
      'bad_rule',
      `For ${faulty.source}, ${nameOf(faulty.rule)} would write to "${faulty.output}", ${problemOf(faulty)}. ` +
        'Change topic_rename_format or topic_regex, or add the topic to excluded_topics.',
    )
  );
}

function nameOf(rule: Rule): string {
  const naming = (rule.effectiveSettings ?? []).filter(
    ({ key, source }) => ['topic_rename_format', 'window_size'].includes(key) && source.startsWith('overrides'),
  );
  const overrides = [...new Set(naming.map(({ source }) => source))].join(' and ');
  return `${rule.name ?? 'topic_rename_format'}${overrides && ` under ${overrides}`}`;
}

function outputSpecOf({ rule, source, output }: Route): PlannedOutput {
  return {
    sourceTopic: source,
    outputTopic: output,
    ruleName: rule.name,
    topicPartitions: rule.topicPartitions,
    deadLetterTopic: rule.deadLetterTopic,
    outputTopicConfig: rule.outputTopicConfig,
    rowTimestamp: rule.rowTimestamp,
    snapshotIntervalMs: rule.snapshotIntervalMs,
    schemaWaitMs: rule.schemaWaitMs,
    unknownSchemaAction: rule.unknownSchemaAction,
    mutedNotices: rule.mutedNotices,
    ambiguities: rule.ambiguities,
    inheritedSettings: rule.inheritedSettings,
    effectiveSettings: rule.effectiveSettings,
    overrideOfField: rule.overrideOfField,
    maxPartitionDelayMs: rule.maxPartitionDelayMs,
    ignoresKafkaTimestamp: rule.ignoresKafkaTimestamp,
    windowSizeMs: rule.windowSizeMs,
    windowStepMs: rule.windowStepMs,
    windowExpiresMs: rule.windowExpiresMs,
    idleTimeoutMs: rule.idleTimeoutMs,
    maxFutureSkewMs: rule.maxFutureSkewMs,
    timeField: rule.timeField,
    operations: rule.operations,
    quantileMethod: rule.quantileMethod,
    minSampleSize: rule.minSampleSize,
    minSampleAction: rule.minSampleAction,
    groupBy: rule.groupBy,
    maxGroups: rule.maxGroups,
    includedFieldNames: rule.includedFieldNames,
    excludedFieldNames: rule.excludedFieldNames,
    pooledFieldNames: rule.pooledFieldNames,
    explode: rule.explode,
    format: rule.format,
    hasNullableStatistics: rule.hasNullableStatistics,
    hasWindowBounds: rule.hasWindowBounds,
    hasFieldDocs: rule.hasFieldDocs,
    signals: rule.signals,
    calendar: rule.calendar,
  };
}
