const SLAB_BYTES = 256 * 1024;
const MAX_FREE_SLABS = 48;

/** A buffer that holds rows, one behind the other. */
export interface Slab {
  readonly bytes: Buffer;
  /** Its rows that may still be read, and one more while it is being filled. */
  users: number;
}

// On a backlog, new slabs would cost a page fault for every few rows, and a full collection every second.
const slabs = new WeakMap<ArrayBufferLike, Slab>();
const free: Slab[] = [];

/** It holds leftovers, and has the caller as its one user. */
export function takeSlab(leastBytes: number): Slab {
  const slab = (leastBytes <= SLAB_BYTES && free.pop()) || {
    bytes: Buffer.allocUnsafeSlow(Math.max(SLAB_BYTES, leastBytes)),
    users: 0,
  };
  slabs.set(slab.bytes.buffer, slab);
  slab.users = 1;
  return slab;
}

export function leaveSlab(slab: Slab): void {
  if (--slab.users === 0 && slab.bytes.length === SLAB_BYTES && free.length < MAX_FREE_SLABS) free.push(slab);
}

/** Says, once, that nothing will read these rows again. A slab with a row of which that is never said is never reused. */
export function releaseRows(rows: readonly { readonly value: Buffer }[]): void {
  for (const { value } of rows) {
    const slab = slabs.get(value.buffer);
    if (slab) leaveSlab(slab);
  }
}
