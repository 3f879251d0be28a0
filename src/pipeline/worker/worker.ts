import { asFault, Fault } from '../../core/fault';
import type { Notice } from '../../core/notices/notice';
import type { PlanChanges } from '../../plan/plan-changes';
import { retry, retryWhile } from '../../ports/retry';
import { CheckpointFeed } from '../../storage/checkpoints/checkpoint-feed';
import { newCheckpointTopic } from '../../storage/checkpoints/checkpoint-topic';
import { type StoredState, shardsChanged } from '../../storage/checkpoints/checkpoint-table';
import { Claims } from './claims';
import type { Bounds, Ports, WorkerContext } from '../context';
import { noCounts } from '../status/counts';
import { findDeletedSources } from './deleted-sources';
import type { TaskSupervisor } from '../shard/task-supervisor';
import { LIMITS, type Limits } from '../limits';
import { SnapshotStore } from '../snapshots/snapshot-store';
import { Pacer } from './pacer';
import { MemoryBudget } from './memory-budget';
import type { OwnRules } from '../notices/members';
import { NoticeWatch } from '../notices/notice-watch';
import { sleep, within } from '../../ports/clock';
import type { HeapGuard } from '../../ports/heap-guard';
import type { Membership, ShardListener } from '../../ports/membership';
import type { Reader } from '../../ports/reader';
import { ProblemLog } from './problem-log';
import { ShardSet } from './shard-set';
import { batchedOffsets, type FindStart } from '../restore/start-offsets';
import { TopicCatalog, type CatalogEntry, type PlanTopics } from './topic-catalog';
import type { Counts, ReloadState, TaskView, WorkerView } from '../status/views';

const LONGEST_TICK_MS = 200;
const BACKOFF = { firstMs: 200, longestMs: 3000 };
const CLOSING_LIMIT_MS = 6000;
const NOTHING_STORED: StoredState = { topics: () => [], tasksOf: () => [] };

export interface WorkerPorts extends Ports {
  readonly membership: Membership;
  readonly openReader: () => Promise<Reader>;
  readonly guardHeap: HeapGuard;
}

/** What a reload replaces. */
export interface RuleOptions {
  readonly plan: PlanTopics;
  /** What to say while no topic matches. */
  readonly noMatchMessage: string;
  /** Absent in a backfill, which is in no consumer group. */
  readonly ownRules?: OwnRules;
}

export interface WorkerOptions extends RuleOptions {
  readonly name: string;
  readonly checkpointTopic: string;
  readonly snapshotTopic: string;
  readonly keyPrefix: string;
  /** For the checkpoint topic, if it has to be created. */
  readonly shardCount: number;
  readonly discoveryIntervalMs: number;
  readonly commitIntervalMs: number;
  readonly sessionTimeoutMs: number;
  readonly maxBufferBytes: number;
  readonly findStart: FindStart;
  readonly bounds?: Bounds;
  readonly limits?: Partial<Limits>;
}

/** The loop: connects, follows the cluster's topics, and runs the shards that the consumer group hands it. */
export class Worker implements WorkerView {
  lastTickMs: number;
  lastReload: ReloadState | undefined = undefined;
  private readonly catalog: TopicCatalog;
  private readonly problemLog: ProblemLog;
  private readonly counts = new Map<string, Counts>();
  private reader: Reader | undefined = undefined;
  private feed: CheckpointFeed | undefined = undefined;
  private shards: ShardSet | undefined = undefined;
  private context: WorkerContext | undefined = undefined;
  private topicsInUse = new Set<string>();
  private hasJoined = false;
  private isStopping = false;
  private cancelTick: () => void = () => undefined;
  private end: (fault?: Fault) => void = () => undefined;

  constructor(
    private options: WorkerOptions,
    private readonly ports: WorkerPorts,
  ) {
    this.lastTickMs = ports.clock.nowMs();
    this.catalog = new TopicCatalog(ports.cluster, ports.clock, options.plan, (topic) => this.topicsInUse.has(topic));
    this.problemLog = new ProblemLog(ports.clock, ports.observer.log);
  }

  get name(): string {
    return this.options.name;
  }

  get isReady(): boolean {
    return this.hasJoined && !this.isStopping && !this.problemLog.has('broker');
  }

  get problems(): string[] {
    return this.problemLog.messages;
  }

  get shardsOwned(): number {
    return this.shards?.ids.length ?? 0;
  }

  get maxBatchSize(): number {
    return this.reader?.maxBatchSize ?? 0;
  }

  get stored(): StoredState {
    return this.feed?.table ?? NOTHING_STORED;
  }

  sourceTopics(): ReadonlyMap<string, CatalogEntry> {
    return this.catalog.entries;
  }

  noticesOf(topic: string): Notice[] {
    return this.context?.notices.sharedOf(topic) ?? [];
  }

  ownTasks(): Iterable<TaskView> {
    return this.shards?.views() ?? [];
  }

  totals(): ReadonlyMap<string, Readonly<Counts>> {
    return this.counts;
  }

  supervisors(): TaskSupervisor[] {
    return this.shards?.supervisors() ?? [];
  }

  /** Resolves after `stop`. It rejects only for a fault that waiting can't cure. */
  async run(): Promise<void> {
    const ended = new Promise<Fault | undefined>((resolve) => (this.end = resolve));
    if (this.isStopping) return;
    this.tick();
    this.connect()
      .then(() => this.discover())
      .catch((error: unknown) => this.end(asFault(error)));
    const fault = await ended;
    this.isStopping = true;
    const { shards } = this;
    const { clock, membership } = this.ports;
    if (this.context?.bounds) await within(clock, CLOSING_LIMIT_MS, this.context.notices.finish());
    await shards?.giveUp(shards.ids, fault ? 'failure' : 'shutdown');
    this.cancelTick();
    this.feed?.close();
    await within(clock, CLOSING_LIMIT_MS, Promise.all([membership.leave(), shards?.closed(), this.reader?.close()]));
    if (fault) throw fault;
  }

  stop(): void {
    this.isStopping = true;
    this.end();
  }

  changesUnder(plan: PlanTopics): PlanChanges {
    return this.catalog.changesUnder(plan);
  }

  /** Goes on under other rules. The topics whose plan has changed commit, and start again from their checkpoints. */
  useRules(rules: RuleOptions): void {
    this.options = { ...this.options, ...rules };
    this.catalog.replan(rules.plan);
    if (rules.ownRules) this.context?.notices.members?.onReload(rules.ownRules);
    // Discovery reports an unreachable broker, and tries again.
    this.catalog.refresh().then(
      () => this.onDiscovery(),
      () => undefined,
    );
  }

  private tick(): void {
    const { clock } = this.ports;
    this.cancelTick();
    this.cancelTick = clock.after(Math.min(this.options.commitIntervalMs, LONGEST_TICK_MS), () => this.tick());
    this.lastTickMs = clock.nowMs();
    if (this.isStopping) return;
    this.context?.budget.tick(this.lastTickMs);
    this.shards?.tick(this.lastTickMs);
    if (this.hasJoined) this.context?.pacer.soon(this.context.notices.tick);
  }

  private async connect(): Promise<void> {
    const { options, ports, catalog } = this;
    const { cluster, clock, membership } = ports;
    this.checkRegistries();
    await this.retrying(() => catalog.refresh());
    const shardCount = await this.retrying(() =>
      catalog.ensureTopic(newCheckpointTopic(options.checkpointTopic, options.shardCount)),
    );
    if (shardCount !== options.shardCount) {
      this.log(
        'info',
        `${options.checkpointTopic} has ${shardCount} partitions, so there are that many shards, not ${options.shardCount}.`,
      );
    }
    const reader = (this.reader = await this.retrying(() => ports.openReader()));
    const place = { topic: options.checkpointTopic, shardCount, keyPrefix: options.keyPrefix };
    const feed = (this.feed = new CheckpointFeed(place, cluster, reader, clock));
    await this.retrying(() => feed.catchUp());
    feed.table.checkShardCount();
    this.context = this.contextOf(reader, feed);
    const shards = (this.shards = new ShardSet(membership, this.context));
    await this.retrying(() => membership.join(options.checkpointTopic, this.listenerFor(shards)));
  }

  private contextOf(reader: Reader, feed: CheckpointFeed): WorkerContext {
    const { name, commitIntervalMs, sessionTimeoutMs, bounds, findStart, maxBufferBytes } = this.options;
    const { clock, cluster } = this.ports;
    const { shardCount } = feed.table.place;
    const limits = { ...LIMITS, ...this.options.limits };
    const context = {
      ...this.ports,
      ...{ workerName: name, commitIntervalMs, sessionTimeoutMs, bounds, findStart, reader, feed, limits },
      catalog: this.catalog,
      claims: new Claims(),
      findOffsets: batchedOffsets(cluster, clock),
      budget: new MemoryBudget(maxBufferBytes, limits, (bytes) =>
        this.ports.guardHeap(bytes, this.shards?.taskCount ?? 0),
      ),
      pacer: new Pacer(clock),
      snapshots: new SnapshotStore(this.options.snapshotTopic, shardCount, this.catalog, { clock, cluster, reader }),
      totalsOf: (topic: string): Counts => {
        const counts = this.counts.get(topic) ?? noCounts();
        this.counts.set(topic, counts);
        return counts;
      },
    };
    const { ownRules, discoveryIntervalMs } = this.options;
    const notices = new NoticeWatch(ownRules, discoveryIntervalMs, () => this.supervisors(), context);
    return {
      ...context,
      notices,
      findStart: async (topic): ReturnType<FindStart> => {
        await notices.missingState?.beforeFirstStart(topic);
        return findStart(topic);
      },
    };
  }

  private listenerFor(shards: ShardSet): ShardListener {
    const { observer } = this.ports;
    return {
      onAssigned: (ids): void => {
        this.hasJoined = true;
        this.problemLog.clear('group');
        this.context?.notices.members?.onRebalance();
        if (this.isStopping || ids.length === 0) return;
        observer.onRebalance('assigned');
        this.log('info', `Took over the shards ${ids.join(', ')}.`);
        shards.take(ids);
        shards.wake();
      },
      onRevoked: async (ids, lost): Promise<void> => {
        if (ids.length === 0) return;
        observer.onRebalance(lost ? 'lost' : 'revoked');
        this.log(lost ? 'warn' : 'info', `${lost ? 'Lost' : 'Handing over'} the shards ${ids.join(', ')}.`);
        await shards.giveUp(ids, lost ? 'failure' : 'handover');
      },
      onTrouble: (fault): void => {
        if (this.shardsOwned === 0) this.problemLog.raise('group', fault.message);
      },
    };
  }

  private async discover(): Promise<void> {
    const { catalog } = this;
    this.onDiscovery();
    for (;;) {
      await sleep(this.ports.clock, this.options.discoveryIntervalMs);
      this.topicsInUse = new Set(this.supervisors().map((supervisor) => supervisor.topic));
      await this.retrying(() => catalog.refresh());
      this.onDiscovery();
      for (const topic of this.counts.keys()) if (!catalog.entries.has(topic)) this.counts.delete(topic);
      await this.checkCheckpointTopic();
      await this.writeOffDeletedSources();
    }
  }

  private onDiscovery(): void {
    if (this.catalog.entries.size === 0) this.problemLog.raise('discovery', this.options.noMatchMessage);
    else this.problemLog.clear('discovery');
    this.shards?.wake();
  }

  private async writeOffDeletedSources(): Promise<void> {
    const { context, options } = this;
    const missingState = context?.notices.missingState;
    if (!context || !missingState) return;
    for (const source of await this.retrying(() => findDeletedSources(options.plan, context))) {
      if (this.shards?.writeOff(source)) missingState.onSourceDeleted(source.plan, source.pendingCount);
    }
  }

  private async checkCheckpointTopic(): Promise<void> {
    const topic = this.options.checkpointTopic;
    const shardCount = this.feed?.table.place.shardCount ?? 0;
    if (this.catalog.partitionCountOf(topic) === shardCount) return;
    const found = (await this.retrying(() => this.ports.cluster.describeTopics([topic]))).get(topic);
    if (typeof found === 'object' && found.partitionCount > shardCount)
      throw shardsChanged(topic, shardCount, found.partitionCount);
    if (found !== 'missing') return;
    throw new Fault(
      'checkpoint_unreadable',
      `${topic} has been deleted. Started again, the worker goes on from the group's offsets, without the windows that were open.`,
    );
  }

  /** A wrong address shows at start-up, not only when the first record needs a schema. */
  private checkRegistries(): void {
    const { clock, sourceRegistry, internalRegistry } = this.ports;
    const registries = { 'source registry': sourceRegistry, 'internal registry': internalRegistry };
    for (const [name, registry] of Object.entries(registries)) {
      const policy = retryWhile(BACKOFF, ({ code, message }) => {
        if (code !== 'registry_unreachable' || this.isStopping) return false;
        this.problemLog.raise(name, message);
        return true;
      });
      const clear = (): void => this.problemLog.clear(name);
      retry(policy, clock, () => registry.latest(`${this.options.checkpointTopic}-value`)).then(clear, clear);
    }
  }

  /** Repeats a step until it works. Once the worker is stopping it rejects, which ends its caller. */
  private async retrying<T>(step: () => Promise<T>): Promise<T> {
    const policy = retryWhile(BACKOFF, (fault) => {
      if (!this.isStopping) this.problemLog.raise('broker', fault.message, fault);
      return !this.isStopping;
    });
    const stopped = (): Promise<never> => Promise.reject(new Fault('waiting', 'The worker is stopping.'));
    const result = await retry(policy, this.ports.clock, () => (this.isStopping ? stopped() : step()));
    this.problemLog.clear('broker');
    return this.isStopping ? stopped() : result;
  }

  private log(level: 'info' | 'warn', message: string): void {
    this.ports.observer.log({ level, source: 'group', message });
  }
}
