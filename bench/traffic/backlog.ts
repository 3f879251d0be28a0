import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { loadZstd } from '../../src/adapters/kafka/reader/records/zstd';
import type { Shape } from '../workloads';
import type { BrokerClient } from './broker-client';
import { PAYLOADS } from './payloads';
import { recordBatchOf, type Source, sourceOf } from './source';

/** A whole hour. */
const BACKLOG_START_MS = 1_699_999_200_000;
const BATCH_BYTES = 64 * 1024;
const REQUESTS_IN_FLIGHT = 8;

/** Fills a shape's topics, unless a kept broker still has them. */
export async function loadBacklog(client: BrokerClient, shape: Shape, schemaId: number): Promise<Source> {
  const fingerprint = createHash('sha256').update(JSON.stringify([shape, schemaId]));
  const source = sourceOf(shape, `${shape.name}-${fingerprint.digest('hex').slice(0, 6)}`, schemaId, BACKLOG_START_MS);
  const { mostBytes, samplesPerMessage = 1 } = PAYLOADS[shape.payload];
  const perPartition = (shape.backlog ?? 0) / shape.topics / shape.partitions / samplesPerMessage;
  const present = await client.stableOffsets(source.topics, shape.partitions).catch(() => undefined);
  if (present?.every((offset) => offset === perPartition)) return source;

  await client.deleteTopicsWith(source.prefix);
  await client.createTopics(source.topics, shape.partitions);
  await loadZstd();
  const perBatch = shape.recordsPerBatch ?? Math.floor(BATCH_BYTES / mostBytes);
  const inFlight: Promise<void>[] = [];
  for (let done = 0; done < perPartition; done += perBatch) {
    const count = Math.min(perBatch, perPartition - done);
    const topics = source.topics.map((topic, index) => ({
      topic,
      batches: Array.from({ length: shape.partitions }, (_, partition) =>
        recordBatchOf(source, index, (done * shape.partitions + partition) * samplesPerMessage, count),
      ),
    }));
    const request = client.produce(topics);
    // It is awaited in its turn, and must not count as unhandled until then.
    request.catch(() => undefined);
    if (inFlight.push(request) >= REQUESTS_IN_FLIGHT) await inFlight.shift();
  }
  await Promise.all(inFlight);
  // Otherwise the kernel writes these gigabytes back while an engine is being measured.
  spawnSync('sync', { timeout: 60_000 });
  return source;
}
