import { instantiate } from '../../../core/wasm/assembler';
import { i32, increase, select, vector } from '../../../core/wasm/instructions';
import { MOST_EXACT_DIGITS, POWERS_OF_TEN } from '../decimal-scaling';
import { BINARY_ROUTINES } from './binary-routines';
import { JSON_VALUE } from './json-routine';
import { MEMORY_BYTES, POWERS_OF_TEN_AT, STARTS_AT } from './memory-layout';
import { recordLoop } from './record-loop';

const { add, isEqual } = i32;

/** Passes up to 16 bytes that equal those at an address. Its parameters are that, their count, and a bit for each. */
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

/** Without it there are no runs, and every record is read by itself. */
export const instance = instantiate({ ...BINARY_ROUTINES, json: JSON_VALUE, expect: EXPECT, mark: MARK }, MEMORY_BYTES);

if (instance) new Float64Array(instance.memory, POWERS_OF_TEN_AT).set(POWERS_OF_TEN.slice(0, MOST_EXACT_DIGITS));
