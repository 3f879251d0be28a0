import { expiringRows, liveRowAgeMs } from '../../core/notices/expiring-rows';
import { unmuted, type Finding } from '../../core/notices/notice';
import type { OutputSpec } from '../../core/output-spec';
import type { Cluster, Retention } from '../../ports/cluster';
import type { TopicForecast } from '../../plan/forecast';
import type { SampleTally } from '../../plan/forecast-sample';
import { fitNames } from '../../plan/notices/field-names';
import { RuleChecks } from '../../plan/notices/rule-checks';
import { SampleChecks, type SampledPartition, type SampleVerdict } from '../../plan/notices/sample-checks';
import { newOutputRetentionMs } from '../../plan/output-retention';
import type { TopicPlan } from '../../plan/rule';
import type { PartitionRange, TopicSample } from './sampler';

export interface KnownRetentions {
  readonly byTopic: ReadonlyMap<string, Retention>;
  readonly existingTopics: ReadonlySet<string>;
  readonly ofNewTopic: Retention | undefined;
  /** The sources that the group has yet to start, whose old records will give rows too. */
  readonly unstarted: ReadonlySet<string>;
}

export async function retentionsOf(
  plans: readonly TopicPlan[],
  existingTopics: ReadonlySet<string>,
  groupId: string,
  cluster: Cluster,
): Promise<KnownRetentions> {
  const topics = plans.flatMap((plan) => [plan.topic, ...plan.outputs.map((spec) => spec.outputTopic)]);
  const firsts = plans.map(({ topic }) => ({ topic, partition: 0 }));
  const [byTopic, ofNewTopic, offsets] = await Promise.all([
    cluster.retentionOf(topics.filter((topic) => existingTopics.has(topic))),
    cluster.defaultRetention(),
    // A plan needs no rights on the group.
    cluster.consumerGroupOffsets(groupId, firsts).catch(() => undefined),
  ]);
  const unstarted = new Set(
    firsts.filter((_, index) => offsets && offsets[index] === undefined).map(({ topic }) => topic),
  );
  return { byTopic, existingTopics, ofNewTopic, unstarted };
}

export function partitionsIn(sample: TopicSample, ranges: readonly PartitionRange[]): SampledPartition[] {
  return ranges.map(({ target, startOffset, endOffset }): SampledPartition => {
    const records = sample.records.filter((record) => record.partition === target.partition);
    const [first, last] = [records.at(0)?.offsets[0] ?? startOffset, records.at(-1)?.nextOffset ?? endOffset];
    // A transaction's marker takes the offset after its last record.
    return { records, hasOlder: first > startOffset, hasNewer: last + 1 < endOffset };
  });
}

/** What one topic's sample shows. */
export function sampleNotices(
  plan: TopicPlan,
  partitions: readonly SampledPartition[],
  tally: SampleTally,
  retentions: KnownRetentions,
  nowMs: number,
): Pick<TopicForecast, 'notices' | 'nameFits'> {
  const nameFits = fitNames(plan.outputs, tally.decoder.sourceFields());
  const checks = new SampleChecks(plan, partitions, tally, nowMs);
  const notices = plan.outputs.flatMap((spec, index) => {
    const verdict = checks.check(index, nameFits);
    const isToBeRead = plan.startFrom === 'earliest' && retentions.unstarted.has(plan.topic);
    const expiring = tally.decoder.fieldsOf(index).hasStatistics
      ? expiry(spec, isToBeRead ? verdict : undefined, retentions, nowMs)
      : undefined;
    return unmuted([...verdict.findings, expiring], spec.mutedNotices);
  });
  return { notices, nameFits };
}

/** `sampled` is given where a first start would read the sampled records. */
function expiry(
  spec: OutputSpec,
  sampled: SampleVerdict | undefined,
  retentions: KnownRetentions,
  nowMs: number,
): Finding | undefined {
  const source = retentions.byTopic.get(spec.sourceTopic);
  const output = retentions.existingTopics.has(spec.outputTopic)
    ? retentions.byTopic.get(spec.outputTopic)
    : newOutputRetention(spec, source, retentions.ofNewTopic);
  const ageMs =
    spec.rowTimestamp === 'write_time' ? 0 : Math.max(liveRowAgeMs(spec), nowMs - (sampled?.oldestMs ?? nowMs));
  const backlog = source &&
    sampled && { sourceRetentionMs: source.retentionMs, newestAgeMs: nowMs - sampled.newestMs, recent: sampled.recent };
  return output && expiringRows(spec, output, ageMs, backlog);
}

function newOutputRetention(
  spec: OutputSpec,
  source: Retention | undefined,
  ofNewTopic: Retention | undefined,
): Retention {
  const { 'retention.ms': given, 'message.timestamp.type': stamping } = spec.outputTopicConfig;
  const retentionMs =
    given === undefined
      ? newOutputRetentionMs(spec, source?.retentionMs ?? Infinity, ofNewTopic?.retentionMs ?? Infinity)
      : Number(given);
  return {
    retentionMs: retentionMs < 0 ? Infinity : retentionMs,
    isStampedByBroker: stamping === undefined ? (ofNewTopic?.isStampedByBroker ?? false) : stamping === 'LogAppendTime',
  };
}

/** Adds what needs all the topics of a rule. `plans` also has the topics that were not looked at. */
export function withRuleNotices(topics: readonly TopicForecast[], plans: Iterable<TopicPlan>): TopicForecast[] {
  const fits = new Map(topics.map(({ topic, nameFits }) => [topic, nameFits]));
  const shared = new RuleChecks(plans)
    .check((topic) => fits.get(topic))
    .map((finding) => ({ finding, topics: new Set(finding.topics) }));
  return topics.map((forecast) => ({
    ...forecast,
    notices: [
      ...forecast.notices,
      ...shared.filter((each) => each.topics.has(forecast.topic)).map((each) => each.finding),
    ],
  }));
}
