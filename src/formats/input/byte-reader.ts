import type { Body } from './frame';
import { MAX_VALUES, Malformed, TOO_MANY_VALUES } from './limits';

export const CUT_SHORT = new Malformed('it ends before its schema does');
export const BAD_INTEGER = new Malformed('it holds an integer of more than 64 bits');
export const BAD_LENGTH = new Malformed('it holds a length that is negative or runs past its end');

/** A place in a binary message. Nothing is read beyond `end`. */
export class ByteReader {
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = new DataView(new ArrayBuffer(0));
  position = 0;
  end = 0;
  valuesLeft = MAX_VALUES;

  enter({ bytes, view, start, end }: Body): void {
    this.bytes = bytes;
    this.view = view;
    this.position = start;
    this.end = end;
    this.valuesLeft = MAX_VALUES;
  }

  /** Gives the position before the move. */
  advance(byteCount: number): number {
    const start = this.position;
    if (byteCount > this.end - start) throw CUT_SHORT;
    this.position = start + byteCount;
    return start;
  }

  countValues(count: number): void {
    if (count > this.valuesLeft) throw TOO_MANY_VALUES;
    this.valuesLeft -= count;
  }
}
