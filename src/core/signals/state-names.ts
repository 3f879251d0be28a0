import { createHash } from 'node:crypto';
import { Fault } from '../fault';

// Booleans, symbols and text travel in the columns of numbers, as codes. A code is a hash of the text, so it is the same
// in every run, scaled to lie far below anything that is measured.
const LOWEST_CODE = 2 ** -1000;
const MAX_STATES = 10_000;
const MAX_CHARACTERS = 1_000_000;

export function isCode(value: number): boolean {
  return value >= LOWEST_CODE && value < 2 * LOWEST_CODE;
}

/** Text that spells a number is that number, so `"1"` and `1` are one state. */
export function codeOf(text: string): number {
  const number = Number(text);
  if (Number.isFinite(number) && String(number) === text) return number;
  return LOWEST_CODE * (1 + Number(createHash('sha256').update(text).digest().readBigUInt64BE() >> 12n) / 2 ** 52);
}

export const TRUE_CODE = codeOf('true');
export const FALSE_CODE = codeOf('false');

/** The states that one topic has shown in this run. */
export class StateNames {
  private readonly codes = new Map<string, number>();
  private readonly texts = new Map([
    [TRUE_CODE, 'true'],
    [FALSE_CODE, 'false'],
  ]);
  private characters = 0;

  /** Throws a `Fault` when there are too many. */
  codeOf(text: string): number {
    return this.codes.get(text) ?? this.add(text);
  }

  /** Empty for a missing value. */
  textOf(value: number): string {
    return isCode(value) ? (this.texts.get(value) ?? '') : Number.isNaN(value) ? '' : String(value);
  }

  private add(text: string): number {
    this.characters += text.length;
    if (this.codes.size >= MAX_STATES || this.characters > MAX_CHARACTERS) {
      throw new Fault(
        'bad_rule',
        `The fields of kind state have shown over ${MAX_STATES} different texts, or over ${MAX_CHARACTERS} characters ` +
          `of them, such as ${JSON.stringify(text.slice(0, 60))}. Narrow the match in fields to those that hold states.`,
      );
    }
    const code = codeOf(text);
    this.codes.set(text, code);
    this.texts.set(code, text);
    return code;
  }
}
