import { Fault } from '../../core/fault';
import type { RecordBatch } from '../../core/record-batch';
import { SubjectFinder } from '../../pipeline/task/schemas/subject-finder';
import type { TopicForecast } from '../../plan/forecast';
import { SampleTally } from '../../plan/forecast-sample';
import { inOrderOfArrival } from '../../plan/notices/sample-checks';
import type { TopicPlan } from '../../plan/rule';
import { cured } from '../../plan/suggest/cures';
import { groupedBy, type Proposal } from '../../plan/suggest/lines';
import { NOTHING_NUMERIC, type Outcome, propose } from '../../plan/suggest/propose';
import type { SampledMessage } from '../../plan/suggest/table';
import type { SchemaSource } from '../../ports/registry';
import { type KnownRetentions, withRuleNotices } from '../plan/notices';
import { forecastSample, type PlanPorts, sampledRecordsFor } from '../plan/plan';
import { endOfSample, type TopicLog, type TopicSample } from '../plan/sampler';
import type { Trials } from './trials';

/** Enough to climb through all window sizes. */
const MAX_ROUNDS = 10;
/** A binary key that begins with a zero looks as if it had a schema id. */
const MAX_KEY_LOOK_UPS = 20;
const DEAD_LETTER_HEADERS = ['reason', 'topic', 'partition', 'offset'];

/** A topic is decoded several times, and its subjects are asked for once. */
function remembering(registry: SchemaSource): SchemaSource {
  const latests = new Map<string, ReturnType<SchemaSource['latest']>>();
  const latest: SchemaSource['latest'] = (subject) => {
    const answer = latests.get(subject) ?? registry.latest(subject);
    latests.set(subject, answer);
    return answer;
  };
  return { latest, schemaById: (id, subject) => registry.schemaById(id, subject) };
}

function isDeadLetter(record: RecordBatch): boolean {
  const names = record.headersAt(0).map(({ name }) => name);
  return DEAD_LETTER_HEADERS.every((name) => names.includes(name));
}

/** A registry that is down says nothing of one topic, so it ends the command. */
function reasonOf({ code, message }: TopicForecast['faults'][number]): string {
  if (code !== 'registry_unreachable') return `a worker would hold it. ${message}`;
  throw new Error(`${message} If there is no registry, set SCHEMA_REGISTRY_URL=none.`);
}

/** Works out one topic's settings from a sample, and tries them as `plan --strict` would. */
export class TopicAdvisor {
  private readonly ports: PlanPorts;

  constructor(
    private readonly probe: TopicPlan,
    private readonly log: TopicLog,
    private readonly retentions: KnownRetentions,
    private readonly trials: Trials,
    ports: PlanPorts,
  ) {
    const [sourceRegistry, internalRegistry] = [ports.sourceRegistry, ports.internalRegistry].map(remembering);
    this.ports = { ...ports, sourceRegistry, internalRegistry };
  }

  async propose(sample: TopicSample): Promise<Outcome> {
    const problem = this.log.problem ?? sample.problem;
    if (problem) return { reason: `unreadable. ${problem.message}` };
    const records = sample.records.filter(({ valueLengths }) => valueLengths[0] >= 0);
    if (records.length === 0) return { reason: 'empty. Run suggest again once there are messages' };
    if (records.every(isDeadLetter)) return { reason: 'dead letters' };

    try {
      return await this.proposeFrom(records);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      return { reason: reasonOf(error) };
    }
  }

  /** Changes the proposal until no notice is left, in the whole sample and in the part of it that `plan` reads. */
  async settle(first: Proposal, sample: TopicSample): Promise<Outcome> {
    let proposal = first;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const plan = this.trials.planOf(this.probe.topic, proposal);
      const end = endOfSample(sample, this.log.ranges, sampledRecordsFor(plan));
      let forecast = await this.forecast(plan, sample);
      if (forecast.faults.length > 0) return { reason: reasonOf(forecast.faults[0]) };
      if (!forecast.outputs[0].fields.hasStatistics) return { reason: NOTHING_NUMERIC };
      if (forecast.notices.length === 0 && end.records.length < sample.records.length)
        forecast = await this.forecast(plan, end);
      if (forecast.notices.length === 0) return { proposal };
      proposal = cured(proposal, forecast, (key) => this.trials.givenValueOf(key) !== undefined);
    }
    return { reason: 'no settings were found that raise no notice' };
  }

  private async proposeFrom(records: readonly RecordBatch[]): Promise<Outcome> {
    const { decoder, decodedCount, undecodableCount, firstProblem } = await this.decode(this.probe, records);
    if (undecodableCount > decodedCount) return { reason: `most messages are unreadable. The first: ${firstProblem}` };
    const partitions = groupedBy(records, ({ partition }) => String(partition));
    const arrivals = inOrderOfArrival(partitions.map((own) => ({ records: own, hasOlder: false, hasNewer: false })));
    const messages = arrivals.map(({ record }): SampledMessage => ({
      partition: record.partition,
      stampMs: record.timestampsMs[0],
      key: decoder.plainKeyAt(record, 0),
      values: decoder.plainValuesAt(record, 0),
    }));
    const context = { ...this.trials.context, nowMs: this.ports.clock.nowMs() };
    const declared = decoder.declaredFields();
    const outcome = propose(messages, declared, context);
    const explode =
      'proposal' in outcome && outcome.proposal.lines.find(({ key, isOff }) => key === 'explode' && !isOff);
    if (!explode || declared.length === 0) return outcome;
    // A schema shows the units and symbols of a list's elements only once that is exploded.
    const exploded = await this.decode(this.trials.probeWith(this.probe.topic, explode), records);
    return propose(messages, [...declared, ...exploded.decoder.declaredFields()], context);
  }

  /** Fetches the schemas of values and keys. Throws a `Fault`. */
  private async decode({ topic, outputs }: TopicPlan, records: readonly RecordBatch[]): Promise<SampleTally> {
    const tally = new SampleTally(topic, outputs);
    const { decoder } = tally;
    const subjects = new SubjectFinder(topic, outputs, decoder, { ...this.ports, observer: { log: () => undefined } });
    let lookUps = 0;
    for (const record of records) {
      for (let need = tally.add(record); need; need = tally.add(record)) {
        if (!(await subjects.find(need))) tally.giveUp(need);
      }
      const id = decoder.keys.missingIdAt(record, 0);
      if (id === undefined) continue;
      if (lookUps++ >= MAX_KEY_LOOK_UPS || !(await subjects.findForKey(id))) decoder.keys.add(id, undefined);
    }
    return tally;
  }

  private async forecast(plan: TopicPlan, sample: TopicSample): Promise<TopicForecast> {
    const forecast = await forecastSample(
      plan,
      this.log,
      sample,
      this.retentions,
      this.trials.maxBufferBytes,
      this.ports,
    );
    return withRuleNotices([forecast], [plan])[0];
  }
}
