import type { RecordBatch, RecordHeader } from '../../../../core/record-batch';
import { BatchColumns } from '../batch-columns';
import { MAX_BATCH_RECORDS } from '../limits';
import { BadBatch } from './bad-batch';
import { Varints } from './varints';

/** Positions of records that lie in a fetch response, or in the arena. */
export class WalkedBatch extends BatchColumns implements RecordBatch {
  readonly recordEnds = new Int32Array(MAX_BATCH_RECORDS);

  private readonly input = new Varints();

  copyHeader(index: number, name: Buffer, target: Buffer): number {
    const { input, bytes } = this;
    const end = this.recordEnds[index];
    input.bytes = bytes;
    input.at = this.valueStarts[index] + Math.max(0, this.valueLengths[index]);
    let found = -1;
    try {
      for (let left = input.next(); left > 0 && input.at < end; left--) {
        const nameLength = input.next();
        let isWanted = nameLength === name.length;
        for (let at = 0; isWanted && at < nameLength; at++) isWanted = bytes[input.at + at] === name[at];
        input.at += Math.max(0, nameLength);
        const length = input.next();
        if (input.at + length > end) break;
        for (let at = 0; isWanted && at < length && at < target.length; at++) target[at] = bytes[input.at + at];
        if (isWanted) found = length;
        input.at += Math.max(0, length);
      }
    } catch (error) {
      if (!(error instanceof BadBatch)) throw error;
    }
    return found;
  }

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
