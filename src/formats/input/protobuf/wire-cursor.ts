import { BAD_INTEGER, BAD_LENGTH, ByteReader, CUT_SHORT } from '../byte-reader';
import { MAX_DEPTH, Malformed, TOO_DEEP } from '../limits';
import { Wire } from './proto-types';

const BAD_TAG = new Malformed('it holds a field number or wire type that Protobuf lacks');
export const WRONG_WIRE = new Malformed('a field has another wire type than its schema gives it');

/** Reads Protobuf's wire format. */
export class WireCursor extends ByteReader {
  /** The two halves of the last integer, as signed 32-bit numbers. */
  low = 0;
  high = 0;

  /** Leaves it in `low` and `high`. */
  readVarint(): void {
    const first = this.bytes[this.position];
    if (first >= 0x80 || this.position >= this.end) return this.readLongerVarint();
    this.position++;
    this.low = first;
    this.high = 0;
  }

  private readLongerVarint(): void {
    const { bytes, end } = this;
    let position = this.position;
    let low = 0;
    let high = 0;
    for (let shift = 0; ; shift += 7) {
      if (position >= end) throw CUT_SHORT;
      const byte = bytes[position++];
      if (shift < 32) low |= (byte & 0x7f) << shift;
      if (shift === 28) high = (byte & 0x7f) >>> 4;
      else if (shift > 32) high |= (byte & 0x7f) << (shift - 32);
      if (byte < 0x80) break;
      if (shift === 63) throw BAD_INTEGER;
    }
    this.position = position;
    this.low = low;
    this.high = high;
  }

  /** A field's number times eight, plus its wire type. */
  readTag(): number {
    const first = this.bytes[this.position];
    if (first < 0x80 && first >= 8 && this.position < this.end) {
      this.position++;
      return first;
    }
    this.readVarint();
    if (this.high !== 0 || this.low >>> 3 === 0) throw BAD_TAG;
    return this.low;
  }

  /** The length of what follows, which is then known to be there. */
  readLength(): number {
    this.readVarint();
    if (this.high !== 0 || this.low < 0 || this.low > this.end - this.position) throw BAD_LENGTH;
    return this.low;
  }

  /** Moves to the first field of a message, and gives the `end` that `leave` must put back. */
  enterMessage(wire: Wire, depth: number): number {
    if (depth >= MAX_DEPTH) throw TOO_DEEP;
    const outerEnd = this.end;
    if (wire === Wire.Sized) this.end = this.readLength() + this.position;
    else {
      const start = this.position;
      this.end = this.skipGroup(depth);
      this.position = start;
    }
    return outerEnd;
  }

  leaveMessage(wire: Wire, outerEnd: number): void {
    this.position = this.end;
    this.end = outerEnd;
    if (wire !== Wire.Sized) this.readTag();
  }

  /** Passes a value of which nothing is known. */
  skip(wire: Wire, depth: number): void {
    if (wire === Wire.Varint) this.readVarint();
    else if (wire === Wire.Fixed64) this.advance(8);
    else if (wire === Wire.Fixed32) this.advance(4);
    else if (wire === Wire.Sized) this.advance(this.readLength());
    else if (wire === Wire.GroupStart) this.skipGroup(depth);
    else throw BAD_TAG;
  }

  /** Gives where the group's end tag begins. */
  private skipGroup(depth: number): number {
    if (depth >= MAX_DEPTH) throw TOO_DEEP;
    for (;;) {
      const tagAt = this.position;
      const wire: Wire = this.readTag() & 7;
      if (wire === Wire.GroupEnd) return tagAt;
      this.countValues(1);
      this.skip(wire, depth + 1);
    }
  }
}
