import type { MeasuredField } from '../columns';
import { isOfTimeline } from '../signals/signal-settings';
import { TrackedField } from '../signals/track';
import { isQuantile } from '../statistics/operations';
import type { SampleStorage } from '../statistics/sample-block';

/** A field as its samples are stored. A scalar with a block of its own is stored like a pooled array. */
export interface StoredField {
  readonly name: string;
  readonly shape: MeasuredField['shape'];
  /** Where it is less than the output's. */
  readonly storage?: SampleStorage;
}

function storedFormOf({ name, shape, signal }: MeasuredField, storage: SampleStorage): StoredField | undefined {
  const operations = signal?.operations.filter((operation) => !isOfTimeline(operation, signal.kind));
  if (operations?.length === 0) return undefined;
  if (!operations || storage === 'moments' || operations.some(isQuantile)) return { name, shape };
  // It must not keep every value because another field has quantiles.
  return { name, shape: shape === 'scalar' ? 'pooled' : shape, storage: 'moments' };
}

/** An output's fields as an accumulator stores them: the scalars side by side in one block, and a block for each other. */
export class FieldLayout {
  /** In the order of `fields`. Absent for one that has only timelines. */
  readonly stored: readonly (StoredField | undefined)[];
  readonly scalarSlots: Int32Array;
  /** Those with a block of their own, how each is stored, and where each is in `fields`. */
  readonly arrayFields: readonly MeasuredField[];
  readonly arrayStorages: readonly SampleStorage[];
  readonly arrayIndexes: readonly number[];
  /** Whether the scalars have the first slots, in order. */
  readonly isInSlotOrder: boolean;
  readonly tracked: readonly TrackedField[];

  constructor(
    readonly fields: readonly MeasuredField[],
    storage: SampleStorage,
  ) {
    const stored = (this.stored = fields.map((field) => storedFormOf(field, storage)));
    this.scalarSlots = Int32Array.from(
      fields.filter((_, index) => stored[index]?.shape === 'scalar'),
      (field) => field.slot,
    );
    this.isInSlotOrder = this.scalarSlots.every((slot, index) => slot === index);
    this.arrayIndexes = stored.flatMap((field, index) => (field && field.shape !== 'scalar' ? index : []));
    this.arrayFields = this.arrayIndexes.map((index) => fields[index]);
    this.arrayStorages = this.arrayIndexes.map((index) => stored[index]?.storage ?? storage);
    this.tracked = fields.flatMap((field, index) => {
      const { signal } = field;
      return signal?.operations.some((one) => isOfTimeline(one, signal.kind))
        ? new TrackedField(field, signal, index)
        : [];
    });
  }
}
