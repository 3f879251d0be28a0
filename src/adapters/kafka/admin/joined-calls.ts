import { setImmediate as nextTurn } from 'node:timers/promises';

/** Runs one look-up at a time. The calls made meanwhile share the next, so thousands of topics cost few requests. */
export function joined<Item, Answer>(
  lookUp: (items: readonly Item[]) => Promise<Answer>,
): (items: readonly Item[]) => Promise<Answer> {
  let last: Promise<unknown> = Promise.resolve();
  let next: { readonly items: Item[]; readonly answer: Promise<Answer> } | undefined;
  return (items) => {
    if (!next) {
      const gathered: Item[] = [];
      const answer = Promise.allSettled([last, nextTurn()]).then(() => {
        next = undefined;
        return lookUp(gathered);
      });
      [next, last] = [{ items: gathered, answer }, answer];
    }
    for (const item of items) next.items.push(item);
    return next.answer;
  };
}
