export function checkpointTopicOf(groupId: string): string {
  return `${groupId}-checkpoints`;
}

export function backfillTopicOf(groupId: string): string {
  return `${groupId}-backfill-checkpoints`;
}

/** Every release passes over names that begin with two underscores, so an older worker never takes it for a source. */
export function snapshotTopicOf(groupId: string): string {
  return `__${groupId}-snapshots`;
}

/** FNV-1a. Stored checkpoints are found by it, so it must never change. */
export function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  // The low bits of FNV depend only on the low bits of each character.
  return (hash ^ (hash >>> 16)) >>> 0;
}

/** A topic's tasks take consecutive shards, so that they spread over workers. */
export function shardOf(topic: string, taskIndex: number, shardCount: number): number {
  return (hashOf(topic) + taskIndex) % shardCount;
}
