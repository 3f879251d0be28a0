import type { MeasuredField } from '../columns';

/** An output's fields as an accumulator stores them: the scalars side by side in one block, and a block for each array. */
export class FieldLayout {
  readonly scalarSlots: Int32Array;
  readonly arrayFields: readonly MeasuredField[];
  /** Where each of those is in `fields`. */
  readonly arrayIndexes: readonly number[];
  /** Whether the scalars have the first slots, in order. */
  readonly isInSlotOrder: boolean;

  constructor(readonly fields: readonly MeasuredField[]) {
    this.scalarSlots = Int32Array.from(
      fields.filter((field) => field.shape === 'scalar'),
      (field) => field.slot,
    );
    this.isInSlotOrder = this.scalarSlots.every((slot, index) => slot === index);
    this.arrayFields = fields.filter((field) => field.shape !== 'scalar');
    this.arrayIndexes = fields.flatMap((field, index) => (field.shape === 'scalar' ? [] : index));
  }
}
