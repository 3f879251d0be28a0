import { DECODED, FILTERED, type Columns, type MeasuredField } from '../columns';
import type { Signal } from './signal';
import { codeOf, FALSE_CODE, isCode, TRUE_CODE } from './state-names';

/** What is done to each value of one field. */
class FieldConversion {
  private readonly missing: readonly number[];
  private readonly low: number;
  private readonly high: number;

  constructor(
    readonly field: MeasuredField,
    private readonly signal: Signal,
  ) {
    const { missingValues = [], validRange: [low, high] = [-Infinity, Infinity], isFloat, kind } = signal;
    // JSON gives a float field's value as it was written, and Avro gives it rounded.
    const forms = (value: number): number[] => (isFloat && !isCode(value) ? [value, Math.fround(value)] : [value]);
    this.missing = missingValues.flatMap((text) => forms(kind === 'state' ? codeOf(text) : Number(text)));
    [this.low, this.high] = [Math.min(...forms(low)), Math.max(...forms(high))];
  }

  /** Converts in place, and gives how many values were rejected. */
  apply(values: Float64Array, from: number, to: number): number {
    const { kind, hasCodes, readsBooleans, scale = 1, offset = 0 } = this.signal;
    let rejectedCount = 0;
    for (let at = from; at < to; at++) {
      let value = values[at];
      const isText = hasCodes && isCode(value);
      if (isText && kind !== 'state')
        value = !readsBooleans ? NaN : value === TRUE_CODE ? 1 : value === FALSE_CODE ? 0 : NaN;
      const isOutside = !(isText && kind === 'state') && (value < this.low || value > this.high);
      const isRejected = isOutside || (this.missing.length > 0 && this.missing.includes(value));
      if (isRejected) rejectedCount++;
      values[at] = isRejected ? NaN : offset === 0 ? value * scale : value * scale + offset;
    }
    return rejectedCount;
  }
}

function needsConversion({ missingValues, validRange, scale, offset, hasCodes, kind }: Signal): boolean {
  return (missingValues ?? validRange ?? scale ?? offset) !== undefined || (hasCodes && kind !== 'state');
}

// Like the columns that they copy, these serve every topic in turn.
const copies = { scalars: new Float64Array(0), elements: new Float64Array(0) };
let statuses = new Uint8Array(0);
let rejectedCounts = new Int32Array(0);

function copyOf(name: keyof typeof copies, columns: Columns, length: number): Float64Array {
  if (copies[name].length < length) copies[name] = new Float64Array(columns[name].length);
  copies[name].set(columns[name].subarray(0, length));
  return copies[name];
}

/** Gives one output its own view of decoded records, since another may filter and convert the same fields otherwise. */
export class Conversion {
  private scalars: FieldConversion[] = [];
  private arrays: FieldConversion[] = [];

  constructor(private readonly outputIndex: number) {}

  setFields(fields: readonly MeasuredField[]): void {
    const all = fields.flatMap((one) =>
      one.signal && needsConversion(one.signal) ? new FieldConversion(one, one.signal) : [],
    );
    this.scalars = all.filter(({ field }) => field.shape === 'scalar');
    this.arrays = all.filter(({ field }) => field.shape !== 'scalar');
  }

  /** The view is valid until the next, of any output. */
  viewOf(columns: Columns): Columns {
    const passes = columns.passes?.[this.outputIndex];
    if (!passes && this.scalars.length + this.arrays.length === 0) return columns;
    const { count, scalarSlots, arraySlots, arrayStarts, arrayLengths } = columns;
    if (statuses.length < count) [statuses, rejectedCounts] = [new Uint8Array(2 * count), new Int32Array(2 * count)];
    let elementCount = 0;
    for (let row = 0; row < count; row++) {
      statuses[row] = columns.statuses[row] === DECODED && passes?.[row] === 0 ? FILTERED : columns.statuses[row];
      for (const { field } of statuses[row] === DECODED ? this.arrays : []) {
        const at = row * arraySlots + field.slot;
        elementCount = Math.max(elementCount, arrayStarts[at] + arrayLengths[at]);
      }
    }
    const scalars = this.scalars.length > 0 ? copyOf('scalars', columns, count * scalarSlots) : columns.scalars;
    const elements = this.arrays.length > 0 ? copyOf('elements', columns, elementCount) : columns.elements;
    for (let row = 0; row < count; row++) {
      rejectedCounts[row] = 0;
      if (statuses[row] !== DECODED) continue;
      for (const each of this.scalars) {
        const at = row * scalarSlots + each.field.slot;
        rejectedCounts[row] += each.apply(scalars, at, at + 1);
      }
      for (const each of this.arrays) {
        const at = row * arraySlots + each.field.slot;
        rejectedCounts[row] += each.apply(elements, arrayStarts[at], arrayStarts[at] + arrayLengths[at]);
      }
    }
    return { ...columns, statuses, scalars, elements };
  }

  /** In some rows of its last view. */
  rejectedCountIn(fromRow: number, toRow: number): number {
    if (this.scalars.length + this.arrays.length === 0) return 0;
    return rejectedCounts.subarray(fromRow, toRow).reduce((sum, count) => sum + count, 0);
  }
}
