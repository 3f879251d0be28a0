import { MAX_KAFKA_BATCH_BYTES } from '../limits';
import { tooLarge } from './bad-batch';

const USUAL_BYTES = 4 * 1024 * 1024;
/** Below this a loop is quicker than a call into the runtime. */
const SHORT_COPY_BYTES = 48;

/** Compressed batches are unpacked here, one behind the other. It refuses a batch that grows past the limit. */
export class Arena {
  private readonly usualBytes = Buffer.allocUnsafeSlow(USUAL_BYTES);
  bytes: Buffer = this.usualBytes;
  view: DataView = new DataView(this.bytes.buffer);
  length = 0;
  private batchStart = 0;

  /** How much more the present batch may take. */
  get allowance(): number {
    return MAX_KAFKA_BATCH_BYTES - (this.length - this.batchStart);
  }

  clear(): void {
    this.length = 0;
    if (this.bytes !== this.usualBytes) this.use(this.usualBytes);
  }

  beginBatch(): void {
    this.batchStart = this.length;
  }

  /** This may replace `bytes`. */
  reserve(byteCount: number): void {
    if (byteCount > this.allowance) throw tooLarge();
    if (this.length + byteCount <= this.bytes.length) return;
    const doubled = Math.min(this.bytes.length * 2, this.batchStart + MAX_KAFKA_BATCH_BYTES);
    const larger = Buffer.allocUnsafeSlow(Math.max(doubled, this.length + byteCount));
    this.bytes.copy(larger, 0, 0, this.length);
    this.use(larger);
  }

  append(source: Uint8Array, start: number, end: number): void {
    this.reserve(end - start);
    const { bytes } = this;
    let to = this.length;
    this.length += end - start;
    if (end - start >= SHORT_COPY_BYTES) bytes.set(source.subarray(start, end), to);
    else for (let from = start; from < end;) bytes[to++] = source[from++];
  }

  /** Appends what lies `distance` back. The two ranges may overlap, which repeats a pattern. */
  repeat(distance: number, byteCount: number): void {
    this.reserve(byteCount);
    const { bytes } = this;
    let to = this.length;
    let from = to - distance;
    const end = (this.length += byteCount);
    const isShort = byteCount < (distance < byteCount ? 4 * SHORT_COPY_BYTES : SHORT_COPY_BYTES);
    if (isShort) while (to < end) bytes[to++] = bytes[from++];
    else for (; to < end; to += to - from) bytes.copyWithin(to, from, Math.min(to, from + end - to));
  }

  private use(bytes: Buffer): void {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
  }
}
