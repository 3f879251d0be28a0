import type { RecordHeader } from '../../src/core/record-batch';
import type { OutgoingRecord } from '../../src/ports/writer';
import type { Process, VirtualTime } from './virtual-time';

export interface Transaction {
  state: 'open' | 'committed' | 'aborted';
  readonly logs: Set<Entry[]>;
}

/** It takes up one offset. Without a record it is a transaction marker. */
export interface Entry {
  readonly record?: {
    readonly key: Buffer | null;
    readonly value: Buffer | null;
    readonly timestampMs: number;
    readonly headers?: readonly RecordHeader[];
  };
  readonly transaction?: Transaction;
}

export interface FakeTopic {
  readonly id: string | undefined;
  readonly logs: Entry[][];
}

/** Kafka's defaults. */
export const DEFAULT_RETENTION_MS = 7 * 86_400_000;
const RETENTION_CHECK_MS = 300_000;

/** Logs, retention, leader epochs, transactions and fencing, as far as the pipeline depends on them. */
export class FakeKafka {
  readonly topics = new Map<string, FakeTopic>();
  readonly consumerGroupOffsets = new Map<string, number>();
  /** By topic, until when writes to it are refused. */
  readonly refusedUntilMs = new Map<string, number>();
  readonly leaderless = new Map<string, number[]>();
  /** The topics that the Kafka user has no right to create. */
  readonly uncreatable = new Set<string>();
  readonly configs = new Map<string, Record<string, string>>();
  /** Turned off for a user without the right DescribeConfigs. */
  showsConfigs = true;
  /** Calls that get no answer for now: methods of the cluster and the registries by name, `fetch` and `commit`. */
  readonly stalled = new Set<string>();
  downUntilMs = 0;
  /** Turned off to show that the simulation notices. */
  isFencing = true;
  /** Turned off to strip the header `incomplete`, for the same purpose. */
  keepsMarks = true;
  /** Changes checkpoints on their way in, for the same purpose. */
  tamper: (checkpoint: Buffer) => Buffer = (checkpoint) => checkpoint;
  private readonly epochs = new Map<string, number>();
  private readonly openTransactions = new Map<string, Transaction>();
  private topicsCreated = 0;

  private readonly startOffsets = new WeakMap<readonly Entry[], number>();
  /** The offsets at which a log's leader epochs 1, 2 and so on begin. */
  private readonly epochStarts = new WeakMap<readonly Entry[], number[]>();

  constructor(readonly time: VirtualTime) {
    const check = () => {
      this.applyRetention();
      time.after(RETENTION_CHECK_MS, check);
    };
    time.after(RETENTION_CHECK_MS, check);
  }

  isReachableFrom(process: Process): boolean {
    return this.time.nowMs() >= Math.max(this.downUntilMs, process.cutOffUntilMs);
  }

  /** Makes each method of a port wait while it is stalled. */
  stallable<T extends object>(port: T, process: Process): T {
    const methods = Object.entries(port).map(([name, method]) => [
      name,
      async (...args: unknown[]) => {
        while (this.stalled.has(name) || process.stalled.has(name)) await process.sleep(500);
        return method(...args);
      },
    ]);
    return Object.fromEntries(methods);
  }

  createTopic(name: string, partitionCount: number, config: Record<string, string> = {}): FakeTopic {
    if (!this.topics.has(name)) this.configs.set(name, { ...config });
    const topic = this.topics.get(name) ?? {
      id: String(++this.topicsCreated).padStart(32, '0'),
      logs: Array.from({ length: partitionCount }, (): Entry[] => []),
    };
    this.topics.set(name, topic);
    return topic;
  }

  retentionMsOf(name: string): number {
    const config = this.configs.get(name) ?? {};
    const retentionMs = Number(config['retention.ms'] ?? DEFAULT_RETENTION_MS);
    return retentionMs < 0 || config['cleanup.policy'] === 'compact' ? Infinity : retentionMs;
  }

  /** Each record counts as a segment of its own. */
  applyRetention(): void {
    for (const [name, { logs }] of this.topics) {
      const limitMs = this.time.nowMs() - this.retentionMsOf(name);
      for (const log of logs) {
        const [from, end] = [this.startOf(log), this.stableEnd(log)];
        for (let offset = from; offset < end; offset++) {
          const { record } = log[offset];
          if (record && record.timestampMs >= limitMs) break;
          if (record) this.deleteBefore(log, offset + 1);
        }
      }
    }
  }

  startOf(log: readonly Entry[]): number {
    return this.startOffsets.get(log) ?? 0;
  }

  /** The entries stay in the array, so that an index is still an offset, but no client gets them. */
  deleteBefore(log: readonly Entry[], offset: number): void {
    this.startOffsets.set(log, Math.max(this.startOf(log), Math.min(offset, log.length)));
  }

  /** An unclean election gives a leader whose log is shorter. */
  electLeader(log: Entry[], endOffset = log.length): void {
    log.length = endOffset;
    const starts = (this.epochStarts.get(log) ?? []).map((start) => Math.min(start, endOffset));
    this.epochStarts.set(log, [...starts, endOffset]);
  }

  leaderEpochAt(log: readonly Entry[], offset: number): number {
    return (this.epochStarts.get(log) ?? []).filter((start) => start <= offset).length;
  }

  epochEnd(log: readonly Entry[], leaderEpoch: number): number {
    return this.epochStarts.get(log)?.[leaderEpoch] ?? log.length;
  }

  /** The end for a read_committed reader. */
  stableEnd(log: readonly Entry[], from = 0): number {
    let end = from;
    while (end < log.length && log[end].transaction?.state !== 'open') end++;
    return end;
  }

  /** It includes those that retention has since removed. */
  committedRecords(name: string): (NonNullable<Entry['record']> & { partition: number; isRetained: boolean })[] {
    return (this.topics.get(name)?.logs ?? []).flatMap((log, partition) =>
      log.flatMap(({ record, transaction }, offset) =>
        record && (transaction?.state ?? 'committed') === 'committed'
          ? [{ ...record, partition, isRetained: offset >= this.startOf(log) }]
          : [],
      ),
    );
  }

  initTransactions(id: string): number {
    const open = this.openTransactions.get(id);
    if (open) this.end(open, 'aborted');
    this.epochs.set(id, (this.epochs.get(id) ?? 0) + 1);
    return this.epochs.get(id) ?? 0;
  }

  isFenced(id: string, epoch: number): boolean {
    return this.isFencing && this.epochs.get(id) !== epoch;
  }

  begin(id: string): Transaction {
    const transaction: Transaction = { state: 'open', logs: new Set() };
    this.openTransactions.set(id, transaction);
    return transaction;
  }

  append(transaction: Transaction, record: OutgoingRecord): void {
    const { topic, partition, key, timestampMs, headers } = record;
    const value = record.isTombstone ? null : Buffer.from(record.value);
    const log = this.topics.get(topic)?.logs[partition];
    if (!log) throw new Error(`${topic}[${partition}] does not exist`);
    const kept = headers?.filter(({ name }) => this.keepsMarks || name !== 'incomplete');
    log.push({ record: { key, value, timestampMs: timestampMs ?? this.time.nowMs(), headers: kept }, transaction });
    transaction.logs.add(log);
  }

  end(transaction: Transaction, state: 'committed' | 'aborted'): void {
    if (transaction.state !== 'open') return;
    transaction.state = state;
    for (const log of transaction.logs) log.push({});
  }
}
