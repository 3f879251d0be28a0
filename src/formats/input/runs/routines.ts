import { instantiate } from '../../../core/wasm/assembler';
import { I32, i32, increase, repeatWhile, select, vector, when } from '../../../core/wasm/instructions';
import { MOST_EXACT_DIGITS, POWERS_OF_TEN } from '../decimal-scaling';
import { ARRAY_ROUTINES } from './array-routines';
import { BINARY_ROUTINES } from './binary-routines';
import { JSON_VALUE } from './json-routine';
import { MEMORY_BYTES, PIECE_BYTES, POWERS_OF_TEN_AT, STARTS_AT } from './memory-layout';
import { recordLoop } from './record-loop';

const { add, isEqual, isUnequal, subtract } = i32;

/** Passes up to a piece of bytes that equal those at an address. Its parameters are that, their count, and a bit for each. */
const EXPECT = recordLoop(3, ({ at, parameters: [wantedAt, length, lengthMask], stopIf }) => [
  stopIf(i32.and(vector.differences(vector.load(at), vector.load(wantedAt)), lengthMask)),
  increase(at, length),
]);

/** Writes the mark of the value just read. `shift` takes an address to a position in the batch. */
const MARK = recordLoop(4, ({ at, index, to, parameters: [shift, tagBytes, absentAt, markedIndex] }) => {
  const start = i32.load(index, STARTS_AT);
  return [
    i32.store(to, 0, select(absentAt, add(add(start, tagBytes), shift), isEqual(start, at))),
    i32.store(to, 4, select(absentAt, add(at, shift), isEqual(start, at))),
    i32.store(to, 8, markedIndex),
  ];
});

/** Stops where a mark's bytes differ from those of the record whose mark lies `distance` bytes before it. */
const REPEATS = recordLoop(2, ({ to, parameters: [shift, distance], declare, stopIf }) => {
  const [earlier, start, length, gap] = declare(I32, 4);
  const lengthMask = select(-1, subtract(i32.shiftLeft(1, length), 1), i32.isGreater(length, PIECE_BYTES));
  return [
    earlier.set(subtract(to, distance)),
    start.set(i32.load(to)),
    length.set(subtract(i32.load(to, 4), start)),
    gap.set(subtract(i32.load(earlier), start)),
    stopIf(isUnequal(length, subtract(i32.load(earlier, 4), i32.load(earlier)))),
    // Each kind of absence has its own start, and no length.
    when(isEqual(length, 0), stopIf(gap)),
    start.set(subtract(start, shift)),
    repeatWhile(
      i32.isGreater(length, 0),
      stopIf(i32.and(vector.differences(vector.load(start), vector.load(add(start, gap))), lengthMask)),
      increase(start, PIECE_BYTES),
      increase(length, -PIECE_BYTES),
    ),
  ];
});

/** Without it there are no runs, and every record is read by itself. */
export const instance = instantiate(
  { ...BINARY_ROUTINES, ...ARRAY_ROUTINES, json: JSON_VALUE, expect: EXPECT, mark: MARK, repeats: REPEATS },
  MEMORY_BYTES,
);

if (instance) new Float64Array(instance.memory, POWERS_OF_TEN_AT).set(POWERS_OF_TEN.slice(0, MOST_EXACT_DIGITS));
