import { int64At } from '../records/layout';
import type { AbortedTransaction, RecordSet } from '../records/record-set';
import type { PartitionName } from './fetch-request';

/** The newest epoch that the leader shares with the reader, and where the leader's log leaves it. */
export interface Divergence {
  readonly epoch: number;
  readonly endOffset: number;
}

export interface PartitionAnswer extends PartitionName, RecordSet {
  readonly errorCode: number;
  readonly lastStableOffset: number;
  readonly divergence: Divergence | undefined;
}

export interface FetchResponse {
  readonly throttleMs: number;
  readonly errorCode: number;
  readonly sessionId: number;
  readonly partitions: readonly PartitionAnswer[];
}

const DIVERGING_EPOCH_TAG = 0;
const NONE_ABORTED: readonly AbortedTransaction[] = [];

/** Decodes Fetch, version 13. The records stay where they are. Throws if the response is cut short. */
export function decodeFetchResponse(bytes: Buffer): FetchResponse {
  const input = new Input(bytes);
  const throttleMs = input.int32();
  const errorCode = input.int16();
  const sessionId = input.int32();
  const partitions: PartitionAnswer[] = [];
  for (let topicsLeft = input.length(); topicsLeft > 0; topicsLeft--) {
    const topicId = bytes.toString('hex', input.skip(16), input.at);
    for (let left = input.length(); left > 0; left--) partitions.push(readPartition(input, topicId));
    input.tags();
  }
  return { throttleMs, errorCode, sessionId, partitions };
}

function readPartition(input: Input, topicId: string): PartitionAnswer {
  const { bytes, view } = input;
  const partition = input.int32();
  const errorCode = input.int16();
  const highWatermark = input.int64();
  const lastStableOffset = input.int64();
  input.skip(8); // log_start_offset
  const aborted = readAborted(input);
  input.skip(4); // preferred_read_replica, only for a client that names its rack
  const start = input.skip(input.length());
  const end = input.at;
  const divergenceAt = input.tags(DIVERGING_EPOCH_TAG);
  const endOffset = divergenceAt < 0 ? -1 : int64At(view, divergenceAt + 4);
  const divergence = endOffset < 0 ? undefined : { epoch: view.getInt32(divergenceAt), endOffset };
  return {
    topicId,
    partition,
    errorCode,
    highWatermark,
    lastStableOffset,
    aborted,
    bytes,
    view,
    start,
    end,
    divergence,
  };
}

function readAborted(input: Input): readonly AbortedTransaction[] {
  const count = input.length();
  if (count === 0) return NONE_ABORTED;
  const aborted: AbortedTransaction[] = [];
  while (aborted.length < count) {
    aborted.push({ producerId: input.int64(), firstOffset: input.int64() });
    input.tags();
  }
  return aborted.sort((a, b) => a.firstOffset - b.firstOffset);
}

class Input {
  readonly view: DataView;
  at = 0;

  constructor(readonly bytes: Buffer) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  /** Gives the position at which the skipped bytes begin. */
  skip(byteCount: number): number {
    if (byteCount > this.bytes.length - this.at) throw new Error('a Fetch response is malformed');
    this.at += byteCount;
    return this.at - byteCount;
  }

  int16(): number {
    return this.view.getInt16(this.skip(2));
  }

  int32(): number {
    return this.view.getInt32(this.skip(4));
  }

  int64(): number {
    return int64At(this.view, this.skip(8));
  }

  /** Null counts as empty. */
  length(): number {
    return Math.max(0, this.unsigned() - 1);
  }

  /** Passes the tagged fields. Gives the position of the wanted one, or -1. */
  tags(wanted?: number): number {
    let foundAt = -1;
    for (let left = this.unsigned(); left > 0; left--) {
      const tag = this.unsigned();
      const at = this.skip(this.unsigned());
      if (tag === wanted) foundAt = at;
    }
    return foundAt;
  }

  private unsigned(): number {
    let value = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = this.bytes[this.skip(1)];
      value |= (byte & 0x7f) << shift;
    }
    return value >>> 0;
  }
}
