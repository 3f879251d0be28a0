import { Fault, asFault } from '../../core/fault';
import type { RecordBatch } from '../../core/record-batch';
import { buildOutputSchema } from '../../formats/output/output-schema';
import type { Cluster } from '../../ports/cluster';
import type { SchemaSource } from '../../ports/registry';
import { type TopicForecast, forecastOutput } from '../../plan/forecast';
import { SampleTally } from '../../plan/forecast-sample';
import type { TopicPlan } from '../../plan/rule';
import { type KnownRetentions, retentionsOf, sampleNotices } from './plan-notices';
import type { PartitionRange, Sampler, TopicSample } from './plan-sampler';

const SAMPLED_RECORDS = 200;
/** Counting groups takes more. */
const SAMPLED_RECORDS_WITH_GROUPS = 2000;
/** Each wave waits for a fetch or two, so waves are wide. Their samples are in memory together. */
const TOPICS_PER_WAVE = 200;

export interface SurveyTools {
  readonly cluster: Cluster;
  readonly sampler: Sampler;
  readonly sourceRegistry: SchemaSource;
  readonly internalRegistry: SchemaSource;
  readonly existingTopics: ReadonlySet<string>;
  readonly groupId: string;
  readonly maxBufferBytes: number;
  readonly signal: AbortSignal;
}

/** Looks at topics as a worker would, and only reads. */
export async function surveyTopics(plans: readonly TopicPlan[], tools: SurveyTools): Promise<TopicForecast[]> {
  const forecasts: TopicForecast[] = [];
  for (let first = 0; first < plans.length; first += TOPICS_PER_WAVE) {
    const wave = plans.slice(first, first + TOPICS_PER_WAVE);
    const [logs, retentions] = await Promise.all([
      logsOf(wave, tools.cluster),
      retentionsOf(wave, tools.existingTopics, tools.groupId, tools.cluster),
    ]);
    forecasts.push(
      ...(await Promise.all(wave.map((plan, index) => surveyTopic(plan, logs[index], retentions, tools)))),
    );
    if (tools.signal.aborted) throw new Error('The plan was interrupted.');
  }
  return forecasts;
}

interface TopicLog {
  readonly partitionCount: number;
  readonly ranges: readonly PartitionRange[];
  readonly problem: Error | undefined;
}

async function logsOf(plans: readonly TopicPlan[], cluster: Cluster): Promise<TopicLog[]> {
  const descriptions = await cluster.describeTopics(plans.map((plan) => plan.topic));
  const targetLists = plans.map(({ topic }) => {
    const description = descriptions.get(topic);
    if (typeof description !== 'object') return [];
    const topicId = description.id;
    return Array.from({ length: description.partitionCount }, (_, partition) => ({ topic, topicId, partition }));
  });
  const targets = targetLists.flat();
  const [starts, ends] = await Promise.all([cluster.offsets(targets, 'earliest'), cluster.offsets(targets, 'stable')]);
  let position = 0;
  return targetLists.map((own, index) => {
    const ranges = own.flatMap((target) => {
      const [startOffset, endOffset] = [starts[position], ends[position++]];
      return startOffset === undefined || endOffset === undefined ? [] : [{ target, startOffset, endOffset }];
    });
    const { topic } = plans[index];
    let problem: Error | undefined;
    if (descriptions.get(topic) === 'denied') {
      problem = new Fault('not_authorized', `Topic ${topic} may not be read. Grant Describe and Read on it.`);
    } else if (own.length === 0 || ranges.length < own.length) {
      problem = new Error('The broker gave no offsets for some of its partitions, so the rate is unknown.');
    }
    return { partitionCount: own.length, ranges, problem };
  });
}

async function surveyTopic(
  plan: TopicPlan,
  log: TopicLog,
  retentions: KnownRetentions,
  tools: SurveyTools,
): Promise<TopicForecast> {
  const { topic, outputs } = plan;
  const faults: Fault[] = plan.fault ? [plan.fault] : [];
  const hasGroups = outputs.some((output) => output.groupBy.length > 0);
  const sample = await tools.sampler.sample(log.ranges, hasGroups ? SAMPLED_RECORDS_WITH_GROUPS : SAMPLED_RECORDS);
  const tally = new SampleTally(topic, outputs);
  let warnings: string[] = [];
  try {
    warnings = await decodeSample(topic, sample, tally, tools.sourceRegistry);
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
    forecastOutput(spec, tally.decoder.fieldsOf(index), tally.sampleOf(index), load, tools.maxBufferBytes),
  );
  for (const { spec, fields } of forecasts) {
    if (plan.fault || !fields.hasStatistics) continue;
    try {
      buildOutputSchema(spec, fields, (await tools.internalRegistry.latest(`${spec.outputTopic}-value`))?.text);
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
    ...sampleNotices(plan, log.ranges, sample, tally, retentions),
  };
}

/** Falls back to the topic's subject where no message shows the fields. Gives warnings, and throws faults. */
async function decodeSample(
  topic: string,
  sample: TopicSample,
  tally: SampleTally,
  registry: SchemaSource,
): Promise<string[]> {
  for (const record of sample.records) await decodeRecord(topic, record, tally, registry);
  const warnings: string[] = [];
  if (tally.undecodableCount > 0) {
    warnings.push(
      `${tally.undecodableCount} of ${sample.records.length} sampled messages would be dropped as undecodable. ` +
        `The first: ${tally.firstProblem}.`,
    );
  }
  if (tally.decodedCount > 0) return warnings;
  const subject = await registry.latest(`${topic}-value`);
  if (subject) tally.decoder.declareAvroSchema(subject);
  else warnings.push(`It has no readable message and no subject ${topic}-value, so its fields are not known yet.`);
  return warnings;
}

async function decodeRecord(
  topic: string,
  record: RecordBatch,
  tally: SampleTally,
  registry: SchemaSource,
): Promise<void> {
  for (let need = tally.add(record); need; need = tally.add(record)) {
    if (need.kind === 'json_subject') {
      tally.decoder.setJsonSubject(await registry.latest(`${topic}-value`), 0);
      continue;
    }
    const schema = await registry.schemaById(need.id, `${topic}-value`);
    if (schema) tally.decoder.addAvroSchema(schema);
    else tally.unknownIds.set(need.id, Infinity);
  }
}
