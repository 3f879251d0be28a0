import type { Checkpoint } from '../checkpoints/checkpoint';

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

/** One run of a partition group: from a worker taking it over to its giving it up. */
export interface RunReport {
  readonly topic: string;
  readonly group: number;
  readonly worker: string;
  readonly startedAtMs: number;
  readonly consumption: readonly ConsumptionRow[];
  readonly checkpoint: readonly CheckpointRow[];
  readonly production: readonly ProductionRow[];
}

/** What a checkpoint knows of its run. Whatever was read after it is not in the consumption rows. */
export function reportOf(checkpoint: Checkpoint): RunReport {
  return {
    topic: checkpoint.topic,
    group: checkpoint.taskIndex,
    worker: checkpoint.worker,
    startedAtMs: checkpoint.runStartedAtMs,
    consumption: checkpoint.partitions.map((entry) => ({
      partition: entry.partition,
      start_offset: entry.runStartOffset,
      end_offset: entry.position - 1,
      messages_read: entry.runMessages,
    })),
    checkpoint: checkpoint.partitions.map((entry) => ({
      partition: entry.partition,
      start_offset: entry.runStartOffset,
      checkpoint_offset: entry.position,
      messages_checkpointed: entry.runMessages,
      replay_offset: Math.min(entry.position, ...entry.outputs.map((output) => output.replayOffset)),
    })),
    production: checkpoint.outputs.flatMap((output) =>
      output.runRows.map((rows, partition) => ({ output: output.topic, partition, messages_written: rows })),
    ),
  };
}
