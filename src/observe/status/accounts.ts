import { isBalanced, sumLedgers, type Ledger } from '../../core/ledger';
import type { StatusNote } from '../../storage/status/note';
import { reportOf } from '../../storage/status/reports';
import type { RunReport } from '../../core/run-report';
import type { StoredState } from '../../storage/checkpoints/checkpoint-table';
import type { GroupRuns, OutputLedger } from '../api';
import { isoTimeOrNull } from '../http/json-values';
import type { TaskFacts } from './partition-groups';
import { runOf } from '../logs/report-records';

/** Per output, summed over the partitions of all groups. */
export function ledgersOf(groups: readonly TaskFacts[]): OutputLedger[] {
  const byOutput = new Map<string, Ledger[]>();
  for (const { taskProgress } of groups) {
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

/** The present or last run of each group that has had one, with the run before. */
export function runsOf(groups: readonly TaskFacts[], stored: StoredState | undefined): GroupRuns[] {
  return groups.flatMap(({ group, view, checkpoint }) => {
    const report = view?.report() ?? (checkpoint && reportOf(checkpoint));
    if (!report) return [];
    const previous = runBefore(report, stored?.tasksOf(report.topic).at(group)?.note);
    return {
      ...runOf(report),
      checkpointed: isoTimeOrNull(checkpoint?.writtenAtMs),
      previous_run: previous ? runOf(previous) : null,
    };
  });
}

export function imbalanceRemarks(ledgers: readonly OutputLedger[]): string[] {
  return ledgers
    .filter((ledger) => !ledger.balanced)
    .map(({ output }) => `The ledger of ${output} does not balance, so its rows may be wrong. Please report it.`);
}

export function droppedIn(ledger: OutputLedger): number {
  return Object.values(ledger.dropped).reduce((sum, count) => sum + count, 0);
}
