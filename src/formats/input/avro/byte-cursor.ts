import { MAX_VALUES, Malformed, TOO_MANY_VALUES } from '../limits';

const CUT_SHORT = new Malformed('it ends before its schema does');
const TRAILING_BYTES = new Malformed('it has bytes left over after the last field of its schema');
const BAD_INTEGER = new Malformed('it holds an integer of more than 64 bits');
const BAD_LENGTH = new Malformed('it holds a length that is negative or runs past its end');
const BAD_INDEX = new Malformed('it picks a union branch or enum symbol that its schema lacks');

/** Reads Avro's primitives. Nothing is read beyond `end`. */
export class ByteCursor {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = new DataView(new ArrayBuffer(0));
  position = 0;
  end = 0;
  valuesLeft = MAX_VALUES;
  /** The last long of more than four bytes is exactly `high * 2^27 + low`. */
  high = 0;
  low = 0;

  /** For the slow paths, which are given a body of its own. */
  enter(body: Buffer): void {
    this.bytes = body;
    this.view = new DataView(body.buffer, body.byteOffset, body.length);
    this.position = 0;
    this.end = body.length;
    this.valuesLeft = MAX_VALUES;
  }

  /** Gives the position before the move. */
  advance(byteCount: number): number {
    const start = this.position;
    if (byteCount > this.end - start) throw CUT_SHORT;
    this.position = start + byteCount;
    return start;
  }

  /** Rounded to the nearest double. */
  readLong(): number {
    const { bytes, end } = this;
    let position = this.position;
    let bits = 0;
    for (let shift = 0; shift < 28; shift += 7) {
      if (position >= end) throw CUT_SHORT;
      const byte = bytes[position++];
      bits |= (byte & 0x7f) << shift;
      if (byte < 0x80) {
        this.position = position;
        return (bits >>> 1) ^ -(bits & 1);
      }
    }
    return this.readLongTail(position, bits);
  }

  private readLongTail(start: number, lowBits: number): number {
    let position = start;
    let high = 0;
    for (let weight = 1; ; weight *= 128) {
      if (position >= this.end) throw CUT_SHORT;
      const byte = this.bytes[position++];
      if (weight === 2 ** 35 && byte > 1) throw BAD_INTEGER;
      high += (byte & 0x7f) * weight;
      if (byte < 0x80) break;
    }
    this.position = position;
    const isNegative = (lowBits & 1) === 1;
    this.high = isNegative ? -high : high;
    this.low = isNegative ? -(lowBits >>> 1) - 1 : lowBits >>> 1;
    // Both terms are exact, so the sum is rounded only once.
    return this.high * 2 ** 27 + this.low;
  }

  /** The length of a string or of bytes, which are then known to be there. */
  readLength(): number {
    const length = this.readLong();
    if (length < 0 || length > this.end - this.position) throw BAD_LENGTH;
    return length;
  }

  readText(): string {
    return this.bytes.toString('utf8', this.advance(this.readLength()), this.position);
  }

  readIndex(count: number): number {
    // Nearly always one even byte.
    const byte = this.bytes[this.position];
    if (this.position < this.end && (byte & 0x81) === 0 && byte >> 1 < count) {
      this.position++;
      return byte >> 1;
    }
    const index = this.readLong();
    if (index < 0 || index >= count) throw BAD_INDEX;
    return index;
  }

  /** The number of items in the next block of an array or map, and 0 at its end. */
  readBlockCount(): number {
    let count = this.readLong();
    if (count < 0) {
      count = -count;
      this.readLength();
    }
    this.countValues(count);
    return count;
  }

  expectEnd(): void {
    if (this.position !== this.end) throw TRAILING_BYTES;
  }

  countValues(count: number): void {
    if (count > this.valuesLeft) throw TOO_MANY_VALUES;
    this.valuesLeft -= count;
  }
}
