import { DAY_MS } from '../../core/time/calendar';
import { closest, didYouMean } from '../../core/text/suggest';
import { type Format, Refusal, scalarFormat, singleValueOf } from './format';
import { duration } from './numbers';

export interface WindowSize {
  /** For months, the most that they can be. */
  readonly ms: number;
  readonly months?: number;
  /** It was given in weeks, which begin on a Monday. */
  readonly isInWeeks?: boolean;
}

const fixedSize = duration('1ms', '366d');
const offset = duration('0', '366d');

export const windowSize: Format<WindowSize> = {
  allowed: `${fixedSize.allowed}, or 1mo to 12mo`,
  doubt: fixedSize.doubt,
  parse(raw): WindowSize {
    const text = singleValueOf(raw).trim();
    if (!/mo$/i.test(text)) {
      const ms = fixedSize.parse(text);
      return { ms, isInWeeks: /w$/i.test(text) && ms % (7 * DAY_MS) === 0 };
    }
    const months = Number(/^(\d{1,2})\s*mo$/i.exec(text)?.[1]);
    if (!(months >= 1 && months <= 12)) throw new Refusal();
    return { ms: months * 31 * DAY_MS, months };
  },
};

export const windowOffset = scalarFormat(`${offset.allowed}, or the same with a minus`, (text) =>
  text.startsWith('-') ? 0 - offset.parse(text.slice(1)) : offset.parse(text),
);

/** Absent for UTC. */
export const timeZone = scalarFormat('an IANA name such as Europe/Berlin', (text): string | undefined => {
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
});
