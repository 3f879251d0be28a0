/** A strftime pattern as a list of directives' letters and of bytes that stand for themselves. */
export type TimePattern = readonly (string | number)[];

const SHORTHANDS = new Map([
  ['F', '%Y-%m-%d'],
  ['T', '%H:%M:%S'],
  ['R', '%H:%M'],
  ['D', '%m/%d/%y'],
  ['r', '%I:%M:%S %p'],
  ['n', ' '],
  ['t', ' '],
]);
const SYNONYMS = new Map([
  ...Object.entries({ e: 'd', k: 'H', l: 'I', B: 'b', h: 'b', A: 'a', P: 'p', L: 'f', N: 'f' }),
]);
const DIRECTIVES = 'YymdjHIMSfpbazZs';

/** Why a pattern can't be used, as a sentence. */
export class PatternError extends Error {}

function stepsOf(text: string): TimePattern {
  return [...text.matchAll(/%[-_0^:]*[369]?(.?)|[^%]+/gsu)].flatMap(([all, letter]): TimePattern => {
    if (letter === undefined || letter === '%') return [...Buffer.from(letter ?? all)];
    const directive = SYNONYMS.get(letter) ?? letter;
    if (directive !== '' && DIRECTIVES.includes(directive)) return [directive];
    const longer = SHORTHANDS.get(letter);
    if (longer) return stepsOf(longer);
    throw new PatternError(
      `${all} is not known. These are: ${[...DIRECTIVES, 'F', 'T'].map((one) => `%${one}`).join(' ')}.`,
    );
  });
}

/** Throws a `PatternError`. */
export function parseTimePattern(text: string): TimePattern {
  // A pattern that ends in the name of UTC gives times that name their zone.
  const steps = stepsOf(text.replace(/(?<!%[-_0^:]*)(?:Z|UTC|GMT)$/, '%Z'));
  const has = (letters: string): boolean => [...letters].some((letter) => steps.includes(letter));
  const repeated = steps.find(
    (step, index) => typeof step === 'string' && !'zZ'.includes(step) && steps.indexOf(step) < index,
  );
  if (!text.includes('%'))
    throw new PatternError("It has no %. Write Java's yyyy-MM-dd HH:mm:ss as %Y-%m-%d %H:%M:%S.");
  if (repeated) throw new PatternError(`It has %${repeated} twice. %m is the month, and %M the minute.`);
  if (!has('s') && !(has('Yy') && (has('j') || (has('mb') && has('d'))))) {
    throw new PatternError('It must give the year (%Y), the month (%m or %b) and the day (%d).');
  }
  if (has('I') && !has('p')) throw new PatternError('%I is the hour up to 12, and needs %p. %H is the hour up to 23.');
  return steps;
}

/** Whether a bare number can fit it, as with `%Y%m%d%H%M%S`. */
export function spellsNumber(pattern: TimePattern): boolean {
  return pattern.every((step) => (typeof step === 'string' ? 'YymdjHMSf'.includes(step) : step === 0x2e));
}
