import { crc32 } from 'node:zlib';
import type { OutgoingPart, StoredPart } from '../../core/snapshots/part';

/** The format is described in docs/snapshot-format.md. Each version needs a fixture. */
export const SNAPSHOT_VERSION = 1;
/** Well under the smallest limit on a record that clusters commonly have. */
export const CHUNK_BYTES = 200_000;
const CHUNK_HEAD_BYTES = 5;
const PART_HEAD_BYTES = 9;

/** Says why a snapshot can't be used, in words that follow "because". */
export class UnusableSnapshot extends Error {}

export interface ChunkName {
  readonly topic: string;
  readonly id: string;
  readonly index: number;
}

export function chunkKey({ topic, id, index }: ChunkName): string {
  return `${topic}/${id}/${index}`;
}

export function parseChunkKey(key: string): ChunkName | undefined {
  const [, topic, id, index] = /^([^/]+)\/([^/]+)\/(\d{1,9})$/.exec(key) ?? [];
  return topic === undefined ? undefined : { topic, id, index: Number(index) };
}

/** It covers the key too, so that a chunk in the wrong place is noticed. */
function checksumOf(key: string, payload: Buffer): number {
  return crc32(payload, crc32(key));
}

export function encodeChunk(key: string, payload: Buffer): Buffer {
  const head = Buffer.alloc(CHUNK_HEAD_BYTES, SNAPSHOT_VERSION);
  head.writeUInt32LE(checksumOf(key, payload), 1);
  return Buffer.concat([head, payload]);
}

/** Gives the payload. Throws `UnusableSnapshot`. */
export function decodeChunk(key: string, value: Buffer): Buffer {
  const payload = value.subarray(CHUNK_HEAD_BYTES);
  if (payload.length === 0 || value.readUInt32LE(1) !== checksumOf(key, payload)) {
    throw new UnusableSnapshot(`its chunk ${key} is damaged`);
  }
  if (value[0] !== SNAPSHOT_VERSION) {
    throw new UnusableSnapshot(`it has format version ${value[0]}, and this release reads version ${SNAPSHOT_VERSION}`);
  }
  return payload;
}

function bytesOf({ buffer, byteOffset, byteLength }: Float64Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

/** All snapshots can share it, since each pauses only when it has handed all over. */
const payload = Buffer.allocUnsafeSlow(CHUNK_BYTES);

/** Cuts parts into the payloads of chunks, anywhere. Each payload is only lent. */
export function* payloadsOf(parts: Iterable<OutgoingPart>, chunkBytes: number): Generator<Buffer> {
  let length = 0;
  for (const { kind, text = '', numbers } of parts) {
    const lists = numbers.map((list) => bytesOf(list instanceof Float64Array ? list : Float64Array.from(list)));
    const [head, textBytes] = [Buffer.allocUnsafe(PART_HEAD_BYTES), Buffer.from(text)];
    head[0] = kind;
    head.writeUInt32LE(textBytes.length, 1);
    head.writeUInt32LE(
      lists.reduce((sum, list) => sum + list.length / 8, 0),
      5,
    );
    for (const piece of [head, textBytes, ...lists]) {
      for (let at = 0; at < piece.length;) {
        const copied = piece.copy(payload, length, at, Math.min(piece.length, at + chunkBytes - length));
        at += copied;
        length = (length + copied) % chunkBytes;
        if (length === 0) yield payload.subarray(0, chunkBytes);
      }
    }
  }
  if (length > 0) yield payload.subarray(0, length);
}

/** Joins payloads into parts again. It keeps no more than one unfinished part. */
export class PartReader {
  private pieces: Buffer[] = [];
  private length = 0;
  private neededBytes = PART_HEAD_BYTES;

  get isAtBoundary(): boolean {
    return this.length === 0;
  }

  /** The payload is only lent. */
  read(payload: Buffer, onPart: (part: StoredPart) => void): void {
    this.length += payload.length;
    if (this.length < this.neededBytes) return void this.pieces.push(Buffer.from(payload));
    const bytes = this.pieces.length === 0 ? payload : Buffer.concat([...this.pieces, payload]);
    let at = 0;
    while (bytes.length - at >= (this.neededBytes = PART_HEAD_BYTES)) {
      const numbersAt = at + PART_HEAD_BYTES + bytes.readUInt32LE(at + 1);
      const end = numbersAt + 8 * bytes.readUInt32LE(at + 5);
      this.neededBytes = end - at;
      if (end > bytes.length) break;
      const numbers = new Float64Array((end - numbersAt) / 8);
      bytes.copy(bytesOf(numbers), 0, numbersAt, end);
      onPart({ kind: bytes[at], text: bytes.toString('utf8', at + PART_HEAD_BYTES, numbersAt), numbers });
      at = end;
    }
    this.length = bytes.length - at;
    this.pieces = this.length === 0 ? [] : [Buffer.from(bytes.subarray(at))];
  }
}
