import { type Declare, type Routine, routine } from '../../../core/wasm/assembler';
import {
  type Code,
  f64,
  giveBack,
  I32,
  i32,
  increase,
  type Operand,
  repeatWhile,
  type Variable,
  when,
} from '../../../core/wasm/instructions';
import { ENDS_AT, POSITIONS_AT } from './memory-layout';

/** What a routine knows of the record that it is at. */
export interface RecordStep {
  /** How far the record has been read. The step moves it on. */
  readonly at: Variable;
  readonly end: Code;
  /** Four times the record's number. */
  readonly index: Variable;
  /** Where its result goes. */
  readonly to: Variable;
  readonly parameters: readonly Variable[];
  readonly declare: Declare;
  readonly put: (number: Operand) => Code;
  /** Ends the routine, and leaves the record as it was. */
  readonly stopIf: (condition: Operand) => Code;
}

/**
 * A routine that takes one step in each record. Its parameters are the first record, their count, where the first
 * result goes, the bytes between results, and then its own. It gives the record at which it stopped, or the count. It
 * stops by itself at a record whose end the step has passed.
 */
export function recordLoop(parameterCount: number, stepOf: (step: RecordStep) => Code): Routine {
  return routine(4 + parameterCount, ([first, count, to, stride, ...parameters], declare) => {
    const [at, index, lastIndex] = declare(I32, 3);
    const end = i32.load(index, ENDS_AT);
    const stopIf = (condition: Operand): Code => when(condition, giveBack(i32.shiftRight(index, 2)));
    const put = (number: Operand): Code => f64.store(to, 0, number);
    return [
      index.set(i32.multiply(first, 4)),
      lastIndex.set(i32.multiply(count, 4)),
      increase(to, i32.multiply(first, stride)),
      repeatWhile(
        i32.isLess(index, lastIndex),
        at.set(i32.load(index, POSITIONS_AT)),
        stepOf({ at, end, index, to, parameters, declare, put, stopIf }),
        stopIf(i32.isGreater(at, end)),
        i32.store(index, POSITIONS_AT, at),
        increase(index, 4),
        increase(to, stride),
      ),
      giveBack(count),
    ];
  });
}
