import { randomBytes } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { EmbeddedRegistry } from '../../src/example/embedded-registry';
import { freePort } from '../../test/support/processes';
import type { Brokers } from '../broker';
import type { Engine, Job, Tuning } from '../engines/engine';
import { EngineProcess } from '../engines/engine-process';
import type { Options } from '../options';
import { loadBacklog } from '../traffic/backlog';
import { BrokerClient } from '../traffic/broker-client';
import { LiveFeed } from '../traffic/live-feed';
import { warmPageCache } from '../traffic/page-cache';
import { PAYLOADS } from '../traffic/payloads';
import { type Source, sourceOf } from '../traffic/source';
import { isFleet, scaled, type Shape, type Workload } from '../workloads';
import { type CheckedRows, readRows } from './read-rows';
import { outputFieldsOf } from './reference';
import { Sampler } from './sampler';

/** An engine at work on a workload. */
export interface Performance {
  readonly job: Job;
  readonly process: EngineProcess;
  readonly sampler: Sampler;
  readonly brokerPids: readonly number[];
  readonly feed: LiveFeed | undefined;
  /** How long the broker took for each partition of live source topics, with no engine running. */
  readonly creationMs: number;
  /** Stops the engine and the traffic, then checks the rows. */
  finish(): Promise<CheckedRows>;
}

type Choices = Tuning & Pick<Job, 'workerEnv'>;

/** The broker, the registries and the source topics, which all runs share. */
export class Stage {
  private readonly backlogs = new Map<Shape, Source>();
  private creationMs = NaN;
  private readonly schemaIds: Readonly<Record<string, number>>;

  private constructor(
    private readonly brokers: Brokers,
    private readonly client: BrokerClient,
    private readonly outputClient: BrokerClient,
    private readonly sourceRegistry: EmbeddedRegistry,
    private readonly internalRegistry: EmbeddedRegistry,
    readonly options: Options,
  ) {
    this.schemaIds = Object.fromEntries(
      Object.entries(PAYLOADS).map(([name, { schema }]) => [
        name,
        schema ? sourceRegistry.register(undefined, schema.text, { schemaType: schema.type }) : 0,
      ]),
    );
  }

  /** The first broker gets the sources, and the last the outputs. */
  static async open(brokers: Brokers, options: Options): Promise<Stage> {
    const last = brokers.addresses.length - 1;
    const client = await BrokerClient.connect(brokers.addresses[0]);
    const outputClient = await BrokerClient.connect(brokers.addresses[last], last);
    const registries = [await EmbeddedRegistry.start(), await EmbeddedRegistry.start()] as const;
    return new Stage(brokers, client, outputClient, ...registries, options);
  }

  /** Starts the engine and lends it to `use`. Afterwards the engine is stopped and its topics are gone. */
  async perform<Result>(
    engine: Engine,
    workload: Workload,
    choices: Choices,
    use: (performance: Performance) => Promise<Result>,
  ): Promise<Result> {
    const id = `run${randomBytes(3).toString('hex')}`;
    let process: EngineProcess | undefined;
    let feed: LiveFeed | undefined;
    const stop = async (): Promise<void> => {
      await process?.stop();
      await feed?.stop();
    };
    try {
      const prepared = await this.jobOf(id, engine, workload, choices);
      const isLive = workload.shape.backlog === undefined;
      const startMs = isLive ? Math.ceil(Date.now() / workload.windowMs) * workload.windowMs : prepared.source.startMs;
      const job = { ...prepared, source: { ...prepared.source, startMs } };
      if (isLive) feed = new LiveFeed(job.broker, job.source, workload.windowMs);
      else warmPageCache(this.brokers.pids, job.source.prefix);
      process = new EngineProcess(engine, job);
      const brokerPids = this.brokers.pids;
      const sampler = new Sampler(this.outputClient, job, process, brokerPids);
      const finish = async (): Promise<CheckedRows> => {
        await stop();
        // A worker recovers from an error by itself, so right rows don't show that there was none.
        // A long wait for the schemas and outputs of thousands of topics is in the time to every topic's first row.
        const errors = (process?.log() ?? '').matchAll(/"level":"error".*"msg":"(.*)"/g);
        const error = [...errors].find(([line]) => !isFleet(workload) || !line.includes('"code":"waiting"'))?.[1];
        if (error !== undefined) throw new Error(`it logged an error: ${error}`);
        return readRows(engine, job, sampler.samples, (schemaId) => this.internalRegistry.schemaText(schemaId));
      };
      return await use({ job, process, sampler, brokerPids, feed, finish, creationMs: this.creationMs });
    } finally {
      await stop();
      // A fleet's brokers are thrown away, which is much quicker.
      if (!isFleet(workload)) await this.client.deleteTopicsWith(id);
    }
  }

  /** Frees the disk of the backlogs that no later run needs. */
  async keepOnly(shapes: readonly Shape[]): Promise<void> {
    for (const [shape, { prefix }] of this.backlogs) {
      if (shapes.includes(shape)) continue;
      this.backlogs.delete(shape);
      await this.client.deleteTopicsWith(prefix);
    }
  }

  async close(): Promise<void> {
    await Promise.all([
      this.client.close(),
      this.outputClient.close(),
      this.sourceRegistry.stop(),
      this.internalRegistry.stop(),
    ]);
  }

  private async jobOf(id: string, engine: Engine, workload: Workload, choices: Choices): Promise<Job> {
    const source = await this.sourceFor(workload.shape, id);
    const outputs = engine.kind === 'loop' ? [] : source.topics.map((topic) => `${topic}-${id}`);
    const outputPartitions = source.shape.groups > 1 ? source.shape.partitions : 1;
    if (!workload.createsOutputs) await this.outputClient.createTopics(outputs, outputPartitions);
    const folder = join(this.options.folder, `${workload.name}-${engine.name}-${id}`);
    mkdirSync(folder, { recursive: true });
    const outputSchema = JSON.stringify({ type: 'record', name: 'Row', fields: outputFieldsOf(workload) });
    const { commitIntervalMs, java, workerEnv } = choices;
    const { nodeFlags, peerThreads } = this.options;
    return {
      ...{ id, workload, source, outputs, outputPartitions, folder, commitIntervalMs, java, nodeFlags, peerThreads },
      broker: this.brokers.addresses[0],
      sourceRegistryUrl: this.sourceRegistry.url,
      internalRegistryUrl: this.internalRegistry.url,
      outputSchemaId: this.internalRegistry.register(undefined, outputSchema),
      httpPort: await freePort(),
      workerEnv: { ...workerEnv, ...this.options.workerEnv },
    };
  }

  private async sourceFor(unscaled: Shape, id: string): Promise<Source> {
    const shape = scaled(unscaled, this.options.scale);
    const schemaId = this.schemaIds[shape.payload];
    if (shape.backlog !== undefined) {
      const source = this.backlogs.get(unscaled) ?? (await loadBacklog(this.client, shape, schemaId));
      this.backlogs.set(unscaled, source);
      return source;
    }
    const source = sourceOf(shape, `${shape.name}-${id}`, schemaId, 0);
    const startMs = Date.now();
    await this.client.createTopics(source.topics, shape.partitions);
    this.creationMs = (Date.now() - startMs) / (shape.topics * shape.partitions);
    return source;
  }
}
