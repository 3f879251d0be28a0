import type { PartitionCheckpoint } from '../../storage/checkpoints/checkpoint';
import type { Losses } from '../api';
import { sumOfKnown } from '../http/json-values';

/** A partition's checkpoint, and where its log begins if the partition stands still. */
export interface PartitionLoss {
  readonly checkpoint: PartitionCheckpoint;
  readonly startOffset: number | undefined;
}

function replayOffsetsLostIn({ checkpoint: { position, outputs }, startOffset = 0 }: PartitionLoss): number {
  const replayOffset = Math.min(position, ...outputs.map((output) => output.replayOffset));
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

export function lossRemarks({ offsets_lost, offsets_truncated, replay_offsets_lost }: Losses): string[] {
  return [
    offsets_lost && `${offsets_lost} offsets lost: retention removed them before they were read.`,
    replay_offsets_lost &&
      `${replay_offsets_lost} offsets of open windows lost: retention removed them while the topic stood still.`,
    offsets_truncated && `${offsets_truncated} offsets truncated: they were cut from the log after they were read.`,
  ].filter((remark) => typeof remark === 'string');
}
