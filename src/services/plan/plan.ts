import { setMaxListeners } from 'node:events';
import { Fault, asFault } from '../../core/fault';
import { outputFormatOf } from '../../formats/output/output-formats';
import { type PreviousSchemaPorts, schemaToFollow } from '../../pipeline/task/output/previous-schema';
import { SubjectFinder } from '../../pipeline/task/schemas/subject-finder';
import type { SchemaSource } from '../../ports/registry';
import { type OutputForecast, type TopicForecast, forecastOutput, overallWarnings } from '../../plan/forecast';
import { SampleTally } from '../../plan/forecast-sample';
import { Preview } from '../../plan/preview';
import type { TopicPlan } from '../../plan/rule';
import { distinctNotices } from '../../plan/totals';
import type { Settings } from '../../settings/settings';
import type { KafkaAccess } from '../kafka-access';
import { plannerFor, sourcesFitting, topicPatternsOf } from '../source-topics';
import { type KnownRetentions, partitionsIn, retentionsOf, sampleNotices, withRuleNotices } from './notices';
import { logsOf, Sampler, type TopicLog, type TopicSample } from './sampler';

const SAMPLED_RECORDS = 200;
/** Counting the groups takes a larger sample. */
const SAMPLED_RECORDS_WITH_GROUPS = 2000;
/** Each batch waits for a fetch or two, so batches are large. A batch's samples are in memory together. */
const TOPICS_PER_BATCH = 200;
const EXAMPLE_TOPIC_COUNT = 5;
const PREVIEW_ROWS = 3;

export interface PlanReport {
  readonly topics: readonly TopicForecast[];
  readonly maxBufferBytes: number;
  readonly warnings: readonly string[];
}

export interface PlanPorts extends KafkaAccess, Pick<PreviousSchemaPorts, 'catalog'> {
  readonly sourceRegistry: SchemaSource;
  readonly internalRegistry: SchemaSource;
  readonly signal: AbortSignal;
}

/** Looks at the source topics, or those that a name or glob fits, as a worker would. It only reads. */
export async function makePlan(
  pattern: string | undefined,
  settings: Settings,
  ports: PlanPorts,
  previews: 'none' | 'of_sole_topic' | 'all' = 'none',
): Promise<PlanReport> {
  const { groupId, maxBufferBytes } = settings;
  const { cluster, signal } = ports;
  const partitionCounts = await cluster.listTopics();
  const catalog = { partitionCountOf: (topic: string): number | undefined => partitionCounts.get(topic) };
  const names = [...partitionCounts.keys()].sort();
  const all = [...plannerFor(settings)(names).values()];
  const plans = pattern === undefined ? all : sourcesFitting(pattern, all, names);
  if (plans.length === 0) return { topics: [], maxBufferBytes, warnings: [noMatchAdvice(settings, names)] };

  // Every partition that is being sampled listens to the signal.
  setMaxListeners(0, signal);
  const existingTopics = new Set(names);
  const withPreview = previews === 'all' || (previews === 'of_sole_topic' && plans.length === 1);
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
      return forecastSample(
        plan,
        logs[index],
        sample,
        retentions,
        maxBufferBytes,
        { ...ports, catalog },
        withPreview ? 'rows' : 'width',
      );
    });
    forecasts.push(...(await Promise.all(pending)));
    if (signal.aborted) throw new Error('The plan was interrupted.');
  }
  const topics = withRuleNotices(forecasts, all);
  return { topics, maxBufferBytes, warnings: overallWarnings(topics, maxBufferBytes) };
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
  detail: 'none' | 'width' | 'rows' = 'none',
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
  const partitions = partitionsIn(sample, log.ranges);
  const nowMs = ports.clock.nowMs();
  const preview = new Preview(partitions, tally, nowMs);
  const forecasts: OutputForecast[] = [];
  for (const [index, spec] of outputs.entries()) {
    const fields = tally.decoder.fieldsOf(index);
    let forecast = forecastOutput(spec, fields, tally.sampleOf(index), load, maxBufferBytes);
    try {
      if (!plan.fault && fields.hasStatistics) {
        const previous = await schemaToFollow(spec, ports);
        const schemaText = outputFormatOf(spec).schemaOf(spec, fields, previous?.text);
        const rows = detail === 'rows' ? preview.rows(spec, index, schemaText, PREVIEW_ROWS) : undefined;
        const width = detail === 'none' ? undefined : preview.widthOf(spec, index, schemaText);
        forecast = { ...forecast, rows, width };
      }
    } catch (error) {
      faults.push(asFault(error));
    }
    forecasts.push(forecast);
  }
  return {
    topic,
    ...load,
    outputs: forecasts,
    warnings,
    faults,
    ...sampleNotices(plan, partitions, tally, retentions, nowMs),
    message: detail === 'rows' && faults.length === 0 ? preview.message() : undefined,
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
      if (!(await subjects.find(need))) tally.giveUp(need);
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
