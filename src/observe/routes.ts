import type { Clock } from '../pipeline/ports/clock';
import type { WorkerView } from '../pipeline/views';
import { redact } from '../settings/redact';
import type { Settings } from '../settings/settings';
import { runsOf } from './accounts';
import type { Overview, RowSeries, SubscriptionDetail, WorkerSummary } from './api';
import type { ConsumerLogs } from './consumer-logs';
import { jsonReply, Refusal, type Reply } from './http-server';
import type { IntervalStatistics } from './interval-statistics';
import { isoTime, isoTimeOrNull } from './json-values';
import type { Metrics } from './metrics';
import { ownGroupsByTopic } from './own-groups';
import { readPageFiles } from './page-files';
import type { Scene } from './partition-groups';
import { bySpan, historyOf } from './rates';
import type { RosterCache } from './roster';
import type { RowPlotter } from './row-series';
import { describeSubscription, describeSubscriptions, membersOf } from './subscriptions';

export interface Sources {
  readonly settings: Settings;
  readonly clock: Clock;
  readonly worker: WorkerView;
  readonly roster: RosterCache;
  readonly metrics: Metrics;
  readonly logs: ConsumerLogs;
  readonly statistics: IntervalStatistics;
  readonly plotter: RowPlotter;
}

const LOOP_SILENCE_LIMIT_MS = 60_000;
/** The list is kept this many times as long as it took to make, so that many viewers cost no more than one. */
const OVERVIEW_KEEP_FACTOR = 50;
const OVERVIEW_KEEP_LIMIT_MS = 10_000;
const NO_SUBSCRIPTION = 'No subscription reads that topic. /api/subscriptions lists those there are.';

function probeReply(failure: string | undefined): Reply {
  return { status: failure ? 503 : 200, contentType: 'text/plain; charset=utf-8', body: `${failure ?? 'ok'}\n` };
}

export class Routes {
  private pageFiles: Map<string, Reply> | undefined;
  private lastOverview: { reply: Reply; madeAtMs: number; keepMs: number } | undefined;

  constructor(private readonly sources: Sources) {}

  async answer(segments: readonly string[], query: URLSearchParams): Promise<Reply> {
    const [first, second, topic, fourth] = segments;
    if (first === 'api' && second === 'subscriptions') {
      if (segments.length === 2) return this.overviewReply();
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

  private whyNotAlive(): string | undefined {
    const silentMs = this.sources.clock.nowMs() - this.sources.worker.lastTickMs;
    return silentMs > LOOP_SILENCE_LIMIT_MS ? `The loop last turned ${Math.round(silentMs / 1000)} s ago.` : undefined;
  }

  private whyNotReady(): string | undefined {
    const { ready, problems } = this.workerSummary();
    return ready
      ? undefined
      : ['Not ready: the worker is joining the group, stopping, or cut off from Kafka.', ...problems].join('\n');
  }

  private async metricsReply(): Promise<Reply> {
    const { metrics, worker, clock } = this.sources;
    return { status: 200, contentType: metrics.contentType, body: await metrics.scrape(worker, clock.nowMs()) };
  }

  private async overviewReply(): Promise<Reply> {
    const { roster, clock } = this.sources;
    const members = await roster.get();
    const madeAtMs = clock.nowMs();
    const last = this.lastOverview;
    if (last && Math.abs(madeAtMs - last.madeAtMs) < last.keepMs) return last.reply;
    const overview = this.overview(this.scene(members));
    const reply = jsonReply(overview);
    // A short list takes long only when the process was held up, which is no reason to keep it.
    const limitMs = Math.min(OVERVIEW_KEEP_LIMIT_MS, 4 * overview.subscriptions.length);
    const keepMs = Math.min(limitMs, OVERVIEW_KEEP_FACTOR * (clock.nowMs() - madeAtMs));
    this.lastOverview = { reply, madeAtMs, keepMs };
    return reply;
  }

  private overview(scene: Scene): Overview {
    return {
      time: isoTime(scene.nowMs),
      group_id: scene.settings.groupId,
      worker: this.workerSummary(),
      members: scene.roster ? membersOf(scene.roster) : null,
      members_updated: isoTimeOrNull(scene.roster?.seenAtMs),
      subscriptions: describeSubscriptions(scene).map((entry) => entry.subscription),
      logs: this.sources.logs.of(undefined),
    };
  }

  private async detail(topic: string): Promise<SubscriptionDetail> {
    const { roster, statistics, logs } = this.sources;
    const scene = this.scene(await roster.get());
    const description = describeSubscription(topic, scene);
    if (!description) throw new Refusal(404, NO_SUBSCRIPTION);
    const views = description.facts.flatMap((entry) => entry.view ?? []);
    return {
      ...description.subscription,
      time: isoTime(scene.nowMs),
      group_id: scene.settings.groupId,
      worker: this.workerSummary(),
      partition_groups: description.groups,
      reports: runsOf(description.facts, scene.stored),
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
    const { worker, settings } = this.sources;
    const problems = worker.problems.map((problem) => redact(problem, settings.secrets));
    return { name: worker.name, ready: worker.isReady, problems };
  }

  private scene(roster: Scene['roster']): Scene {
    const { settings, clock, worker } = this.sources;
    return {
      settings,
      roster,
      nowMs: clock.nowMs(),
      topics: worker.sourceTopics(),
      stored: worker.stored,
      maxBatchSize: worker.maxBatchSize,
      self: { name: worker.name, groups: ownGroupsByTopic(worker), noticesOf: (topic) => worker.noticesOf(topic) },
    };
  }
}
