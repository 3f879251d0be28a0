import { UNIT_MS } from '../../core/time/duration';
import { type Format, Refusal, scalarFormat } from './format';

const DECIMAL = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?$/i;
const DURATION = /^\+?(?=\.?\d)(\d{0,20})(?:\.(\d{0,20}))?(?:e([+-]?\d{1,2}))?\s*(ms|s|min|m|h|d|w)?$/;
export const MS_OF_UNIT: Readonly<Record<string, number>> = { ...UNIT_MS, min: UNIT_MS.m, w: 7 * UNIT_MS.d };

export const DECIMAL_ADVICE = 'Write decimals with a point, and thousands without a separator.';

export function decimal(min: number, max: number): Format<number> {
  return scalarFormat(`a number from ${min} to ${max}`, (text) => numberWithin(text, min, max), {
    number: 'decimal',
    min,
    max,
  });
}

/** YAML spells infinity `.inf`. */
export const anyNumber = scalarFormat(
  'a number',
  (text) => {
    if (/^[+-]?\.?inf(?:inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
    return numberWithin(text, -Infinity, Infinity);
  },
  { number: 'decimal', pattern: '[+-]?\\.?inf(inity)?' },
);

export function integer(min: number, max: number, allowed = `a whole number from ${min} to ${max}`): Format<number> {
  return scalarFormat(
    allowed,
    (text) => {
      const value = numberWithin(text, min, max);
      if (!Number.isInteger(value)) throw new Refusal();
      return value;
    },
    { number: 'whole', min, max },
  );
}

/** Gives whole milliseconds. The bounds are written as durations too. */
export function duration(min: string, max: string): Format<number> {
  const [minMs, maxMs] = [millisecondsOf(min), millisecondsOf(max)];
  const format = scalarFormat(`seconds, or a number with ms, s, m, h, d or w, from ${min} to ${max}`, (text) => {
    const ms = millisecondsOf(text);
    if (ms < minMs || ms > maxMs) throw new Refusal();
    return ms;
  });
  return { ...format, doubt: doubtOfDuration, outline: { number: 'duration', min: minMs, max: maxMs } };
}

export function optionalDuration(min: string, max: string): Format<number | undefined> {
  const { allowed, parse, doubt, outline } = duration(min, max);
  const isNone = (text: string): boolean => /^(?:none|null|)$/i.test(text);
  return {
    ...scalarFormat(`none, or ${allowed}`, (text) => (isNone(text) ? undefined : parse(text))),
    doubt,
    outline: { ...outline, pattern: 'none|null' },
  };
}

function doubtOfDuration(text: string): string | undefined {
  const number = /^(.*\d\.?)\s*M$/.exec(text.trim())?.[1];
  if (number === undefined) return undefined;
  return `M means minutes here, not months. Write ${number}m for minutes. Months are mo, in window_size only.`;
}

function numberWithin(text: string, min: number, max: number): number {
  if (!DECIMAL.test(text)) throw notANumber(text);
  const value = Number(text);
  if (value < min || value > max) throw new Refusal();
  return value;
}

/** In integers, because 1.001 * 1000 is not 1001 in floating point. */
function millisecondsOf(text: string): number {
  const match = DURATION.exec(text.toLowerCase());
  if (!match) throw notANumber(text);
  const [, whole, fraction = '', exponent = '0', unit = 's'] = match;
  const shift = Number(exponent) - fraction.length;
  const scaled = BigInt(whole + fraction) * BigInt(MS_OF_UNIT[unit]) * 10n ** BigInt(Math.max(shift, 0));
  const divisor = 10n ** BigInt(Math.max(-shift, 0));
  if (scaled % divisor !== 0n) throw new Refusal('It is not a whole number of milliseconds.');
  return Number(scaled / divisor);
}

function notANumber(text: string): Refusal {
  return new Refusal(/\d[,'_\s]\d/.test(text) ? DECIMAL_ADVICE : '');
}
