import type { Arena } from './arena';
import { badCompression } from './bad-batch';

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;
const [LITERAL, COPY_1, COPY_2] = [0, 1, 2];

function isXerialHeader(source: Buffer, at: number, end: number): boolean {
  return (
    end - at >= XERIAL_HEADER_BYTES &&
    source[at] === 0x82 &&
    XERIAL_MAGIC.compare(source, at, at + XERIAL_MAGIC.length) === 0
  );
}

/** librdkafka writes one bare block. Java writes the xerial framing: a header, then blocks with their lengths. */
export function unpackSnappy(source: Buffer, start: number, end: number, arena: Arena): void {
  if (!isXerialHeader(source, start, end)) return unpackBlock(source, start, end, arena);
  for (let at = start; at < end;) {
    if (isXerialHeader(source, at, end)) {
      at += XERIAL_HEADER_BYTES;
      continue;
    }
    const blockEnd = end - at < 4 ? Infinity : at + 4 + source.readUInt32BE(at);
    if (blockEnd > end) throw badCompression('snappy');
    unpackBlock(source, at + 4, blockEnd, arena);
    at = blockEnd;
  }
}

function unpackBlock(source: Buffer, start: number, end: number, arena: Arena): void {
  let at = start;
  let size = 0;
  for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 128) {
    if (at >= end || at - start >= 5) throw badCompression('snappy');
    byte = source[at++];
    size += (byte & 0x7f) * scale;
  }
  arena.reserve(size);
  const first = arena.length;
  const last = first + size;
  while (at < end) {
    const tag = source[at++];
    const kind = tag & 3;
    let length = (tag >>> 2) + 1;
    const operandBytes = kind === LITERAL ? Math.max(0, length - 60) : kind === COPY_1 ? 1 : kind === COPY_2 ? 2 : 4;
    if (at + operandBytes > end) throw badCompression('snappy');
    let operand = 0;
    for (let index = operandBytes - 1; index >= 0; index--) operand = operand * 256 + source[at + index];
    at += operandBytes;
    if (kind === LITERAL) {
      if (operandBytes > 0) length = operand + 1;
      if (at + length > end || arena.length + length > last) throw badCompression('snappy');
      arena.copy(at, (at += length));
      continue;
    }
    if (kind === COPY_1) {
      length = ((tag >>> 2) & 7) + 4;
      operand += (tag >>> 5) << 8;
    }
    if (operand === 0 || operand > arena.length - first || arena.length + length > last) throw badCompression('snappy');
    arena.repeat(operand, length);
  }
  if (arena.length !== last) throw badCompression('snappy');
}
