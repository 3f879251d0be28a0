import { fitsGlob } from '../core/text/glob';
import { closest, didYouMean } from '../core/text/suggest';
import { UsageError } from './usage-error';

export function isGlob(pattern: string): boolean {
  return pattern.includes('*');
}

/** The names that a name or glob from the command line fits. If there is none it throws, with what was likely meant. */
export function namesFitting(pattern: string, names: readonly string[], problem: string, cure: string): string[] {
  const found = names.filter((name) => fitsGlob(pattern, name));
  if (found.length > 0) return found;
  const meant = likelyPattern(pattern, names);
  // Without its quotes the shell would expand a glob.
  throw new UsageError(`${problem}${didYouMean(meant && isGlob(meant) ? `'${meant}'` : meant)} ${cure}`);
}

function likelyPattern(pattern: string, names: readonly string[]): string | undefined {
  const fitsAny = (glob: string): boolean => /[^*]/.test(glob) && names.some((name) => fitsGlob(glob, name));
  const unanchored = pattern.replace(/^\^|\$$/g, '');
  const ofRegex = unanchored.replace(/(?<!\\)\.[*+]|\?|\[[^\]]*\]\+?/g, '*').replaceAll('\\', '');
  const glob = ofRegex.replace(/\*+/g, '*');
  const widened = [glob, `${glob}*`, `*${glob}`, `*${glob}*`].map((each) => each.replace(/\*+/g, '*'));
  return widened.find(fitsAny) ?? closest(pattern, respellings(pattern, names).filter(fitsAny));
}

/** The pattern with one of its literal parts replaced by a piece of a name, of about the same length. */
function respellings(pattern: string, names: readonly string[]): string[] {
  if (!isGlob(pattern)) return [...names];
  const parts = pattern.split('*');
  const [head, tail] = [parts[0], parts[parts.length - 1]];
  const found = new Set<string>();
  for (const name of names) {
    for (const more of [0, 1, -1]) {
      if (head) found.add(name.slice(0, head.length + more) + pattern.slice(head.length));
      if (tail) found.add(pattern.slice(0, -tail.length) + name.slice(-tail.length - more));
    }
    for (const word of parts.length > 2 ? name.split(/[^a-z]+/i) : []) found.add(parts.with(1, word).join('*'));
  }
  return [...found];
}
