/** Writes the body of a request into one buffer, which the caller makes large enough. */
export class RequestBytes {
  readonly bytes: Buffer;
  readonly view: DataView;
  at = 0;

  constructor(capacity: number, allocate: (length: number) => Buffer = Buffer.allocUnsafe) {
    this.bytes = allocate(capacity);
    this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset, capacity);
  }

  written(): Buffer {
    return this.bytes.subarray(0, this.at);
  }

  byte(value: number): void {
    this.bytes[this.at++] = value;
  }

  int16(value: number): void {
    this.view.setInt16(this.at, value);
    this.at += 2;
  }

  int32(value: number): void {
    this.view.setInt32(this.at, value);
    this.at += 4;
  }

  int64(value: number): void {
    this.int32(Math.floor(value / 2 ** 32));
    this.int32(value | 0);
  }

  /** As the versions without tagged fields have it. */
  text(value: string): void {
    const length = this.bytes.write(value, this.at + 2);
    this.int16(length);
    this.at += length;
  }

  /** Of a list or text, in the versions with tagged fields. */
  length(count: number): void {
    let rest = count + 1;
    for (; rest >= 0x80; rest >>>= 7) this.byte((rest & 0x7f) | 0x80);
    this.byte(rest);
  }

  noTags(): void {
    this.byte(0);
  }
}
