// The rows carry the column names that logs, the API and `report` show.
export interface ConsumptionRow {
  readonly partition: number;
  readonly start_offset: number;
  /** The last offset read: one below `start_offset` if there was none. */
  readonly end_offset: number;
  readonly messages_read: number;
}

export interface CheckpointRow {
  readonly partition: number;
  readonly start_offset: number;
  readonly checkpoint_offset: number;
  readonly messages_checkpointed: number;
  readonly replay_offset: number;
}

export interface ProductionRow {
  readonly output: string;
  readonly partition: number;
  readonly messages_written: number;
}

/** One run of a task, which lasts from a worker's taking it over to its giving it up. */
export interface RunReport {
  readonly topic: string;
  /** The task's index, which users know as its partition group. */
  readonly group: number;
  readonly worker: string;
  readonly startedAtMs: number;
  readonly consumption: readonly ConsumptionRow[];
  readonly checkpoint: readonly CheckpointRow[];
  readonly production: readonly ProductionRow[];
}
