import { Module } from 'node:module';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { compress } from '@bokuweb/zstd-wasm';
import type { Library } from '../../src/adapters/kafka/connection/platformatic';
import type { PlainRecord } from './recording-sink';

// Batches are written with the library's encoders and compressors, which share no code with the walk.
export const library = new Module(__filename).require(
  join(dirname(require.resolve('@platformatic/kafka')), 'protocol/index.js'),
) as typeof Library;

function snappy(bytes: Buffer): Buffer {
  return Buffer.from(library.compressionsAlgorithms.snappy.compressSync(bytes));
}

function xerial(bytes: Buffer): Buffer {
  const out = library.Writer.create().append(Buffer.from('\x82SNAPPY\0', 'latin1')).appendInt32(1).appendInt32(1);
  for (let at = 0; at < bytes.length; at += 32_768) out.appendBytes(snappy(bytes.subarray(at, at + 32_768)), false);
  return out.buffer;
}

/** zstd needs `loadZstd` first. */
export const CODECS = {
  none: { id: 0, pack: (bytes: Buffer) => bytes },
  gzip: { id: 1, pack: (bytes: Buffer): Buffer => gzipSync(bytes) },
  snappy: { id: 2, pack: snappy },
  xerial: { id: 2, pack: xerial },
  lz4: { id: 3, pack: (bytes: Buffer): Buffer => Buffer.from(library.compressionsAlgorithms.lz4.compressSync(bytes)) },
  zstd: { id: 4, pack: (bytes: Buffer): Buffer => Buffer.from(compress(bytes, 1)) },
};
export type CodecName = keyof typeof CODECS;
export const CODEC_NAMES = Object.keys(CODECS) as CodecName[];

export interface BatchSpec {
  baseOffset: number;
  lastOffset: number;
  records: readonly PlainRecord[];
  codec?: CodecName;
  epoch?: number;
  appendTimeMs?: number;
  /** Makes the batch transactional. */
  producerId?: number;
  isControl?: boolean;
}

function varint(value: number): Buffer {
  const bytes: number[] = [];
  let rest = value < 0 ? -2n * BigInt(value) - 1n : 2n * BigInt(value);
  for (; rest >= 128n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

function sized(text: string | null, encoding: BufferEncoding = 'latin1'): Buffer[] {
  return text === null ? [varint(-1)] : [varint(Buffer.byteLength(text, encoding)), Buffer.from(text, encoding)];
}

export function encodeBatch(spec: BatchSpec): Buffer {
  const { baseOffset, lastOffset, records, appendTimeMs, producerId } = spec;
  const codec = CODECS[records.length === 0 ? 'none' : (spec.codec ?? 'none')];
  const baseTimeMs = records[0]?.timestampMs ?? -1;
  const encoded = records.flatMap(({ offset, timestampMs, key, value, headers }) => {
    const body = Buffer.concat([
      ...[Buffer.of(0), varint(timestampMs - baseTimeMs), varint(offset - baseOffset), ...sized(key), ...sized(value)],
      varint(headers.length),
      ...headers.flatMap(([name, text]) => [...sized(name, 'utf8'), ...sized(text)]),
    ]);
    return [varint(body.length), body];
  });
  const flags = (appendTimeMs === undefined ? 0 : 8) | (producerId === undefined ? 0 : 16) | (spec.isControl ? 32 : 0);
  const body = library.Writer.create()
    .appendInt32(spec.epoch ?? 0)
    .appendInt8(2)
    .appendInt32(0)
    .appendInt16(codec.id | flags)
    .appendInt32(lastOffset - baseOffset)
    .appendInt64(BigInt(baseTimeMs))
    .appendInt64(BigInt(appendTimeMs ?? baseTimeMs))
    .appendInt64(BigInt(producerId ?? -1))
    .appendInt16(0)
    .appendInt32(0)
    .appendInt32(records.length)
    .append(codec.pack(Buffer.concat(encoded))).buffer;
  return seal(library.Writer.create().appendInt64(BigInt(baseOffset)).appendBytes(body, false).buffer);
}

/** Sets the batch's CRC to match its bytes. */
export function seal(batch: Buffer): Buffer {
  batch.writeUInt32BE(library.jsCRC32C(batch.subarray(21)), 17);
  return batch;
}

export function simpleBatch(baseOffset: number, count: number, valueBytes = 8): BatchSpec {
  const records = Array.from({ length: count }, (_, index): PlainRecord => {
    const offset = baseOffset + index;
    return { offset, timestampMs: 1000 + offset, key: null, value: `${offset}`.padEnd(valueBytes), headers: [] };
  });
  return { baseOffset, lastOffset: baseOffset + count - 1, records };
}

export function marker(offset: number, producerId: number, outcome: 'abort' | 'commit'): BatchSpec {
  const key = outcome === 'abort' ? '\0\0\0\0' : '\0\0\0\x01';
  const records = [{ offset, timestampMs: 0, key, value: '\0'.repeat(6), headers: [] }];
  return { baseOffset: offset, lastOffset: offset, producerId, isControl: true, records };
}
