import { FOLDED_CELLS } from '../statistics/folded-columns';
import type { Chunk, SampleBlock } from '../statistics/sample-block';
import type { Accumulator } from '../windows/accumulator';
import type { StoredField } from '../windows/field-layout';
import { PartKind, type StoredPart } from './part';

export type SavedField = Pick<StoredField, 'name' | 'shape'>;

/** Sizes are charged to the memory that all topics share, which one NaN would spoil for good. */
export function counted(value: number): number {
  if (!Number.isSafeInteger(value) || value < 0) throw new Error(`it has ${value} in place of a count`);
  return value;
}

/** For each saved field, the last present one of its name and shape, or -1. Of two saved ones, only the last counts. */
function placesOf(saved: readonly SavedField[], present: readonly SavedField[]): number[] {
  const keyOf = ({ name, shape }: SavedField): string => `${shape} ${name}`;
  const indexOf = (fields: readonly SavedField[]): Map<string, number> =>
    new Map(fields.map((field, index) => [keyOf(field), index]));
  const [savedAt, presentAt] = [indexOf(saved), indexOf(present)];
  return saved.map((field, index) => (savedAt.get(keyOf(field)) === index ? (presentAt.get(keyOf(field)) ?? -1) : -1));
}

/** Fills accumulators from their parts. Columns go by name, since their order differs between runs. */
export class SeriesLoader {
  private readonly scalarPlaces: readonly number[];
  private readonly arrayPlaces: readonly number[];
  /** For each saved width of the scalars, the width that its columns need now. */
  private readonly scalarWidths = [0];
  private readonly isSameOrder: boolean;
  private readonly arrays: readonly StoredField[];

  constructor(saved: readonly SavedField[], present: readonly StoredField[]) {
    const isScalar = (field: SavedField): boolean => field.shape === 'scalar';
    const isArray = (field: SavedField): boolean => !isScalar(field);
    this.scalarPlaces = placesOf(saved.filter(isScalar), present.filter(isScalar));
    this.arrays = present.filter(isArray);
    this.arrayPlaces = placesOf(saved.filter(isArray), this.arrays);
    this.isSameOrder = this.scalarPlaces.every((place, index) => place === index);
    this.scalarPlaces.forEach((place, index) => this.scalarWidths.push(Math.max(this.scalarWidths[index], place + 1)));
  }

  widthOf(savedBlock: number, savedWidth: number): number {
    return counted(savedBlock === 0 ? this.scalarWidths[savedWidth] : savedWidth);
  }

  /** Takes a part that follows the accumulator's `Series`. */
  fill(accumulator: Accumulator, { kind, numbers }: StoredPart): void {
    const [savedBlock, savedWidth] = numbers;
    const index = savedBlock === 0 ? 0 : counted(this.arrayPlaces[savedBlock - 1] + 1);
    if (savedBlock > 0 && index === 0) return;
    const block = accumulator.blockAt(index, this.widthOf(savedBlock, savedWidth), this.arrays[index - 1]?.storage);
    const rest = numbers.subarray(2);
    if (kind === PartKind.Rows) {
      const chunk = { cells: rest, width: savedWidth, rows: counted(rest.length / (savedWidth + 1)) };
      block.addChunk(savedBlock > 0 || this.isSameOrder ? chunk : this.reordered(chunk));
    } else if (kind === PartKind.Folded) this.fillFolded(block, savedBlock, rest);
    else if (kind === PartKind.Sketch) this.fillSketch(block, savedBlock, rest);
    else throw new Error(`it has a part of the unknown kind ${kind}`);
  }

  private columnOf(savedBlock: number, savedColumn: number): number {
    return savedBlock === 0 ? this.scalarPlaces[savedColumn] : savedColumn;
  }

  private reordered({ cells: saved, rows, width: savedWidth }: Chunk): Chunk {
    const width = this.widthOf(0, savedWidth);
    const cells = new Float64Array(rows * (width + 1)).fill(NaN);
    cells.set(saved.subarray(rows * savedWidth), rows * width);
    for (let column = 0; column < savedWidth; column++) {
      const place = this.scalarPlaces[column];
      if (place >= 0)
        for (let row = 0; row < rows; row++) cells[row * width + place] = saved[row * savedWidth + column];
    }
    return { cells, rows, width };
  }

  private fillFolded(block: SampleBlock, savedBlock: number, numbers: Float64Array): void {
    const [savedWidth, firstColumn] = numbers;
    const { cells } = block.foldedColumns(this.widthOf(savedBlock, savedWidth));
    for (let at = 2, savedColumn = firstColumn; at < numbers.length; at += FOLDED_CELLS, savedColumn++) {
      const column = this.columnOf(savedBlock, savedColumn);
      if (column >= 0) cells.set(numbers.subarray(at, at + FOLDED_CELLS), column * FOLDED_CELLS);
    }
  }

  private fillSketch(block: SampleBlock, savedBlock: number, numbers: Float64Array): void {
    const [savedColumn, turns, level, weight] = numbers;
    const sketch = block.folded?.sketches?.[this.columnOf(savedBlock, savedColumn)];
    if (!sketch) return;
    const values = numbers.subarray(4);
    sketch.turns = turns;
    if (level >= 0) sketch.addLevel({ values, weight }, level);
    else for (const value of values) sketch.add(value);
  }
}
