import type { OutgoingRecord } from '../../ports/writer';
import type { WorkerContext } from '../context';
import type { Committer } from '../shard/committer';
import type { Run } from '../shard/run';
import type { OutputSnapshots } from './output-snapshots';
import { SnapshotSweeper } from './snapshot-sweeper';

interface Due {
  readonly run: Run;
  readonly output: OutputSnapshots;
}

function bytesOf(records: readonly OutgoingRecord[]): number {
  return records.reduce((sum, record) => sum + record.value.length, 0);
}

/** Writes a shard's snapshots between its commits, in transactions of their own, so that a refusal holds no topic. */
export class ShardSnapshots {
  readonly sweeper: SnapshotSweeper;
  /** Whether the last `write` has left something that should not wait for the next commit interval. */
  hasMore = false;

  constructor(
    private readonly shard: number,
    private readonly context: WorkerContext,
  ) {
    this.sweeper = new SnapshotSweeper(shard, context);
  }

  /**
   * Rejects with a `Fault` if the writer is lost. `lead` gives a record for the
   * checkpoint topic: the client can't abort a transaction of which Kafka has refused every partition.
   */
  async write(committer: Committer, runs: readonly Run[], lead: () => OutgoingRecord, isLast: boolean): Promise<void> {
    const { snapshots: store, clock, budget, limits } = this.context;
    const saving = runs.filter((run) => run.task.processor.snapshots.length > 0);
    const dueNow = (): Due[] =>
      saving.flatMap((run) => run.task.dueSnapshots(clock.nowMs(), isLast).map((output) => ({ run, output })));
    this.hasMore = false;
    let due = dueNow();
    if (due.length === 0 && !this.sweeper.hasGarbage) return;
    // Only the last commit can afford to wait for the broker's answer.
    const lookUp = store.lookUp(this.shard);
    if (isLast) due = await lookUp.then(dueNow);
    const place = store.placeOf(this.shard);
    if (!place && !due.some(({ output }) => output.isUnderWay)) return;

    const records = place ? this.sweeper.takeTombstones() : [];
    const taken: (Due & { readonly bytes: number })[] = [];
    let bytes = 0;
    // A topic waits for a snapshot that is under way, so those come first.
    for (const { run, output } of due.sort((a, b) => Number(b.output.isUnderWay) - Number(a.output.isUnderWay))) {
      if (!output.isUnderWay && (!place || (budget.isOutboxCrowded && bytes > 0))) continue;
      if (bytes >= limits.snapshotBytesPerCommit) this.hasMore = true;
      if (this.hasMore) break;
      run.task.guarded(() => {
        const chunks = output.take(store.topic, place, run.layout.generation, clock.nowMs());
        for (const chunk of chunks) records.push(chunk);
        taken.push({ run, output, bytes: bytesOf(chunks) });
        bytes += bytesOf(chunks);
      });
      if (output.isUnderWay) run.task.refresh();
    }
    if (records.length + taken.length === 0) return;

    budget.outbox.charge(bytes);
    const outcome = await committer.commitAside(records, lead()).finally(() => budget.outbox.charge(-bytes));
    if (outcome.kind === 'lost') throw outcome.fault;
    const isCommitted = outcome.kind === 'committed';
    if (outcome.kind !== 'aborted') store.refusal = isCommitted ? undefined : outcome.fault;
    for (const { run, output, bytes: own } of taken) {
      const isWhole = output.finish(isCommitted, clock.nowMs());
      const totals = this.context.totalsOf(run.task.topic);
      if (isCommitted) totals.snapshotBytes += own;
      else totals.snapshotFailures++;
      if (isWhole) run.onSaved();
      run.task.refresh();
      this.hasMore ||= output.isUnderWay;
    }
  }
}
