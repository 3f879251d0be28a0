import type { NewTopic } from '../../ports/cluster';

/** Compaction alone frees the room of replaced snapshots, and it leaves the newest segment alone, so segments are short. */
export function newSnapshotTopic(name: string, shardCount: number): NewTopic {
  return {
    name,
    partitionCount: shardCount,
    config: { 'cleanup.policy': 'compact' },
    tuning: {
      'segment.bytes': String(64 * 1024 * 1024),
      'segment.ms': String(3_600_000),
      'min.compaction.lag.ms': '0',
      'unclean.leader.election.enable': 'false',
    },
  };
}
