import type { WindowRow } from '../../core/columns';
import type { WindowGrid } from '../../core/time/window-grid';
import type { WindowColumnName } from './output-columns';

/** `time` and `window_size` are in seconds, and the bounds in milliseconds. */
export function windowValueOf(name: WindowColumnName, row: WindowRow, grid: WindowGrid): number {
  if (name === 'count') return row.count;
  const startMs = row.startMs - grid.shiftMs;
  const sizeMs = grid.windowEndMs(row.startMs) - row.startMs;
  if (name === 'time') return (startMs + sizeMs / 2) / 1000;
  if (name === 'window_size') return sizeMs / 1000;
  return name === 'window_start' ? startMs : startMs + sizeMs;
}
