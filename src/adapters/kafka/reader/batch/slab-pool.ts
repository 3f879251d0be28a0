import { MessageChannel } from 'node:worker_threads';

/** The most that a fetch asks for. A broker exceeds it only to serve one larger batch. */
export const MAX_RESPONSE_BYTES = 4 * 1024 * 1024;

const SLAB_BYTES = MAX_RESPONSE_BYTES + 1024 * 1024;
const MAX_FREE_SLABS = 3;

/** Joins the pieces of responses in buffers that are used again, which spares the allocator and the collector. */
export class SlabPool {
  private readonly free: ArrayBufferLike[] = [];
  private readonly nowhere = new MessageChannel().port1;

  constructor() {
    this.nowhere.close();
  }

  /** The pieces must not be used afterwards. */
  join(pieces: readonly Buffer[]): Buffer {
    if (pieces.length === 1) return pieces[0];
    const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
    if (length > SLAB_BYTES) return Buffer.concat(pieces, length);
    const joined = Buffer.from(this.free.pop() ?? Buffer.allocUnsafeSlow(SLAB_BYTES).buffer, 0, length);
    let at = 0;
    for (const piece of pieces) at += piece.copy(joined, at);
    this.discard(pieces);
    return joined;
  }

  release({ buffer }: Buffer): void {
    if (buffer.byteLength === SLAB_BYTES && this.free.length < MAX_FREE_SLABS) this.free.push(buffer);
  }

  /**
   * A socket allocates each piece, and V8 answers that much outside memory with a full collection every 20 MB or so.
   * Sending them to a closed port frees them at once. The connection still refers to the last piece.
   */
  private discard(pieces: readonly Buffer[]): void {
    const whole = pieces.slice(0, -1).filter((piece) => piece.length > 0 && piece.length === piece.buffer.byteLength);
    this.nowhere.postMessage(
      null,
      whole.map(({ buffer }) => buffer as ArrayBuffer),
    );
  }
}
