import { MAX_KAFKA_BATCH_BYTES } from '../limits';
import { tooLarge } from './bad-batch';

const USUAL_BYTES = 4 * 1024 * 1024;
/** Below this a loop is quicker than a call into the runtime. */
const SHORT_COPY_BYTES = 192;
const STEP_BYTES = 8;

/** It copies up to a whole step too much, which what comes next overwrites. */
function copyInSteps(source: DataView, from: number, target: DataView, to: number, end: number): void {
  for (; to < end; from = (from + STEP_BYTES) | 0, to = (to + STEP_BYTES) | 0) {
    target.setInt32(to, source.getInt32(from, true), true);
    target.setInt32((to + 4) | 0, source.getInt32((from + 4) | 0, true), true);
  }
}

/** Compressed batches are unpacked here, one behind the other. It refuses a batch that grows past the limit. */
export class Arena {
  private readonly usualBytes = Buffer.allocUnsafeSlow(USUAL_BYTES);
  bytes: Buffer = this.usualBytes;
  view: DataView = new DataView(this.bytes.buffer);
  length = 0;
  private batchStart = 0;
  /** Up to here the present batch may grow, and there is room for a step more. */
  private roomEnd = 0;
  private source: Buffer = this.bytes;
  private sourceView: DataView = this.view;

  /** How much more the present batch may take. */
  get allowance(): number {
    return MAX_KAFKA_BATCH_BYTES - (this.length - this.batchStart);
  }

  clear(): void {
    this.length = 0;
    if (this.bytes !== this.usualBytes) this.use(this.usualBytes);
  }

  /** `source` holds the packed batch. */
  beginBatch(source: Buffer): void {
    this.batchStart = this.length;
    this.measureRoom();
    if (source === this.source) return;
    this.source = source;
    this.sourceView = new DataView(source.buffer, source.byteOffset, source.length);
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

  append(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  /** Appends a part of the source as it is. */
  copy(start: number, end: number): void {
    const to = this.length;
    const toEnd = (to + end - start) | 0;
    if (end - start < SHORT_COPY_BYTES && toEnd <= this.roomEnd && end + STEP_BYTES <= this.source.length) {
      copyInSteps(this.sourceView, start, this.view, to, (this.length = toEnd));
    } else this.append(this.source.subarray(start, end));
  }

  /** Appends what lies `distance` back. The two ranges may overlap, which repeats a pattern. */
  repeat(distance: number, byteCount: number): void {
    const to = this.length;
    if (distance >= 4 && byteCount < SHORT_COPY_BYTES && to + byteCount <= this.roomEnd) {
      copyInSteps(this.view, to - distance, this.view, to, (this.length = to + byteCount));
    } else this.repeatExactly(distance, byteCount);
  }

  private repeatExactly(distance: number, byteCount: number): void {
    this.reserve(byteCount);
    const { bytes } = this;
    let to = this.length;
    let from = to - distance;
    const end = (this.length += byteCount);
    if (byteCount < SHORT_COPY_BYTES) while (to < end) bytes[to++] = bytes[from++];
    else for (; to < end; to += to - from) bytes.copyWithin(to, from, Math.min(to, from + end - to));
  }

  private measureRoom(): void {
    this.roomEnd = Math.min(this.bytes.length - STEP_BYTES, this.batchStart + MAX_KAFKA_BATCH_BYTES);
  }

  private use(bytes: Buffer): void {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
    this.measureRoom();
  }
}
