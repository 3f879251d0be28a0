import type { Routine } from '../../../core/wasm/assembler';
import {
  type Code,
  doWhile,
  f64,
  I32,
  i32,
  I64,
  i64,
  increase,
  type Operand,
  type Variable,
  when,
} from '../../../core/wasm/instructions';
import { ABSENT_AT } from './memory-layout';
import { recordLoop, type RecordStep } from './record-loop';

const { add, and, isEqual, isGreater, isLess, isUnequal } = i32;

/**
 * Reads a value that follows a prefix. Its parameters are the prefix, its mask and its length, the byte that stands for
 * an absent value or -1, and for a varint 1 if it is zigzag and the most bytes that it may have.
 */
function valueRoutine(valueOf: (step: RecordStep) => Code): Routine {
  return recordLoop(6, (step) => {
    const { at, put, stopIf } = step;
    const [prefix, prefixMask, prefixBytes, nullByte] = step.parameters;
    const passNull = [stopIf(isUnequal(i32.loadByte(at), nullByte)), increase(at, 1)];
    return when(
      isEqual(and(i32.load(at), prefixMask), prefix),
      [increase(at, prefixBytes), valueOf(step)],
      [when(isGreater(nullByte, -1), passNull), put(f64.load(ABSENT_AT))],
    );
  });
}

/** Reads a varint of up to eight bytes into `value`, without a branch on its length. */
export function takeVarint(
  { at, declare, stopIf }: RecordStep,
  value: Variable,
  isZigzag: Operand,
  mostBytes: Operand,
): Code {
  const [lastBits] = declare(I64, 1);
  const [length] = declare(I32, 1);
  const { of, or, shiftRight, subtract, xor } = i64;
  const closeGaps = (lows: bigint, highs: bigint, gapBits: bigint): Code =>
    value.set(or(i64.and(value, of(lows)), shiftRight(i64.and(value, of(highs)), of(gapBits))));
  const zigzag = i64.ofInt(isZigzag);
  return [
    value.set(i64.load(at)),
    lastBits.set(i64.and(xor(value, of(-1n)), of(0x8080808080808080n))),
    length.set(add(i32.shiftRight(i32.ofLong(i64.trailingZeros(lastBits)), 3), 1)),
    stopIf(isGreater(length, mostBytes)),
    increase(at, length),
    value.set(i64.and(value, xor(lastBits, subtract(lastBits, of(1n))))),
    closeGaps(0x007f007f007f007fn, 0x7f007f007f007f00n, 1n),
    closeGaps(0x00003fff00003fffn, 0x3fff00003fff0000n, 2n),
    closeGaps(0x000000000fffffffn, 0x0fffffff00000000n, 4n),
    value.set(xor(shiftRight(value, zigzag), subtract(of(0n), i64.and(value, zigzag)))),
  ];
}

export const BINARY_ROUTINES = {
  double: valueRoutine(({ at, put }) => [put(f64.load(at)), increase(at, 8)]),
  float: valueRoutine(({ at, put }) => [put(f64.loadFloat(at)), increase(at, 4)]),
  /** It is passed over. */
  byte: valueRoutine(({ at }) => increase(at, 1)),
  varint: valueRoutine((step) => {
    const [value] = step.declare(I64, 1);
    return [takeVarint(step, value, step.parameters[4], step.parameters[5]), step.put(f64.ofLong(value))];
  }),
  /** A varint of up to four bytes, and then that many bytes, which are passed over. */
  sized: valueRoutine((step) => {
    const [value] = step.declare(I64, 1);
    const length = i32.ofLong(value);
    return [takeVarint(step, value, step.parameters[4], 4), step.stopIf(isLess(length, 0)), increase(step.at, length)];
  }),
  /** It stops at every value that is present. */
  other: valueRoutine(({ stopIf }) => stopIf(1)),
  /** Doubles without a prefix, for neighbouring slots. Its parameter is their length in bytes. */
  doubles: recordLoop(1, ({ at, end, to, parameters: [length], declare, stopIf }) => {
    const [done] = declare(I32, 1);
    return [
      stopIf(isGreater(add(at, length), end)),
      done.set(0),
      doWhile([f64.store(add(to, done), 0, f64.load(add(at, done))), increase(done, 8)], isLess(done, length)),
      increase(at, length),
    ];
  }),
};
