import type { WorkerView } from '../../pipeline/status/views';
import type { Clock } from '../../ports/clock';
import { runsOf } from '../../services/status/accounts';
import type { Overview, RowSeries, SubscriptionDetail, WorkerSummary } from '../../services/status/api';
import type { ConsumerGroupState } from '../../services/status/consumer-group';
import { isoTime, isoTimeOrNull } from '../../services/status/json-values';
import { bySpan, historyOf } from '../../services/status/rates';
import { effectiveSettingsOf, reloadOf } from '../../services/status/settings';
import { mapInSlices } from '../../services/status/slices';
import {
  describeInSlices,
  describeSubscription,
  membersOf,
  mergeNotices,
  withLogEnds,
  type Description,
} from '../../services/status/subscriptions';
import { redact } from '../../settings/redact';
import type { Settings } from '../../settings/settings';
import type { ConsumerLogs } from '../logs/consumer-logs';
import type { IntervalStatistics } from '../logs/interval-statistics';
import type { Metrics } from '../metrics/metrics';
import type { RowPlotter } from '../rows/row-series';
import { formerTopicsOf, ownTasksByTopic } from '../worker-topics';
import type { BrokerCache } from './broker-cache';
import { JSON_TYPE, jsonReply, Refusal, type Reply } from './http-server';
import { readPageFiles } from './page-files';

export interface Sources {
  readonly settings: Settings;
  readonly clock: Clock;
  readonly worker: WorkerView;
  readonly broker: BrokerCache;
  readonly metrics: Metrics;
  readonly logs: ConsumerLogs;
  readonly statistics: IntervalStatistics;
  readonly plotter: RowPlotter;
}

/** The loop turns five times a second. `/healthz` is the more patient, since failing it gets the worker restarted. */
const [LOOP_DOUBT_MS, LOOP_SILENCE_LIMIT_MS] = [10_000, 60_000];
/** With `session_timeout`, for which a killed predecessor keeps its shards, this is the time that a start may take. */
const STARTING_MS = 20_000;
/** The list is kept this many times as long as it took to make, so that many viewers cost no more than one. */
const OVERVIEW_KEEP_FACTOR = 50;
const OVERVIEW_KEEP_LIMIT_MS = 10_000;
const NO_SUBSCRIPTION = 'No subscription reads that topic. /api/subscriptions lists those there are.';

function probeReply(failure: string | undefined): Reply {
  return { status: failure ? 503 : 200, contentType: 'text/plain; charset=utf-8', body: `${failure ?? 'ok'}\n` };
}

/** The subscriptions come to megabytes, so they are turned into bytes in slices. */
async function listReply(rest: Omit<Overview, 'subscriptions'>, descriptions: readonly Description[]): Promise<Reply> {
  const entries = await mapInSlices(descriptions, ({ subscription }, index) =>
    Buffer.from(`${index > 0 ? ',' : ''}${JSON.stringify(subscription)}`),
  );
  const head = Buffer.from(`${JSON.stringify(rest).slice(0, -1)},"subscriptions":[`);
  return { status: 200, contentType: JSON_TYPE, body: Buffer.concat([head, ...entries, Buffer.from(']}\n')]) };
}

export class Routes {
  private pageFiles: Map<string, Reply> | undefined;
  private lastOverview: { reply: Reply; madeAtMs: number; keepMs: number } | undefined;
  private nextOverview: Promise<Reply> | undefined;
  private readonly startedAtMs: number;

  constructor(private readonly sources: Sources) {
    this.startedAtMs = sources.clock.nowMs();
  }

  async answer(segments: readonly string[], query: URLSearchParams): Promise<Reply> {
    const [first, second, topic, fourth] = segments;
    if (first === 'api' && second === 'subscriptions') {
      if (segments.length === 2) return this.sharedOverviewReply();
      if (segments.length === 3) return jsonReply(await this.detail(topic));
      if (segments.length === 4 && fourth === 'rows') return jsonReply(this.rows(topic, query));
    }
    if (segments.length === 1) {
      if (first === 'healthz') return probeReply(this.whyNotAlive());
      if (first === 'readyz') return probeReply(this.whyNotAlive() ?? this.whyNotReady());
      if (first === 'metrics') return this.metricsReply();
      if (first === '') return this.pageFile('index.html');
    }
    return this.pageFile(first === 'page' && segments.length === 2 ? second : '');
  }

  private pageFile(name: string): Reply {
    const file = name === '' ? undefined : (this.pageFiles ??= readPageFiles()).get(name);
    if (!file) throw new Refusal(404, 'No such route. Try /, /api/subscriptions, /metrics, /healthz or /readyz.');
    return file;
  }

  private whyNotAlive(limitMs = LOOP_SILENCE_LIMIT_MS): string | undefined {
    const silentMs = this.sources.clock.nowMs() - this.sources.worker.lastTickMs;
    return silentMs > limitMs ? `The loop last turned ${Math.round(silentMs / 1000)} s ago.` : undefined;
  }

  private whyNotReady(): string | undefined {
    const { ready, problems } = this.workerSummary();
    return ready
      ? undefined
      : ['Not ready: the worker is joining the group, stopping, or cut off from Kafka.', ...problems].join('\n');
  }

  private async metricsReply(): Promise<Reply> {
    const { metrics, worker, clock } = this.sources;
    return {
      status: 200,
      contentType: metrics.contentType,
      body: await metrics.scrape(worker, this.workerSummary(), clock.nowMs()),
    };
  }

  /** Those who ask while a list is being made get that one. */
  private sharedOverviewReply(): Promise<Reply> {
    return (this.nextOverview ??= this.overviewReply().finally(() => (this.nextOverview = undefined)));
  }

  private async overviewReply(): Promise<Reply> {
    const { broker, clock } = this.sources;
    const members = await broker.members();
    const madeAtMs = clock.nowMs();
    const last = this.lastOverview;
    if (last && Math.abs(madeAtMs - last.madeAtMs) < last.keepMs) return last.reply;
    const known = await this.consumerGroupState(members);
    const described = await describeInSlices(known);
    const describingMs = clock.nowMs() - madeAtMs;
    const descriptions = await withLogEnds(described, known, broker.logEnds);
    const answeredAtMs = clock.nowMs();
    const reply = await listReply(this.overview(known), descriptions);
    const workMs = describingMs + clock.nowMs() - answeredAtMs;
    // A short list takes long only when the process was held up, which is no reason to keep it.
    const limitMs = Math.min(OVERVIEW_KEEP_LIMIT_MS, 4 * descriptions.length);
    const keepMs = Math.min(limitMs, OVERVIEW_KEEP_FACTOR * workMs);
    this.lastOverview = { reply, madeAtMs, keepMs };
    return reply;
  }

  private overview(known: ConsumerGroupState): Omit<Overview, 'subscriptions'> {
    const { worker, logs } = this.sources;
    return {
      time: isoTime(known.nowMs),
      group_id: known.settings.groupId,
      worker: this.workerSummary(),
      reload: reloadOf(worker),
      members: known.memberList ? membersOf(known.memberList) : null,
      members_updated: isoTimeOrNull(known.memberList?.seenAtMs),
      other_notices: formerTopicsOf(worker).flatMap((topic) =>
        mergeNotices(worker.noticesOf(topic), known.settings.secrets).map((notice) => ({ topic, ...notice })),
      ),
      logs: logs.of(undefined),
    };
  }

  private async detail(topic: string): Promise<SubscriptionDetail> {
    const { broker, statistics, logs, worker } = this.sources;
    const known = await this.consumerGroupState(await broker.members());
    const described = describeSubscription(topic, known);
    if (!described) throw new Refusal(404, NO_SUBSCRIPTION);
    const [description] = await withLogEnds([described], known, broker.logEnds);
    const views = description.facts.flatMap((entry) => entry.view ?? []);
    return {
      ...description.subscription,
      time: isoTime(known.nowMs),
      group_id: known.settings.groupId,
      worker: this.workerSummary(),
      reload: reloadOf(worker),
      effective_settings: effectiveSettingsOf(known.topics.get(topic)?.plan.outputs ?? []),
      partition_groups: description.tasks,
      reports: runsOf(description.facts, known.stored),
      history: bySpan((span) => historyOf(views, span)),
      statistics: statistics.recordsOf(views),
      logs: logs.of(topic),
    };
  }

  private rows(topic: string, query: URLSearchParams): RowSeries {
    const source = this.sources.worker.sourceTopics().get(topic);
    if (!source) throw new Refusal(404, NO_SUBSCRIPTION);
    return this.sources.plotter.seriesOf(source.plan.outputs, query);
  }

  private workerSummary(): WorkerSummary {
    const { worker, settings, clock } = this.sources;
    const silence = this.whyNotAlive(LOOP_DOUBT_MS);
    const problems = [...(silence ? [silence] : []), ...worker.problems].map((text) => redact(text, settings.secrets));
    const isYoung = clock.nowMs() - this.startedAtMs < STARTING_MS + settings.sessionTimeoutMs;
    return {
      name: worker.name,
      ready: worker.isReady,
      running: !silence,
      starting: isYoung && problems.length === 0,
      problems,
    };
  }

  private async consumerGroupState(memberList: ConsumerGroupState['memberList']): Promise<ConsumerGroupState> {
    const { settings, clock, worker } = this.sources;
    const tasks = await ownTasksByTopic(worker);
    return {
      settings,
      memberList,
      nowMs: clock.nowMs(),
      topics: worker.sourceTopics(),
      stored: worker.stored,
      maxBatchSize: worker.maxBatchSize,
      self: {
        summary: this.workerSummary(),
        tasks,
        noticesOf: (topic) => worker.noticesOf(topic),
      },
    };
  }
}
