/** Counts the bytes that something holds, and passes each change on to what contains it. Charge before allocating. */
export class ByteCounter {
  bytes = 0;

  constructor(
    private readonly parent?: ByteCounter,
    /** Is asked before each increase, and throws if there is no room. Nothing is charged then. */
    private readonly admit?: (bytes: number) => void,
  ) {}

  charge(bytes: number): void {
    if (bytes > 0) this.admit?.(bytes);
    this.parent?.charge(bytes);
    this.bytes += bytes;
  }

  clear(): void {
    this.charge(-this.bytes);
  }
}
