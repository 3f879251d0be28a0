import type { RunReport } from '../../core/run-report';
import type { Checkpoint } from '../checkpoints/checkpoint';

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
