import { platformatic } from '../../connection/platformatic';

const POLYNOMIAL = 0x82f63b78;
/** From here on the processor's CRC instruction repays the cost of the native call. */
const NATIVE_FROM_BYTES = 512;

/** With eight tables of 256 entries, one step takes eight bytes. */
const TABLES = new Int32Array(8 * 256);
for (let byte = 0; byte < 256; byte++) {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >>> 1) ^ POLYNOMIAL : crc >>> 1;
  TABLES[byte] = crc;
}
for (let index = 256; index < TABLES.length; index++) {
  const previous = TABLES[index - 256];
  TABLES[index] = TABLES[previous & 0xff] ^ (previous >>> 8);
}

/** Gives the CRC as a signed 32-bit number. `view` is a view of exactly `bytes`. */
export function crc32c(bytes: Buffer, view: DataView, start: number, end: number): number {
  if (end - start >= NATIVE_FROM_BYTES) {
    const library = platformatic();
    // The library copies a plain Buffer first, but not one inside its own buffer type.
    return library.crc32c(library.Reader.from(bytes.subarray(start, end)).buffer) | 0;
  }
  let crc = -1;
  let at = start;
  for (; at + 8 <= end; at += 8) {
    const low = crc ^ view.getInt32(at, true);
    const high = view.getInt32(at + 4, true);
    crc =
      TABLES[0x700 + (low & 0xff)] ^
      TABLES[0x600 + ((low >>> 8) & 0xff)] ^
      TABLES[0x500 + ((low >>> 16) & 0xff)] ^
      TABLES[0x400 + (low >>> 24)] ^
      TABLES[0x300 + (high & 0xff)] ^
      TABLES[0x200 + ((high >>> 8) & 0xff)] ^
      TABLES[0x100 + ((high >>> 16) & 0xff)] ^
      TABLES[high >>> 24];
  }
  for (; at < end; at++) crc = TABLES[(crc ^ bytes[at]) & 0xff] ^ (crc >>> 8);
  return ~crc;
}
