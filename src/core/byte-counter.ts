/** Counts the bytes that something holds, and passes each change on to what contains it. */
export class ByteCounter {
  bytes = 0;

  constructor(private readonly parent?: ByteCounter) {}

  charge(bytes: number): void {
    this.bytes += bytes;
    this.parent?.charge(bytes);
  }

  clear(): void {
    this.charge(-this.bytes);
  }
}
