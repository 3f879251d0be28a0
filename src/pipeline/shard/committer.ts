import { Fault } from '../../core/fault';
import { backoffMs } from '../../ports/retry';
import { encodeCheckpoint } from '../../storage/checkpoints/checkpoint-codec';
import { checkpointKey } from '../../storage/checkpoints/checkpoint-table';
import type { WorkerContext } from '../context';
import type { PendingCommit } from './task-supervisor';
import { sleep, within } from '../../ports/clock';
import type { CommitOutcome, OutgoingRecord, ShardWriter } from '../../ports/writer';

/** After this many aborts in a row, the cause is looked for among the topics. */
const PATIENT_ABORTS = 3;
/** Past Kafka's limit of a minute on a transaction. The client can wait for ever, and only a new one gets over that. */
const COMMIT_LIMIT_MS = 70_000;
const [FIRST_RETRY_MS, LONGEST_RETRY_MS] = [100, 2000];

function unanswered(): CommitOutcome {
  const message = `A commit got no answer in ${COMMIT_LIMIT_MS / 1000} s. Check that all brokers are up.`;
  return { kind: 'lost', fault: new Fault('waiting', message) };
}

/** Commits a shard's parcels through one writer. A topic whose records are refused is singled out, and the rest go on. */
export class Committer {
  /** When the transaction that is under way began. */
  writingSinceMs: number | undefined = undefined;
  private isClosed = false;

  constructor(
    private readonly shard: number,
    private readonly writer: ShardWriter,
    private readonly context: WorkerContext,
    private readonly onRefused: (topic: string, fault: Fault) => void,
  ) {}

  /** Settles each parcel with its runner, unless the writer is lost, which is what the returned fault says. */
  async commit(parcels: readonly PendingCommit[], notes: readonly OutgoingRecord[]): Promise<Fault | undefined> {
    const suspects = parcels.filter((parcel) => parcel.supervisor.holding.isRefusal);
    const others = parcels.filter((parcel) => !parcel.supervisor.holding.isRefusal);
    const queue = [others, ...suspects.map((parcel) => [parcel])];
    let aborts = 0;
    for (let next = queue.shift(); next; next = queue.shift()) {
      if (next.length === 0 && notes.length === 0) continue;
      const outcome = await this.write(next, notes);
      if (outcome.kind === 'lost') return outcome.fault;
      if (this.isClosed) return outcome.kind === 'committed' ? undefined : outcome.fault;
      if (outcome.kind === 'committed') {
        for (const parcel of next) parcel.supervisor.onCommitted(parcel);
        [notes, aborts] = [[], 0];
      } else if (outcome.kind === 'aborted' && ++aborts < PATIENT_ABORTS) {
        this.context.observer.log({
          level: 'warn',
          source: 'commit',
          message: `${outcome.fault.message} Trying again.`,
          error: outcome.fault,
          details: { shard: this.shard, code: outcome.fault.code },
        });
        await sleep(this.context.clock, backoffMs({ firstMs: FIRST_RETRY_MS, longestMs: LONGEST_RETRY_MS }, aborts));
        if (this.isClosed) return undefined;
        queue.unshift(next);
      } else if (next.length > 1) {
        // Nothing was written and the parcels are whole, so the innocent need no replay.
        queue.unshift(next.slice(0, next.length >> 1), next.slice(next.length >> 1));
      } else if (next.length === 1) {
        next[0].supervisor.onRefused(next[0], outcome.fault);
        this.onRefused(next[0].checkpoint.topic, outcome.fault);
      } else return outcome.fault;
    }
    return undefined;
  }

  close(): Promise<void> {
    this.isClosed = true;
    return this.writer.close();
  }

  private async write(parcels: readonly PendingCommit[], notes: readonly OutgoingRecord[]): Promise<CommitOutcome> {
    const { clock, feed, observer } = this.context;
    const { place } = feed.table;
    const records: OutgoingRecord[] = [];
    for (const { delivery } of parcels) {
      for (const shipment of delivery?.shipments ?? []) for (const record of shipment.records) records.push(record);
    }
    const checkpoints = parcels.map(({ checkpoint }) => ({
      topic: place.topic,
      partition: this.shard,
      key: Buffer.from(checkpointKey(place, checkpoint.topic, checkpoint.taskIndex)),
      value: encodeCheckpoint(checkpoint),
    }));
    const startMs = (this.writingSinceMs = clock.nowMs());
    const writing = this.writer.commit(records, [...checkpoints, ...notes]);
    const outcome = (await within(clock, COMMIT_LIMIT_MS, writing)) ? await writing : unanswered();
    this.writingSinceMs = undefined;
    observer.onCommit(outcome.kind, clock.nowMs() - startMs);
    return outcome;
  }
}
