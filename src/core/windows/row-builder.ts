import type { GroupLabel, WindowRow } from '../columns';
import type { SampleBlock } from '../statistics/sample-block';
import type { Summariser } from '../statistics/summariser';
import type { FieldLayout } from './field-layout';
import type { Accumulator } from './accumulator';

const row = {
  startMs: 0,
  count: 0,
  isIncomplete: false,
  group: undefined as GroupLabel | undefined,
  columnStarts: new Int32Array(64),
  columnCounts: new Int32Array(64),
  statistics: new Float64Array(1024),
};

function reserve(length: number): Float64Array {
  if (length > row.statistics.length) {
    const larger = new Float64Array(2 * length);
    larger.set(row.statistics);
    row.statistics = larger;
  }
  return row.statistics;
}

/** The row of one group's accumulators, which are in the order of time, then partition. The next call overwrites it. */
export function buildRow(
  startMs: number,
  isIncomplete: boolean,
  parts: readonly Accumulator[],
  layout: FieldLayout,
  summariser: Summariser,
  operationCount: number,
): WindowRow {
  const { fields } = layout;
  if (fields.length > row.columnStarts.length) {
    row.columnStarts = new Int32Array(2 * fields.length);
    row.columnCounts = new Int32Array(2 * fields.length);
  }
  row.startMs = startMs;
  row.isIncomplete = isIncomplete;
  row.group = parts[0].group;
  row.count = 0;
  const scalarBlocks: SampleBlock[] = [];
  for (const part of parts) {
    row.count += part.count;
    scalarBlocks.push(part.scalars);
  }
  let columns = layout.scalarSlots.length;
  summariser.summarise(scalarBlocks, columns, reserve(columns * operationCount), 0);

  for (let index = 0, scalars = 0, arrays = 0; index < fields.length; index++) {
    if (fields[index].shape === 'scalar') {
      row.columnStarts[index] = scalars++;
      row.columnCounts[index] = 1;
      continue;
    }
    const blocks: SampleBlock[] = [];
    let width = fields[index].shape === 'pooled' ? 1 : 0;
    for (const part of parts) {
      const block = part.arrays?.[arrays];
      if (!block) continue;
      blocks.push(block);
      width = Math.max(width, block.width);
    }
    summariser.summarise(blocks, width, reserve((columns + width) * operationCount), columns * operationCount);
    row.columnStarts[index] = columns;
    row.columnCounts[index] = width;
    columns += width;
    arrays++;
  }
  return row;
}
