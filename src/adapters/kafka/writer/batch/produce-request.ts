import type { OutgoingRecord } from '../../../../ports/writer';
import { RequestBytes } from '../../connection/request-bytes';
import { takeBytes } from '../../connection/slabs';
import { crc32c } from '../../reader/records/crc32c';
import {
  ATTRIBUTES_AT,
  CRC_AT,
  IS_TRANSACTIONAL,
  LEADER_EPOCH_AT,
  MAGIC,
  MAX_TIMESTAMP_AT,
  RECORDS_AT,
} from '../../reader/records/layout';
import { sizeOf } from '../produce-rounds';
import { PRODUCE_TIMEOUT_MS, type ProducerIdentity } from './protocol';

const ALL_REPLICAS = -1;
/** Its length, attributes, time, offset, and the lengths of its parts. */
const MOST_RECORD_OVERHEAD_BYTES = 32;
const MOST_HEADER_OVERHEAD_BYTES = 5;
const MOST_BATCH_OVERHEAD_BYTES = RECORDS_AT + 14;
/** Below this a loop is quicker than a call into the runtime. */
const SHORT_COPY_BYTES = 32;

/** Records that go to one partition in one piece. */
export interface OutgoingBatch {
  readonly topic: string;
  readonly partition: number;
  readonly records: readonly OutgoingRecord[];
  /** The broker knows a batch that is sent again by this. */
  readonly firstSequence: number;
  /** No less than it takes in a request. */
  readonly mostBytes: number;
}

export function mostBytesOf(record: OutgoingRecord): number {
  return MOST_RECORD_OVERHEAD_BYTES + sizeOf(record) + MOST_HEADER_OVERHEAD_BYTES * (record.headers?.length ?? 0);
}

/** The batches of one topic must follow each other. `nowMs` is for records without a time. It uses `takeBytes`. */
export function produceRequest(producer: ProducerIdentity, batches: readonly OutgoingBatch[], nowMs: number): Buffer {
  let capacity = 16 + 3 * producer.transactionalId.length;
  for (const { topic, mostBytes } of batches) capacity += MOST_BATCH_OVERHEAD_BYTES + topic.length + mostBytes;
  const out = new RequestBytes(capacity, takeBytes);
  out.text(producer.transactionalId);
  out.int16(ALL_REPLICAS);
  out.int32(PRODUCE_TIMEOUT_MS);
  const topicCountAt = (out.at += 4) - 4;
  let topicCount = 0;
  for (let first = 0, end = 0; first < batches.length; first = end, topicCount++) {
    while (end < batches.length && batches[end].topic === batches[first].topic) end++;
    out.text(batches[first].topic);
    out.int32(end - first);
    for (let index = first; index < end; index++) writeBatch(out, producer, batches[index], nowMs);
  }
  out.view.setInt32(topicCountAt, topicCount);
  return out.written();
}

function writeBatch(out: RequestBytes, producer: ProducerIdentity, batch: OutgoingBatch, nowMs: number): void {
  const { records } = batch;
  const { bytes, view } = out;
  const baseMs = records[0].timestampMs ?? nowMs;
  out.int32(batch.partition);
  const start = (out.at += 4);
  out.int64(0); // base offset
  out.at += 4; // length
  out.int32(-1); // leader epoch
  out.byte(MAGIC);
  out.at += 4; // CRC
  out.int16(IS_TRANSACTIONAL);
  out.int32(records.length - 1);
  out.int64(baseMs);
  out.at += 8; // highest time
  out.int64(producer.id);
  out.int16(producer.epoch);
  out.int32(batch.firstSequence);
  out.int32(records.length);
  let highestMs = baseMs;
  let { at } = out;
  for (let index = 0; index < records.length; index++) {
    const timeMs = records[index].timestampMs ?? nowMs;
    if (timeMs > highestMs) highestMs = timeMs;
    at = writeRecord(bytes, at, records[index], index, timeMs - baseMs);
  }
  out.at = start + MAX_TIMESTAMP_AT;
  out.int64(highestMs);
  out.at = at;
  view.setInt32(start - 4, at - start);
  view.setInt32(start + LEADER_EPOCH_AT - 4, at - start - LEADER_EPOCH_AT);
  view.setInt32(start + CRC_AT, crc32c(bytes, view, start + ATTRIBUTES_AT, at));
}

/** Gives the position after it, as do the functions below. */
function writeRecord(bytes: Buffer, start: number, record: OutgoingRecord, index: number, deltaMs: number): number {
  const { key, headers } = record;
  const value = record.isTombstone ? null : record.value;
  const parts = headers?.flatMap((header) => [Buffer.from(header.name), header.value]);
  let length =
    1 +
    varintBytes(deltaMs) +
    varintBytes(index) +
    sizedBytes(key) +
    sizedBytes(value) +
    varintBytes(headers?.length ?? 0);
  if (parts) for (const part of parts) length += sizedBytes(part);
  let at = writeVarint(bytes, start, length);
  bytes[at++] = 0; // attributes
  at = writeVarint(bytes, writeVarint(bytes, at, deltaMs), index);
  at = writeSized(bytes, writeSized(bytes, at, key), value);
  at = writeVarint(bytes, at, headers?.length ?? 0);
  if (parts) for (const part of parts) at = writeSized(bytes, at, part);
  return at;
}

function sizedBytes(part: Buffer | null): number {
  return part === null ? 1 : varintBytes(part.length) + part.length;
}

function writeSized(bytes: Buffer, start: number, part: Buffer | null): number {
  if (part === null) return writeVarint(bytes, start, -1);
  const { length } = part;
  const at = writeVarint(bytes, start, length);
  if (length >= SHORT_COPY_BYTES) bytes.set(part, at);
  else for (let index = 0; index < length; index++) bytes[at + index] = part[index];
  return at + length;
}

function zigzag(value: number): number {
  return value < 0 ? -2 * value - 1 : 2 * value;
}

function varintBytes(value: number): number {
  let count = 1;
  for (let limit = 0x80, rest = zigzag(value); rest >= limit; limit *= 0x80) count++;
  return count;
}

/** Times can be more than 32 bits apart, so it divides and does not shift. */
function writeVarint(bytes: Buffer, start: number, value: number): number {
  let at = start;
  let rest = zigzag(value);
  for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) bytes[at++] = (rest & 0x7f) | 0x80;
  bytes[at] = rest;
  return at + 1;
}
