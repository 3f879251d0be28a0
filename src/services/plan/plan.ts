import { setMaxListeners } from 'node:events';
import { Fault, asFault } from '../../core/fault';
import type { Notice } from '../../core/notices/notice';
import { outputFormatOf } from '../../formats/output/output-formats';
import { SubjectFinder } from '../../pipeline/task/schemas/subject-finder';
import type { SchemaSource } from '../../ports/registry';
import { type TopicForecast, forecastOutput, overallWarnings } from '../../plan/forecast';
import { SampleTally } from '../../plan/forecast-sample';
import type { TopicPlan } from '../../plan/rule';
import type { Settings } from '../../settings/settings';
import type { KafkaAccess } from '../kafka-access';
import { plannerFor, topicPatternsOf } from '../source-topics';
import { UsageError } from '../usage-error';
import { type KnownRetentions, retentionsOf, sampleNotices, withRuleNotices } from './notices';
import { logsOf, Sampler, type TopicLog, type TopicSample } from './sampler';

const SAMPLED_RECORDS = 200;
/** Counting the groups takes a larger sample. */
const SAMPLED_RECORDS_WITH_GROUPS = 2000;
/** Each batch waits for a fetch or two, so batches are large. A batch's samples are in memory together. */
const TOPICS_PER_BATCH = 200;
const EXAMPLE_TOPIC_COUNT = 5;

export interface PlanReport {
  readonly topics: readonly TopicForecast[];
  readonly maxBufferBytes: number;
  readonly warnings: readonly string[];
}

export interface PlanPorts extends KafkaAccess {
  readonly sourceRegistry: SchemaSource;
  readonly internalRegistry: SchemaSource;
  readonly signal: AbortSignal;
}

/** Looks at the source topics, or at one of them, as a worker would. It only reads. */
export async function makePlan(
  onlyTopic: string | undefined,
  settings: Settings,
  ports: PlanPorts,
): Promise<PlanReport> {
  const { groupId, maxBufferBytes } = settings;
  const { cluster, signal } = ports;
  const names = [...(await cluster.listTopics()).keys()].sort();
  const all = [...plannerFor(settings)(names).values()];
  const plans = all.filter((plan) => onlyTopic === undefined || plan.topic === onlyTopic);
  if (onlyTopic !== undefined && plans.length === 0) {
    throw new UsageError(
      names.includes(onlyTopic)
        ? `${onlyTopic} is not a source topic. Check topic_regex and excluded_topics.`
        : `There is no topic ${onlyTopic} that may be seen. Run plan without a topic to list the sources.`,
    );
  }
  if (plans.length === 0) return { topics: [], maxBufferBytes, warnings: [noMatchAdvice(settings, names)] };

  // Every partition that is being sampled listens to the signal.
  setMaxListeners(0, signal);
  const existingTopics = new Set(names);
  const forecasts: TopicForecast[] = [];
  for (let first = 0; first < plans.length; first += TOPICS_PER_BATCH) {
    const batch = plans.slice(first, first + TOPICS_PER_BATCH);
    const [logs, retentions] = await Promise.all([
      logsOf(
        batch.map((plan) => plan.topic),
        cluster,
      ),
      retentionsOf(batch, existingTopics, groupId, cluster),
    ]);
    const pending = batch.map(async (plan, index) => {
      const sample = await new Sampler(ports).sample(logs[index].ranges, sampledRecordsFor(plan));
      return forecastSample(plan, logs[index], sample, retentions, maxBufferBytes, ports);
    });
    forecasts.push(...(await Promise.all(pending)));
    if (signal.aborted) throw new Error('The plan was interrupted.');
  }
  const topics = withRuleNotices(forecasts, all);
  return { topics, maxBufferBytes, warnings: overallWarnings(topics, maxBufferBytes) };
}

/** A notice that several topics share counts once. */
export function distinctNotices(topics: readonly TopicForecast[]): Notice[] {
  return [...new Set(topics.flatMap((topic) => topic.notices))];
}

/** Throws if a fault would hold a topic, and with `isStrict` also if there is a notice. */
export function checkPlan({ topics }: PlanReport, isStrict: boolean): void {
  const held = topics.filter((topic) => topic.faults.length > 0);
  if (held.length > 0) {
    throw new Error(
      `A worker would hold ${held.length} of ${topics.length} topics. The first: ${held[0].faults[0].message}`,
    );
  }
  const codes = [...new Set(distinctNotices(topics).map((notice) => notice.code))];
  if (isStrict && codes.length > 0) {
    throw new Error(
      `The plan has notices: ${codes.join(', ')}. Cure them, or list those that are meant in muted_notices.`,
    );
  }
}

function noMatchAdvice(settings: Settings, names: readonly string[]): string {
  const visible = names.filter((name) => !name.startsWith('_'));
  const cure =
    visible.length === 0
      ? 'The broker shows no topics: check KAFKA_BROKER_URL and your rights, or create some with init-example.'
      : `Set TOPIC_REGEX to match the start of the names, and check excluded_topics. The broker has ` +
        `${visible.slice(0, EXAMPLE_TOPIC_COUNT).join(', ')}${visible.length > EXAMPLE_TOPIC_COUNT ? ' and more' : ''}.`;
  return `No source topic matches topic_regex ${topicPatternsOf(settings)}. ${cure}`;
}

export function sampledRecordsFor({ outputs }: TopicPlan): number {
  return outputs.some((output) => output.groupBy.length > 0) ? SAMPLED_RECORDS_WITH_GROUPS : SAMPLED_RECORDS;
}

/** What a worker would make of one topic, as far as its sample shows. */
export async function forecastSample(
  plan: TopicPlan,
  log: TopicLog,
  sample: TopicSample,
  retentions: KnownRetentions,
  maxBufferBytes: number,
  ports: PlanPorts,
): Promise<TopicForecast> {
  const { topic, outputs } = plan;
  const faults: Fault[] = plan.fault ? [plan.fault] : [];
  const tally = new SampleTally(topic, outputs);
  let warnings: string[] = [];
  try {
    const subjects = new SubjectFinder(topic, outputs, tally.decoder, { ...ports, observer: { log: () => undefined } });
    warnings = await decodeSample(sample, tally, subjects, ports.sourceRegistry);
  } catch (error) {
    faults.push(asFault(error));
  }
  const problem = log.problem ?? sample.problem;
  if (problem instanceof Fault) faults.push(problem);
  else if (problem) warnings.push(problem.message);

  const load = {
    partitionCount: log.partitionCount,
    messagesPerSecond: problem ? undefined : sample.messagesPerSecond,
  };
  const forecasts = outputs.map((spec, index) =>
    forecastOutput(spec, tally.decoder.fieldsOf(index), tally.sampleOf(index), load, maxBufferBytes),
  );
  for (const { spec, fields } of forecasts) {
    if (plan.fault || !fields.hasStatistics) continue;
    try {
      const previous = await ports.internalRegistry.latest(`${spec.outputTopic}-value`);
      outputFormatOf(spec).schemaOf(spec, fields, previous?.text);
    } catch (error) {
      faults.push(asFault(error));
    }
  }
  return {
    topic,
    ...load,
    outputs: forecasts,
    warnings,
    faults,
    ...sampleNotices(plan, log.ranges, sample, tally, retentions, ports.clock.nowMs()),
  };
}

/** Falls back to the topic's subject where no message shows the fields. Gives warnings, and throws faults. */
export async function decodeSample(
  sample: TopicSample,
  tally: SampleTally,
  subjects: SubjectFinder,
  registry: SchemaSource,
): Promise<string[]> {
  for (const record of sample.records) {
    for (let need = tally.add(record); need; need = tally.add(record)) {
      if (need.kind === 'json_subject') {
        await subjects.findForJson();
        continue;
      }
      const schema = await registry.schemaById(need.id, subjects.subject);
      if (schema) await subjects.findForIds();
      if (schema) tally.decoder.addSchema(schema);
      else tally.unknownIds.set(need.id, Infinity);
    }
  }
  const warnings: string[] = [];
  if (tally.undecodableCount > 0) {
    warnings.push(
      `${tally.undecodableCount} of ${sample.records.length} sampled messages would be dropped as undecodable. ` +
        `The first: ${tally.firstProblem}.`,
    );
  }
  if (tally.decodedCount > 0) return warnings;
  const subject = await registry.latest(subjects.subject);
  if (subject) tally.decoder.declareSchema(subject);
  else warnings.push(`It has no readable message and no subject ${subjects.subject}, so its fields are not known yet.`);
  return warnings;
}
