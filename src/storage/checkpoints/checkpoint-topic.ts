import type { NewTopic } from '../../ports/cluster';

/** Every worker reads the topic when it starts, so segments are small, to be compacted soon. */
export function newCheckpointTopic(name: string, shardCount: number): NewTopic {
  return {
    name,
    partitionCount: shardCount,
    config: { 'cleanup.policy': 'compact' },
    tuning: {
      'segment.bytes': String(4 * 1024 * 1024),
      'segment.ms': String(600_000),
      'min.cleanable.dirty.ratio': '0.1',
      'min.compaction.lag.ms': '0',
      'unclean.leader.election.enable': 'false',
    },
  };
}
