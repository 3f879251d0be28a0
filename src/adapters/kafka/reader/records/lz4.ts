import type { Arena } from './arena';
import { badCompression } from './bad-batch';
import { MIN_MATCH_BYTES, unpackUsualBlock } from './lz4-simd';

const MAGIC = 0x184d2204;
const VERSION_MASK = 0xc0;
const VERSION_1 = 0x40;
const HAS_BLOCK_CHECKSUMS = 0x10;
const HAS_CONTENT_SIZE = 0x08;
const HAS_CONTENT_CHECKSUM = 0x04;
const HAS_DICTIONARY = 0x01;

/** Unpacks the LZ4 frame format. Its own checksums are passed over, since the batch's CRC covers the same bytes. */
export function unpackLz4(source: Buffer, start: number, end: number, arena: Arena): void {
  let at = start;
  do at = unpackFrame(source, at, end, arena);
  while (at < end);
  if (at > end) throw badCompression('lz4');
}

function unpackFrame(source: Buffer, start: number, end: number, arena: Arena): number {
  if (end - start < 7 || source.readUInt32LE(start) !== MAGIC) throw badCompression('lz4');
  const flags = source[start + 4];
  if ((flags & (VERSION_MASK | HAS_DICTIONARY)) !== VERSION_1) throw badCompression('lz4');
  const first = arena.length;
  let at = start + (flags & HAS_CONTENT_SIZE ? 15 : 7);
  for (;;) {
    if (at + 4 > end) throw badCompression('lz4');
    const header = source.readInt32LE(at);
    at += 4;
    if (header === 0) return flags & HAS_CONTENT_CHECKSUM ? at + 4 : at;
    const blockEnd = at + (header & 0x7fffffff);
    if (blockEnd > end) throw badCompression('lz4');
    const isStored = header < 0;
    if (isStored) arena.copy(at, blockEnd);
    else unpackBlock(source, at, blockEnd, arena, first);
    at = flags & HAS_BLOCK_CHECKSUMS ? blockEnd + 4 : blockEnd;
  }
}

/** A match may reach back into earlier blocks, as far as `first`. */
function unpackBlock(source: Buffer, start: number, end: number, arena: Arena, first: number): void {
  const content = unpackUsualBlock(source, start, end);
  if (content) return arena.append(content);
  for (let at = start; at < end;) {
    const token = source[at++];
    let literalBytes = token >>> 4;
    for (let more = literalBytes === 15; more && at < end; more = source[at++] === 255) literalBytes += source[at];
    if (at + literalBytes > end) throw badCompression('lz4');
    if (literalBytes > 0) arena.copy(at, (at += literalBytes));
    if (at === end) return;
    const distance = source[at] | (source[at + 1] << 8);
    at += 2;
    let matchBytes = token & 15;
    for (let more = matchBytes === 15; more && at < end; more = source[at++] === 255) matchBytes += source[at];
    // A block ends with literals, so more must follow.
    if (at >= end || distance === 0 || distance > arena.length - first) throw badCompression('lz4');
    arena.repeat(distance, matchBytes + MIN_MATCH_BYTES);
  }
}
