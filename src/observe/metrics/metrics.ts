import { performance } from 'node:perf_hooks';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { WorkerView } from '../../pipeline/status/views';
import type { WorkerSummary } from '../../services/status/api';
import { PREFIX, topicMetricsBytes } from './topic-metrics';

const LATENCY_BUCKETS_SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30];

// The `active` gauges end in _total, which Prometheus keeps for counters. The lag percentiles are only as fine as
// their timer, and a fine one keeps an idle worker awake.
const UNWANTED_DEFAULTS = /nodejs_(active_|eventloop_lag_|heap_space_)/;

let processRegistry: Registry | undefined;

/** Once a process, since the library's observers can't be stopped. */
function processMetrics(): Registry {
  if (processRegistry) return processRegistry;
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, prefix: PREFIX, eventLoopMonitoringPrecision: 60_000 });
  for (const { name } of registry.getMetricsAsArray()) {
    if (UNWANTED_DEFAULTS.test(name)) registry.removeSingleMetric(name);
  }
  new Counter({
    name: `${PREFIX}nodejs_eventloop_busy_seconds_total`,
    help: 'Time that the event loop was at work. A rate near 1 means that the worker is at its limit.',
    registers: [registry],
    collect(): void {
      this.reset();
      this.inc(Math.max(0, performance.eventLoopUtilization().active / 1000));
    },
  });
  return (processRegistry = registry);
}

export class Metrics {
  private readonly registry = new Registry();
  private readonly process = processMetrics();

  readonly commitSeconds = new Histogram({
    name: `${PREFIX}commit_duration_seconds`,
    help: 'Time to commit rows and checkpoints, by outcome.',
    labelNames: ['outcome'],
    buckets: LATENCY_BUCKETS_SECONDS,
    registers: [this.registry],
  });

  readonly registrySeconds = new Histogram({
    name: `${PREFIX}registry_request_duration_seconds`,
    help: 'Time of a request to a schema registry, by registry and outcome.',
    labelNames: ['registry', 'outcome'],
    buckets: LATENCY_BUCKETS_SECONDS,
    registers: [this.registry],
  });

  readonly rebalances = new Counter({
    name: `${PREFIX}rebalances_total`,
    help: 'Times that shards were assigned, revoked or lost.',
    labelNames: ['kind'],
    registers: [this.registry],
  });

  private readonly ready = this.gauge(
    'ready',
    '1 while the worker reaches Kafka, is in the group and is not stopping.',
  );
  private readonly problems = this.gauge('worker_problems', 'Problems of the worker as a whole.');
  private readonly shardsOwned = this.gauge('shards_owned', 'Shards that this worker owns.');
  private readonly sourceTopics = this.gauge('source_topics', 'Source topics of the group, whoever owns them.');
  private readonly reloadSuccess = this.gauge(
    'config_reload_success',
    '0 while the config file is refused, and older rules are in force.',
  );
  private readonly restartNeeded = this.gauge(
    'config_restart_needed',
    'Settings that have changed in the config file, and need a restart.',
  );

  constructor(maxBufferBytes: number) {
    this.gauge('buffer_limit_bytes', 'The setting max_buffer_mb.').set(maxBufferBytes);
    for (const outcome of ['committed', 'aborted', 'refused', 'lost']) this.commitSeconds.zero({ outcome });
    for (const registry of ['source', 'internal']) {
      for (const outcome of ['ok', 'error']) this.registrySeconds.zero({ registry, outcome });
    }
    for (const kind of ['assigned', 'revoked', 'lost']) this.rebalances.inc({ kind }, 0);
  }

  get contentType(): string {
    return this.registry.contentType;
  }

  async scrape(worker: WorkerView, { ready, problems }: WorkerSummary, nowMs: number): Promise<Buffer> {
    this.ready.set(Number(ready));
    this.problems.set(problems.length);
    this.shardsOwned.set(worker.shardsOwned);
    this.sourceTopics.set(worker.sourceTopics().size);
    this.reloadSuccess.set(Number(!worker.lastReload?.errors.length));
    this.restartNeeded.set(worker.lastReload?.restartNeeded.length ?? 0);
    const ofTopics = await topicMetricsBytes(worker, nowMs);
    const others = ['', await this.registry.metrics(), await this.process.metrics()].join('\n');
    return Buffer.concat([...ofTopics, Buffer.from(others)]);
  }

  private gauge(name: string, help: string): Gauge {
    return new Gauge({ name: PREFIX + name, help, registers: [this.registry] });
  }
}
