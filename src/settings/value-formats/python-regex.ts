import { messageOf } from '../../core/fault';
import { Refusal, scalarFormat } from './format';

const LEADING_FLAGS = /^(\^?)((?:\(\?[a-zA-Z]+\))+)/;
/** A class, an escape, the opening of a special group, a counted repeat, or any one character. */
const TOKEN =
  /\[\^?\]?(?:\\.|[^\]\\])*\]|\\k<\w+>|\\\d+|\\.|\(\?#[^)]*\)|\(\?P=\w+\)|\(\?P?<\w+>|\(\?<?.|\{\d*,?\d*\}|./sy;
/** The letters that mean the same after a backslash in both languages, as far as topic names can tell. */
const SHARED_ESCAPES = 'bBdDsSwWfnrtvxu';

export const topicRegex = scalarFormat("a regular expression, as for Python's re.match", compileTopicRegex, {
  // A glob in its place.
  pattern: '(?s)[^*+?].*',
});

/** Python's syntax and `re.match`, as a RegExp. What JavaScript would silently read in another way is refused. */
export function compileTopicRegex(text: string): RegExp {
  const flags = LEADING_FLAGS.exec(text)?.[2].replace(/[(?)]/g, '') ?? '';
  // Topic names are ASCII on one line, so a, u, m and s change nothing.
  if (/[^aimsux]/.test(flags)) throw new Refusal('Of the inline flags, only a, i, m, s, u and x are known.');
  const tokens = tokensOf(text.replace(LEADING_FLAGS, '$1'), flags.includes('x'));
  checkReferences(tokens);
  const source = tokens.map(translate).join('');
  try {
    // Alone first: `a)(b` would become valid inside the group that anchors every alternative.
    new RegExp(source);
    return new RegExp(`^(?:${source})`, flags.includes('i') ? 'i' : '');
  } catch (error) {
    const hint = text.startsWith('*') ? ' Any text is .* here, not *.' : '';
    throw new Refusal(`${messageOf(error).split(': ').at(-1)}.${hint}`);
  }
}

/** Whether the regex spells out one whole name. A bare dot passes, since it is nearly always meant as a dot. */
export function spellsOneTopic(regex: RegExp): boolean {
  return /^\^\(\?:\^*(?:[\w.-]|\\[._-]|\[\.\])+\$\)$/.test(regex.source);
}

function tokensOf(pattern: string, isVerbose: boolean): string[] {
  const tokens: string[] = [];
  const scanner = new RegExp(TOKEN);
  let isInComment = false;
  while (scanner.lastIndex < pattern.length) {
    const start = scanner.lastIndex;
    if (isVerbose && (isInComment || /[#\s]/.test(pattern[start]))) {
      isInComment = pattern[start] === '#' || (isInComment && pattern[start] !== '\n');
      scanner.lastIndex = start + 1;
      continue;
    }
    const token = scanner.exec(pattern)?.[0];
    if (token === undefined) break;
    if (!token.startsWith('(?#')) tokens.push(token);
  }
  return tokens;
}

/** JavaScript reads a reference to a missing group as other characters, and only newer versions refuse a name twice. */
function checkReferences(tokens: readonly string[]): void {
  const groups: (string | undefined)[] = [];
  for (const token of tokens) {
    const defined = /^\(\?P?<(\w+)>$/.exec(token)?.[1];
    if (defined !== undefined && groups.includes(defined)) throw new Refusal(`Two groups are called ${defined}.`);
    if (defined !== undefined || token === '(') groups.push(defined);
    const name = /^(?:\(\?P=|\\k<)(\w+)/.exec(token)?.[1];
    const number = /^\\([1-9]\d*)$/.exec(token)?.[1];
    if ((name !== undefined && !groups.includes(name)) || Number(number) > groups.length) {
      throw new Refusal(`${token} refers to no group before it.`);
    }
  }
}

function translate(token: string, index: number, tokens: readonly string[]): string {
  if (token.startsWith('[')) return translateClass(token);
  if (token.startsWith('\\')) return translateEscape(token);
  if (token.startsWith('(?')) return translateGroup(token);
  if (token.startsWith('{,')) return `{0${token.slice(1)}`;
  if (token === '+' && /^(?:[*+?]|\{.+\})$/.test(tokens[index - 1] ?? '')) {
    throw new Refusal('Possessive repeats such as *+ are not supported: leave out the second sign.');
  }
  // Left from a list, from quotes that a shell didn't remove, or from /slashes/. It would quietly match nothing.
  if (/^(?:[,;"'/]|[^!-~])$/.test(token)) {
    throw new Refusal(`No topic name holds ${JSON.stringify(token)}. Alternatives are written a|b.`);
  }
  return token;
}

function translateClass(token: string): string {
  if (/^\[\^?\]?$/.test(token)) throw new Refusal('A [ is not closed.');
  if (/\[:\^?[a-z]+:\]$/.test(token)) throw new Refusal('POSIX classes are not supported: write [0-9] or [a-z].');
  for (const [escape] of token.matchAll(/\\./gs)) checkEscape(escape);
  // Python takes a ] at the start for a member; JavaScript closes the class there.
  return token.replace(/^(\[\^?)\]/, '$1\\]');
}

function translateEscape(token: string): string {
  if (token === '\\A') return '^';
  if (token === '\\Z' || token === '\\z') return '$';
  if (token === '\\\\') throw new Refusal('No topic name holds a backslash: write one where there are two.');
  if (!token.startsWith('\\k<')) checkEscape(token);
  return token;
}

function checkEscape(escape: string): void {
  if (/^\\[a-z]$/i.test(escape) && !SHARED_ESCAPES.includes(escape[1]))
    throw new Refusal(`${escape} is not supported.`);
}

function translateGroup(token: string): string {
  if (token.startsWith('(?P=')) return `\\k<${token.slice(4, -1)}>`;
  if (/^\(\?(?:P?<\w+>|[:=!]|<[=!])$/.test(token)) return token.replace('(?P', '(?');
  if (/^\(\?[aiLmsux-]$/.test(token)) throw new Refusal('Inline flags such as (?i) work only alone at the start.');
  throw new Refusal(`Groups that begin with ${token} are not supported.`);
}
