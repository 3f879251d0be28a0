import type { RecordBatch, RecordHeader } from '../../../../core/record-batch';
import { BatchColumns } from '../batch-columns';
import { MAX_BATCH_RECORDS } from '../limits';
import { Varints } from './varints';

/** Positions of records that lie in a fetch response, or in the arena. */
export class WalkedBatch extends BatchColumns implements RecordBatch {
  readonly recordEnds = new Int32Array(MAX_BATCH_RECORDS);

  /** The walk doesn't look at headers, so this gives those before the first that is malformed. */
  headersAt(index: number): RecordHeader[] {
    const input = new Varints();
    input.bytes = this.bytes.subarray(0, this.recordEnds[index]);
    input.at = this.valueStarts[index] + Math.max(0, this.valueLengths[index]);
    const take = (): Buffer | null => {
      const length = input.next();
      return length < 0 ? null : Buffer.copyBytesFrom(input.bytes.subarray(input.at, (input.at += length)));
    };
    const headers: RecordHeader[] = [];
    try {
      for (let left = input.next(); left > 0; left--) {
        const [name, value] = [take(), take()];
        if (name === null || input.at > input.bytes.length) break;
        headers.push({ name: name.toString(), value });
      }
      return headers;
    } catch {
      return headers;
    }
  }
}
