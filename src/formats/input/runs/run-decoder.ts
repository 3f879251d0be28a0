import { copyHeader, type RecordBatch } from '../../../core/record-batch';
import type { ColumnStore } from '../column-store';
import { type Frame, MAX_HEADER_BYTES, VALUE_HEADER } from '../frame';
import type { KeyReader } from '../groups/key-reader';
import type { RecordReader } from '../input-format';
import { Malformed } from '../limits';
import type { MarkedColumns } from '../marked-columns';
import type { RecordFates } from '../record-fates';
import { instance } from './routines';
import { Run } from './run';
import { RunLength, SHORTEST_RUN_RECORDS } from './run-length';

const run = instance && new Run(instance);
const header = Buffer.alloc(MAX_HEADER_BYTES);

/** Decodes the records that follow a decoded one, for as long as they are like it. */
export class RunDecoder {
  private readonly length = new RunLength();

  constructor(
    private readonly store: ColumnStore,
    private readonly marked: MarkedColumns,
    private readonly keys: KeyReader,
  ) {}

  /** `frame` holds the record at `template`, which `reader` has just read. Gives how many rows it has added. */
  decode(
    reader: RecordReader,
    frame: Frame,
    batch: RecordBatch,
    template: number,
    to: number,
    fates: RecordFates,
  ): number {
    const triedCount = to - template > SHORTEST_RUN_RECORDS ? Math.min(to - template - 1, this.length.next()) : 0;
    const runReader = triedCount > 0 ? reader.runReader() : undefined;
    if (!run || !runReader) return 0;
    const { store } = this;
    const end = this.endOfAlike(frame, batch, template + 1, template + 1 + triedCount, fates);
    run.begin(batch, template, end, store, reader.certainScalars);
    runReader.read(run, frame);
    run.finish(store);
    try {
      if (!this.marked.isEmpty) this.marked.readRun(reader, batch, template + 1, store, run);
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      run.count = 0;
    }
    this.length.note(triedCount, run.count);
    store.rowCount += run.count;
    return run.count;
  }

  /** The first record whose fate can depend on more than its value. */
  private endOfAlike(frame: Frame, batch: RecordBatch, from: number, to: number, fates: RecordFates): number {
    const { offsets } = batch;
    const isReplay = offsets[from - 1] < fates.knownBeforeOffset;
    // A record that was decoded before is read more leniently, so those of a run must share their past.
    const pastOf = (index: number): boolean | undefined =>
      offsets[index] < fates.knownBeforeOffset ? fates.wasDecoded(offsets[index]) : undefined;
    const templatePast = pastOf(from - 1);
    const hasHeaders = batch.hasHeaders !== false;
    const { usesKey } = this.marked;
    for (let index = from; index < to && (isReplay || hasHeaders || usesKey); index++) {
      if (isReplay && pastOf(index) !== templatePast) return index;
      if (hasHeaders && !hasHeaderOf(frame, batch, index)) return index;
      if (usesKey && this.keys.missingIdAt(batch, index) !== undefined) return index;
    }
    return to;
  }
}

function hasHeaderOf(frame: Frame, batch: RecordBatch, index: number): boolean {
  if (copyHeader(batch, index, VALUE_HEADER, header) !== frame.headerLength) return false;
  for (let at = 0; at < frame.headerLength; at++) if (header[at] !== frame.header[at]) return false;
  return true;
}
