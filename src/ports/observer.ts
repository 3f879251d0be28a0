import type { RunReport } from '../core/run-report';
import type { CommitOutcome, OutgoingRecord } from './writer';

export type LogLevel = 'debug' | 'info' | 'warn' | 'error';

export interface LogEntry {
  readonly level: LogLevel;
  /** The part of the worker that speaks, such as `discovery`, `schema` or `commit`. */
  readonly source: string;
  readonly message: string;
  /** The source topic, which files the entry under its subscription. */
  readonly topic?: string;
  /** What was thrown. Its stack and causes are logged if it was unexpected. */
  readonly error?: unknown;
  readonly details?: Readonly<Record<string, string | number | boolean | undefined>>;
}

/** Why a worker gives a task up. */
export type EndOfRun = 'handover' | 'reload' | 'shutdown' | 'failure';

export type Log = (entry: LogEntry) => void;

/** What happens in a worker, as it happens. No method may throw or take long. */
export interface Observer {
  readonly log: Log;
  /** At a takeover the report is of the run that begins, and `previous` of the run before, however that ended. */
  onReport(occasion: 'takeover' | EndOfRun, report: RunReport, previous?: RunReport): void;
  onCommit(outcome: CommitOutcome['kind'], durationMs: number): void;
  onRebalance(kind: 'assigned' | 'revoked' | 'lost'): void;
  /** Committed rows of one output, oldest first. Their values are only lent: copy what is kept. */
  onRows(sourceTopic: string, schemaText: string, rows: readonly OutgoingRecord[]): void;
}
