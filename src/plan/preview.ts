import { Aggregation } from '../core/aggregation/aggregation';
import { freshProgress } from '../core/aggregation/progress';
import { ByteCounter } from '../core/byte-counter';
import { DECODED, type WindowRow } from '../core/columns';
import type { OutputSpec } from '../core/output-spec';
import { closingDelayMsOf } from '../core/signals/signal-settings';
import { gridOf } from '../core/time/window-grid';
import type { PlainValue } from '../formats/input/plain-value';
import { outputFormatOf } from '../formats/output/output-formats';
import type { RowWidth } from './forecast';
import type { SampleTally } from './forecast-sample';
import { inOrderOfArrival, type SampledPartition } from './notices/sample-checks';

/** A long gap that is filled, or a short `window_step`, could give rows without end. */
const MOST_ROWS_TRIED = 20_000;
/** Of each partition. */
const MEASURED_RECORDS = 3;

export interface SampleMessage {
  readonly partition: number;
  readonly offset: number;
  /** One, or those of a JSON array or of JSON lines. */
  readonly values: readonly PlainValue[];
}

export interface PreviewRow {
  /** As a consumer would decode it. */
  readonly row: Readonly<Record<string, unknown>>;
  /** Why a worker's row may differ: the sample has only part of the window, or more messages may yet join it. */
  readonly partial: 'sampled' | 'open' | undefined;
}

/** Runs the worker's windows and encoder over a topic's sample, which `tally` has decoded once already. */
export class Preview {
  private readonly partitions: readonly SampledPartition[];

  constructor(
    partitions: readonly SampledPartition[],
    private readonly tally: SampleTally,
    private readonly nowMs: number,
  ) {
    this.partitions = partitions.filter(({ records }) => records.length > 0);
  }

  /** The oldest that can be decoded, which is the nearest to the first rows. */
  message(): SampleMessage | undefined {
    for (const { record } of inOrderOfArrival(this.partitions)) {
      if (!this.tally.columnsOf(record, 0) || this.tally.decoder.statuses[0] !== DECODED) continue;
      const values = this.tally.decoder.plainValuesAt(record, 0);
      if (values.length > 0) return { partition: record.partition, offset: record.offsets[0], values };
    }
    return undefined;
  }

  /** Arrays are as long as the messages make them, so where there are any it measures a row of the last few. */
  widthOf(spec: OutputSpec, outputIndex: number, schemaText: string): RowWidth {
    // Every output format describes its columns in an Avro schema, which also keeps those of earlier versions.
    const columns = (JSON.parse(schemaText) as { fields: unknown[] }).fields.length;
    const hasArrays = this.tally.decoder.fieldsOf(outputIndex).measured.some(({ shape }) => shape === 'array');
    const lastFew = this.partitions.map((one) => ({
      ...one,
      hasOlder: false,
      records: one.records.slice(-MEASURED_RECORDS),
    }));
    const preview = new Preview(hasArrays ? lastFew : [], this.tally, this.nowMs);
    const first = preview.rows({ ...spec, minSampleAction: 'first' }, outputIndex, schemaText, 1).at(0);
    const arrays = Object.values(first?.row ?? {}).filter((cell) => Array.isArray(cell));
    return { columns, values: arrays.reduce((sum, array) => sum + array.length - 1, columns) };
  }

  /** The first rows of the windows that begin within the sample, or if there are none, of the last before them. */
  rows(spec: OutputSpec, outputIndex: number, schemaText: string, rowCount: number): PreviewRow[] {
    const { partitions, tally, nowMs } = this;
    if (partitions.length === 0) return [];
    const fields = tally.decoder.fieldsOf(outputIndex);
    const format = outputFormatOf(spec);
    const encoder = format.encoderOf(spec, fields, schemaText, 0);
    const grid = gridOf(spec);
    const arrivals = inOrderOfArrival(partitions);
    const lasts = arrivals.filter((arrival) => arrival.isLast);
    const openForMs = spec.idleTimeoutMs + spec.windowSizeMs + closingDelayMsOf(spec);
    const isLive = nowMs - lasts[lasts.length - 1].atMs < openForMs;
    const cutPartitions = new Set(partitions.filter((one) => one.hasOlder).map(({ records }) => records[0].partition));
    let [wholeFromMs, newestMs, triedCount] = [-Infinity, -Infinity, 0];
    let partial: PreviewRow['partial'];
    const [found, cut]: { value: Buffer; startMs: number; partial: PreviewRow['partial'] }[][] = [[], []];
    const isDone = (): boolean => found.length >= rowCount || triedCount >= MOST_ROWS_TRIED;

    const onRow = (row: WindowRow): void => {
      const { startMs } = row;
      triedCount++;
      // Only the end of the sample makes a filled window close after the last record.
      if (isDone() || (row.count === 0 && startMs > newestMs)) return;
      const isCut = startMs - grid.shiftMs < wholeFromMs;
      if (isCut && cut[0]?.startMs < startMs) cut.length = 0;
      const list = isCut ? cut : found;
      // The encoder reuses its memory.
      if (list.length < rowCount)
        list.push({ value: Buffer.from(encoder.encode(row)), startMs, partial: isCut ? 'sampled' : partial });
    };
    const aggregation = new Aggregation({
      spec: { ...spec, maxGroups: Infinity, maxPartitionDelayMs: undefined },
      outputIndex,
      timeFields: tally.timeFields,
      progress: new Map(partitions.map(({ records }) => [records[0].partition, freshProgress(0)])),
      range: undefined,
      counter: new ByteCounter(),
      onRow,
      onDrop: (): void => undefined,
      largeWindowBytes: Infinity,
      isFull: isDone,
    });
    aggregation.setFields(fields.measured, true);
    for (const { record, isLast } of arrivals) {
      if (isDone()) break;
      const columns = tally.columnsOf(record, outputIndex);
      if (columns) aggregation.consume(record, 0, columns, nowMs);
      const { timeMs } = aggregation.progressOf(record.partition);
      newestMs = Math.max(newestMs, timeMs ?? -Infinity);
      if (timeMs !== undefined && cutPartitions.delete(record.partition)) {
        wholeFromMs = Math.max(wholeFromMs, timeMs + spec.windowExpiresMs + 1);
      }
      if (isLast && partitions.some((one) => one.hasNewer && one.records.at(-1) === record)) partial = 'sampled';
    }
    if (isLive) partial ??= 'open';
    for (const { record } of lasts) aggregation.exhaust(record.partition, nowMs);
    aggregation.release();
    const decoder = format.decoderOf(schemaText);
    return (found.length > 0 ? found : cut).map((each) => ({ row: decoder.decode(each.value), partial: each.partial }));
  }
}
