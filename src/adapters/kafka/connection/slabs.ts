/** The most that a fetch asks for. A broker exceeds it only to serve one larger batch. */
export const MAX_RESPONSE_BYTES = 4 * 1024 * 1024;

const SLAB_BYTES = MAX_RESPONSE_BYTES + 2 * 1024 * 1024;
const LEAST_SLAB_USE_BYTES = 256 * 1024;
const MAX_FREE_SLABS = 4;

// V8 answers each 64 MB of new buffers with a full collection, so those of large requests and responses are used again.
const free: ArrayBufferLike[] = [];

/** It holds leftovers. */
export function takeBytes(length: number): Buffer {
  if (length < LEAST_SLAB_USE_BYTES || length > SLAB_BYTES) return Buffer.allocUnsafe(length);
  return Buffer.from(free.pop() ?? Buffer.allocUnsafeSlow(SLAB_BYTES).buffer, 0, length);
}

/** For a part of what `takeBytes` gave, once nothing reads or writes any of that. It is no loss to leave this out. */
export function returnBytes({ buffer }: Buffer): void {
  if (buffer.byteLength === SLAB_BYTES && free.length < MAX_FREE_SLABS) free.push(buffer);
}
