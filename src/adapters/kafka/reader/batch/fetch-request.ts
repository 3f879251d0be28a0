import { RequestBytes } from '../../connection/request-bytes';

export interface PartitionName {
  /** 32 hexadecimal digits. */
  readonly topicId: string;
  readonly partition: number;
}

export interface PartitionFetch extends PartitionName {
  readonly leaderEpoch: number;
  readonly offset: number;
  readonly lastFetchedEpoch: number;
  readonly maxBytes: number;
}

export interface FetchRequest {
  readonly maxWaitMs: number;
  readonly maxBytes: number;
  readonly sessionId: number;
  readonly sessionEpoch: number;
  /** The broker fills its response in this order. */
  readonly partitions: readonly PartitionFetch[];
  readonly forgotten: readonly PartitionName[];
}

const CONSUMER_REPLICA_ID = -1;
const READ_COMMITTED = 1;
const MOST_FIXED_BYTES = 40;
const MOST_BYTES_PER_PARTITION = 55;

/** Encodes Fetch, version 13. The library's builder makes a Buffer for each field, too slow for many partitions. */
export function encodeFetchRequest(request: FetchRequest): Buffer {
  const { partitions, forgotten } = request;
  const out = new RequestBytes(MOST_FIXED_BYTES + (partitions.length + forgotten.length) * MOST_BYTES_PER_PARTITION);
  out.int32(CONSUMER_REPLICA_ID);
  out.int32(request.maxWaitMs);
  out.int32(1); // min_bytes
  out.int32(request.maxBytes);
  out.byte(READ_COMMITTED);
  out.int32(request.sessionId);
  out.int32(request.sessionEpoch);
  writeTopics(out, partitions, (fetch) => {
    out.int32(fetch.partition);
    out.int32(fetch.leaderEpoch);
    out.int64(fetch.offset);
    out.int32(fetch.lastFetchedEpoch);
    out.int64(-1); // log_start_offset, for followers
    out.int32(fetch.maxBytes);
    out.noTags();
  });
  writeTopics(out, forgotten, ({ partition }) => out.int32(partition));
  out.length(0); // rack_id
  out.noTags();
  return out.written();
}

/** Only neighbours share a topic entry, which keeps the order. */
function writeTopics<P extends PartitionName>(
  out: RequestBytes,
  partitions: readonly P[],
  write: (partition: P) => void,
): void {
  const entries: P[][] = [];
  for (const partition of partitions) {
    const entry = entries.at(-1);
    if (entry?.[0].topicId === partition.topicId) entry.push(partition);
    else entries.push([partition]);
  }
  out.length(entries.length);
  for (const entry of entries) {
    out.at += out.bytes.write(entry[0].topicId, out.at, 'hex');
    out.length(entry.length);
    entry.forEach(write);
    out.noTags();
  }
}
