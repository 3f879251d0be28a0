import type { TopicPartition } from '../../ports/cluster';

// librdkafka matches results to requests in quadratic time.
const CHUNK_SIZE = 500;

export function chunksOf<T>(items: readonly T[], size = CHUNK_SIZE): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}

export function keyOf({ topic, partition }: TopicPartition): string {
  return `${topic}/${partition}`;
}
