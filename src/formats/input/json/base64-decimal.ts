import type { Decimal } from '../../avro/types';
import { DECIMAL_TOO_LONG, decimalGroupValue, decimalNumber, MAX_DECIMAL_BYTES } from '../decimals';
import { CLOSE_OBJECT, COLON, type JsonScanner } from './scanner';

const ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
const SEXTETS = Int8Array.from({ length: 256 }, (_, byte) => ALPHABET.indexOf(String.fromCharCode(byte)));
const PADDING = 0x3d;
const [SCALE_KEY, VALUE_KEY] = ['"scale"', '"value"'].map((key) => Buffer.from(key));

/** Reads decimals as Kafka Connect writes them in JSON: in base64, with the scale in the schema or beside them. */
export class Base64Decimal {
  private readonly bytes = Buffer.alloc(MAX_DECIMAL_BYTES);
  private length = 0;
  private scale = 0;
  private precision = NaN;

  get number(): number {
    return decimalNumber(this.bytes, 0, this.length, this.scale);
  }

  get groupValue(): number | string {
    return decimalGroupValue(this.bytes, 0, this.length, { scale: this.scale, precision: this.precision });
  }

  /** Gives false, and leaves the scanner where it is, unless such a decimal comes next. */
  read(scanner: JsonScanner, type: Decimal | 'variable', depth: number): boolean {
    const kind = scanner.peekKind();
    const start = scanner.position;
    this.scale = type === 'variable' ? NaN : type.scale;
    this.precision = type === 'variable' ? NaN : type.precision;
    const isRead = type === 'variable' ? kind === 'object' && this.readMembers(scanner, depth) : this.readText(scanner);
    if (!isRead) scanner.position = start;
    return isRead;
  }

  private readMembers(scanner: JsonScanner, depth: number): boolean {
    let hasValue = false;
    for (let more = scanner.open(CLOSE_OBJECT, depth); more; more = scanner.more(CLOSE_OBJECT)) {
      scanner.peek();
      const isScale = scanner.takes(SCALE_KEY);
      if (!isScale && !scanner.takes(VALUE_KEY)) return false;
      scanner.expect(COLON);
      if (isScale && scanner.peekKind() === 'number') {
        scanner.readNumber(true);
        this.scale = scanner.number;
      } else if (!isScale && this.readText(scanner)) hasValue = true;
      else return false;
    }
    return hasValue && (this.scale | 0) === this.scale;
  }

  private readText(scanner: JsonScanner): boolean {
    if (scanner.peekKind() !== 'string') return false;
    const start = scanner.position;
    if (!scanner.skipString()) return this.decode(scanner.bytes, start + 1, scanner.position - 1);
    scanner.position = start;
    const text = Buffer.from(scanner.readString());
    return this.decode(text, 0, text.length);
  }

  /** Node's decoder needs a string, and passes over what is not base64. */
  private decode(text: Buffer, start: number, end: number): boolean {
    let bits = 0;
    this.length = 0;
    for (let at = start, bitCount = 0; at < end && text[at] !== PADDING; at++) {
      if (SEXTETS[text[at]] < 0) return false;
      bits = (bits << 6) | SEXTETS[text[at]];
      bitCount += 6;
      if (bitCount < 8) continue;
      if (this.length === MAX_DECIMAL_BYTES) throw DECIMAL_TOO_LONG;
      bitCount -= 8;
      this.bytes[this.length++] = bits >> bitCount;
    }
    return this.length > 0 && (end - start) % 4 === 0;
  }
}

export const base64Decimal = new Base64Decimal();
