import { MAX_BATCH_RECORDS } from './limits';

/** The fields of a `RecordBatch` that both readers fill in the same way, and use again for each batch. */
export class BatchColumns {
  partition = 0;
  count = 0;
  nextOffset = 0;
  leaderEpoch: number | undefined = undefined;
  hasHeaders = false;
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = new DataView(new ArrayBuffer(0));
  readonly offsets = new Float64Array(MAX_BATCH_RECORDS);
  readonly timestampsMs = new Float64Array(MAX_BATCH_RECORDS);
  readonly keyStarts = new Int32Array(MAX_BATCH_RECORDS);
  readonly keyLengths = new Int32Array(MAX_BATCH_RECORDS);
  readonly valueStarts = new Int32Array(MAX_BATCH_RECORDS);
  readonly valueLengths = new Int32Array(MAX_BATCH_RECORDS);
}
