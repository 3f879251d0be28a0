import { Fault } from '../../core/fault';
import { sumLedgers, type Ledger } from '../../core/ledger';
import { lookBackMsOf } from '../../core/signals/signal-settings';
import { gridOf, wholeWindowsOf, type TimeRange } from '../../core/time/window-grid';
import type { TopicPlan } from '../../plan/rule';
import { whyNoRows } from './backfill-outcome';
import { beginBackfill, type BackfillStart } from './backfill-state';
import { BackfillWaits } from './backfill-waits';
import { BRIEFLY, retry } from '../../ports/retry';
import { CheckpointFeed } from '../../storage/checkpoints/checkpoint-feed';
import { newCheckpointTopic } from '../../storage/checkpoints/checkpoint-topic';
import type { Bounds } from '../../pipeline/context';
import type { TaskSupervisor } from '../../pipeline/shard/task-supervisor';
import { earliestStampOf } from '../../pipeline/restore/output-changes';
import type { Clock } from '../../ports/clock';
import type { Cluster, OffsetQuery } from '../../ports/cluster';
import type { Membership } from '../../ports/membership';
import { allAnswered, partitionsOfTopic } from '../../pipeline/restore/start-offsets';
import { TopicCatalog, type PlanTopics } from '../../pipeline/worker/topic-catalog';
import type { Worker, WorkerOptions, WorkerPorts } from '../../pipeline/worker/worker';

/** A backfill shares its work with nobody. Running it twice at once is safe all the same: each fences the other. */
export function soleMembership(cluster: Cluster): Membership {
  return {
    async join(checkpointTopic, listener): Promise<void> {
      const shardCount = (await cluster.listTopics()).get(checkpointTopic) ?? 1;
      listener.onAssigned(Array.from({ length: shardCount }, (_, shard) => shard));
    },
    publishOffsets: () => Promise.resolve(true),
    leave: () => Promise.resolve(),
  };
}

export interface BackfillProgress {
  /** From 0 to 1. */
  readonly fraction: number;
  readonly topicsDone: number;
  readonly topicCount: number;
  /** By this process. */
  readonly rowsWritten: number;
  /** By topic, what stops it for good. */
  readonly faults: ReadonlyMap<string, Fault>;
  /** By topic, what stops it for now. */
  readonly waits: ReadonlyMap<string, Fault>;
  readonly isOver: boolean;
}

export interface BackfillResult {
  /** The sum over each topic's first output, including what earlier runs did. */
  readonly ledger: Ledger;
  /** By output topic, why it got no row although its source had records in the range. */
  readonly emptyOutputs: ReadonlyMap<string, string>;
}

interface TopicRange {
  readonly plan: TopicPlan;
  /** How many offsets have a Kafka timestamp in the range. */
  readonly stampedOffsets: number;
  readonly starts: readonly number[];
  /** Roughly where the range ends. Only the progress bar uses it. */
  readonly likelyEnds: readonly number[];
  readonly ends: readonly number[];
  readonly topicId: string | undefined;
}

const sumOf = (numbers: readonly number[]): number => numbers.reduce((sum, each) => sum + each, 0);

function isDone({ isSettled, run }: TaskSupervisor): boolean {
  return isSettled && run?.task.processor.aggregations.every((each) => each.isComplete) === true;
}

function ledgerOf({ committed }: TaskSupervisor, outputTopic: string): Ledger {
  const index = committed?.outputs.findIndex((output) => output.topic === outputTopic) ?? -1;
  return sumLedgers(committed && index >= 0 ? committed.partitions.map((each) => each.outputs[index].ledger) : []);
}

/** The topics of a backfill, and the offsets of each that may hold the range's records. */
export class BackfillJob {
  private readonly waits = new BackfillWaits();

  private constructor(
    private readonly range: TimeRange,
    private readonly catalog: TopicCatalog,
    private readonly planTopics: PlanTopics,
    private readonly topicRanges: ReadonlyMap<string, TopicRange>,
  ) {}

  static async survey(range: TimeRange, plan: PlanTopics, cluster: Cluster, clock: Clock): Promise<BackfillJob> {
    const catalog = new TopicCatalog(cluster, clock, plan, () => false);
    await catalog.refresh();
    const topicRanges = new Map<string, TopicRange>();
    for (const [topic, entry] of catalog.entries) {
      const at = (query: OffsetQuery): Promise<number[]> =>
        retry(BRIEFLY, clock, async () =>
          allAnswered(topic, await cluster.offsets(partitionsOfTopic(topic, entry.partitionCount), query)),
        );
      const firstStampMs = Math.min(
        range.fromMs,
        ...entry.plan.outputs.map((spec) => earliestStampOf(spec, range.fromMs - lookBackMsOf(spec))),
      );
      const [starts, likelyEnds] = [await at(firstStampMs > 0 ? firstStampMs : 'earliest'), await at(range.toMs)];
      // What lies outside the whole windows is not wanted, and so is no sign of a mistake.
      const wholes = entry.plan.outputs.map((spec) => wholeWindowsOf(gridOf(spec), range));
      const fromMs = Math.max(...wholes.map((whole) => whole.fromMs));
      const toMs = Math.min(...wholes.map((whole) => whole.toMs));
      const hasTimeField = entry.plan.outputs.some((spec) => spec.timeField);
      topicRanges.set(topic, {
        plan: entry.plan,
        stampedOffsets: hasTimeField ? sumOf(await at(toMs)) - sumOf(await at(fromMs)) : 0,
        starts,
        likelyEnds,
        // Behind an open transaction there may be committed records of the range, which are worth waiting for.
        ends: await at('latest'),
        topicId: entry.id,
      });
    }
    return new BackfillJob(range, catalog, plan, topicRanges);
  }

  get topicCount(): number {
    return this.topicRanges.size;
  }

  /** The options that make a worker carry out this job. */
  get workerOptions(): Pick<WorkerOptions, 'plan' | 'findStart'> & { bounds: Bounds } {
    const { topicRanges } = this;
    return {
      plan: (names) =>
        new Map(
          [...this.planTopics(names)]
            .filter(([topic]) => topicRanges.has(topic))
            .map(([topic, plan]) => [topic, { ...plan, maxConcurrency: 1 }]),
        ),
      findStart: ({ plan }) => Promise.resolve([...(topicRanges.get(plan.topic)?.starts ?? [])]),
      bounds: { range: this.range, endOffsets: new Map([...topicRanges].map(([topic, { ends }]) => [topic, ends])) },
    };
  }

  /** Must come before the worker runs. It rejects if the job was completed with other settings. */
  async begin(
    { checkpointTopic: topic, keyPrefix }: WorkerOptions,
    ports: WorkerPorts,
    isAgain: boolean,
  ): Promise<BackfillStart> {
    const { cluster, clock } = ports;
    const shardCount = await retry(BRIEFLY, clock, () => this.catalog.ensureTopic(newCheckpointTopic(topic, 1)));
    const reader = await retry(BRIEFLY, clock, () => ports.openReader());
    const feed = new CheckpointFeed({ topic, shardCount, keyPrefix }, cluster, reader, clock);
    const plans = [...this.topicRanges.values()].map((topicRange) => topicRange.plan);
    try {
      return await beginBackfill({ plans, range: this.range }, isAgain, feed, ports);
    } finally {
      feed.close();
      await reader.close();
    }
  }

  progressOf(worker: Worker): BackfillProgress {
    const faults = new Map<string, Fault>();
    for (const [topic, { topicId }] of worker.isReady ? this.topicRanges : []) {
      const entry = worker.sourceTopics().get(topic);
      if (entry && entry.presence !== 'missing' && entry.id === topicId) continue;
      faults.set(
        topic,
        new Fault('input_unreadable', 'The topic was deleted during the backfill. Its last rows may be partial.'),
      );
    }
    const waits = new Map<string, Fault>();
    let [offsetsRead, topicsDone] = [0, 0];
    for (const supervisor of worker.supervisors()) {
      const { topic, fault, committed } = supervisor;
      const topicRange = this.topicRanges.get(topic);
      if (!topicRange || faults.has(topic)) continue;
      const isFinished = isDone(supervisor);
      const positions = topicRange.starts.map(
        (start, partition) => committed?.partitions[partition]?.position ?? start,
      );
      if (isFinished) topicsDone++;
      else if (fault) {
        const schemaWaitMs = Math.max(0, ...topicRange.plan.outputs.map((spec) => spec.schemaWaitMs));
        const final = this.waits.finalFault(topic, fault, sumOf(positions), schemaWaitMs, worker.lastTickMs);
        if (final) faults.set(topic, final);
        else waits.set(topic, fault);
      }
      topicRange.starts.forEach((start, partition) => {
        const position = isFinished ? Infinity : positions[partition];
        offsetsRead += Math.max(0, Math.min(position, topicRange.likelyEnds[partition]) - start);
      });
    }
    let offsets = 0;
    for (const { starts, likelyEnds } of this.topicRanges.values()) {
      starts.forEach((start, partition) => (offsets += Math.max(0, likelyEnds[partition] - start)));
    }
    return {
      fraction: offsets === 0 ? topicsDone / this.topicCount : offsetsRead / offsets,
      topicsDone,
      topicCount: this.topicCount,
      rowsWritten: sumOf([...worker.totals().values()].map((counts) => counts.rows)),
      faults,
      waits,
      isOver: topicsDone + faults.size === this.topicCount,
    };
  }

  /** Must be taken before the worker stops. */
  resultOf(worker: Worker, { freshTopics }: BackfillStart): BackfillResult {
    const ledgers: Ledger[] = [];
    const emptyOutputs = new Map<string, string>();
    for (const supervisor of worker.supervisors()) {
      const topicRange = this.topicRanges.get(supervisor.topic);
      if (!topicRange || !isDone(supervisor)) continue;
      const topicRows = worker.totals().get(supervisor.topic)?.rows ?? 0;
      topicRange.plan.outputs.forEach((spec, index) => {
        const ledger = ledgerOf(supervisor, spec.outputTopic);
        if (index === 0) ledgers.push(ledger);
        // A checkpoint counts each output's rows, but only since the topic was last held.
        const rows = supervisor.previousRun ? topicRows : sumOf(supervisor.committed?.outputs[index].runRows ?? []);
        const hasNoRows = freshTopics.has(supervisor.topic) && rows === 0;
        const cause = whyNoRows({ spec, ledger, stampedOffsets: topicRange.stampedOffsets, hasNoRows });
        if (cause) emptyOutputs.set(spec.outputTopic, cause);
      });
    }
    return { ledger: sumLedgers(ledgers), emptyOutputs };
  }
}
