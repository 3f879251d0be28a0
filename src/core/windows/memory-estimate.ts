import type { AggregationSettings } from '../output-spec';
import { CARRY_BYTES, SERIES_BYTES } from '../signals/series-table';
import { closesByGroup, lookBackMsOf } from '../signals/signal-settings';
import { BYTES_PER_SAMPLE, SUMMARY_BYTES, TIMELINE_BYTES } from '../signals/timeline';
import { keptSamplesFor, TRACK_BYTES } from '../signals/track';
import { trackRowsBytes } from '../signals/track-rows';
import { SERIES_OVERHEAD_BYTES } from '../snapshots/save';
import { BYTES_PER_CELL, bytesFor } from '../statistics/array-pool';
import { FOLDED_CELLS } from '../statistics/folded-columns';
import { BLOCK_OVERHEAD_BYTES, ROWS_PER_FOLD } from '../statistics/sample-block';
import { FIRST_LEVEL_LENGTH } from '../statistics/sketch';
import { storageFor } from '../statistics/summariser';
import { ACCUMULATOR_OVERHEAD_BYTES } from './accumulator';
import { MergedPanes, TIER_STEPS } from './merged-panes';
import { GROUP_OVERHEAD_BYTES, PANE_OVERHEAD_BYTES } from './pane';

export interface Load {
  readonly messagesPerSecond: number;
  /** Those that go into unordered samples, and those that go into timelines. */
  readonly valuesPerMessage: number;
  readonly timelineValues?: number;
  readonly groups: number;
  readonly partitions: number;
}

const LARGEST_ROUNDED_CELLS = 1 << 15;

function accumulatorBytes(settings: AggregationSettings, rows: number, width: number, isInMemory: boolean): number {
  const storage = storageFor(settings);
  const keptCells = (storage === 'samples' ? rows : Math.min(rows, ROWS_PER_FOLD)) * (width + 1);
  const labelBytes = settings.groupBy.length > 0 ? GROUP_OVERHEAD_BYTES : 0;
  let bytes = isInMemory ? ACCUMULATOR_OVERHEAD_BYTES + BLOCK_OVERHEAD_BYTES + labelBytes : SERIES_OVERHEAD_BYTES;
  bytes +=
    !isInMemory || keptCells > LARGEST_ROUNDED_CELLS ? BYTES_PER_CELL * keptCells : bytesFor(Math.ceil(keptCells));
  if (width === 0) return isInMemory ? ACCUMULATOR_OVERHEAD_BYTES + labelBytes : SERIES_OVERHEAD_BYTES;
  if (storage === 'samples' || rows <= ROWS_PER_FOLD) return bytes;
  bytes += 8 * FOLDED_CELLS * width;
  const levels = 1 + Math.floor(Math.log2(1 + rows / FIRST_LEVEL_LENGTH));
  return storage === 'sketch' ? bytes + width * levels * bytesFor(FIRST_LEVEL_LENGTH) : bytes;
}

/** About the most that one snapshot of the open windows comes to. */
export function estimateSnapshotBytes(settings: AggregationSettings, load: Load): number {
  return Math.ceil(panesBytes(settings, load, settings.windowStepMs, false));
}

/** About the most that an output's open windows hold on live traffic, with every group spread over all partitions. */
export function estimateBufferBytes(settings: AggregationSettings, load: Load): number {
  const { windowSizeMs, windowStepMs } = settings;
  const isMerged = MergedPanes.suit(storageFor(settings), windowSizeMs / windowStepMs);
  const lengthsMs = [1, ...(isMerged ? TIER_STEPS : [])].map((steps) => steps * windowStepMs);
  const fitting = lengthsMs.filter((lengthMs) => lengthMs <= windowSizeMs);
  const hasSeries = lookBackMsOf(settings) > 0 || closesByGroup(settings);
  const groupBytes = hasSeries ? SERIES_BYTES + GROUP_OVERHEAD_BYTES + CARRY_BYTES * (load.timelineValues ?? 0) : 0;
  const seriesBytes = Math.max(1, load.groups) * groupBytes;
  return Math.ceil(fitting.reduce((sum, lengthMs) => sum + panesBytes(settings, load, lengthMs, true), seriesBytes));
}

function tracksBytes({ groups, timelineValues = 0 }: Load, messages: number): number {
  if (timelineValues === 0) return 0;
  const tracks = Math.min(messages, Math.max(1, groups));
  const [samples, mostSamples] = [messages / tracks, 2 * keptSamplesFor(tracks * timelineValues)];
  const bytes = samples > mostSamples ? SUMMARY_BYTES + mostSamples * BYTES_PER_SAMPLE : samples * BYTES_PER_SAMPLE;
  const rowsBytes = trackRowsBytes(Math.min(samples, mostSamples), timelineValues);
  return tracks * (TRACK_BYTES + Math.max(rowsBytes, timelineValues * (TIMELINE_BYTES + bytes)));
}

function panesBytes(settings: AggregationSettings, load: Load, lengthMs: number, isInMemory: boolean): number {
  const paneBytes = (spanMs: number): number => {
    const messages = (load.messagesPerSecond * spanMs) / 1000;
    if (messages <= 0) return 0;
    const accumulators = Math.min(messages, Math.max(1, load.groups) * Math.max(1, load.partitions));
    const bytes =
      tracksBytes(load, messages) +
      accumulators * accumulatorBytes(settings, messages / accumulators, load.valuesPerMessage, isInMemory);
    return isInMemory ? bytes + Math.min(1, messages) * PANE_OVERHEAD_BYTES : bytes;
  };
  const openMs = settings.windowSizeMs + settings.windowExpiresMs;
  return Math.floor(openMs / lengthMs) * paneBytes(lengthMs) + paneBytes(openMs % lengthMs);
}
