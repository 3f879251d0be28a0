import type { ByteCounter } from '../byte-counter';
import { isQuantile, operationNamed, type SummaryOperation } from './operations';
import type { AggregationSettings } from '../output-spec';
import { sampleOperationsOf } from '../signals/signal-settings';
import { Ends } from './ends';
import { isOfUsualSize, Moments } from './moments';
import { Quantile } from './quantiles';
import type { SampleStorage, SampleBlock } from './sample-block';
import { selectRanks } from './selection';
import { STRIP_COLUMNS, table } from './simd/table';
import { valueAtRank, type SortedLevel } from './sketch';
import { Summaries } from './summaries';

export type StatisticsSettings = Pick<
  AggregationSettings,
  'operations' | 'quantileMethod' | 'minSampleSize' | 'minSampleAction' | 'signals'
>;

const KEPT_VALUES_LENGTH = 1 << 18;

const moments = new Moments();
const ends = new Ends();
const summaries = new Summaries();
let keptValues = new Float64Array(1024);

export function storageFor(settings: StatisticsSettings): SampleStorage {
  if (!sampleOperationsOf(settings).some(isQuantile)) return 'moments';
  return settings.quantileMethod === 'sketch' ? 'sketch' : 'samples';
}

/** Computes the operations of one output, for one column at a time. */
export class Summariser {
  // Both follow the operations, with a gap for each of the other kind.
  private readonly formulas: (SummaryOperation['valuesOf'] | undefined)[];
  private readonly quantiles: (Quantile | undefined)[];
  /** The places of the quantiles among the operations. */
  private readonly quantileIndexes: number[];
  private readonly needsMinSample: boolean[];
  private readonly wantsEnds: boolean;
  /** The ranks that the quantiles need in a sample of `locatedCount` values, ascending. */
  private ranks: number[] | undefined = undefined;
  private locatedCount = 0;

  constructor(
    private readonly settings: StatisticsSettings,
    readonly storage = storageFor(settings),
  ) {
    // Where only moments are kept, the places of quantiles are filled with what no row shows.
    const definitions = sampleOperationsOf(settings).map((name) =>
      operationNamed(storage === 'moments' && isQuantile(name) ? 'count' : name),
    );
    const isInclusive = settings.quantileMethod === 'inclusive';
    this.formulas = definitions.map((each) => ('valuesOf' in each ? each.valuesOf : undefined));
    this.quantiles = definitions.map((each) => (each.needs === 'ranks' ? new Quantile(each, isInclusive) : undefined));
    this.quantileIndexes = this.quantiles.flatMap((quantile, index) => (quantile ? index : []));
    this.needsMinSample = definitions.map((each) => each.needsMinSample === true);
    this.wantsEnds = definitions.some((each) => each.needs === 'ends');
  }

  /**
   * Writes the statistics of the first `columns` columns, one after another, from `out[at]`.
   * The blocks are in the order of time, then partition.
   */
  summarise(blocks: readonly SampleBlock[], columns: number, out: Float64Array, at: number): void {
    let rows = 0;
    let isInTable = table.begin(columns);
    let needsBlocks = this.wantsEnds;
    for (let index = 0; index < blocks.length; index++) {
      rows += blocks[index].keptRows;
      needsBlocks ||= blocks[index].folded !== undefined;
      isInTable &&= blocks[index].copyToTable();
    }
    if (rows > keptValues.length && rows <= KEPT_VALUES_LENGTH) keptValues = new Float64Array(KEPT_VALUES_LENGTH);
    const values = rows > keptValues.length ? new Float64Array(rows) : keptValues;
    const stride = this.formulas.length;
    for (let first = 0; first < columns; first += STRIP_COLUMNS) {
      if (isInTable) table.measureStrip(first);
      if (isInTable && this.storage !== 'moments') table.sortStrip();
      summaries.columnCount = 0;
      for (let column = first; column < columns && column < first + STRIP_COLUMNS; column++) {
        if (isInTable && !needsBlocks && this.takeFromTable(column, out, at + column * stride)) continue;
        this.measure(blocks, column, isInTable, values, out, at + column * stride);
      }
      this.writeStrip(out, at + first * stride);
    }
  }

  /** As `summarise`, with a pause after each column. The room to work in is charged to `counter`. */
  *summariseInSteps(
    blocks: readonly SampleBlock[],
    columns: number,
    out: Float64Array,
    at: number,
    counter: ByteCounter,
  ): Generator<void> {
    const rows = blocks.reduce((sum, block) => sum + block.keptRows, 0);
    const bytes = (this.storage === 'samples' ? 16 : 8) * rows;
    counter.charge(bytes);
    const values = new Float64Array(rows);
    const stride = this.formulas.length;
    for (let column = 0; column < columns; column++) {
      summaries.columnCount = 0;
      this.measure(blocks, column, false, values, out, at + column * stride);
      this.writeStrip(out, at + column * stride);
      yield;
    }
    counter.charge(-bytes);
  }

  /** The short way of `measure`, for a column of which the table says all. Gives whether it is one. */
  private takeFromTable(column: number, out: Float64Array, at: number): boolean {
    const { cells } = table;
    const momentsAt = table.momentsAt(column);
    const count = cells[momentsAt];
    const min = cells[momentsAt + 1];
    const max = cells[momentsAt + 2];
    const needsEnds = count === 0 || (count > 1 && count < this.settings.minSampleSize);
    if (needsEnds || !isOfUsualSize(min, max)) return false;
    summaries.addStored(cells, momentsAt);
    if (count === 1) return true;
    if (count !== this.locatedCount) this.locate(count);
    this.writeTableQuantiles(column, min, max, out, at);
    return true;
  }

  /** Adds the column to the summaries, and writes its quantiles while its values are at hand. */
  private measure(
    blocks: readonly SampleBlock[],
    column: number,
    isInTable: boolean,
    values: Float64Array,
    out: Float64Array,
    at: number,
  ): void {
    const { storage } = this;
    if (!isInTable || !moments.adopt(table.cells, table.momentsAt(column))) {
      moments.measure(values, gather(blocks, column, values));
    }
    const kept = moments.count;
    if (storage !== 'samples') for (const block of blocks) block.folded?.mergeMoments(column, moments);
    const { count } = moments;
    const isTooSmall = count < this.settings.minSampleSize;
    if (count === 1) ends.first = ends.last = moments.min;
    else if (this.wantsEnds || isTooSmall) {
      ends.reset();
      for (const block of blocks) block.offerEnds(column, ends);
    }
    summaries.add(moments, ends);
    if (storage === 'moments' || isTooSmall || count < 2) return;
    if (count !== this.locatedCount) this.locate(count);
    const { min, max } = moments;
    if (kept < count) this.writeSketchedQuantiles(blocks, column, values, out, at);
    else if (isInTable) this.writeTableQuantiles(column, min, max, out, at);
    else {
      const ranked = selectRanks(values, count, min, max, this.neededRanks());
      this.writeQuantiles((rank) => ranked[rank], out, at);
    }
  }

  /** Writes all that `measure` has not. */
  private writeStrip(out: Float64Array, at: number): void {
    const { formulas, needsMinSample } = this;
    const { minSampleSize, minSampleAction } = this.settings;
    const { columnCount, count, first } = summaries;
    const stride = formulas.length;
    for (let index = 0; index < stride; index++) {
      const values = formulas[index]?.(summaries);
      if (values)
        for (let column = 0; column < columnCount; column++) out[at + column * stride + index] = values[column];
    }
    for (let column = 0; column < columnCount; column++) {
      const isTooSmall = count[column] < minSampleSize;
      if (!isTooSmall && count[column] > 1) continue;
      // Every quantile of a single value is that value.
      const substitute = isTooSmall && minSampleAction === 'nan' ? NaN : first[column];
      for (let index = 0; index < stride; index++) {
        if (isTooSmall ? needsMinSample[index] : !formulas[index]) out[at + column * stride + index] = substitute;
      }
    }
  }

  private locate(count: number): void {
    for (const index of this.quantileIndexes) this.quantiles[index]?.locate(count);
    this.ranks = undefined;
    this.locatedCount = count;
  }

  private neededRanks(): number[] {
    if (this.ranks) return this.ranks;
    const ranks: number[] = [];
    for (const quantile of this.quantiles) {
      if (!quantile) continue;
      for (let rank = quantile.rank; rank <= quantile.rank + 1; rank++) {
        if (ranks.includes(rank)) continue;
        let index = ranks.length;
        for (; index > 0 && ranks[index - 1] > rank; index--) ranks[index] = ranks[index - 1];
        ranks[index] = rank;
      }
    }
    return (this.ranks = ranks);
  }

  private writeTableQuantiles(column: number, min: number, max: number, out: Float64Array, at: number): void {
    const { quantiles, quantileIndexes } = this;
    for (let place = 0; place < quantileIndexes.length; place++) {
      const index = quantileIndexes[place];
      const quantile = quantiles[index] as Quantile;
      const { rank } = quantile;
      out[at + index] = quantile.between(table.valueAt(column, rank), table.valueAt(column, rank + 1), min, max);
    }
  }

  /** Of the column that `moments` is of. */
  private writeQuantiles(valueAt: (rank: number) => number, out: Float64Array, at: number): void {
    this.quantiles.forEach((quantile, index) => {
      if (quantile)
        out[at + index] = quantile.between(
          valueAt(quantile.rank),
          valueAt(quantile.rank + 1),
          moments.min,
          moments.max,
        );
    });
  }

  private writeSketchedQuantiles(
    blocks: readonly SampleBlock[],
    column: number,
    scratch: Float64Array,
    out: Float64Array,
    at: number,
  ): void {
    const sketches = blocks.flatMap((block) => block.folded?.sketches?.[column] ?? []);
    const parts = [
      { values: scratch.subarray(0, gather(blocks, column, scratch)), weight: 1 },
      ...sketches.map((sketch) => ({ values: sketch.recent.subarray(0, sketch.recentCount), weight: 1 })),
      ...sketches.flatMap((sketch) => sketch.levels.filter((level) => level !== undefined)),
    ];
    const levels = [...new Set(parts.map((part) => part.weight))].map((weight) => joinLevels(parts, weight));
    this.writeQuantiles((rank) => valueAtRank(levels, rank), out, at);
  }
}

function gather(blocks: readonly SampleBlock[], column: number, into: Float64Array): number {
  let count = 0;
  for (let index = 0; index < blocks.length; index++) count = blocks[index].gather(column, into, count);
  return count;
}

function joinLevels(parts: readonly SortedLevel[], weight: number): SortedLevel {
  const alike = parts.filter((part) => part.weight === weight);
  const values = new Float64Array(alike.reduce((length, part) => length + part.values.length, 0));
  let at = 0;
  for (const part of alike) {
    values.set(part.values, at);
    at += part.values.length;
  }
  return { values: values.sort(), weight };
}
