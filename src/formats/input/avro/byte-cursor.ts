import { BAD_INTEGER, BAD_LENGTH, ByteReader, CUT_SHORT } from '../byte-reader';
import { integerValue } from '../groups/group-value';
import { Malformed } from '../limits';

const TRAILING_BYTES = new Malformed('it has bytes left over after the last field of its schema');
const BAD_INDEX = new Malformed('it picks a union branch or enum symbol that its schema lacks');

/** Reads Avro's primitives. */
export class ByteCursor extends ByteReader {
  /** The last long of more than four bytes is exactly `high * 2^27 + low`. */
  high = 0;
  low = 0;

  /** Rounded to the nearest double. */
  readLong(): number {
    const first = this.bytes[this.position];
    if (first >= 0x80 || this.position >= this.end) return this.readLongerLong();
    this.position++;
    return (first >>> 1) ^ -(first & 1);
  }

  private readLongerLong(): number {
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

  readExactLong(): number | bigint {
    const value = this.readLong();
    return Number.isSafeInteger(value) ? value : integerValue((BigInt(this.high) << 27n) + BigInt(this.low));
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
}
