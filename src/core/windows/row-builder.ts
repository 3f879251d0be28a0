import type { ByteCounter } from '../byte-counter';
import type { GroupLabel, TimelineValues, WindowRow } from '../columns';
import type { SampleBlock } from '../statistics/sample-block';
import { Summariser, type StatisticsSettings } from '../statistics/summariser';
import { sampleOperationsOf } from '../signals/signal-settings';
import type { TimelineRows } from '../signals/timeline-rows';
import type { FieldLayout } from './field-layout';
import type { Accumulator } from './accumulator';

/** A row with more numbers than this, in its samples or its statistics, is built in steps and in memory of its own. */
const MOST_CELLS_AT_ONCE = 1 << 18;
/** A statistic is held in the row, in its message, and in the Kafka client's copy of that. */
const BYTES_PER_STATISTIC = 3 * 8;

class Row implements WindowRow {
  startMs = 0;
  count = 0;
  isIncomplete = false;
  group: GroupLabel | undefined = undefined;
  columnStarts = new Int32Array(64);
  columnCounts = new Int32Array(64);
  statistics = new Float64Array(0);
  timelineValues: TimelineValues | undefined = undefined;

  /** Gives each field its columns, the scalars first, and gives their number. */
  layOut(startMs: number, isIncomplete: boolean, parts: readonly Accumulator[], layout: FieldLayout): number {
    const { stored: fields } = layout;
    if (fields.length > this.columnStarts.length) {
      this.columnStarts = new Int32Array(2 * fields.length);
      this.columnCounts = new Int32Array(2 * fields.length);
    }
    this.startMs = startMs;
    this.isIncomplete = isIncomplete;
    this.group = parts[0].group;
    this.count = 0;
    for (const part of parts) this.count += part.count;
    let columns = layout.scalarSlots.length;
    for (let index = 0, scalars = 0, arrays = 0; index < fields.length; index++) {
      const shape = fields[index]?.shape;
      let width = shape === 'array' || shape === undefined ? 0 : 1;
      if (shape === 'array') for (const part of parts) width = Math.max(width, part.arrays?.[arrays]?.columnCount ?? 0);
      this.columnCounts[index] = width;
      this.columnStarts[index] = shape === 'scalar' ? scalars++ : columns;
      if (shape === 'scalar' || shape === undefined) continue;
      columns += width;
      arrays++;
    }
    return columns;
  }
}

const sharedRow = new Row();

function scalarBlocksOf(parts: readonly Accumulator[]): SampleBlock[] {
  return parts.map((part) => part.scalars);
}

function arrayBlocksOf(parts: readonly Accumulator[], index: number): SampleBlock[] {
  const blocks: SampleBlock[] = [];
  for (const { arrays } of parts) if (arrays?.[index]) blocks.push(arrays[index]);
  return blocks;
}

/** Builds the rows of one output. A group's accumulators are given in the order of time, then partition. */
export class RowBuilder {
  readonly operationCount: number;
  private readonly summariser: Summariser;
  private readonly momentsSummariser: Summariser;

  constructor(
    settings: StatisticsSettings,
    private readonly timelines: TimelineRows | undefined,
  ) {
    this.operationCount = sampleOperationsOf(settings).length;
    this.summariser = new Summariser(settings);
    this.momentsSummariser = settings.signals ? new Summariser(settings, 'moments') : this.summariser;
  }

  /** The next call, of any builder, overwrites the row. */
  build(startMs: number, isIncomplete: boolean, parts: readonly Accumulator[], layout: FieldLayout): WindowRow {
    const { summariser, operationCount } = this;
    const row = sharedRow;
    const length = row.layOut(startMs, isIncomplete, parts, layout) * operationCount;
    if (length > row.statistics.length) row.statistics = new Float64Array(Math.ceil(1.25 * length));
    if (layout.scalarSlots.length > 0)
      summariser.summarise(scalarBlocksOf(parts), layout.scalarSlots.length, row.statistics, 0);
    for (let index = 0; index < layout.arrayIndexes.length; index++) {
      const field = layout.arrayIndexes[index];
      const at = row.columnStarts[field] * operationCount;
      this.summariserOf(layout, index).summarise(
        arrayBlocksOf(parts, index),
        row.columnCounts[field],
        row.statistics,
        at,
      );
    }
    return this.withTimelines(row, parts);
  }

  /** Whether the row is too much work, or too large, for `build`. */
  needsSteps(parts: readonly Accumulator[]): boolean {
    let cells = 0;
    for (const part of parts) {
      for (const block of part.blocks) if (block) cells += block.columnCount * (block.keptRows + this.operationCount);
    }
    return cells > MOST_CELLS_AT_ONCE;
  }

  /** As `build`, with many pauses. The row stays charged to `counter`. */
  *buildInSteps(
    startMs: number,
    isIncomplete: boolean,
    parts: readonly Accumulator[],
    layout: FieldLayout,
    counter: ByteCounter,
  ): Generator<void, WindowRow> {
    const { summariser, operationCount } = this;
    const row = new Row();
    const length = row.layOut(startMs, isIncomplete, parts, layout) * operationCount;
    counter.charge(BYTES_PER_STATISTIC * length);
    const out = (row.statistics = new Float64Array(length));
    yield* summariser.summariseInSteps(scalarBlocksOf(parts), layout.scalarSlots.length, out, 0, counter);
    for (const [index, field] of layout.arrayIndexes.entries()) {
      const at = row.columnStarts[field] * operationCount;
      const blocks = arrayBlocksOf(parts, index);
      yield* this.summariserOf(layout, index).summariseInSteps(blocks, row.columnCounts[field], out, at, counter);
    }
    return this.withTimelines(row, parts);
  }

  private summariserOf(layout: FieldLayout, arrayIndex: number): Summariser {
    return layout.arrayStorages[arrayIndex] === this.summariser.storage ? this.summariser : this.momentsSummariser;
  }

  private withTimelines(row: Row, parts: readonly Accumulator[]): Row {
    const { timelines } = this;
    row.timelineValues = timelines;
    timelines?.compute(row.startMs, parts);
    if (timelines?.isIncomplete) row.isIncomplete = true;
    return row;
  }
}
