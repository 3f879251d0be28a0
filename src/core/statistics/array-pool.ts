import type { ByteCounter } from '../byte-counter';

/** What a typed array costs beyond its contents, on the heap and in the allocator. */
export const ARRAY_OVERHEAD_BYTES = 400;

/** The half byte is for the gaps that arrays leave in the allocator as they grow. */
export const BYTES_PER_CELL = 8.5;
const SMALLEST_EXPONENT = 4;
const MAX_SPARE_BYTES = 24 * 1024 * 1024;

// Making a typed array costs as much as aggregating ten messages, so those of closed windows are used again.
const spares: Float64Array[][] = Array.from({ length: 33 }, () => []);
let spareBytes = 0;
let spareLimitBytes = MAX_SPARE_BYTES;

/** Spare arrays give way to the open windows, with which they share `max_buffer_mb`. */
export function limitSpareArrays(bytes: number): void {
  spareLimitBytes = Math.min(bytes, MAX_SPARE_BYTES);
  if (spareBytes <= Math.max(0, bytes)) return;
  for (const arrays of spares) arrays.length = 0;
  spareBytes = 0;
}

function exponentFor(length: number): number {
  return Math.max(SMALLEST_EXPONENT, 32 - Math.clz32(length - 1));
}

export function bytesFor(length: number): number {
  return BYTES_PER_CELL * 2 ** exponentFor(length) + ARRAY_OVERHEAD_BYTES;
}

/** An array of at least `length` numbers, with leftovers in it. */
export function takeArray(length: number, counter: ByteCounter): Float64Array {
  const exponent = exponentFor(length);
  const bytes = BYTES_PER_CELL * (1 << exponent) + ARRAY_OVERHEAD_BYTES;
  counter.charge(bytes);
  const spare = spares[exponent].pop();
  if (spare) spareBytes -= bytes;
  return spare ?? new Float64Array(1 << exponent);
}

export function returnArray(array: Float64Array, counter: ByteCounter): void {
  const bytes = BYTES_PER_CELL * array.length + ARRAY_OVERHEAD_BYTES;
  counter.charge(-bytes);
  if (spareBytes + bytes > spareLimitBytes) return;
  spareBytes += bytes;
  spares[31 - Math.clz32(array.length)].push(array);
}
