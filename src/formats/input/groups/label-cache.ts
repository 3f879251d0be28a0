import { GROUP_BYTES_PER_CHARACTER, GROUP_OVERHEAD_BYTES } from '../../../core/windows/pane';
import type { Label } from './group-value';

const MOST_BYTES = 256 * 1024 * 1024;
const [FIRST_TABLE_LENGTH, FIRST_STORED_BYTES] = [2 * 1024, 64 * 1024];
const MAX_KEY_BYTES = 4096;
/** Keys that were made to collide cost a label each, and no long search. */
const MAX_PROBES = 64;
const HASH_SEED = 0x811c9dc5 | 0;
const HASH_PRIME = 0x01000193;
const { imul } = Math;

/**
 * Finds a label by the bytes that spell it, without making a string. One cache serves all topics, so that its bound
 * holds for the process. It starts afresh when full: labels are compared by id, so losing one only costs time.
 */
class LabelCache {
  bytes = 0;
  private limitBytes = MOST_BYTES;
  private readonly key = new Uint8Array(MAX_KEY_BYTES);
  private keyLength = 0;
  private hash = 0;
  /** Pairs of a hash and a label's index plus one. At most half of them are in use. */
  private table = new Int32Array(FIRST_TABLE_LENGTH);
  private labels: Label[] = [];
  /** Where each label's key starts in `stored`, and after the last one, where it ends. */
  private starts: number[] = [0];
  private stored = new Uint8Array(FIRST_STORED_BYTES);

  /** Gives way to the open windows, with which it shares `max_buffer_mb`. */
  limitTo(bytes: number): void {
    this.limitBytes = Math.min(bytes, MOST_BYTES);
    if (this.bytes > Math.max(0, bytes)) this.clear();
  }

  beginKey(): void {
    this.keyLength = 0;
    this.hash = HASH_SEED;
  }

  /** An integer from 0 up, seven bits a byte. */
  addInteger(integer: number): void {
    let rest = integer;
    do {
      const byte = rest > 0x7f ? (rest & 0x7f) | 0x80 : rest;
      if (this.keyLength < MAX_KEY_BYTES) this.key[this.keyLength] = byte;
      this.keyLength++;
      this.hash = imul(this.hash ^ byte, HASH_PRIME);
      rest >>>= 7;
    } while (rest > 0);
  }

  addBytes(bytes: Buffer, start: number, end: number): void {
    this.addInteger(end - start);
    const { key } = this;
    let { hash, keyLength } = this;
    this.keyLength += end - start;
    if (this.keyLength > MAX_KEY_BYTES) return;
    for (let position = start; position < end; position++) {
      const byte = bytes[position];
      key[keyLength++] = byte;
      hash = imul(hash ^ byte, HASH_PRIME);
    }
    this.hash = hash;
  }

  find(): Label | undefined {
    const { table, hash } = this;
    if (this.keyLength > MAX_KEY_BYTES) return undefined;
    let at = placeOf(hash, table);
    for (let probe = 0; probe < MAX_PROBES && table[at + 1] !== 0; probe++) {
      if (table[at] === hash && this.keyIsOf(table[at + 1] - 1)) return this.labels[table[at + 1] - 1];
      at = (at + 2) & (table.length - 1);
    }
    return undefined;
  }

  /** Files `label` under the current key. */
  keep(label: Label): void {
    if (this.keyLength > MAX_KEY_BYTES) return;
    const bytes = GROUP_OVERHEAD_BYTES + GROUP_BYTES_PER_CHARACTER * label.id.length + 2 * this.keyLength;
    if (bytes > this.limitBytes) return;
    if (this.bytes + bytes > this.limitBytes) this.clear();
    this.bytes += bytes;
    const start = this.starts[this.labels.length];
    if (start + this.keyLength > this.stored.length) {
      const larger = new Uint8Array(2 * this.stored.length);
      larger.set(this.stored);
      this.stored = larger;
    }
    if (4 * this.labels.length >= this.table.length) this.table = doubled(this.table);
    if (!insert(this.table, this.hash, this.labels.length + 1)) return;
    this.stored.set(this.key.subarray(0, this.keyLength), start);
    this.labels.push(label);
    this.starts.push(start + this.keyLength);
  }

  private clear(): void {
    this.bytes = 0;
    this.table = new Int32Array(FIRST_TABLE_LENGTH);
    this.stored = new Uint8Array(FIRST_STORED_BYTES);
    this.labels = [];
    this.starts = [0];
  }

  private keyIsOf(index: number): boolean {
    const { key, keyLength, stored } = this;
    const start = this.starts[index];
    if (this.starts[index + 1] - start !== keyLength) return false;
    for (let position = 0; position < keyLength; position++) {
      if (stored[start + position] !== key[position]) return false;
    }
    return true;
  }
}

export const labelCache = new LabelCache();

function placeOf(hash: number, table: Int32Array): number {
  return (imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 8) & (table.length - 2);
}

function insert(table: Int32Array, hash: number, entry: number): boolean {
  let at = placeOf(hash, table);
  for (let probe = 0; probe < MAX_PROBES; probe++) {
    if (table[at + 1] === 0) {
      table[at] = hash;
      table[at + 1] = entry;
      return true;
    }
    at = (at + 2) & (table.length - 1);
  }
  return false;
}

function doubled(table: Int32Array): Int32Array<ArrayBuffer> {
  const larger = new Int32Array(2 * table.length);
  for (let at = 0; at < table.length; at += 2) if (table[at + 1] !== 0) insert(larger, table[at], table[at + 1]);
  return larger;
}
