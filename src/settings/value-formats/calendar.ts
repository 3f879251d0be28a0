import { DAY_MS } from '../../core/time/calendar';
import { closest, didYouMean } from '../../core/text/suggest';
import { type Format, type Raw, Refusal, scalarFormat } from './format';
import { DECIMAL_ADVICE, duration } from './numbers';

export interface WindowSize {
  /** As it was written. */
  readonly text: string;
  /** For months, the most that they can be. */
  readonly ms: number;
  readonly months?: number;
  /** It was given in weeks, which begin on a Monday. */
  readonly isInWeeks?: boolean;
}

const fixedSize = duration('1ms', '366d');
const offset = duration('0', '366d');

/** What may be a number with a decimal comma, or with one between its thousands. */
const COMMA_IN_NUMBER = /^\d+,(?:\d|\d00)\s*[a-z]*$/i;

function windowSizeOf(text: string): WindowSize {
  if (!/mo$/i.test(text)) {
    const ms = fixedSize.parse(text);
    return { text, ms, isInWeeks: /w$/i.test(text) && ms % (7 * DAY_MS) === 0 };
  }
  const months = Number(/^(\d{1,2})\s*mo$/i.exec(text)?.[1]);
  if (!(months >= 1 && months <= 12)) throw new Refusal();
  return { text, ms: months * 31 * DAY_MS, months };
}

function itemsOf(raw: Raw): string[] {
  const items = [raw].flat().flatMap((text) => text.split(/[,\n]/));
  return items.map((item) => item.trim()).filter((item) => item !== '');
}

export const windowSizes: Format<readonly WindowSize[]> = {
  allowed: `${fixedSize.allowed}, or 1mo to 12mo, or a list of these`,
  collection: 'list',
  outline: { ...fixedSize.outline, pattern: '(0?[1-9]|1[0-2])\\s*mo' },
  doubt(text): string | undefined {
    if (!COMMA_IN_NUMBER.test(text.trim())) return itemsOf(text).flatMap((item) => fixedSize.doubt?.(item) ?? [])[0];
    return `It is read as two sizes. If that is meant, put a space after the comma. ${DECIMAL_ADVICE}`;
  },
  parse(raw): readonly WindowSize[] {
    if (typeof raw === 'string' && /^0,\d|,0/.test(raw.trim()) && /^[\d,]+\s*[a-z]*$/i.test(raw.trim())) {
      throw new Refusal(DECIMAL_ADVICE);
    }
    const sizes = itemsOf(raw).map(windowSizeOf);
    if (sizes.length === 0) throw new Refusal();
    for (const size of sizes) {
      const first = sizes.find(({ ms, months }) => ms === size.ms && months === size.months) ?? size;
      if (first !== size) throw new Refusal(`${first.text} and ${size.text} are the same size.`);
    }
    return sizes;
  },
};

export const windowOffset = scalarFormat(
  `${offset.allowed}, or the same with a minus`,
  (text) => (text.startsWith('-') ? 0 - offset.parse(text.slice(1)) : offset.parse(text)),
  { ...offset.outline, min: -(offset.outline?.max ?? 0) },
);

/** Absent for UTC. */
export const timeZone = scalarFormat(
  'an IANA name such as Europe/Berlin',
  (text): string | undefined => {
    if (text === '') return undefined;
    const zones = Intl.supportedValuesOf('timeZone');
    try {
      // Intl would take EST and BST for some city's time, and not always the one that is meant.
      if (!text.includes('/') && !/^(?:UTC|GMT)$/i.test(text)) throw new RangeError(text);
      const found = new Intl.DateTimeFormat('en-US', { timeZone: text }).resolvedOptions().timeZone;
      // Its own name for a zone differs between releases of Node, so only the letter case is taken from it.
      return found === 'UTC' ? undefined : found.toLowerCase() === text.toLowerCase() ? found : text;
    } catch {
      const city = zones.find((zone) => zone.toLowerCase().endsWith(`/${text.toLowerCase().replaceAll(' ', '_')}`));
      throw new Refusal(didYouMean(city ?? closest(text, zones)).trim());
    }
  },
  { pattern: 'UTC|GMT|[\\w+-]+(/[\\w+-]+)+' },
);
