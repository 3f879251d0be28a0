import type { ByteReader } from '../byte-reader';
import type { Body } from '../frame';
import type { RunReader } from '../input-format';
import { MAX_VALUES } from '../limits';
import type { ArrayEncoding } from './array-routines';
import type { BINARY_ROUTINES } from './binary-routines';
import { MAX_RUN_FIELDS } from './memory-layout';
import type { Run, RunField } from './run';

/** Keeps a message under the limit on values. The other half is for arrays that are read, whose items each take a byte. */
const MOST_VALUES_PER_FIELD = Math.floor(MAX_VALUES / 2 / MAX_RUN_FIELDS);

export type Encoding = Exclude<keyof typeof BINARY_ROUTINES, 'doubles'>;

/** A field of a binary message in which all come once and in order, or not at all. */
export interface FlatField extends RunField {
  readonly encoding: Encoding;
  readonly isZigzag: boolean;
  /** Its varint counts with all its bits, and not only with the lowest 32. */
  readonly isLong: boolean;
  /** What comes before a value, as a little-endian number: a union's branch, or a tag. */
  readonly prefix: number;
  readonly prefixBytes: 0 | 1 | 2;
  /** The byte that stands for an absent value. It is -1 where that takes no bytes, and the prefix is a tag. */
  readonly nullByte: number;
  readonly absentValue: number;
  /** Reads the value at the format's cursor in the general way. Throws `Malformed`. */
  read(): number;
}

/** An Avro array of numbers that is never null. */
export interface FlatArray {
  readonly items: ArrayEncoding;
  /** An array slot. */
  readonly slot: number;
}

function isBareDouble(field: FlatField | FlatArray): boolean {
  return (
    'encoding' in field && field.encoding === 'double' && field.prefixBytes === 0 && field.slot >= 0 && field.mark < 0
  );
}

/** Reads runs of Avro or Protobuf messages. */
export class FlatReader implements RunReader {
  /** By field, how many from it on are bare doubles that go to neighbouring slots. */
  private readonly doubleCounts: number[];

  constructor(
    private readonly fields: readonly (FlatField | FlatArray)[],
    private readonly cursor: ByteReader,
  ) {
    this.doubleCounts = fields.map((field) => Number(isBareDouble(field)));
    for (let index = fields.length - 2; index >= 0; index--) {
      const isJoined = this.doubleCounts[index] > 0 && fields[index + 1].slot === fields[index].slot + 1;
      if (isJoined) this.doubleCounts[index] += this.doubleCounts[index + 1];
    }
  }

  read(run: Run, template: Body): void {
    const { fields, doubleCounts } = this;
    this.cursor.enter(template);
    run.expect(run.templateStart, template.start);
    for (let index = 0; index < fields.length && run.count > 0; index += Math.max(1, doubleCounts[index])) {
      const field = fields[index];
      if ('items' in field) {
        run.readArray(field.items, field.slot);
        continue;
      }
      run.beginField(field, field.absentValue);
      if (doubleCounts[index] === 0) this.readField(run, field);
      else run.count = run.calls.doubles(0, run.count, run.targetAt, run.stride, 8 * doubleCounts[index]);
      if (field.nullByte >= 0) run.endField(field);
      else run.endField(field, field.prefixBytes, Number.isNaN(field.absentValue) ? -1 : 0);
    }
  }

  private readField(run: Run, field: FlatField): void {
    const { cursor } = this;
    const { encoding, prefix, prefixBytes, nullByte } = field;
    const { targetAt, stride } = run;
    const routine = run.calls[encoding];
    const mask = (1 << (8 * prefixBytes)) - 1;
    const [zigzag, mostBytes] = [Number(field.isZigzag), field.isLong ? 8 : 4];
    const readValue = (): number | undefined => {
      const at = cursor.advance(prefixBytes);
      cursor.valuesLeft = MOST_VALUES_PER_FIELD;
      return ((cursor.bytes[at] | (cursor.bytes[at + 1] << 8)) & mask) === prefix ? field.read() : undefined;
    };
    for (let record = 0; record < run.count; record++) {
      record = routine(record, run.count, targetAt, stride, prefix, mask, prefixBytes, nullByte, zigzag, mostBytes);
      if (record < run.count) run.readOne(record, cursor, readValue);
    }
  }
}
