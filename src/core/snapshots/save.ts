import { FOLDED_CELLS, type FoldedColumns } from '../statistics/folded-columns';
import type { SampleBlock } from '../statistics/sample-block';
import { FIRST_LEVEL_LENGTH } from '../statistics/sketch';
import type { Accumulator } from '../windows/accumulator';
import { PartKind, type OutgoingPart } from './part';

const COLUMNS_PER_PART = 2048;
export const SERIES_OVERHEAD_BYTES = 100;
const USUAL_SKETCH_BYTES = 2 * 8 * FIRST_LEVEL_LENGTH;

/** Roughly what `partsOf` comes to. */
export function savedBytesOf(accumulator: Accumulator, onlyNewRows: boolean): number {
  let bytes = SERIES_OVERHEAD_BYTES + (accumulator.group?.id.length ?? 0);
  for (const block of accumulator.blocks) {
    if (!block) continue;
    bytes += 8 * (block.keptRows - (onlyNewRows ? block.savedRows : 0)) * (block.width + 1);
    if (block.folded)
      bytes += block.folded.width * (8 * FOLDED_CELLS + (block.folded.sketches ? USUAL_SKETCH_BYTES : 0));
  }
  return bytes;
}

/** The parts of one accumulator, which from then on counts as saved. Rows are saved as rows: folding them would change bits. */
export function* partsOf(
  accumulator: Accumulator,
  paneStartMs: number,
  label: string,
  onlyNewRows: boolean,
): Generator<OutgoingPart> {
  const { partition, count, extraCount, scalars } = accumulator;
  const numbers = [paneStartMs, partition, count, scalars.chunks[0].width, Number(onlyNewRows)];
  if (extraCount > 0) numbers.push(extraCount);
  yield { kind: PartKind.Series, text: label, numbers: [numbers] };
  for (const [index, block] of accumulator.blocks.entries()) {
    if (!block) continue;
    if (block.folded) yield* foldedParts([index, block.chunks[0].width], block.folded);
    yield* rowParts(index, block, onlyNewRows ? block.savedRows : 0);
    block.savedRows = block.keptRows;
  }
  accumulator.savedCount = count;
}

function* rowParts(index: number, block: SampleBlock, skippedRows: number): Generator<OutgoingPart> {
  for (const { cells, rows, width } of block.chunks) {
    const first = Math.min(skippedRows, rows);
    skippedRows -= first;
    if (first === rows) continue;
    const values = cells.subarray(first * width, rows * width);
    const timesMs = cells.subarray(cells.length - rows, cells.length - first);
    yield { kind: PartKind.Rows, numbers: [[index, width], values, timesMs] };
  }
}

function* foldedParts(
  place: readonly number[],
  { cells, width, sketches = [] }: FoldedColumns,
): Generator<OutgoingPart> {
  for (let first = 0; first < width; first += COLUMNS_PER_PART) {
    const some = cells.subarray(first * FOLDED_CELLS, Math.min(width, first + COLUMNS_PER_PART) * FOLDED_CELLS);
    yield { kind: PartKind.Folded, numbers: [place, [width, first], some] };
  }
  for (const [column, { turns, recent, recentCount, levels }] of sketches.entries()) {
    const lists = [{ values: recent.subarray(0, recentCount), weight: 1 }, ...levels];
    for (const [index, list] of lists.entries()) {
      if (!list?.values.length) continue;
      yield { kind: PartKind.Sketch, numbers: [place, [column, turns, index - 1, list.weight], list.values] };
    }
  }
}
