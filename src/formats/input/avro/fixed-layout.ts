import type { RecordBatch } from '../../../core/record-batch';
import { FRAME_BYTES } from '../framing';
import type { RunReader } from '../input-format';
import { copyDoubles, copyFloats, type Program, Step } from './program';

/** Neighbouring fields of one type that go to neighbouring slots. */
interface Span {
  readonly isOfDoubles: boolean;
  readonly position: number;
  readonly firstSlot: number;
  readonly count: number;
}

/** A schema whose fields all have one size, so that its values lie at the same places in every message. */
export class FixedLayout implements RunReader {
  private constructor(
    private readonly messageBytes: number,
    private readonly spans: readonly Span[],
  ) {}

  static of({ steps }: Program): FixedLayout | undefined {
    const spans: Span[] = [];
    let position = FRAME_BYTES;
    for (let next = 0; ; next += 3) {
      const step: Step = steps[next];
      const [first, count] = [steps[next + 1], steps[next + 2]];
      if (step === Step.End) return new FixedLayout(position, spans);
      if (step === Step.SkipBytes) position += first;
      else if (step === Step.Doubles || step === Step.Floats) {
        spans.push({ isOfDoubles: step === Step.Doubles, position, firstSlot: first, count });
        position += count * (step === Step.Doubles ? 8 : 4);
      } else return undefined;
    }
  }

  endOfRun({ valueStarts, valueLengths, view }: RecordBatch, from: number, to: number, schemaId: number): number {
    const { messageBytes } = this;
    for (let index = from; index < to; index++) {
      const start = valueStarts[index];
      const isAlike = valueLengths[index] === messageBytes && view.getUint8(start) === 0;
      if (!isAlike || view.getInt32(start + 1) !== schemaId) return index;
    }
    return to;
  }

  read(batch: RecordBatch, from: number, to: number, scalars: Float64Array, firstAt: number, slots: number): void {
    const { valueStarts, view } = batch;
    for (const { isOfDoubles, position, firstSlot, count } of this.spans) {
      for (let index = from, at = firstAt + firstSlot; index < to; index++, at += slots) {
        if (isOfDoubles) copyDoubles(view, valueStarts[index] + position, scalars, at, count);
        else copyFloats(view, valueStarts[index] + position, scalars, at, count);
      }
    }
  }
}
