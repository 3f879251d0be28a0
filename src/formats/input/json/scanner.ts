import { MOST_EXACT_DIGITS, POWERS_OF_TEN, scaleLongDecimal } from '../decimal-scaling';
import { MAX_DEPTH, MAX_VALUES, Malformed, TOO_DEEP, TOO_MANY_VALUES } from '../limits';

export const QUOTE = 0x22;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;
export const OPEN_ARRAY = 0x5b;
export const CLOSE_ARRAY = 0x5d;
export const COLON = 0x3a;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
const MINUS = 0x2d;
const PLUS = 0x2b;
const POINT = 0x2e;
const ZERO = 0x30;
const END = -1;
/** Fifteen digits are always exact in a double. */
const FULL_HEAD = 1e14;
const MOST_TAIL_DIGITS = 4;

export const NOT_JSON = new Malformed('it begins like JSON but is not valid JSON');

export type ValueKind = 'object' | 'array' | 'string' | 'boolean' | 'null' | 'number';

/** A key with its quotes and colon, as it is most likely written, four bytes to a word. The last word may overlap. */
export interface Spelling {
  readonly words: readonly number[];
  readonly length: number;
}

export function spellingOf(key: string): Spelling {
  const bytes = Buffer.from(`${JSON.stringify(key)}:`.padEnd(4));
  const { length } = bytes;
  const wordAt = (_: unknown, index: number): number => bytes.readInt32LE(Math.min(4 * index, length - 4));
  return { words: Array.from({ length: Math.ceil(length / 4) }, wordAt), length };
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= ZERO + 9;
}

/**
 * Reads JSON from bytes. `JSON.parse` can't serve: it refuses Python's NaN, rounds long ids and timestamps, and builds
 * all of a message before any limit can be checked.
 */
export class JsonScanner {
  bytes: Buffer = Buffer.alloc(0);
  position = 0;
  end = 0;
  /** Of the last `readNumber`. A field, since returning it would put it on the heap. */
  number = NaN;
  /** Whether `skipValue` has passed a number since this was last cleared. */
  hasSkippedNumber = false;
  private valuesLeft = 0;
  private view: DataView = new DataView(this.bytes.buffer);

  begin(bytes: Buffer, start: number, end: number): void {
    const hasByteOrderMark = end - start >= 3 && bytes[start] === 0xef && bytes.readUInt16BE(start + 1) === 0xbbbf;
    if (bytes !== this.bytes) this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.bytes = bytes;
    this.position = hasByteOrderMark ? start + 3 : start;
    this.end = end;
    this.valuesLeft = MAX_VALUES;
  }

  /** Moves to the next byte that is not white space, and gives it. */
  peek(): number {
    const byte = this.bytes[this.position];
    return byte > 0x20 && this.position < this.end ? byte : this.peekPastSpace();
  }

  private peekPastSpace(): number {
    for (; this.position < this.end; this.position++) {
      const byte = this.bytes[this.position];
      if (byte > 0x20 || (byte !== 0x20 && byte !== 0x0a && byte !== 0x0d && byte !== 0x09)) return byte;
    }
    return END;
  }

  /** What the next value is, if it is valid. */
  peekKind(): ValueKind {
    switch (this.peek()) {
      case OPEN_OBJECT:
        return 'object';
      case OPEN_ARRAY:
        return 'array';
      case QUOTE:
        return 'string';
      case 0x74:
      case 0x66:
        return 'boolean';
      case 0x6e:
        return this.bytes[this.position + 1] === 0x75 ? 'null' : 'number';
      default:
        return 'number';
    }
  }

  expect(byte: number): void {
    if (this.peek() !== byte) throw NOT_JSON;
    this.position++;
  }

  /** Programs in C often send a string's terminator too. */
  expectEnd(): void {
    while (this.peek() === 0) this.position++;
    if (this.position < this.end) throw NOT_JSON;
  }

  /** Enters an object or array that has `depth` others around it, and says whether it holds anything. */
  open(closer: number, depth: number): boolean {
    if (depth >= MAX_DEPTH) throw TOO_DEEP;
    this.position++;
    if (this.peek() !== closer) return this.countValue();
    this.position++;
    return false;
  }

  /** Says whether another member follows. */
  more(closer: number): boolean {
    const byte = this.peek();
    this.position++;
    if (byte === COMMA) return this.countValue();
    if (byte !== closer) throw NOT_JSON;
    return false;
  }

  private countValue(): true {
    if (--this.valuesLeft < 0) throw TOO_MANY_VALUES;
    return true;
  }

  /** Moves past `text` if it comes next. */
  takes(text: Uint8Array): boolean {
    const { bytes, position } = this;
    if (text.length > this.end - position) return false;
    for (let index = 0; index < text.length; index++) if (bytes[position + index] !== text[index]) return false;
    this.position += text.length;
    return true;
  }

  /** Moves past a key and its colon if they come next. */
  takesKey({ words, length }: Spelling): boolean {
    const { position, view } = this;
    if (length > this.end - position) return false;
    const last = words.length - 1;
    for (let index = 0; index < last; index++) {
      if (view.getInt32((position + (index << 2)) | 0, true) !== words[index]) return false;
    }
    if (view.getInt32((position + length - 4) | 0, true) !== words[last]) return false;
    this.position = position + length;
    return true;
  }

  /** Says whether the string has escapes. */
  skipString(): boolean {
    this.expect(QUOTE);
    const { bytes, end } = this;
    let hasEscapes = false;
    for (let position = this.position; position < end; position++) {
      const byte = bytes[position];
      if (byte === QUOTE) {
        this.position = position + 1;
        return hasEscapes;
      }
      if (byte < 0x20) break;
      if (byte !== BACKSLASH) continue;
      hasEscapes = true;
      if (++position === end) break;
      const escape = bytes[position];
      const isValid =
        escape === 0x75
          ? /^[\da-f]{4}$/i.test(bytes.toString('latin1', position + 1, position + 5))
          : ESCAPES.includes(escape);
      if (!isValid) break;
    }
    throw NOT_JSON;
  }

  /** Whether a string that lies between these places has a backslash. */
  hasEscapes(start: number, end: number): boolean {
    for (let position = start; position < end; position++) if (this.bytes[position] === BACKSLASH) return true;
    return false;
  }

  readString(): string {
    this.peek();
    const start = this.position;
    return this.skipString()
      ? (JSON.parse(this.bytes.toString('utf8', start, this.position)) as string)
      : this.bytes.toString('utf8', start + 1, this.position - 1);
  }

  /** Reads a number if one of few digits and without an exponent comes next, as nearly all are. */
  takesShortNumber(): boolean {
    const { bytes, end, position: start } = this;
    const firstDigit = bytes[start] === MINUS ? start + 1 : start;
    let position = firstDigit;
    let whole = 0;
    let digit = -1;
    for (; position < end && (digit = bytes[position] - ZERO) >>> 0 <= 9; position++) whole = whole * 10 + digit;
    const point = position;
    if (point === firstDigit || (point > firstDigit + 1 && bytes[firstDigit] === ZERO)) return false;
    if (digit === POINT - ZERO) {
      for (position++; position < end && (digit = bytes[position] - ZERO) >>> 0 <= 9; position++) {
        whole = whole * 10 + digit;
      }
      if (position === point + 1) return false;
    }
    if (position - firstDigit > MOST_EXACT_DIGITS || ((digit + ZERO) | 0x20) === 0x65) return false;
    const size = position === point ? whole : whole / POWERS_OF_TEN[position - point - 1];
    this.number = firstDigit > start ? -size : size;
    this.position = position;
    return true;
  }

  /** With `isWanted` false it only checks the number. */
  readNumber(isWanted: boolean): void {
    const { bytes, end, position: start } = this;
    const isNegative = start < end && bytes[start] === MINUS;
    const firstDigit = isNegative ? start + 1 : start;
    let position = firstDigit;
    let head = 0;
    let tail = 0;
    let tailDigits = 0;
    let point = -1;
    for (; position < end; position++) {
      const byte = bytes[position];
      if (!isDigit(byte)) {
        if (byte !== POINT || point >= 0) break;
        point = position;
      } else if (head < FULL_HEAD) {
        head = head * 10 + (byte - ZERO);
      } else {
        tail = tail * 10 + (byte - ZERO);
        tailDigits++;
      }
    }
    if (position === firstDigit) return this.readNonFinite(firstDigit, isNegative);
    const wholeDigits = (point < 0 ? position : point) - firstDigit;
    if (wholeDigits === 0 || point === position - 1 || (wholeDigits > 1 && bytes[firstDigit] === ZERO)) throw NOT_JSON;
    let exponent = point < 0 ? 0 : point + 1 - position;
    if (position < end && (bytes[position] | 0x20) === 0x65) {
      const sign = bytes[++position];
      if (sign === MINUS || sign === PLUS) position++;
      const firstOfPower = position;
      let power = 0;
      while (position < end && isDigit(bytes[position])) power = power * 10 + (bytes[position++] - ZERO);
      if (position === firstOfPower) throw NOT_JSON;
      exponent += sign === MINUS ? -power : power;
    }
    this.position = position;
    if (!isWanted) return;
    let size = NaN;
    if (Math.abs(exponent) < POWERS_OF_TEN.length) {
      if (tailDigits === 0) size = exponent < 0 ? head / POWERS_OF_TEN[-exponent] : head * POWERS_OF_TEN[exponent];
      else if (tailDigits <= MOST_TAIL_DIGITS && exponent <= 0)
        size = scaleLongDecimal(head, tail, tailDigits, 0 - exponent);
    }
    if (Number.isNaN(size)) size = Number(bytes.toString('latin1', firstDigit, position));
    this.number = isNegative ? -size : size;
  }

  private readNonFinite(start: number, isNegative: boolean): void {
    this.position = !isNegative && this.bytes[start] === PLUS ? start + 1 : start;
    if (this.takesLetters(NAN)) this.number = NaN;
    else if (this.takesLetters(INF)) {
      this.takesLetters(INITY);
      this.number = isNegative ? -Infinity : Infinity;
    } else throw NOT_JSON;
  }

  /** Like `takes`, in any letter case. */
  private takesLetters(word: Uint8Array): boolean {
    const { bytes, position } = this;
    if (word.length > this.end - position) return false;
    for (let index = 0; index < word.length; index++)
      if ((bytes[position + index] | 0x20) !== word[index]) return false;
    this.position += word.length;
    return true;
  }

  skipValue(depth: number): void {
    switch (this.peekKind()) {
      case 'object':
        for (let more = this.open(CLOSE_OBJECT, depth); more; more = this.more(CLOSE_OBJECT)) {
          this.skipString();
          this.expect(COLON);
          this.skipValue(depth + 1);
        }
        return;
      case 'array':
        for (let more = this.open(CLOSE_ARRAY, depth); more; more = this.more(CLOSE_ARRAY)) this.skipValue(depth + 1);
        return;
      case 'string':
        this.skipString();
        return;
      case 'number':
        this.hasSkippedNumber = true;
        return this.readNumber(false);
      default:
        if (!this.takes(NULL) && !this.takes(TRUE) && !this.takes(FALSE)) throw NOT_JSON;
    }
  }
}

const ESCAPES = Buffer.from('"\\/bfnrt');
const [NULL, TRUE, FALSE, NAN, INF, INITY] = ['null', 'true', 'false', 'nan', 'inf', 'inity'].map((word) =>
  Buffer.from(word),
);
