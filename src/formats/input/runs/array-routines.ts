import type { Routine } from '../../../core/wasm/assembler';
import {
  type Code,
  f64,
  I32,
  i32,
  I64,
  increase,
  pair,
  repeatWhile,
  type Variable,
  vector,
  when,
} from '../../../core/wasm/instructions';
import { takeVarint } from './binary-routines';
import { ARRAY_LENGTHS_AT, ARRAY_STARTS_AT, ELEMENT_COUNT_AT, ELEMENTS_AT } from './memory-layout';
import { recordLoop, type RecordStep } from './record-loop';

const { add, isEqual, isGreater, isLess, isUnequal, loadByte, multiply } = i32;
const [NULL_BRANCH, VALUE_BRANCH] = [0, 2];

/** Reads items up to where the next would go to `last`. */
type ReadItems = (step: RecordStep, next: Variable, last: Variable, count: Code) => Code;

/**
 * Reads an Avro array of one block, or none, to the end of the elements. Its parameter is the place of the first of them
 * in the store.
 */
function arrayRoutine(readItems: ReadItems): Routine {
  return recordLoop(1, (step) => {
    const { at, end, to, parameters, declare, stopIf } = step;
    const [length] = declare(I64, 1);
    const [next, last] = declare(I32, 2);
    const count = i32.ofLong(length);
    const elementCount = i32.load(0, ELEMENT_COUNT_AT);
    return [
      takeVarint(step, length, 1, 3),
      stopIf(i32.or(isLess(count, 0), isGreater(add(at, count), end))),
      next.set(add(ELEMENTS_AT, multiply(elementCount, 8))),
      last.set(add(next, multiply(count, 8))),
      when(count, [readItems(step, next, last, count), stopIf(loadByte(at)), increase(at, 1)]),
      stopIf(isGreater(at, end)),
      i32.store(to, ARRAY_STARTS_AT, add(parameters[0], elementCount)),
      i32.store(to, ARRAY_LENGTHS_AT, count),
      i32.store(0, ELEMENT_COUNT_AT, add(elementCount, count)),
    ];
  });
}

/** Two at a time, and so perhaps one too many, which the next array overwrites. */
function packed(width: number, loadTwo: (address: Variable) => Code): ReadItems {
  return ({ at, end, declare, stopIf }, next, last, count) => {
    const [from] = declare(I32, 1);
    return [
      from.set(at),
      increase(at, multiply(count, width)),
      stopIf(isGreater(at, end)),
      repeatWhile(
        isLess(next, last),
        vector.store(next, 0, loadTwo(from)),
        increase(from, 2 * width),
        increase(next, 16),
      ),
    ];
  };
}

function oneByOne(readItem: (step: RecordStep, next: Variable) => Code): ReadItems {
  return (step, next, last) =>
    repeatWhile(isLess(next, last), readItem(step, next), step.stopIf(isGreater(step.at, step.end)), increase(next, 8));
}

function nullable(width: number, load: (address: Code) => Code): ReadItems {
  return oneByOne(({ at, stopIf }, next) =>
    when(
      isEqual(loadByte(at), VALUE_BRANCH),
      [f64.store(next, 0, load(add(at, 1))), increase(at, 1 + width)],
      [stopIf(isUnequal(loadByte(at), NULL_BRANCH)), f64.store(next, 0, f64.of(NaN)), increase(at, 1)],
    ),
  );
}

/** By the kinds of the items' branches. */
export const ARRAY_ROUTINES = {
  'array of float': arrayRoutine(packed(4, pair.loadFloats)),
  'array of double': arrayRoutine(packed(8, vector.load)),
  'array of null,float': arrayRoutine(nullable(4, f64.loadFloat)),
  'array of null,double': arrayRoutine(nullable(8, f64.load)),
  'array of varint': arrayRoutine(
    oneByOne((step, next) => {
      const [value] = step.declare(I64, 1);
      return [takeVarint(step, value, 1, 8), f64.store(next, 0, f64.ofLong(value))];
    }),
  ),
};

export type ArrayEncoding = keyof typeof ARRAY_ROUTINES;
