import type { AggregationSettings } from '../output-spec';
import { bytesFor } from '../statistics/array-pool';
import { FOLDED_CELLS } from '../statistics/folded-columns';
import { BLOCK_OVERHEAD_BYTES, ROWS_PER_FOLD } from '../statistics/sample-block';
import { FIRST_LEVEL_LENGTH } from '../statistics/sketch';
import { storageFor } from '../statistics/summariser';
import { ACCUMULATOR_OVERHEAD_BYTES } from './accumulator';
import { GROUP_OVERHEAD_BYTES, PANE_OVERHEAD_BYTES } from './pane';

export interface Load {
  readonly messagesPerSecond: number;
  readonly valuesPerMessage: number;
  readonly groups: number;
  readonly partitions: number;
}

const LARGEST_ROUNDED_CELLS = 1 << 15;

function accumulatorBytes(settings: AggregationSettings, rows: number, width: number): number {
  const storage = storageFor(settings);
  const keptCells = (storage === 'samples' ? rows : Math.min(rows, ROWS_PER_FOLD)) * (width + 1);
  let bytes = ACCUMULATOR_OVERHEAD_BYTES + BLOCK_OVERHEAD_BYTES;
  if (settings.groupBy.length > 0) bytes += GROUP_OVERHEAD_BYTES;
  bytes += keptCells > LARGEST_ROUNDED_CELLS ? 8 * keptCells : bytesFor(Math.ceil(keptCells));
  if (storage === 'samples' || rows <= ROWS_PER_FOLD) return bytes;
  bytes += 8 * FOLDED_CELLS * width;
  const levels = 1 + Math.floor(Math.log2(1 + rows / FIRST_LEVEL_LENGTH));
  return storage === 'sketch' ? bytes + width * levels * bytesFor(FIRST_LEVEL_LENGTH) : bytes;
}

/** About the most that an output's open windows hold on live traffic, with every group spread over all partitions. */
export function estimateBufferBytes(settings: AggregationSettings, load: Load): number {
  const { windowSizeMs, windowStepMs, windowExpiresMs } = settings;
  const paneBytes = (spanMs: number): number => {
    const messages = (load.messagesPerSecond * spanMs) / 1000;
    if (messages <= 0) return 0;
    const accumulators = Math.min(messages, Math.max(1, load.groups) * Math.max(1, load.partitions));
    return (
      Math.min(1, messages) * PANE_OVERHEAD_BYTES +
      accumulators * accumulatorBytes(settings, messages / accumulators, load.valuesPerMessage)
    );
  };
  const openMs = windowSizeMs + windowExpiresMs;
  return Math.ceil(Math.floor(openMs / windowStepMs) * paneBytes(windowStepMs) + paneBytes(openMs % windowStepMs));
}
