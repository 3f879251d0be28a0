import { Type } from 'avsc';
import type { Fault } from '../../src/core/fault';
import { emptyLedger, noDrops, type LedgerReason } from '../../src/core/ledger';
import type { Notice } from '../../src/core/notices/notice';
import { freshProgress } from '../../src/core/aggregation/progress';
import { Traffic } from '../../src/core/traffic';
import type { Monitoring } from '../../src/observe/monitoring';
import type { Checkpoint } from '../../src/storage/checkpoints/checkpoint';
import type { StatusNote } from '../../src/storage/status/note';
import { noCounts } from '../../src/pipeline/status/counts';
import { shardOf } from '../../src/storage/names';
import type { Clock } from '../../src/ports/clock';
import type { Cluster, ConsumerGroupMember } from '../../src/ports/cluster';
import type { OutgoingRecord } from '../../src/ports/writer';
import { reportOf } from '../../src/storage/status/reports';
import type { Counts, TaskView, SourceTopic, WorkerView } from '../../src/pipeline/status/views';
import type { StoredTask } from '../../src/storage/checkpoints/checkpoint-table';
import { planTopics } from '../../src/plan/topic-plans';
import { loadSettings } from '../../src/settings/load';
import type { Settings } from '../../src/settings/settings';

export const START_MS = Date.UTC(2026, 0, 2, 12);

export class SteppedClock implements Clock {
  private timeMs = START_MS;
  private readonly timers = new Set<{ atMs: number; action: () => void }>();

  nowMs = () => this.timeMs;

  after(delayMs: number, action: () => void) {
    const timer = { atMs: this.timeMs + delayMs, action };
    this.timers.add(timer);
    return () => void this.timers.delete(timer);
  }

  advance(byMs: number) {
    this.timeMs += byMs;
    for (const timer of [...this.timers]) if (timer.atMs <= this.timeMs && this.timers.delete(timer)) timer.action();
  }
}

export interface Staging {
  /** Each partition has read this many, of which 10 are pending. */
  readonly position?: number;
  /** Of each partition. */
  readonly lag?: number;
  readonly inputRate?: number;
  readonly processingRate?: number;
  readonly partitions?: readonly number[];
  readonly group?: number;
  readonly groupCount?: number;
  readonly fault?: Fault;
  /** In each partition. */
  readonly dropped?: Partial<Record<LedgerReason, number>>;
  /** In each partition's checkpoint. */
  readonly offsetsLost?: number;
  readonly offsetsTruncated?: number;
  readonly notices?: readonly Notice[];
  /** Then the group is known only from the checkpoint topic. */
  readonly owner?: string;
  readonly note?: Partial<StatusNote>;
}

export type Staged = { -readonly [Key in keyof TaskView]: TaskView[Key] } & { counts: Counts };

/** A worker's snapshots, set by the test: states that a real one reaches only by accident, or after a day. */
export class StagedWorker implements WorkerView {
  readonly name = 'worker-a';
  readonly maxBatchSize = 2000;
  readonly shardsOwned = 16;
  readonly clock = new SteppedClock();
  readonly settings: Settings;
  readonly records: Record<string, unknown>[] = [];
  readonly notices = new Map<string, Notice[]>();
  /** Since then the loop has not turned. */
  frozenAtMs: number | undefined;
  /** What the broker says of every partition. */
  logEnds: { earliest?: number; latest?: number } = {};
  isReady = true;
  problems: string[] = [];
  views: Staged[] = [];
  members: ConsumerGroupMember[] = [{ memberId: 'a', worker: this.name, host: '10.0.0.1', shards: [] }];
  private readonly topics = new Map<string, SourceTopic>();
  private readonly counts = new Map<string, Counts>();
  private readonly storedTasks = new Map<string, StoredTask[]>();

  readonly stored = {
    topics: () => [...this.storedTasks.keys()],
    tasksOf: (topic: string) => this.storedTasks.get(topic) ?? [],
  };

  readonly logTo = { write: (line: string) => void this.records.push(JSON.parse(line)) };

  constructor(env: Record<string, string> = {}) {
    this.settings = { ...loadSettings({ env: { TOPIC_REGEX: '.*', ...env } }), httpPort: 0 };
  }

  get lastTickMs() {
    return this.frozenAtMs ?? this.clock.nowMs();
  }

  readonly offsets: Cluster['offsets'] = async (partitions, query) =>
    partitions.map(() => (query === 'earliest' ? this.logEnds.earliest : this.logEnds.latest));

  sourceTopics = () => this.topics;
  ownTasks = () => this.views;
  totals = () => this.counts;
  noticesOf = (topic: string) => this.notices.get(topic) ?? [];

  serve(monitoring: Monitoring): Promise<string> {
    return monitoring.start(
      this,
      async () => this.members,
      (...query) => this.offsets(...query),
    );
  }

  stage(topic: string, staging: Staging = {}): Staged {
    const { position = 1000, lag = 0, inputRate = 10, processingRate = inputRate, partitions = [0, 1, 2, 3] } = staging;
    const { group = 0, groupCount = 1, fault, owner = this.name, notices = [] } = staging;
    const nowMs = this.clock.nowMs();
    const plan = planTopics([topic], this.settings.rules, []).get(topic)!;
    const partitionCount = partitions.length * groupCount;
    this.topics.set(topic, { plan, partitionCount });
    const traffic = new Traffic();
    traffic.record(nowMs - 600_000, nowMs, 600 * inputRate, 600 * processingRate, lag * partitions.length);
    const dropped = { ...noDrops(), ...staging.dropped };
    const aggregated = Object.values(dropped).reduce((left, count) => left - count, position - 10);
    const checkpoint: Checkpoint = {
      topic,
      taskIndex: group,
      topicId: undefined,
      layout: { generation: 0, taskCount: groupCount, partitionCount },
      shardCount: 16,
      sealed: false,
      handoff: undefined,
      worker: owner,
      runStartedAtMs: nowMs - 600_000,
      writtenAtMs: nowMs,
      outputs: plan.outputs.map((spec) => ({ topic: spec.outputTopic, timeField: undefined, runRows: [600, 0] })),
      partitions: partitions.map((partition) => ({
        partition,
        position,
        runStartOffset: 0,
        runMessages: position,
        offsetsLost: staging.offsetsLost ?? 0,
        offsetsTruncated: staging.offsetsTruncated ?? 0,
        unknownIds: [],
        undecodable: [],
        fatesFromOffset: position,
        lastRead: undefined,
        parked: [],
        outputs: plan.outputs.map(() => ({
          ...freshProgress(position - 10),
          ledger: { ...emptyLedger(), read: position, aggregated, pending: 10, dropped },
        })),
      })),
    };
    const shard = shardOf(topic, group, 16);
    const consumed = position * partitions.length;
    const view: Staged = {
      ...{ topic, taskIndex: group, shard, fault, traffic, checkpoint, state: 'ACTIVE', notice: undefined, notices },
      ...{ checkpointFreshAtMs: nowMs, watermarkMs: nowMs - 1500, openWindows: 2, bufferBytes: 4096 },
      counts: { ...noCounts(), consumed, consumedBytes: 93 * consumed, dropped, rows: 600 },
      partitions: partitions.map((partition) => ({
        ...{ partition, position, endOffset: position + lag },
        ...{ replayOffset: position - 10, startOffset: 0 },
      })),
      report: () => reportOf(checkpoint),
    };
    const note: StatusNote = {
      ...{ worker: owner, writtenAtMs: nowMs - 20_000, state: 'ACTIVE', error: fault, notice: undefined, notices },
      ...{ lag: lag * partitions.length, averages: traffic.averages(), previousRun: undefined, ...staging.note },
    };
    this.storedTasks.set(topic, [
      ...this.stored.tasksOf(topic),
      { taskIndex: group, shard, checkpoint, note, fault: undefined },
    ]);
    if (owner === this.name) {
      this.views.push(view);
      this.counts.set(topic, view.counts);
    }
    return view;
  }
}

/** One row a second, with the columns that the first has. Strings are group fields. */
export function stagedRows(output: string, rows: readonly Record<string, number | number[] | string>[]) {
  const typeOf = (value: unknown) =>
    Array.isArray(value) ? { type: 'array', items: 'double' } : typeof value === 'string' ? 'string' : 'double';
  const whole = rows.map((row, index) => ({ time: START_MS / 1000 + index + 0.5, window_size: 1, count: 10, ...row }));
  const fields = Object.entries(whole[0]).map(([name, value]) => ({ name, type: typeOf(value) }));
  const schemaText = JSON.stringify({ type: 'record', name: 'Row', fields });
  const type = Type.forSchema(JSON.parse(schemaText));
  const records = whole.map((row): OutgoingRecord => {
    const group = Object.entries(row).filter(([, value]) => typeof value === 'string');
    return {
      topic: output,
      partition: 0,
      key: group.length > 0 ? Buffer.from(JSON.stringify(Object.fromEntries(group))) : null,
      value: Buffer.concat([Buffer.from([0, 0, 0, 0, 1]), type.toBuffer(row)]),
      timestampMs: 1000 * (row.time - 0.5),
    };
  });
  return [schemaText, records] as const;
}
