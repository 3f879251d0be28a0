import { DAY_MS } from '../../../core/time/calendar';
import { type Zone, zoneNamed } from '../../../core/time/zone';
import type { TimePattern } from '../../../core/time/time-pattern';

const [SPACE, PLUS, COMMA, MINUS, POINT, SLASH, ZERO, COLON] = [0x20, 0x2b, 0x2c, 0x2d, 0x2e, 0x2f, 0x30, 0x3a];
const [OPEN_BRACKET, CLOSE_BRACKET, CASE_BIT] = [0x5b, 0x5d, 0x20];
const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
/** The calendar repeats after these, and `Date.UTC` takes years below 100 for those from 1900. */
const [CYCLE_YEARS, CYCLE_MS] = [400, 146_097 * DAY_MS];

function monthStartMs(year: number, month: number): number {
  return Date.UTC(year + CYCLE_YEARS, month - 1) - CYCLE_MS;
}

/** Reads a date and time from bytes. It is on the hot path, so it makes neither strings nor dates. */
export class TimeText {
  /** What the text's own clock showed, as if that were UTC. */
  localMs = NaN;
  /** NaN where it gives none. */
  offsetMs = NaN;
  zone: Zone | undefined = undefined;
  /** Set where the text fits, and yet is no time. */
  problem: string | undefined = undefined;
  private bytes: Buffer = Buffer.alloc(0);
  private position = 0;
  private end = 0;
  private zoneName = '';
  private namedZone: Zone | undefined = undefined;

  begin(bytes: Buffer, start: number, end: number): void {
    this.bytes = bytes;
    this.position = start;
    this.end = end;
    this.offsetMs = NaN;
    this.zone = this.problem = undefined;
  }

  /** ISO 8601, with what Java and Go put behind it. Gives whether that is all of the text. */
  readIso(): boolean {
    const year = this.digits(4, 4);
    this.takes(MINUS);
    const month = this.digits(2, 2);
    this.takes(MINUS);
    const day = this.digits(2, 2);
    let hour = 0;
    let minute = 0;
    let second = 0;
    let ms = 0;
    if (this.takesWord('t') || (this.peek() === SPACE && this.isDigitAt(1) && this.takes(SPACE))) {
      hour = this.digits(2, 2);
      if (this.takes(COLON) || this.isDigitAt(0)) minute = this.digits(2, 2);
      if (this.takes(COLON) || this.isDigitAt(0)) {
        second = this.digits(2, 2);
        if (this.takes(POINT) || this.takes(COMMA)) ms = this.fractionMs();
      }
      this.readZone();
    }
    return this.position === this.end && this.settle(year, month, day, hour, minute, second, ms);
  }

  readBy(pattern: TimePattern): boolean {
    let [year, month, day, dayOfYear, hour, minute, second, ms] = [1970, 1, 1, 1, 0, 0, 0, 0];
    let epochSeconds = 0;
    let isAfternoon: boolean | undefined;
    for (const step of pattern) {
      if (step === SPACE) this.skipSpaces();
      else if (typeof step === 'number') {
        if (!this.takes(step)) return false;
      } else if (step === 'Y') year = this.digits(4, 4);
      else if (step === 'y') year = 1969 + ((this.digits(2, 2) + 31) % 100);
      else if (step === 'm') month = this.digits(1, 2);
      else if (step === 'b') month = this.monthName();
      else if (step === 'd') day = this.digits(1, 2);
      else if (step === 'j') dayOfYear = this.digits(1, 3);
      else if (step === 'H' || step === 'I') hour = this.digits(1, 2);
      else if (step === 'M') minute = this.digits(1, 2);
      else if (step === 'S') second = this.digits(1, 2);
      else if (step === 'f') ms = this.fractionMs();
      else if (step === 'a') this.skipLetters();
      else if (step === 'p') {
        isAfternoon = this.takesWord('pm');
        if (!isAfternoon && !this.takesWord('am')) return false;
      } else if (step === 's') {
        epochSeconds = this.digits(1, pattern[pattern.indexOf('s') + 1] === 'f' ? 10 : 11);
        this.offsetMs = 0;
      } else this.readZone();
    }
    if (isAfternoon !== undefined && hour <= 12) hour = (hour % 12) + (isAfternoon ? 12 : 0);
    if (this.position !== this.end || !this.settle(year, month, day, hour, minute, second, ms)) return false;
    this.localMs += (dayOfYear - 1) * DAY_MS;
    const isInYear = dayOfYear === 1 || (dayOfYear > 0 && this.localMs < monthStartMs(year + 1, 1));
    this.localMs += 1000 * epochSeconds;
    return isInYear && !Number.isNaN(epochSeconds);
  }

  private settle(
    year: number,
    month: number,
    day: number,
    hour: number,
    minute: number,
    second: number,
    ms: number,
  ): boolean {
    const startMs = monthStartMs(year, month);
    this.localMs = startMs + (day - 1) * DAY_MS + ((hour * 60 + minute) * 60 + second) * 1000 + ms;
    if (Number.isNaN(this.localMs)) return false;
    const isDay =
      month >= 1 && month <= 12 && day >= 1 && (day <= 28 || startMs + day * DAY_MS <= monthStartMs(year, month + 1));
    // Second 60 is a leap second.
    if (!isDay || hour > 23 || minute > 59 || second > 60) this.problem ??= 'is a day or time that does not exist';
    return this.problem === undefined;
  }

  /** An offset, a zone's name, or both, in which case the offset counts. */
  private readZone(): void {
    this.skipSpaces();
    const nameAt = this.position;
    const isUtc = this.takesWord('utc') || this.takesWord('gmt') || this.takesWord('z');
    if (isUtc && (this.isLetterAt(0) || this.peek() === SLASH)) this.position = nameAt;
    else if (isUtc) this.offsetMs = 0;
    if (Number.isNaN(this.offsetMs) || isUtc) this.readOffset();
    const offsetEnd = this.position;
    this.skipSpaces();
    const isBracketed = this.takes(OPEN_BRACKET);
    const start = this.position;
    // Go gives a zone without a name as its offset again.
    const hasName = isBracketed || this.isLetterAt(0) || this.peek() === PLUS || this.peek() === MINUS;
    if (!hasName) return void (this.position = offsetEnd);
    while (this.peek() > SPACE && this.peek() !== CLOSE_BRACKET) this.position++;
    if (Number.isNaN(this.offsetMs)) this.findZone(start, this.position);
    if (isBracketed) this.takes(CLOSE_BRACKET);
    // Go adds a reading of its monotonic clock, and Java a calendar.
    if (this.takesWord(' m=') || this.takesWord('[u-ca=iso')) this.position = this.end;
  }

  private readOffset(): void {
    const sign = this.takes(PLUS) ? 1 : this.takes(MINUS) ? -1 : 0;
    if (sign === 0) return;
    const hours = this.digits(2, 2);
    const minutes = this.takes(COLON) || this.isDigitAt(0) ? this.digits(2, 2) : 0;
    if (!(hours <= 23 && minutes <= 59)) this.problem = 'has an offset from UTC that does not exist';
    this.offsetMs = sign * (hours * 60 + minutes) * 60_000;
  }

  private findZone(start: number, end: number): void {
    const { bytes, zoneName } = this;
    let isSame = zoneName.length === end - start;
    for (let at = start; isSame && at < end; at++) isSame = zoneName.charCodeAt(at - start) === bytes[at];
    if (!isSame) {
      this.zoneName = bytes.toString('latin1', start, end);
      // Intl would take IST or BST for some city's time, and not always the one that is meant.
      this.namedZone = /\/|^(?:UTC|GMT)$/i.test(this.zoneName) ? zoneNamed(this.zoneName) : undefined;
    }
    this.zone = this.namedZone;
    if (!this.zone) this.problem = 'has no offset from UTC, and names its zone otherwise than as in Europe/Berlin';
  }

  private peek(): number {
    return this.position < this.end ? this.bytes[this.position] : -1;
  }

  private isDigitAt(ahead: number): boolean {
    return this.position + ahead < this.end && (this.bytes[this.position + ahead] - ZERO) >>> 0 <= 9;
  }

  private isLetterAt(ahead: number): boolean {
    return this.position + ahead < this.end && ((this.bytes[this.position + ahead] | CASE_BIT) - 0x61) >>> 0 < 26;
  }

  private takes(byte: number): boolean {
    if (this.peek() !== byte) return false;
    this.position++;
    return true;
  }

  /** In any letter case. */
  private takesWord(word: string): boolean {
    if (word.length > this.end - this.position) return false;
    for (let at = 0; at < word.length; at++) {
      if ((this.bytes[this.position + at] | CASE_BIT) !== (word.charCodeAt(at) | CASE_BIT)) return false;
    }
    this.position += word.length;
    return true;
  }

  private skipSpaces(): void {
    while (this.peek() === SPACE) this.position++;
  }

  private skipLetters(): void {
    while (this.isLetterAt(0)) this.position++;
  }

  /** NaN if there are too few. */
  private digits(fewest: number, most: number): number {
    let value = 0;
    let count = 0;
    for (; count < most && this.isDigitAt(0); count++) value = 10 * value + this.bytes[this.position++] - ZERO;
    return count < fewest ? NaN : value;
  }

  private fractionMs(): number {
    const start = this.position;
    const value = this.digits(1, 3);
    const count = this.position - start;
    while (this.isDigitAt(0)) this.position++;
    return count === 3 ? value : count === 2 ? 10 * value : 100 * value;
  }

  private monthName(): number {
    let month = 0;
    while (month < MONTHS.length && !this.takesWord(MONTHS[month])) month++;
    this.skipLetters();
    return month < MONTHS.length ? month + 1 : NaN;
  }
}
