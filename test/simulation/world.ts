import type { Cluster } from '../../src/ports/cluster';
import type { LogEntry, Observer } from '../../src/ports/observer';
import { soleMembership, type BackfillJob } from '../../src/services/backfill/backfill-job';
import type { Limits } from '../../src/pipeline/limits';
import { startOffsets } from '../../src/pipeline/restore/start-offsets';
import { Worker } from '../../src/pipeline/worker/worker';
import type { Rule } from '../../src/plan/rule';
import { planTopics } from '../../src/plan/topic-plans';
import { batchWriters } from './batch-writers';
import { Dice } from './dice';
import { FakeBroker } from './fake-broker';
import { fakeCluster, FakeRegistry } from './fake-cluster';
import { FakeGroup, SESSION_TIMEOUT_MS } from './fake-group';
import { FakeKafka } from './fake-kafka';
import { FakeReader } from './fake-reader';
import { fakeWriters, type Mishap } from './fake-writer';
import { Process, VirtualTime } from './virtual-time';

/** A whole hour, at which every simulation starts. */
export const START_MS = 1_800_000_000_000;
export const CHECKPOINT_TOPIC = 'group-checkpoints';
export const SNAPSHOT_TOPIC = '__group-snapshots';

export interface RunningWorker {
  readonly worker: Worker;
  readonly process: Process;
}

export interface WorkerSetup {
  readonly rules: readonly Rule[];
  readonly shardCount?: number;
  readonly maxBufferBytes?: number;
  readonly limits?: Partial<Limits>;
  /** How it reads checkpoints. */
  readonly view?: (checkpoint: Buffer) => Buffer;
  readonly backfill?: BackfillJob;
  readonly rulesFingerprint?: string;
  /** In place of the fake's answers. */
  readonly answers?: Partial<Cluster>;
}

export function ruleWith(changes: Partial<Rule> = {}): Rule {
  return {
    name: undefined,
    topicRegex: /^source-\d+$/,
    excludedTopics: [],
    topicRenameFormat: '{source_topic_name}-out',
    topicPartitions: 2,
    startFrom: 'earliest',
    maxConcurrency: 1,
    deadLetterTopic: undefined,
    windowSizeMs: 1000,
    windowStepMs: changes.windowSizeMs ?? 1000,
    windowExpiresMs: 1000,
    idleTimeoutMs: 2000,
    maxFutureSkewMs: 3_600_000,
    maxPartitionDelayMs: undefined,
    ignoresKafkaTimestamp: false,
    outputTopicConfig: {},
    rowTimestamp: 'window_start',
    snapshotIntervalMs: 300_000,
    schemaWaitMs: 60_000,
    unknownSchemaAction: 'hold',
    mutedNotices: [],
    timeField: undefined,
    operations: ['count', 'sum', 'min', 'median', 'first', 'last'],
    quantileMethod: 'exclusive',
    minSampleSize: 1,
    minSampleAction: 'first',
    groupBy: [],
    maxGroups: 1000,
    includedFieldNames: [],
    excludedFieldNames: ['stamp'],
    pooledFieldNames: [],
    ...changes,
  };
}

export function plannerOf(rules: readonly Rule[]) {
  return (names: readonly string[]) => planTopics(names, rules, [CHECKPOINT_TOPIC]);
}

export function reload(worker: Worker, rules: readonly Rule[], fingerprint = 'same', firstFingerprint = 'same'): void {
  const ownRules = { groupId: 'group', fingerprint, firstFingerprint };
  worker.useRules({ plan: plannerOf(rules), noMatchMessage: 'No topic matches.', ownRules });
}

/** The real pipeline, on fakes of everything outside it. */
export class World {
  readonly time = new VirtualTime(START_MS);
  readonly dice: Dice;
  readonly kafka = new FakeKafka(this.time);
  readonly sourceRegistry = new FakeRegistry();
  readonly internalRegistry = new FakeRegistry();
  readonly logs: LogEntry[] = [];
  /** Why workers ended by themselves. */
  readonly failures: unknown[] = [];
  mishap: Mishap = () => undefined;
  trace: (line: string) => void = () => undefined;
  /** Otherwise a fake stands in for the writer. */
  usesBatchWriter = false;
  /** For all its workers. */
  limits: Partial<Limits> = {};
  private readonly broker = new FakeBroker(this.kafka);
  private readonly group = new FakeGroup(this.kafka);
  private readonly started: RunningWorker[] = [];

  constructor(seed: number) {
    this.dice = new Dice(seed);
  }

  get workers(): RunningWorker[] {
    return this.started.filter(({ process }) => !process.isDead);
  }

  startWorker({ rules, shardCount = 3, maxBufferBytes = 64 << 20, backfill, ...more }: WorkerSetup): RunningWorker {
    const { kafka, dice } = this;
    const process = new Process(this.time);
    const name = `worker-${this.started.length}`;
    const cluster = { ...fakeCluster(kafka, process, dice), ...more.answers };
    const mishap: Mishap = (step) => this.mishap(step, process);
    const worker = new Worker(
      {
        ...{ name, shardCount, maxBufferBytes, checkpointTopic: CHECKPOINT_TOPIC, keyPrefix: '' },
        ...{ snapshotTopic: SNAPSHOT_TOPIC, limits: { ...this.limits, ...more.limits } },
        ...{ discoveryIntervalMs: 2000, commitIntervalMs: 200, sessionTimeoutMs: SESSION_TIMEOUT_MS },
        plan: plannerOf(rules),
        noMatchMessage: 'No topic matches.',
        findStart: startOffsets(cluster, process, 'group'),
        ownRules: backfill ? undefined : { groupId: 'group', fingerprint: more.rulesFingerprint ?? 'same' },
        ...backfill?.workerOptions,
      },
      {
        clock: process,
        cluster,
        observer: this.observerFor(name),
        membership: backfill ? soleMembership(cluster) : kafka.stallable(this.group.membershipFor(process), process),
        guardHeap: () => undefined,
        openReader: async () =>
          new FakeReader(kafka, process, dice, (topic, value) =>
            topic === CHECKPOINT_TOPIC && more.view ? more.view(value) : value,
          ),
        openWriter: this.usesBatchWriter
          ? batchWriters(kafka, this.broker, process, dice, mishap)
          : fakeWriters(kafka, process, dice, mishap),
        sourceRegistry: kafka.stallable(this.sourceRegistry.clientFor(process, dice), process),
        internalRegistry: kafka.stallable(this.internalRegistry.clientFor(process, dice), process),
      },
    );
    void worker
      .run()
      .catch((error) => this.failures.push(error))
      .finally(() => (process.isDead = true));
    this.started.push({ worker, process });
    return { worker, process };
  }

  killAll(): void {
    for (const { process } of this.started) process.isDead = true;
  }

  private observerFor(name: string): Observer {
    const ignore = () => undefined;
    return {
      log: (entry) => {
        this.logs.push(entry);
        this.trace(`${name} ${entry.level}: ${entry.message}`);
      },
      onReport: (occasion, { topic, group, checkpoint }) =>
        this.trace(`${name} ${occasion} ${topic}/${group} at ${checkpoint.map((row) => row.checkpoint_offset).join()}`),
      onCommit: ignore,
      onRebalance: ignore,
      onRows: ignore,
    };
  }
}
