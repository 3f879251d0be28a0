import { Fault } from '../../core/fault';
import { within } from '../../ports/clock';
import { retry, retryWhile } from '../../ports/retry';
import type { CommitOutcome, OutgoingRecord, ShardWriter } from '../../ports/writer';
import type { Checkpoint } from '../../storage/checkpoints/checkpoint';
import { encodeCheckpoint } from '../../storage/checkpoints/checkpoint-codec';
import { checkpointKey } from '../../storage/checkpoints/checkpoint-table';
import type { WorkerContext } from '../context';
import type { OutboxContents } from '../task/output/outbox';

/** After this many aborts in a row, the cause is looked for among the topics. */
const MAX_ABORTS = 3;
const BACKOFF = { firstMs: 100, longestMs: 2000 };
/** This is past Kafka's limit of a minute on a transaction. The client itself can wait for ever. */
const COMMIT_LIMIT_MS = 70_000;

/** A task's checkpoint, with all that has to be committed together with it. */
export interface PendingCommit {
  readonly checkpoint: Checkpoint;
  /** It is absent where the checkpoint comes from no run, as at a topic's start. */
  readonly outbox: OutboxContents | undefined;
  /** The broker refused the task's last records, so these get a transaction of their own. */
  readonly isSuspect: boolean;
}

export interface CommitResult {
  /** What became of each pending commit, as far as that is known. A fault is the broker's refusal. */
  readonly outcomes: Map<PendingCommit, 'committed' | Fault>;
  /** Why the writer can't be used any more. */
  fault: Fault | undefined;
}

const CLOSED: CommitOutcome = { kind: 'aborted', fault: new Fault('waiting', 'The writer has been closed.') };

function unanswered(): CommitOutcome {
  const message = `A commit got no answer in ${COMMIT_LIMIT_MS / 1000} s. Check that all brokers are up.`;
  return { kind: 'lost', fault: new Fault('waiting', message) };
}

/** Writes a shard's transactions. A task whose records are refused is singled out, and the others are committed. */
export class Committer {
  /** When the transaction that is under way began. */
  writingSinceMs: number | undefined = undefined;
  private isClosed = false;

  constructor(
    private readonly shard: number,
    private readonly writer: ShardWriter,
    private readonly context: WorkerContext,
  ) {}

  async commit(given: readonly PendingCommit[], notes: readonly OutgoingRecord[]): Promise<CommitResult> {
    const outcomes: CommitResult['outcomes'] = new Map();
    if (given.some((one) => this.leaderlessIn(one))) await this.setLeaderlessAside(given, outcomes);
    const all = given.filter((one) => !outcomes.has(one));
    const queue = [all.filter((one) => !one.isSuspect), ...all.filter((one) => one.isSuspect).map((one) => [one])];
    // Once aborts have used up the retries, the search for their cause makes none until something has been committed.
    let mayRetry = true;
    for (let next = queue.shift(); next && !this.isClosed; next = queue.shift()) {
      if (next.length === 0 && notes.length === 0) continue;
      const records = this.recordsOf(next, notes);
      const outcome: CommitOutcome = await (mayRetry ? this.writeRetrying(...records) : this.write(...records));
      mayRetry = outcome.kind === 'committed' || (mayRetry && outcome.kind !== 'aborted');
      if (outcome.kind === 'committed') {
        for (const pending of next) outcomes.set(pending, 'committed');
        notes = [];
      } else if (outcome.kind === 'lost' || next.length === 0 || this.isClosed) {
        return { outcomes, fault: outcome.fault };
      } else if (next.length === 1) outcomes.set(next[0], outcome.fault);
      // Nothing was written and the records are still in hand, so the other tasks need no replay.
      else queue.unshift(next.slice(0, next.length >> 1), next.slice(next.length >> 1));
    }
    return { outcomes, fault: undefined };
  }

  /** Writes records on which no checkpoint depends yet. */
  commitAside(records: readonly OutgoingRecord[], note: OutgoingRecord): Promise<CommitOutcome> {
    return this.isClosed ? Promise.resolve(CLOSED) : this.writeRetrying(records, [note]);
  }

  close(): Promise<void> {
    this.isClosed = true;
    return this.writer.close();
  }

  private leaderlessIn({ outbox }: PendingCommit): OutgoingRecord | undefined {
    const leaderless = this.context.cluster.leaderless();
    for (const { records } of leaderless.size > 0 ? (outbox?.batches ?? []) : []) {
      const partitions = leaderless.get(records[0].topic);
      const found = partitions && records.find(({ partition }) => partitions.includes(partition));
      if (found) return found;
    }
    return undefined;
  }

  /** Kafka can't end a transaction, even by aborting it, while one of its partitions has no leader. */
  private async setLeaderlessAside(all: readonly PendingCommit[], outcomes: CommitResult['outcomes']): Promise<void> {
    await this.context.catalog.refresh().catch(() => undefined);
    for (const pending of all) {
      const record = this.leaderlessIn(pending);
      const message = record && `${record.topic}[${record.partition}] has no leader. Check that all brokers are up.`;
      if (message) outcomes.set(pending, new Fault('output_refused', message));
    }
  }

  private writeRetrying(
    records: readonly OutgoingRecord[],
    checkpoints: readonly OutgoingRecord[],
  ): Promise<CommitOutcome> {
    const policy = retryWhile(BACKOFF, (fault, aborts) => {
      if (aborts >= MAX_ABORTS || this.isClosed) return false;
      const [message, details] = [`${fault.message} Trying again.`, { shard: this.shard, code: fault.code }];
      this.context.observer.log({ level: 'warn', source: 'commit', message, error: fault, details });
      return true;
    });
    let outcome: CommitOutcome;
    return retry(policy, this.context.clock, async () => {
      if (!this.isClosed) outcome = await this.write(records, checkpoints);
      if (outcome.kind === 'aborted') throw outcome.fault;
      return outcome;
    }).catch((error: unknown) => (outcome?.kind === 'aborted' ? outcome : Promise.reject(error)));
  }

  private recordsOf(
    commits: readonly PendingCommit[],
    notes: readonly OutgoingRecord[],
  ): [records: OutgoingRecord[], checkpoints: OutgoingRecord[]] {
    const { place } = this.context.feed.table;
    const records: OutgoingRecord[] = [];
    for (const { outbox } of commits) {
      for (const batch of outbox?.batches ?? []) for (const record of batch.records) records.push(record);
    }
    const checkpoints = commits.map(({ checkpoint }) => ({
      topic: place.topic,
      partition: this.shard,
      key: Buffer.from(checkpointKey(place, checkpoint.topic, checkpoint.taskIndex)),
      value: encodeCheckpoint(checkpoint),
    }));
    return [records, [...checkpoints, ...notes]];
  }

  private async write(
    records: readonly OutgoingRecord[],
    checkpoints: readonly OutgoingRecord[],
  ): Promise<CommitOutcome> {
    const { clock, observer } = this.context;
    const startMs = (this.writingSinceMs = clock.nowMs());
    const writing = this.writer.commit(records, checkpoints);
    const outcome = (await within(clock, COMMIT_LIMIT_MS, writing)) ? await writing : unanswered();
    this.writingSinceMs = undefined;
    observer.onCommit(outcome.kind, clock.nowMs() - startMs);
    return outcome;
  }
}
