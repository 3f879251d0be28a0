import { isDecimalNumber } from '../event-time';

const NON_FINITE = /^([+-]?)(?:(nan)|inf(?:inity)?)$/i;

/** Undefined where the text is no number. An empty text is a missing value. */
export function quotedNumber(rawText: string): number | undefined {
  const text = rawText.trim();
  if (isDecimalNumber(text)) return Number(text);
  const match = NON_FINITE.exec(text);
  if (!match) return text === '' ? NaN : undefined;
  return match[2] ? NaN : match[1] === '-' ? -Infinity : Infinity;
}

/** Rules out nearly all other text, ISO 8601 times too, before a string has to be made of it. */
export function mayBeNumber(bytes: Buffer, start: number, end: number): boolean {
  let hasDigits = false;
  for (let position = start; position < end; position++) {
    const byte = bytes[position];
    if (byte >= 0x30 && byte <= 0x39) hasDigits = true;
    else if (byte === 0x2d && hasDigits && (bytes[position - 1] | 0x20) !== 0x65) return false;
    else if (byte > 0x2e && !(hasDigits && (byte | 0x20) === 0x65)) {
      // Only an escape, or the first two letters of nan or inf, can still lead to a number.
      const letters = ((byte << 8) | bytes[position + 1] | 0x2020) & 0xffff;
      return byte === 0x5c || (!hasDigits && (letters === 0x6e61 || letters === 0x696e));
    }
  }
  return true;
}
