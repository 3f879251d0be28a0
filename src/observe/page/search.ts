import type { Subscription } from '../../services/status/api';
import { droppedIn, HEALTH, isStuck, LOSSES } from './parts.js';

type Test = (entry: Subscription) => boolean;

/** What the page itself says of a topic. Each counts only as a whole word. */
function keywordsOf(entry: Subscription): string[] {
  const { health, state, error, notices, ledgers } = entry;
  return [
    health,
    ...HEALTH[health].label.toLowerCase().split(' '),
    state.toLowerCase(),
    ...[error ?? [], notices].flat().map((problem) => problem.code),
    ...(isStuck(entry) ? ['stuck'] : []),
    ...(notices.length > 0 ? ['notice'] : []),
    ...(LOSSES.some(({ key }) => entry[key]) ? ['lost'] : []),
    ...(ledgers.some((ledger) => droppedIn(ledger) > 0) ? ['dropped'] : []),
  ];
}

/** A word with `*` has its parts in that order. */
function hasWord(text: string, word: string): boolean {
  const lower = text.toLowerCase();
  let position = 0;
  return word.split('*').every((part) => {
    const found = lower.indexOf(part, position);
    position = found + part.length;
    return found >= 0;
  });
}

function testFor(word: string, all: readonly Subscription[]): Test {
  if (word.startsWith('worker:')) {
    const name = word.slice('worker:'.length);
    const isExact = all.some(({ workers }) => workers.some((worker) => worker.toLowerCase() === name));
    return ({ workers }) => workers.some((worker) => (isExact ? worker.toLowerCase() === name : hasWord(worker, name)));
  }
  const isNamed: Test = (entry) => hasWord(entry.topic, word) || keywordsOf(entry).includes(word);
  if (all.some(isNamed)) return isNamed;
  // Most topics share the endings of their outputs and the words of messages, so those count only as a last resort.
  return ({ outputs, error, notices, notice }) =>
    [...outputs, notice ?? '', ...[error ?? [], notices].flat().map(({ code, message }) => `${code} ${message}`)].some(
      (text) => hasWord(text, word),
    );
}

/** Those that fit every word, in their order, except that the topic of exactly that name comes first. */
export function found(all: readonly Subscription[], search: string): Subscription[] {
  const name = search.trim();
  const tests = name
    .toLowerCase()
    .split(/\s+/)
    .filter(Boolean)
    .map((word) => testFor(word, all));
  const closeness = ({ topic }: Subscription): number =>
    Number(topic === name) + Number(topic.toLowerCase() === name.toLowerCase());
  return all.filter((entry) => tests.every((test) => test(entry))).sort((a, b) => closeness(b) - closeness(a));
}
