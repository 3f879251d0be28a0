import type pino from 'pino';
import { asFault } from '../core/fault';
import type { Clock } from '../ports/clock';
import type { Cluster, ConsumerGroupMember } from '../ports/cluster';
import type { Log, LogEntry, Observer } from '../ports/observer';
import type { CommitOutcome, OutgoingRecord } from '../ports/writer';
import type { RunReport } from '../core/run-report';
import type { WorkerView } from '../pipeline/status/views';
import { redact } from '../settings/redact';
import type { Settings } from '../settings/settings';
import { ConsumerLogs } from './logs/consumer-logs';
import { isUnexpected, traceOf } from './logs/error-trace';
import { HttpServer } from './http/http-server';
import { IntervalStatistics } from './logs/interval-statistics';
import { Metrics } from './metrics/metrics';
import { RecentRows } from './rows/recent-rows';
import { logReports, summaryOf, type Occasion } from './logs/report-records';
import { BrokerCache } from './http/broker-cache';
import { Routes } from './http/routes';
import { RowPlotter } from './rows/row-series';
import { ownTasksOf } from './worker-topics';

const LINES_PER_TURN = 200;

/** Everything that operators see of a worker. It listens and reads snapshots, and changes nothing. */
export class Monitoring implements Observer {
  private readonly metrics: Metrics;
  private readonly logs = new ConsumerLogs();
  private readonly rows = new RecentRows();
  private server: HttpServer | undefined;
  private cancelInterval: (() => void) | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly logger: pino.Logger,
    private readonly clock: Clock,
  ) {
    this.metrics = new Metrics(settings.maxBufferBytes);
  }

  readonly log: Log = (entry) => {
    const { level, source, topic, message, error, details } = entry;
    if (level === 'debug' && !this.logger.isLevelEnabled('debug')) return;
    this.logger[level]({ source, topic, ...details, ...(isUnexpected(error) && { error: traceOf(error) }) }, message);
    this.keep(entry);
  };

  onReport(occasion: Occasion, report: RunReport, previous?: RunReport): void {
    logReports(this.logger, occasion, report, previous);
    this.keep({ level: 'info', source: 'report', topic: report.topic, message: summaryOf(occasion, report) });
  }

  onCommit(outcome: CommitOutcome['kind'], durationMs: number): void {
    this.metrics.commitSeconds.observe({ outcome }, durationMs / 1000);
  }

  onRebalance(kind: 'assigned' | 'revoked' | 'lost'): void {
    this.metrics.rebalances.inc({ kind });
  }

  onRows(_sourceTopic: string, schemaText: string, rows: readonly OutgoingRecord[]): void {
    this.rows.add(schemaText, rows);
  }

  onRegistryRequest(registry: 'source' | 'internal', outcome: 'ok' | 'error', durationMs: number): void {
    this.metrics.registrySeconds.observe({ registry, outcome }, durationMs / 1000);
  }

  /** Starts HTTP and the interval statistics, and gives the page's address. */
  async start(
    worker: WorkerView,
    members: () => Promise<ConsumerGroupMember[]>,
    offsets: Cluster['offsets'],
  ): Promise<string> {
    const { settings, clock, metrics, logs } = this;
    const statistics = new IntervalStatistics(clock.nowMs(), settings.logEmptyStats);
    const broker = new BrokerCache(members, offsets, clock);
    const plotter = new RowPlotter(this.rows);
    const routes = new Routes({ settings, clock, worker, broker, metrics, logs, statistics, plotter });
    const server = new HttpServer(
      (segments, query) => routes.answer(segments, query),
      (error) => this.log({ level: 'error', source: 'http', message: asFault(error).message, error }),
    );
    const url = await server.listen(settings.httpHost, settings.httpPort);
    this.server = server;
    this.awaitInterval(worker, statistics);
    return url;
  }

  async stop(): Promise<void> {
    this.cancelInterval?.();
    await this.server?.close();
    this.server = undefined;
  }

  private keep({ level, source, topic, message }: LogEntry): void {
    this.logs.add(topic, this.clock.nowMs(), { level, source, message: redact(message, this.settings.secrets) });
  }

  private awaitInterval(worker: WorkerView, statistics: IntervalStatistics): void {
    this.cancelInterval = this.clock.after(this.settings.statsIntervalMs, () => {
      this.awaitInterval(worker, statistics);
      this.closeInterval(worker, statistics).catch((error: unknown) => {
        // Looking must never bring the worker down.
        this.log({ level: 'error', source: 'statistics', message: asFault(error).message, error });
      });
    });
  }

  private logInTurns(records: ReturnType<IntervalStatistics['closeInterval']>): void {
    for (const { topic, record } of records.splice(0, LINES_PER_TURN)) {
      this.logger.info({ source: 'statistics', topic, ...record }, 'Interval statistics');
    }
    if (records.length > 0) this.clock.after(0, () => this.logInTurns(records));
  }

  private async closeInterval(worker: WorkerView, statistics: IntervalStatistics): Promise<void> {
    const views = await ownTasksOf(worker);
    this.logInTurns(statistics.closeInterval(views, this.clock.nowMs()));
    const sources = worker.sourceTopics();
    const outputs = views.flatMap((view) => sources.get(view.topic)?.plan.outputs ?? []);
    this.rows.keepOnly(new Set(outputs.map((output) => output.outputTopic)));
  }
}
