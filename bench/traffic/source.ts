import { crc32c } from '../../src/adapters/kafka/reader/records/crc32c';
import { CODECS } from '../../test/support/record-batches';
import type { Shape } from '../workloads';
import { type AvroField, type Position, writeBytes, writeVarint } from './payload';
import { PAYLOADS } from './payloads';
import { turnsOf, weightOf } from './turns';

/**
 * Topics that hold a shape. A topic's samples are numbered from 0 in time order, and its groups take turns. Sample `n`
 * lies in the partition `n % partitions`. A message is one sample, unless it is exploded.
 */
export interface Source {
  readonly shape: Shape;
  /** The topics are `<prefix>-0`, `<prefix>-1` and so on. */
  readonly prefix: string;
  readonly topics: readonly string[];
  readonly schemaId: number;
  /** The first message's timestamp, and the start of a window. */
  readonly startMs: number;
}

const KEY_PREFIX = 'sensor-';
const BATCH_HEADER_BYTES = 61;
const CRC_AT = 17;
const FRAME_BYTES = 5;
const MOST_RECORD_OVERHEAD = 48;

export function sourceOf(shape: Shape, prefix: string, schemaId: number, startMs: number): Source {
  const topics = Array.from({ length: shape.topics }, (_, index) => `${prefix}-${index}`);
  return { shape, prefix, topics, schemaId, startMs };
}

export function timestampOf({ shape, startMs }: Source, sample: number): number {
  return startMs + Math.floor((sample * shape.periodMs) / turnsOf(shape).groups.length);
}

export function isKeyed(shape: Shape): boolean {
  return shape.groups > 1 && PAYLOADS[shape.payload].groups === undefined;
}

/** The fields that name a row's group. */
export function groupFieldsOf(shape: Shape): readonly AvroField[] {
  return isKeyed(shape) ? [{ name: 'key', type: ['null', 'string'] }] : (PAYLOADS[shape.payload].groups?.fields ?? []);
}

export function groupValuesOf(shape: Shape, group: number): unknown[] {
  return isKeyed(shape) ? [KEY_PREFIX + group] : (PAYLOADS[shape.payload].groups?.valuesOf(group) ?? []);
}

function varintLength(value: number): number {
  return value < 1 << 6 ? 1 : value < 1 << 13 ? 2 : value < 1 << 20 ? 3 : 4;
}

const keyBytes: Buffer[] = [];

/** A Kafka record batch of `count` messages of one partition, from the sample `first` on. zstd needs `loadZstd`. */
export function recordBatchOf(source: Source, topic: number, first: number, count: number): Buffer {
  const { shape } = source;
  const payload = PAYLOADS[shape.payload];
  const turns = turnsOf(shape);
  const hasKeys = isKeyed(shape);
  const stride = shape.partitions * (payload.samplesPerMessage ?? 1);
  const bytes = Buffer.allocUnsafe(BATCH_HEADER_BYTES + count * (MOST_RECORD_OVERHEAD + payload.mostBytes + 8));
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const firstMs = timestampOf(source, first);
  const position: Position = { series: 0, group: 0, index: 0, timeMs: firstMs };
  let at = BATCH_HEADER_BYTES;
  for (let record = 0; record < count; record++) {
    const sample = first + record * stride;
    const turn = sample % turns.groups.length;
    const group = (position.group = turns.groups[turn]);
    position.series = topic * shape.groups + group;
    position.index = Math.floor(sample / turns.groups.length) * weightOf(shape, group) + turns.earlier[turn];
    position.timeMs = timestampOf(source, sample);
    // The value comes after its length, so it is written further on and then moved into place.
    const valueAt = at + MOST_RECORD_OVERHEAD;
    bytes[valueAt] = 0;
    view.setUint32(valueAt + 1, source.schemaId);
    const valueLength = payload.write(bytes, view, valueAt + (payload.schema ? FRAME_BYTES : 0), position) - valueAt;
    const key = hasKeys ? (keyBytes[group] ??= Buffer.from(KEY_PREFIX + group)) : undefined;
    const varints = varintLength(position.timeMs - firstMs) + varintLength(record) + varintLength(valueLength);
    // The three single bytes are the attributes, the key's length and the number of headers.
    at = writeVarint(bytes, at, 3 + varints + (key?.length ?? 0) + valueLength);
    bytes[at++] = 0;
    at = writeVarint(bytes, writeVarint(bytes, at, position.timeMs - firstMs), record);
    bytes[at++] = key ? key.length << 1 : 1;
    at = writeVarint(bytes, key ? writeBytes(bytes, at, key) : at, valueLength);
    bytes.copyWithin(at, valueAt, valueAt + valueLength);
    at += valueLength;
    bytes[at++] = 0;
  }
  const codec = CODECS[shape.compression ?? 'none'];
  const batch = shape.compression
    ? Buffer.concat([bytes.subarray(0, BATCH_HEADER_BYTES), codec.pack(bytes.subarray(BATCH_HEADER_BYTES, at))])
    : bytes.subarray(0, at);
  return sealed(batch, codec.id, count, firstMs, position.timeMs);
}

function sealed(batch: Buffer, codecId: number, count: number, firstMs: number, lastMs: number): Buffer {
  // All ones says that there is no leader epoch, producer id, producer epoch or sequence.
  batch.fill(0xff, 0, BATCH_HEADER_BYTES);
  batch.writeBigInt64BE(0n, 0);
  batch.writeInt32BE(batch.length - 12, 8);
  batch[16] = 2;
  batch.writeInt16BE(codecId, 21);
  batch.writeInt32BE(count - 1, 23);
  batch.writeBigInt64BE(BigInt(firstMs), 27);
  batch.writeBigInt64BE(BigInt(lastMs), 35);
  batch.writeInt32BE(count, 57);
  const view = new DataView(batch.buffer, batch.byteOffset, batch.length);
  batch.writeInt32BE(crc32c(batch, view, CRC_AT + 4, batch.length), CRC_AT);
  return batch;
}
