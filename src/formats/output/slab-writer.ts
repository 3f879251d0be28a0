import { leaveSlab, type Slab, takeSlab } from './row-slabs';

/** Writes Avro's primitives, and text, into large buffers, so that a row costs no allocation of its own. */
export class SlabWriter {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = new DataView(this.bytes.buffer);
  position = 0;
  private start = 0;
  private slab: Slab | undefined = undefined;

  /** Begins a value of at most `byteCount` bytes. The writes that follow don't check for room. */
  begin(byteCount: number): void {
    if (this.start + byteCount > this.bytes.length) {
      if (this.slab) leaveSlab(this.slab);
      this.slab = takeSlab(byteCount);
      this.bytes = this.slab.bytes;
      this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, this.bytes.length);
      this.start = 0;
    }
    this.position = this.start;
  }

  finish(): Buffer {
    const value = this.bytes.subarray(this.start, this.position);
    this.start = this.position;
    if (this.slab) this.slab.users++;
    return value;
  }

  writeByte(byte: number): void {
    this.bytes[this.position++] = byte;
  }

  /** Without a length. */
  writeAscii(text: string): void {
    const { bytes, position } = this;
    for (let index = 0; index < text.length; index++) bytes[position + index] = text.charCodeAt(index);
    this.position += text.length;
  }

  /** Without a length. */
  writeUtf8(text: string): void {
    this.position += this.bytes.write(text, this.position);
  }

  writeLong(value: number | bigint): void {
    if (typeof value === 'bigint' || Math.abs(value) >= 2 ** 30) return this.writeLargeLong(BigInt(value));
    let rest = (value << 1) ^ (value >> 31);
    for (; rest > 0x7f; rest >>>= 7) this.writeByte((rest & 0x7f) | 0x80);
    this.writeByte(rest);
  }

  private writeLargeLong(value: bigint): void {
    let rest = (value << 1n) ^ (value >> 63n);
    for (; rest > 0x7fn; rest >>= 7n) this.writeByte(Number(rest & 0x7fn) | 0x80);
    this.writeByte(Number(rest));
  }

  writeFloat(value: number): void {
    this.view.setFloat32(this.position, value, true);
    this.position += 4;
  }

  writeDouble(value: number): void {
    this.view.setFloat64(this.position, value, true);
    this.position += 8;
  }

  writeBytes(value: Buffer): void {
    this.writeLong(value.length);
    this.position += value.copy(this.bytes, this.position);
  }

  writeString(value: string): void {
    // For short ASCII, a loop is quicker than the two native calls.
    const { bytes, position } = this;
    let index = 0;
    if (value.length < 64) {
      for (; index < value.length && value.charCodeAt(index) < 0x80; index++) {
        bytes[position + 1 + index] = value.charCodeAt(index);
      }
    }
    if (index === value.length) {
      bytes[position] = 2 * index;
      this.position += 1 + index;
    } else {
      this.writeLong(Buffer.byteLength(value));
      this.position += bytes.write(value, this.position);
    }
  }
}
