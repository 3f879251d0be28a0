import { gunzipSync } from 'node:zlib';
import type { Arena } from './arena';
import { BadBatch, badCompression, tooLarge } from './bad-batch';
import { unpackLz4 } from './lz4';
import { unpackSnappy } from './snappy';
import { unpackZstd } from './zstd';

type Unpack = (source: Buffer, start: number, end: number, arena: Arena) => void;

const copy: Unpack = (_, start, end, arena) => arena.copy(start, end);

function unpackGzip(source: Buffer, start: number, end: number, arena: Arena): void {
  let bytes: Buffer;
  try {
    bytes = gunzipSync(source.subarray(start, end), { maxOutputLength: arena.allowance });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE' ? tooLarge() : badCompression('gzip');
  }
  arena.append(bytes);
}

/** The index is the codec's number in a batch's attributes. */
const CODECS: readonly Unpack[] = [copy, unpackGzip, unpackSnappy, unpackLz4, unpackZstd];

/** Appends one batch's records to the arena. Throws `BadBatch`. */
export function unpack(codec: number, source: Buffer, start: number, end: number, arena: Arena): void {
  if (codec >= CODECS.length) throw new BadBatch(`a record batch has the unknown compression codec ${codec}`);
  arena.beginBatch(source);
  CODECS[codec](source, start, end, arena);
}
