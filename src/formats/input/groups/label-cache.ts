import { GROUP_BYTES_PER_CHARACTER, GROUP_OVERHEAD_BYTES } from '../../../core/windows/pane';
import type { Label } from './group-value';

const MOST_BYTES = 256 * 1024 * 1024;
const [FIRST_TABLE_LENGTH, FIRST_STORED_WORDS] = [2 * 1024, 16 * 1024];
const MAX_KEY_WORDS = 1024;
/** Keys that were made to collide cost a label each, and no long search. */
const MAX_PROBES = 64;
const HASH_FACTOR = 0x9e3779b1 | 0;
const { imul } = Math;
/** Before a stored key come the place of the key that was asked for next, its label's index, and its length. */
const [FOLLOWER, LABEL, LENGTH] = [-3, -2, -1];
const HEADING_WORDS = 3;

/**
 * Finds a label by the bytes that spell it, without making a string. One cache serves all topics, so that its bound
 * holds for the process. It starts afresh when full: labels are compared by id, so losing one only costs time.
 */
class LabelCache {
  bytes = 0;
  private limitBytes = MOST_BYTES;
  /** Four bytes are hashed and compared at a time. */
  private readonly key = new Int32Array(MAX_KEY_WORDS);
  private keyLength = 0;
  /** Pairs of a hash and the place of a key in `stored`. At most half of them are in use. */
  private table = new Int32Array(FIRST_TABLE_LENGTH);
  private labels: Label[] = [];
  private stored = new Int32Array(FIRST_STORED_WORDS);
  private storedLength = 0;
  /** Of the key that was last found. */
  private lastStart = HEADING_WORDS;

  /** Gives way to the open windows, with which it shares `max_buffer_mb`. */
  limitTo(bytes: number): void {
    this.limitBytes = Math.min(bytes, MOST_BYTES);
    if (this.bytes > Math.max(0, bytes)) this.clear();
  }

  beginKey(): void {
    this.keyLength = 0;
  }

  addInteger(integer: number): void {
    if (this.keyLength < MAX_KEY_WORDS) this.key[this.keyLength] = integer;
    this.keyLength++;
  }

  addBytes(view: DataView, start: number, end: number): void {
    const { key } = this;
    let { keyLength } = this;
    this.keyLength += 2 + ((end - start) >> 2);
    if (this.keyLength > MAX_KEY_WORDS) return;
    key[keyLength++] = end - start;
    let position = start;
    for (; position + 4 <= end; position += 4) key[keyLength++] = view.getInt32(position, true);
    key[keyLength] = restOf(view, position, end);
  }

  /**
   * Where the key is that last followed the one before, or 0. Devices and the entries of lists mostly take turns, and a
   * guess spares building a key, and a look into a large table that misses the processor's cache.
   */
  get guess(): number {
    return this.stored[this.lastStart + FOLLOWER];
  }

  /** These two compare a part of a stored key, as it would be added. They give where the next part is, or 0. */
  matchInteger(at: number, integer: number): number {
    return at !== 0 && this.stored[at] === integer ? at + 1 : 0;
  }

  matchBytes(at: number, view: DataView, start: number, end: number): number {
    const { stored } = this;
    if (at === 0 || stored[at++] !== end - start) return 0;
    let position = start;
    for (; position + 4 <= end; position += 4) if (stored[at++] !== view.getInt32(position, true)) return 0;
    return stored[at] === restOf(view, position, end) ? at + 1 : 0;
  }

  /** For a guess of which every part has matched. */
  takeGuess(): Label {
    return this.labels[this.stored[(this.lastStart = this.guess) + LABEL]];
  }

  find(): Label | undefined {
    if (this.keyLength > MAX_KEY_WORDS) return undefined;
    const { stored } = this;
    const start = (stored[this.lastStart + FOLLOWER] = this.lookUp());
    if (start === 0) return undefined;
    this.lastStart = start;
    return this.labels[stored[start + LABEL]];
  }

  /** Files `label` under the current key. */
  keep(label: Label): void {
    const { keyLength } = this;
    if (keyLength > MAX_KEY_WORDS) return;
    const bytes = GROUP_OVERHEAD_BYTES + GROUP_BYTES_PER_CHARACTER * label.id.length + 8 * keyLength;
    if (bytes > this.limitBytes) return;
    if (this.bytes + bytes > this.limitBytes) this.clear();
    this.bytes += bytes;
    const start = this.storedLength + HEADING_WORDS;
    if (start + keyLength > this.stored.length) {
      const larger = new Int32Array(2 * this.stored.length);
      larger.set(this.stored);
      this.stored = larger;
    }
    if (4 * this.labels.length >= this.table.length) this.table = doubled(this.table);
    if (!insert(this.table, this.hash, start)) return;
    this.stored.set([0, this.labels.push(label) - 1, keyLength], this.storedLength);
    this.stored.set(this.key.subarray(0, keyLength), start);
    this.storedLength = start + keyLength;
  }

  /** Gives 0 for a key that is not there. */
  private lookUp(): number {
    const { table, hash } = this;
    let at = placeOf(hash, table);
    for (let probe = 0; probe < MAX_PROBES && table[at + 1] !== 0; probe++) {
      if (table[at] === hash && this.keyIsAt(table[at + 1])) return table[at + 1];
      at = (at + 2) & (table.length - 1);
    }
    return 0;
  }

  private get hash(): number {
    const { key, keyLength } = this;
    let hash = 0;
    for (let at = 0; at < keyLength; at++) hash = imul(hash ^ (hash >>> 15) ^ key[at], HASH_FACTOR);
    return hash;
  }

  private clear(): void {
    this.bytes = this.storedLength = 0;
    this.lastStart = HEADING_WORDS;
    this.table = new Int32Array(FIRST_TABLE_LENGTH);
    this.stored = new Int32Array(FIRST_STORED_WORDS);
    this.labels = [];
  }

  private keyIsAt(start: number): boolean {
    const { key, keyLength, stored } = this;
    if (stored[start + LENGTH] !== keyLength) return false;
    for (let at = keyLength - 1; at >= 0; at--) if (stored[start + at] !== key[at]) return false;
    return true;
  }
}

export const labelCache = new LabelCache();

function restOf(view: DataView, start: number, end: number): number {
  let rest = 0;
  for (let position = start; position < end; position++) rest = (rest << 8) | view.getUint8(position);
  return rest;
}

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
