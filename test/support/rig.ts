import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Message, ProducerGlobalConfig } from '@confluentinc/kafka-javascript';
import { Type } from 'avsc';
import { EmbeddedRegistry } from '../../src/example/embedded-registry';
import { shardOf } from '../../src/storage/names';
import {
  compareRows,
  describeComparison,
  expectedRows,
  isFlawless,
  type Row,
  watermarkMs,
  type Windowing,
} from './expected-rows';
import { KafkaClient, TestProducer } from './kafka-client';
import { freePort } from './processes';
import { type Environment, ProductProcess } from './product-process';
import { Feed, schemaOfDoubles, SourceTopic } from './source-topic';
import { until } from './until';

export { until };

const HOUR_MS = 3_600_000;
const WINDOW_EXPIRES_MS = 1000;

export interface RigOptions {
  /** The shared broker by default. */
  readonly bootstrap?: string;
  /** For every command of the rig. */
  readonly environment?: Environment;
}

export interface TopicOptions {
  readonly partitions?: number;
  readonly fields?: readonly string[];
  readonly config?: Record<string, string>;
}

export interface RowOptions extends Windowing {
  readonly output?: string;
}

/**
 * Topics, registries and a consumer group of a test's own, and the built command pointed at them. `idle_timeout` is
 * ten minutes unless a test sets it, so that only records close windows, and a slow machine can't make a record late.
 */
export class Rig {
  readonly prefix = `t${randomBytes(5).toString('hex')}`;
  readonly groupId = `${this.prefix}-group`;
  /** A whole hour, at least two hours ago. */
  readonly originMs = (Math.floor(Date.now() / HOUR_MS) - 2) * HOUR_MS;
  readonly processes: ProductProcess[] = [];
  private readonly folder = mkdtempSync(join(tmpdir(), 'kafkaaggregator-rig-'));
  private readonly cleanUps: (() => unknown)[] = [];
  private readonly expectations = new Map<string, Row[]>();
  private readonly rowTypes = new Map<number, Type>();

  private constructor(
    readonly kafka: KafkaClient,
    readonly producer: TestProducer,
    readonly sourceRegistry: EmbeddedRegistry,
    readonly internalRegistry: EmbeddedRegistry,
    private sharedEnvironment: Environment,
  ) {}

  static async start({ bootstrap = process.env.TEST_KAFKA, environment = {} }: RigOptions = {}): Promise<Rig> {
    if (!bootstrap) throw new Error("TEST_KAFKA is not set. The integration project's global set-up sets it.");
    const producer = await TestProducer.connect(bootstrap);
    const [source, internal] = await Promise.all([EmbeddedRegistry.start(), EmbeddedRegistry.start()]);
    return new Rig(new KafkaClient(bootstrap), producer, source, internal, environment);
  }

  /** For every command from now on. */
  configure(environment: Environment): void {
    this.sharedEnvironment = { ...this.sharedEnvironment, ...environment };
  }

  environment(overrides: Environment = {}): Environment {
    return {
      KAFKA_BROKER_URL: this.kafka.bootstrap,
      SCHEMA_REGISTRY_URL: this.sourceRegistry.url,
      INTERNAL_SCHEMA_REGISTRY_URL: this.internalRegistry.url,
      TOPIC_REGEX: `^${this.prefix}-in-`,
      GROUP_ID: this.groupId,
      SHARDS: 4,
      TOPIC_PARTITIONS: 2,
      DISCOVERY_INTERVAL: 1,
      IDLE_TIMEOUT: 600,
      SESSION_TIMEOUT: 6,
      ...this.sharedEnvironment,
      ...overrides,
    };
  }

  /** Creates `<prefix>-in-<name>`, which the workers' regex matches, and registers its schema. */
  async topic(name: string, { partitions = 3, fields = ['x', 'y'], config }: TopicOptions = {}): Promise<SourceTopic> {
    const topic = `${this.prefix}-in-${name}`;
    await this.kafka.createTopic(topic, partitions, config);
    const schemaId = this.sourceRegistry.register(`${topic}-value`, schemaOfDoubles(fields));
    const spec = { name: topic, partitionCount: partitions, fields, schemaId, originMs: this.originMs, seed: name };
    return new SourceTopic(spec, this.producer);
  }

  async newProducer(config: ProducerGlobalConfig = {}): Promise<TestProducer> {
    const producer = await TestProducer.connect(this.kafka.bootstrap, config);
    this.defer(() => producer.close());
    return producer;
  }

  /** Enough topics for every shard to have one, and so every worker. */
  async topicPerShard(options?: TopicOptions): Promise<SourceTopic[]> {
    const shards = Number(this.environment().SHARDS);
    const names: string[] = [];
    for (let index = 0; Object.keys(names).length < shards; index++) {
      names[shardOf(`${this.prefix}-in-t${index}`, 0, shards)] ??= `t${index}`;
    }
    return Promise.all(names.map((name) => this.topic(name, options)));
  }

  feed(sources: readonly SourceTopic[], fromSeconds = 0): Feed {
    const feed = new Feed(sources, fromSeconds);
    this.defer(() => feed.stop());
    return feed;
  }

  /** Runs when the rig stops, also after a failure. */
  defer(cleanUp: () => unknown): void {
    this.cleanUps.push(cleanUp);
  }

  file(name: string, text: string): string {
    writeFileSync(join(this.folder, name), text);
    return join(this.folder, name);
  }

  /** Starts any command, once what was sent so far is stored. */
  async launch(words: readonly string[], environment: Environment = {}): Promise<ProductProcess> {
    await this.producer.flush();
    const started = new ProductProcess(words, this.environment({ HTTP_PORT: await freePort(), ...environment }));
    this.processes.push(started);
    return started;
  }

  worker(environment: Environment = {}): Promise<ProductProcess> {
    return this.launch(['worker'], environment);
  }

  /** Runs a command to its end. */
  async command(
    words: readonly string[],
    environment: Environment = {},
  ): Promise<{ code: number | string; stdout: string; stderr: string }> {
    const child = await this.launch(words, environment);
    await until(() => !child.isRunning, `${words[0]} to end`);
    return { code: await child.exited, stdout: child.stdout, stderr: child.stderr };
  }

  async untilMembers(count: number): Promise<void> {
    const shards = Number(this.environment().SHARDS);
    const isSettled = async (): Promise<boolean> => {
      this.checkWorkers();
      const workers = this.processes.filter((child) => child.words[0] === 'worker' && child.isRunning);
      const shares = await Promise.all(workers.map(async (child) => (await child.metric('shards_owned')) ?? NaN));
      const total = shares.reduce((sum, share) => sum + share, 0);
      return shares.length === count && total === shards && Math.max(...shares) - Math.min(...shares) <= 1;
    };
    await until(isSettled, `${count} workers to share the shards`);
  }

  decodeRow({ value }: Message): Row {
    const schemaId = value?.[0] === 0 ? value.readInt32BE(1) : -1;
    const schemaText = this.internalRegistry.schemaText(schemaId);
    if (!value || schemaText === undefined) throw new Error('A row is not framed with an id of the internal registry.');
    const type = this.rowTypes.get(schemaId) ?? Type.forSchema(JSON.parse(schemaText));
    this.rowTypes.set(schemaId, type);
    return { ...(type.fromBuffer(value.subarray(5)) as Row) };
  }

  /** The committed rows so far. */
  async rows(topic: string): Promise<Row[]> {
    return (await this.kafka.messages(topic)).map((message) => this.decodeRow(message));
  }

  /** Waits for the rows of the windows that the records sent so far close. They must be right, and the only ones. */
  expectClosedRows(source: SourceTopic, options: RowOptions = {}): Promise<void> {
    const closedThroughMs = watermarkMs(source.samples, source.partitionCount) - WINDOW_EXPIRES_MS;
    return this.expectAllRows(source, { closedThroughMs, ...options });
  }

  /** The same with the last windows too, which only a short IDLE_TIMEOUT closes. */
  async expectAllRows(source: SourceTopic, options: RowOptions = {}): Promise<void> {
    const output = options.output ?? source.output;
    const expected = expectedRows(source.samples, options);
    if (expected.length === 0) throw new Error(`The test expects no row of ${output}, and so would check nothing.`);
    this.expectations.set(output, expected);
    await this.producer.flush();
    let state = '';
    const isComplete = async (): Promise<boolean> => {
      this.checkWorkers();
      const comparison = compareRows(await this.rows(output), expected);
      state = describeComparison(comparison);
      if (comparison.repeated.length + comparison.wrong.length > 0) throw new Error(`Rows of ${output}: ${state}`);
      return comparison.missing.length === 0;
    };
    await until(isComplete, () => `the rows of ${output}: ${state}`);
  }

  /** For a test that has rows written again on purpose. */
  forgetRows(output: string): void {
    this.expectations.delete(output);
  }

  /** Waits until each topic has a row for a window that starts at `seconds` or later. */
  async untilRowsFrom(sources: readonly SourceTopic[], seconds: number): Promise<void> {
    for (const source of sources) {
      const hasRow = async (): Promise<boolean> => {
        this.checkWorkers();
        const messages = await this.kafka.messages(source.output);
        return messages.some(({ timestamp = 0 }) => timestamp >= source.timeMsOf(seconds));
      };
      await until(hasRow, `a row of ${source.output} from second ${seconds}`);
    }
  }

  /** Throws if a worker has ended by itself. */
  checkWorkers(): void {
    const crashed = this.processes.find((child) => child.words[0] === 'worker' && !child.isRunning && !child.wasEnded);
    if (crashed) throw new Error(`The worker with pid ${crashed.pid} ended by itself (${crashed.ending}).`);
  }

  /** Stops the workers gracefully, and checks that no row has come since each output was last found right. */
  async finish(): Promise<void> {
    this.checkWorkers();
    await Promise.all(this.processes.filter((child) => child.isRunning).map((child) => child.stop()));
    for (const [output, expected] of this.expectations) {
      const comparison = compareRows(await this.rows(output), expected);
      if (!isFlawless(comparison)) throw new Error(`Rows of ${output} at the end: ${describeComparison(comparison)}`);
    }
  }

  /** The last lines that each process printed, shortened. */
  transcript(): string {
    return this.processes
      .map((child) => `--- ${child.words.join(' ')} (pid ${child.pid})\n${child.digest()}`)
      .join('\n');
  }

  async stop(): Promise<void> {
    await Promise.all(this.processes.map((child) => child.kill()));
    for (const cleanUp of this.cleanUps.reverse()) await cleanUp();
    await this.producer.close();
    await Promise.all([this.kafka.close(), this.sourceRegistry.stop(), this.internalRegistry.stop()]);
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** A test body with a rig of its own. A failure shows what the processes printed. */
export function withRig(body: (rig: Rig) => Promise<void>, options?: () => RigOptions): () => Promise<void> {
  return async () => {
    const rig = await Rig.start(options?.());
    try {
      await body(rig);
      await rig.finish();
    } catch (error) {
      const { message, stack = '' } = error as Error;
      const failure = new Error(`${message}\n${rig.transcript()}`);
      failure.stack = `${failure.message}\n${stack.slice(stack.indexOf('\n    at ') + 1)}`;
      throw failure;
    } finally {
      await rig.stop();
    }
  };
}
