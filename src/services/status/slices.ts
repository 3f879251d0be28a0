import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 10;

/** As `map`, with a turn of the event loop between slices, so that thousands of topics hold up no commit. */
export async function mapInSlices<Item, Result>(
  items: Iterable<Item>,
  mapOne: (item: Item, index: number) => Result,
): Promise<Result[]> {
  const results: Result[] = [];
  let sliceStartMs = performance.now();
  for (const item of items) {
    if (performance.now() - sliceStartMs > SLICE_MS) {
      await setImmediate();
      sliceStartMs = performance.now();
    }
    results.push(mapOne(item, results.length));
  }
  return results;
}
