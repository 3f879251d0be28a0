import { SHORTEST_SAVED_WINDOW_MS } from '../core/output-spec';
import { MOST_KEPT_SAMPLES } from '../core/signals/track';
import { CHUNK_BYTES } from '../storage/snapshots/chunk-codec';

export const MB = 1024 * 1024;

/** The sizes at which work is cut up, or put off. No row depends on them, and the simulation makes them extreme to show that. */
export const LIMITS = {
  /** A window whose samples and rows may come to more is closed in steps, and over several commits. */
  largeWindowBytes: 24 * MB,
  /** With this much waiting in a shard, its commit starts early. */
  earlyCommitBytes: 2 * MB,
  /** With this much, the topics that have filled it stop. */
  shardOutboxBytes: 12 * MB,
  shortestSavedWindowMs: SHORTEST_SAVED_WINDOW_MS,
  /** More state per series than this goes to the snapshot topic. */
  checkpointSeriesBytes: 4000,
  /** Of a series' samples that are more than `window_expires` old. */
  mostKeptSamples: MOST_KEPT_SAMPLES,
  /** A task that only reads is looked at again after this long for each task of its shard. */
  restMsPerTask: 16,
  chunkBytes: CHUNK_BYTES,
  snapshotBytesPerCommit: 4 * MB,
};

export type Limits = Readonly<typeof LIMITS>;
