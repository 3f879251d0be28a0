import { setMaxListeners } from 'node:events';
import type { Rule, TopicPlan } from '../../plan/rule';
import { configText, type Suggestion, type Surroundings } from '../../plan/suggest/config-text';
import type { Proposal } from '../../plan/suggest/lines';
import { mergeProposals } from '../../plan/suggest/merge';
import type { Outcome } from '../../plan/suggest/propose';
import { TopicRegexes } from '../../plan/suggest/topic-regex';
import { isInternalTopic } from '../../plan/topic-name';
import type { Settings } from '../../settings/settings';
import { retentionsOf } from '../plan/notices';
import type { PlanPorts } from '../plan/plan';
import { logsOf, Sampler, type TopicLog, type TopicSample } from '../plan/sampler';
import { TopicAdvisor } from './topic-advisor';
import { Trials } from './trials';

const MIB = 2 ** 20;
/** Many topics share a budget, within bounds for each. The fewest records are those that `plan` reads. */
const RECORDS = { total: 600_000, least: 200, most: 2000 };
const BYTES = { total: 512 * MIB, least: MIB / 4, most: 8 * MIB };
/** A topic with very many series is sampled again, with so many times the records, while a second budget lasts. */
const SECOND_SAMPLE_FACTOR = 10;
/** A batch's samples are in memory together. */
const BATCH = { records: 30_000, bytes: 96 * MIB };
/** Those of Confluent's platform, Kafka Connect, MirrorMaker and Kafka Streams. */
const OF_OTHER_PROGRAMS =
  /^_confluent|^mm2-|\.checkpoints\.internal$|-(?:changelog|repartition)$|connect-(?:\w+-)?(?:offsets|configs?|status)$/;

export interface SuggestRequest {
  /** Picks the topics to look at from all that may be seen. */
  readonly choose: (names: readonly string[]) => readonly string[];
  readonly surroundings: Surroundings;
  readonly rulesOfText: (text: string) => readonly Rule[];
  readonly onProgress: (doneCount: number, topicCount: number) => void;
}

function shareOf({ total, least, most }: typeof RECORDS, topicCount: number): number {
  return Math.max(least, Math.min(most, Math.floor(total / topicCount)));
}

/** Samples topics, and gives each its outcome. */
class Survey {
  private readonly recordCount: number;
  private readonly maxBytes: number;
  private spareRecords = RECORDS.total;
  /** Second samples are large, so they are taken one at a time. */
  private lastSecondLook: Promise<unknown> = Promise.resolve();

  constructor(
    topicCount: number,
    private readonly existingTopics: ReadonlySet<string>,
    private readonly groupId: string,
    private readonly trials: Trials,
    private readonly ports: PlanPorts,
  ) {
    this.recordCount = shareOf(RECORDS, topicCount);
    this.maxBytes = shareOf(BYTES, topicCount);
  }

  get batchSize(): number {
    return Math.floor(Math.min(BATCH.records / this.recordCount, BATCH.bytes / this.maxBytes));
  }

  async ofBatch(probes: readonly TopicPlan[]): Promise<Outcome[]> {
    const { cluster } = this.ports;
    const [logs, retentions] = await Promise.all([
      logsOf(
        probes.map(({ topic }) => topic),
        cluster,
      ),
      retentionsOf(probes, this.existingTopics, this.groupId, cluster),
    ]);
    return Promise.all(
      probes.map((probe, index) =>
        this.ofTopic(new TopicAdvisor(probe, logs[index], retentions, this.trials, this.ports), logs[index]),
      ),
    );
  }

  private async ofTopic(advisor: TopicAdvisor, log: TopicLog): Promise<Outcome> {
    const settled = (outcome: Outcome, sample: TopicSample): Promise<Outcome> | Outcome =>
      'proposal' in outcome ? advisor.settle(outcome.proposal, sample) : outcome;
    const sampler = new Sampler(this.ports);
    const sample = await sampler.sample(log.ranges, this.recordCount, this.maxBytes);
    const outcome = await advisor.propose(sample);
    const moreCount = SECOND_SAMPLE_FACTOR * this.recordCount;
    const heldCount = log.ranges.reduce((sum, { startOffset, endOffset }) => sum + endOffset - startOffset, 0);
    const hasMore = heldCount > 1.5 * sample.records.length && this.spareRecords >= moreCount;
    if (!outcome.wantsMore || !hasMore) return settled(outcome, sample);

    this.spareRecords -= moreCount;
    const secondLook = this.lastSecondLook.then(async () => {
      const larger = await sampler.sample(log.ranges, moreCount, BYTES.most);
      return settled(await advisor.propose(larger), larger);
    });
    this.lastSecondLook = secondLook;
    return secondLook;
  }
}

/** Samples the topics and writes the config file that suits them. It only reads. */
export async function suggest(
  request: SuggestRequest,
  settings: Settings,
  ports: PlanPorts,
): Promise<Suggestion & { text: string }> {
  const { surroundings, onProgress } = request;
  const names = [...(await ports.cluster.listTopics()).keys()].sort();
  const chosen = request.choose(names.filter((name) => !isInternalTopic(name)));
  const trials = new Trials(settings, surroundings, request.rulesOfText);
  const probesByTopic = trials.probesOf(names);
  const leftOut = new Map<string, string>();
  const probes: TopicPlan[] = [];
  for (const topic of chosen) {
    const probe = probesByTopic.get(topic);
    if (!probe) leftOut.set(topic, "outputs, the aggregator's own topics, or excluded by your settings");
    else if (chosen.length > 1 && OF_OTHER_PROGRAMS.test(topic))
      leftOut.set(topic, "named like another program's own. Name one alone to have a rule");
    else probes.push(probe);
  }

  // Every partition that is being sampled listens to the signal.
  setMaxListeners(0, ports.signal);
  const survey = new Survey(probes.length, new Set(names), settings.groupId, trials, ports);
  const proposals = new Map<string, Proposal>();
  for (let first = 0; first < probes.length; first += survey.batchSize) {
    onProgress(first, probes.length);
    const batch = probes.slice(first, first + survey.batchSize);
    const outcomes = await survey.ofBatch(batch);
    if (ports.signal.aborted) throw new Error('It was interrupted, and has printed nothing.');
    outcomes.forEach((outcome, index) =>
      'proposal' in outcome
        ? proposals.set(batch[index].topic, outcome.proposal)
        : leftOut.set(batch[index].topic, outcome.reason),
    );
  }
  const suggestion = { ...mergeProposals(proposals), leftOut };
  const regexes = new TopicRegexes(names);
  return { ...suggestion, text: configText(suggestion, surroundings, (topics) => regexes.of(topics)) };
}
