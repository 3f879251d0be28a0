import { restartOffsetOf } from '../../core/aggregation/progress';
import { isBalanced, sumLedgers, type Ledger } from '../../core/ledger';
import type { PartitionCheckpoint } from '../../storage/checkpoints/checkpoint';
import type { StoredState } from '../../storage/checkpoints/checkpoint-table';
import type { StatusNote } from '../../storage/status/note';
import type { RunReport } from '../../core/run-report';
import { reportOf } from '../../storage/status/reports';
import type { GroupRuns, Losses, OutputLedger, Run } from './api';
import { isoTime, isoTimeOrNull, sumOfKnown } from './json-values';
import type { TaskFacts } from './tasks';

export const REPORT_NAMES = ['consumption', 'checkpoint', 'production'] as const;

/** Gives one ledger for each output, summed over the partitions of all tasks. */
export function ledgersOf(tasks: readonly TaskFacts[]): OutputLedger[] {
  const byOutput = new Map<string, Ledger[]>();
  for (const { taskProgress } of tasks) {
    taskProgress?.outputs.forEach(({ topic }, index) => {
      const ledgers = taskProgress.partitions.map((entry) => entry.outputs[index].ledger);
      byOutput.set(topic, byOutput.get(topic)?.concat(ledgers) ?? ledgers);
    });
  }
  // Each partition is checked by itself: in a sum, two errors could hide each other.
  return [...byOutput].map(([output, ledgers]) => ({
    output,
    ...sumLedgers(ledgers),
    balanced: ledgers.every(isBalanced),
  }));
}

/** Notes and checkpoints are written apart, so the note may be that of an older run, or of a newer one. */
function runBefore(run: RunReport, note: StatusNote | undefined): RunReport | undefined {
  if (!note?.previousRun || note.writtenAtMs < run.startedAtMs) return undefined;
  const { startedAtMs, worker } = note.previousRun;
  return startedAtMs === run.startedAtMs && worker === run.worker ? undefined : note.previousRun;
}

function runOf(report: RunReport): Run {
  const { group, worker, consumption, checkpoint, production } = report;
  return { group, worker, started: isoTime(report.startedAtMs), consumption, checkpoint, production };
}

/** The present or last run of each task that has had one, with the run before. */
export function runsOf(tasks: readonly TaskFacts[], stored: StoredState | undefined): GroupRuns[] {
  return tasks.flatMap(({ taskIndex, view, checkpoint }) => {
    const report = view?.report() ?? (checkpoint && reportOf(checkpoint));
    if (!report) return [];
    const previous = runBefore(report, stored?.tasksOf(report.topic).at(taskIndex)?.note);
    return {
      ...runOf(report),
      checkpointed: isoTimeOrNull(checkpoint?.writtenAtMs),
      previous_run: previous ? runOf(previous) : null,
    };
  });
}

export function droppedIn(ledger: Pick<OutputLedger, 'dropped'>): number {
  return Object.values(ledger.dropped).reduce((sum, count) => sum + count, 0);
}

/** A partition's checkpoint, and where its log begins if nothing reads the partition. */
export interface PartitionLoss {
  readonly checkpoint: PartitionCheckpoint;
  readonly startOffset: number | undefined;
}

function replayOffsetsLostIn({ checkpoint: { position, outputs }, startOffset = 0 }: PartitionLoss): number {
  const replayOffset = Math.min(position, ...outputs.map(restartOffsetOf));
  return Math.max(0, Math.min(position, startOffset) - replayOffset);
}

/** A checkpoint learns of a loss only when reading goes on, so what retention has removed since is added. */
export function lossesOf(partitions: readonly PartitionLoss[]): Losses {
  const total = (valueOf: (entry: PartitionLoss) => number): number | null => sumOfKnown(partitions.map(valueOf));
  return {
    offsets_lost: total(
      ({ checkpoint, startOffset = 0 }) => checkpoint.offsetsLost + Math.max(0, startOffset - checkpoint.position),
    ),
    offsets_truncated: total(({ checkpoint }) => checkpoint.offsetsTruncated),
    replay_offsets_lost: total(replayOffsetsLostIn),
  };
}
