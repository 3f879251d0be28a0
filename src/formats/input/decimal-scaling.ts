/** So many decimal digits are always exact in a double. */
export const MOST_EXACT_DIGITS = 15;
/** Each is exactly a double, so dividing an exact integer by one is correctly rounded. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, exponent) => Number(`1e${exponent}`));

const SPLITTER = 2 ** 27 + 1;
/** Far more than the error of the correction, and far less than would often matter. */
const MARGIN = 1e-9;

/** What `one * other` loses by rounding, exactly (Dekker). */
function productError(one: number, other: number): number {
  const oneHigh = one * SPLITTER - (one * SPLITTER - one);
  const otherHigh = other * SPLITTER - (other * SPLITTER - other);
  const oneLow = one - oneHigh;
  const otherLow = other - otherHigh;
  return oneHigh * otherHigh - one * other + oneHigh * otherLow + oneLow * otherHigh + oneLow * otherLow;
}

/**
 * The digits of `head` followed by those of `tail`, over `10^scale`, correctly rounded. It gives NaN when that lies too
 * near the middle between two doubles to tell. This is for the 17 digits that Python writes, which no double holds.
 */
export function scaleLongDecimal(head: number, tail: number, tailDigits: number, scale: number): number {
  const shift = POWERS_OF_TEN[tailDigits];
  const divisor = POWERS_OF_TEN[scale];
  const quotient = (head * shift) / divisor;
  const remainder = head * shift - quotient * divisor - productError(quotient, divisor);
  const correction = (remainder + (productError(head, shift) + tail)) / divisor;
  const result = quotient + correction * (1 - MARGIN);
  return result === quotient + correction * (1 + MARGIN) ? result : NaN;
}
