import type { Operation } from '../../../src/core/statistics/operations';
import { ByteCounter } from '../../../src/core/byte-counter';
import { SampleBlock } from '../../../src/core/statistics/sample-block';
import { Summariser, type StatisticsSettings } from '../../../src/core/statistics/summariser';

/** The statistics of one column whose values come from the given partitions, a millisecond apart within each. */
export function summarise(
  partitions: readonly (readonly number[])[],
  operations: readonly Operation[],
  settings: Partial<StatisticsSettings> = {},
  counter = new ByteCounter(),
): Record<string, number> {
  const summariser = new Summariser({
    operations,
    quantileMethod: 'exclusive',
    minSampleSize: 2,
    minSampleAction: 'first',
    ...settings,
  });
  const blocks = partitions.map((values) => {
    const block = new SampleBlock(1, 1, summariser.storage, counter);
    values.forEach((value, timeMs) => {
      const at = block.addRow(timeMs, 1);
      block.cells[at] = value;
    });
    return block;
  });
  const out = new Float64Array(operations.length);
  summariser.summarise(blocks, 1, out, 0);
  return Object.fromEntries(operations.map((operation, index) => [operation, out[index]]));
}
