import type { Decimal } from '../avro/types';
import { POWERS_OF_TEN } from './decimal-scaling';
import { isExactAsDouble } from './groups/group-type';
import { Malformed } from './limits';

// A decimal is an integer in two's complement, big-endian, over a power of ten.

/** Far beyond any real precision. Turning bytes into digits takes more than linear time. */
export const MAX_DECIMAL_BYTES = 1024;
export const DECIMAL_TOO_LONG = new Malformed(`it holds a decimal of more than ${MAX_DECIMAL_BYTES} bytes`);
const LONGEST_PLAIN_SCALE = 1000;

function unscaledOf(bytes: Buffer, start: number, end: number): bigint {
  if (end - start > MAX_DECIMAL_BYTES) throw DECIMAL_TOO_LONG;
  return BigInt.asIntN(8 * (end - start), BigInt(`0x0${bytes.toString('hex', start, end)}`));
}

/** Rounded to the nearest double. */
export function decimalNumber(bytes: Buffer, start: number, end: number, scale: number): number {
  let unscaled = start < end && bytes[start] >= 0x80 ? -1 : 0;
  let position = start;
  while (position < end && Math.abs(unscaled) < 2 ** 44) unscaled = unscaled * 256 + bytes[position++];
  if (position === end && scale >= 0 && scale < POWERS_OF_TEN.length) return unscaled / POWERS_OF_TEN[scale];
  return Number(`${unscaledOf(bytes, start, end)}e${-scale}`);
}

/** Text, such as `-12.5`, where a double might lose digits. */
export function decimalGroupValue(bytes: Buffer, start: number, end: number, decimal: Decimal): number | string {
  const { scale } = decimal;
  if (isExactAsDouble(decimal)) return decimalNumber(bytes, start, end, scale);
  const unscaled = unscaledOf(bytes, start, end);
  if (Math.abs(scale) > LONGEST_PLAIN_SCALE) return `${unscaled}e${-scale}`;
  if (scale < 0) return String(unscaled * 10n ** BigInt(-scale));
  const digits = String(unscaled)
    .replace('-', '')
    .padStart(scale + 1, '0');
  const fraction = digits.slice(digits.length - scale).replace(/0+$/, '');
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, digits.length - scale)}${fraction && `.${fraction}`}`;
}
