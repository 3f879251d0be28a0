import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type * as Zstd from '@bokuweb/zstd-wasm';
import { messageOf } from '../../../../core/fault';
import type { Arena } from './arena';
import { BadBatch, badCompression, tooLarge } from './bad-batch';

const MAGIC = 0xfd2fb528;
const IS_SINGLE_SEGMENT = 0x20;
const HAS_CHECKSUM = 0x04;
const MAX_BLOCK_BYTES = 128 * 1024;
const [REPEATED_BYTE_BLOCK, COMPRESSED_BLOCK] = [1, 2];
const DESTINATION_TOO_SMALL = -70;

/** The package's own `decompress` sets up a context and allocates for each frame, which costs more than a small one. */
interface Exports {
  readonly HEAPU8: Uint8Array;
  _malloc(byteCount: number): number;
  _free(at: number): void;
  _ZSTD_createDCtx(): number;
  _ZSTD_decompress_usingDict(
    ...parameters: [
      context: number,
      to: number,
      room: number,
      from: number,
      size: number,
      dictionary: 0,
      dictionarySize: 0,
    ]
  ): number;
}

interface Frame {
  readonly end: number;
  /** Java's producer doesn't declare it. */
  readonly declaredBytes: number | undefined;
  readonly mostBytes: number;
}

let loading: Promise<void> | undefined;
let decoder: { readonly zstd: Exports; readonly context: number } | undefined;
let whyNoDecoder = 'it has not been loaded';

/** Node 20 has no zstd, so every version uses the reference decoder as WebAssembly. Await this before unpacking. */
export function loadZstd(): Promise<void> {
  return (loading ??= load());
}

/** A failure concerns only topics that use zstd, so it is kept until one of them is read. */
async function load(): Promise<void> {
  try {
    const load = createRequire(__filename);
    const entry = load.resolve('@bokuweb/zstd-wasm');
    await (load(entry) as typeof Zstd).init();
    const { Module: zstd } = load(join(dirname(entry), 'module.js')) as { Module: Exports };
    decoder = { zstd, context: zstd._ZSTD_createDCtx() };
  } catch (error) {
    whyNoDecoder = messageOf(error).split('\n')[0];
  }
}

export function unpackZstd(source: Buffer, start: number, end: number, arena: Arena): void {
  let at = start;
  do {
    const frame = measureFrame(source, at, end);
    unpackFrame(source.subarray(at, frame.end), frame, arena);
    at = frame.end;
  } while (at < end);
}

function unpackFrame(bytes: Buffer, { declaredBytes, mostBytes }: Frame, arena: Arena): void {
  if (!decoder) throw new BadBatch(`the zstd decoder is missing (${whyNoDecoder})`, 'Set READER=librdkafka.');
  const { zstd, context } = decoder;
  const roomBytes = declaredBytes ?? Math.min(mostBytes, arena.allowance);
  if (roomBytes > mostBytes) throw badCompression('zstd');
  const from = roomBytes > arena.allowance ? 0 : zstd._malloc(bytes.length + roomBytes);
  if (from === 0) throw tooLarge();
  try {
    const to = from + bytes.length;
    zstd.HEAPU8.set(bytes, from);
    const size = zstd._ZSTD_decompress_usingDict(context, to, roomBytes, from, bytes.length, 0, 0);
    if (size === DESTINATION_TOO_SMALL && declaredBytes === undefined && mostBytes > roomBytes) throw tooLarge();
    if (size < 0) throw badCompression('zstd');
    arena.append(zstd.HEAPU8.subarray(to, to + size));
  } finally {
    zstd._free(from);
  }
}

/** Reads the frame's and its blocks' headers, as RFC 8878 lays them out. */
function measureFrame(source: Buffer, start: number, end: number): Frame {
  if (end - start < 6 || source.readUInt32LE(start) !== MAGIC) throw badCompression('zstd');
  const flags = source[start + 4];
  const isSingleSegment = (flags & IS_SINGLE_SEGMENT) !== 0;
  const sizeAt = start + (isSingleSegment ? 5 : 6) + [0, 1, 2, 4][flags & 3];
  const sizeBytes = [isSingleSegment ? 1 : 0, 2, 4, 8][flags >>> 6];
  let at = sizeAt + sizeBytes;
  let mostBytes = 0;
  for (let isLast = false; !isLast;) {
    if (at + 3 > end) throw badCompression('zstd');
    const header = source.readUIntLE(at, 3);
    const kind = (header >>> 1) & 3;
    isLast = (header & 1) === 1;
    mostBytes += kind === COMPRESSED_BLOCK ? MAX_BLOCK_BYTES : header >>> 3;
    at += 3 + (kind === REPEATED_BYTE_BLOCK ? 1 : header >>> 3);
  }
  if (flags & HAS_CHECKSUM) at += 4;
  if (at > end) throw badCompression('zstd');
  let size = 0;
  for (let index = sizeBytes - 1; index >= 0; index--) size = size * 256 + source[sizeAt + index];
  return { end: at, mostBytes, declaredBytes: sizeBytes === 0 ? undefined : sizeBytes === 2 ? size + 256 : size };
}
