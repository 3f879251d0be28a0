import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { FaultyProxy } from './faulty-proxy';
import { checkJava, javaCommand, kafkaClasspath } from './kafka-jars';
import {
  type Credentials,
  makeCredentials,
  scramArguments,
  SECURED_LISTENERS,
  type SecuredListener,
  securedProperties,
} from './kafka-security';
import { endProcess, freePort, isPortFree, isRunning, LOOPBACK, tieToThisProcess } from './processes';
import { until } from './until';

export { kafkaClasspath };

export interface KafkaOptions {
  readonly brokers?: number;
  /** The first broker's. Free ports are chosen for the rest. */
  readonly port?: number;
  readonly properties?: Readonly<Record<string, string>>;
  /** Adds the standard authorizer and the listeners of `securedBootstrap`. `bootstrap` stays open and may do anything. */
  readonly secured?: boolean;
  /** Adds a listener for each broker that is reached through a proxy. See `proxiedBootstrap`. */
  readonly proxied?: boolean;
  /** Instead of the flags for a quick start in a small heap. */
  readonly jvmFlags?: readonly string[];
}

const QUICK_JVM = ['-Xms128m', '-Xmx512m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-XX:-UsePerfData'];
const LOG_FLAGS = [
  'showDateTime=true',
  'dateTimeFormat=HH:mm:ss.SSS',
  'defaultLogLevel=warn',
  'log.kafka.server.KafkaRaftServer=info',
  'log.kafka.authorizer.logger=info',
].map((flag) => `-Dorg.slf4j.simpleLogger.${flag}`);
const START_TIMEOUT_MS = 180_000;

interface Broker {
  /** By listener name. */
  readonly ports: Record<string, number>;
  process?: ChildProcess;
  proxy?: FaultyProxy;
}

/** Real Apache Kafka in KRaft mode, on loopback, with throwaway data. Broker `i` has the node id `i`, from 0. */
export class KafkaServers {
  private readonly folder = mkdtempSync(join(tmpdir(), 'kafkaaggregator-kafka-'));
  private madeCredentials: Credentials | undefined;

  private constructor(
    private readonly brokers: readonly Broker[],
    private readonly options: KafkaOptions,
  ) {}

  static async start(options: KafkaOptions = {}): Promise<KafkaServers> {
    checkJava();
    kafkaClasspath();
    if (options.port !== undefined && !(await isPortFree(options.port))) {
      throw new Error(`Port ${options.port} is taken. Stop what listens there, or choose another port.`);
    }
    const listeners = ['PLAINTEXT', 'CONTROLLER', ...(options.secured ? Object.keys(SECURED_LISTENERS) : [])];
    const brokers = Array.from({ length: options.brokers ?? 1 }, (): Broker => ({ ports: {} }));
    for (const { ports } of brokers) for (const listener of listeners) ports[listener] = await freePort();
    for (const broker of options.proxied ? brokers : []) {
      broker.proxy = await FaultyProxy.start((broker.ports.PROXIED = await freePort()));
    }
    if (options.port !== undefined) brokers[0].ports.PLAINTEXT = options.port;

    const servers = new KafkaServers(brokers, options);
    try {
      if (options.secured) servers.madeCredentials = makeCredentials(servers.folder);
      // Kafka's tools would read an id that starts with a hyphen as a flag.
      const clusterId = Buffer.concat([Buffer.of(1), randomBytes(15)]).toString('base64url');
      await Promise.all(brokers.map((_, index) => servers.format(index, clusterId)));
      await Promise.all(brokers.map((_, index) => servers.startBroker(index)));
    } catch (error) {
      await servers.stop();
      throw error;
    }
    return servers;
  }

  /** `host:port`, comma-separated. */
  get bootstrap(): string {
    return this.addresses('PLAINTEXT');
  }

  get proxies(): FaultyProxy[] {
    return this.brokers.flatMap(({ proxy }) => proxy ?? []);
  }

  /** Clients that start here reach every broker through its proxy. */
  get proxiedBootstrap(): string {
    return this.proxies.map(({ port }) => `${LOOPBACK}:${port}`).join();
  }

  get credentials(): Credentials {
    if (!this.madeCredentials) throw new Error('Start the cluster with secured: true.');
    return this.madeCredentials;
  }

  securedBootstrap(listener: SecuredListener): string {
    if (!this.options.secured) throw new Error('Start the cluster with secured: true.');
    return this.addresses(listener);
  }

  kafkaClasspath(): string {
    return kafkaClasspath();
  }

  isUp(index: number): boolean {
    const child = this.brokers[index].process;
    return child !== undefined && isRunning(child);
  }

  /** Warnings, errors and refusals by the authorizer, since the broker last started. */
  logOf(index: number): string {
    return readFileSync(this.fileOf(index, 'log'), 'utf8');
  }

  /** Resolves once the broker serves clients. It keeps its ports and its data. */
  async startBroker(index: number): Promise<void> {
    if (this.isUp(index)) return;
    const log = openSync(this.fileOf(index, 'log'), 'w');
    const child = spawn(javaCommand(), [...this.jvmArguments(), 'kafka.Kafka', this.fileOf(index, 'properties')], {
      stdio: ['ignore', log, log],
      detached: true,
    });
    closeSync(log);
    tieToThisProcess(child, this.folder);
    this.brokers[index].process = child;
    const logTail = (): string => this.logOf(index).slice(-3000);
    const hasStarted = (): boolean => {
      if (!isRunning(child)) throw new Error(`Kafka broker ${index} exited while starting:\n${logTail()}`);
      return this.logOf(index).includes('Kafka Server started');
    };
    await until(hasStarted, () => `Kafka broker ${index} to start:\n${logTail()}`, START_TIMEOUT_MS);
  }

  /** SIGTERM is a controlled shutdown, which hands the broker's partitions over first. */
  async stopBroker(index: number, signal: 'SIGTERM' | 'SIGKILL' = 'SIGTERM'): Promise<void> {
    const child = this.brokers[index].process;
    if (child) await endProcess(child, signal);
  }

  async stop(): Promise<void> {
    await Promise.all(this.brokers.map((_, index) => this.stopBroker(index, 'SIGKILL')));
    for (const proxy of this.proxies) proxy.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }

  private addresses(listener: string): string {
    return this.brokers.map(({ ports }) => `${LOOPBACK}:${ports[listener]}`).join();
  }

  private fileOf(index: number, extension: string): string {
    return join(this.folder, `broker-${index}.${extension}`);
  }

  private jvmArguments(): string[] {
    return [...(this.options.jvmFlags ?? QUICK_JVM), ...LOG_FLAGS, '-cp', kafkaClasspath()];
  }

  private async format(index: number, clusterId: string): Promise<void> {
    const file = this.fileOf(index, 'properties');
    const lines = Object.entries(this.propertiesOf(index)).map(([key, value]) => `${key}=${value}\n`);
    writeFileSync(file, lines.join(''));
    const users = this.madeCredentials ? scramArguments(this.madeCredentials) : [];
    const tool = ['kafka.tools.StorageTool', 'format', '--cluster-id', clusterId, '--config', file, ...users];
    await promisify(execFile)(javaCommand(), [...this.jvmArguments(), ...tool]);
  }

  private propertiesOf(index: number): Record<string, string | number | boolean> {
    const listeners = Object.entries(this.brokers[index].ports).map(([name, port]) => `${name}://${LOOPBACK}:${port}`);
    const protocols = { PLAINTEXT: 'PLAINTEXT', CONTROLLER: 'PLAINTEXT', PROXIED: 'PLAINTEXT', ...SECURED_LISTENERS };
    const { proxy, ports: own } = this.brokers[index];
    const advertised = proxy && `PLAINTEXT://${LOOPBACK}:${own.PLAINTEXT},PROXIED://${LOOPBACK}:${proxy.port}`;
    const voters = this.brokers.map(({ ports }, id) => `${id}@${LOOPBACK}:${ports.CONTROLLER}`);
    const replicas = Math.min(3, this.brokers.length);
    const inSyncReplicas = Math.max(1, replicas - 1);
    // What a client can tell apart, such as retention, limits and the creation of topics, keeps Kafka's defaults.
    // The rest only makes a small cluster, or a quick one.
    return {
      'process.roles': 'broker,controller',
      'node.id': index,
      'controller.quorum.voters': voters.join(),
      'controller.listener.names': 'CONTROLLER',
      'inter.broker.listener.name': 'PLAINTEXT',
      listeners: listeners.join(),
      ...(advertised && { 'advertised.listeners': advertised }),
      'listener.security.protocol.map': Object.entries(protocols)
        .map((pair) => pair.join(':'))
        .join(),
      'log.dirs': this.fileOf(index, 'data'),
      'default.replication.factor': replicas,
      'min.insync.replicas': inSyncReplicas,
      'offsets.topic.num.partitions': replicas,
      'offsets.topic.replication.factor': replicas,
      'transaction.state.log.num.partitions': replicas,
      'transaction.state.log.replication.factor': replicas,
      'transaction.state.log.min.isr': inSyncReplicas,
      'group.initial.rebalance.delay.ms': 0,
      'group.min.session.timeout.ms': 1000,
      // A killed broker can come back, and its partitions find new leaders, only when its session has run out.
      'broker.heartbeat.interval.ms': 500,
      'broker.session.timeout.ms': 6000,
      'log.cleaner.backoff.ms': 1000,
      'log.cleaner.dedupe.buffer.size': 8 << 20,
      'log.index.size.max.bytes': 1 << 20,
      'num.network.threads': 2,
      'num.io.threads': 4,
      ...(this.madeCredentials && securedProperties(this.folder, this.madeCredentials)),
      ...this.options.properties,
    };
  }
}
