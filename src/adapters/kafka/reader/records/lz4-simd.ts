import { instantiate, routine } from '../../../../core/wasm/assembler';
import {
  type Code,
  doWhile,
  giveBack,
  I32,
  i32,
  increase,
  type Operand,
  vector,
  when,
} from '../../../../core/wasm/instructions';

/** Kafka's clients write blocks of up to 64 KB. */
const MOST_BLOCK_BYTES = 256 * 1024;
/** For less, copying in and out costs more than it saves. */
const LEAST_BLOCK_BYTES = 128;
/** A copy moves this much at a time, and so up to this much too far. */
const STEP_BYTES = 16;
const OUTPUT_AT = MOST_BLOCK_BYTES + 4 * STEP_BYTES;
const OUTPUT_END = OUTPUT_AT + MOST_BLOCK_BYTES;
export const MIN_MATCH_BYTES = 4;

const { add, and, isEqual, isGreater, isLess, loadByte, or, subtract } = i32;

/** Unpacks the block from address 0 to `end`. Gives where its output ends, or 0 unless it is whole and stands alone. */
const UNPACK = routine(1, ([end], declare) => {
  const [from, to, token, length, byte, distance, done] = declare(I32, 7);
  const takeByte = [byte.set(loadByte(from)), increase(from, 1)];
  const readLength = (nibble: Code): Code => [
    length.set(nibble),
    when(isEqual(length, 15), doWhile([takeByte, increase(length, byte)], and(isEqual(byte, 255), isLess(from, end)))),
  ];
  const refuseIf = (condition: Code): Code => when(or(condition, isGreater(add(to, length), OUTPUT_END)), giveBack(0));
  const copy = (source: Operand, stepBytes: number): Code => {
    const [target, origin] = [add(to, done), add(source, done)];
    const step =
      stepBytes === 1 ? i32.storeByte(target, 0, loadByte(origin)) : vector.store(target, 0, vector.load(origin));
    return [done.set(0), doWhile([step, increase(done, stepBytes)], isLess(done, length))];
  };
  const match = subtract(to, distance);
  const sequence = [
    takeByte,
    token.set(byte),
    readLength(i32.shiftRight(token, 4)),
    refuseIf(isGreater(add(from, length), end)),
    copy(from, STEP_BYTES),
    increase(from, length),
    increase(to, length),
    when(isEqual(from, end), giveBack(to)),
    distance.set(i32.loadTwoBytes(from)),
    increase(from, 2),
    readLength(and(token, 15)),
    increase(length, MIN_MATCH_BYTES),
    refuseIf(or(isEqual(distance, 0), isLess(match, OUTPUT_AT))),
    // A match that runs into its own output repeats a pattern.
    when(and(isLess(distance, STEP_BYTES), isLess(distance, length)), copy(match, 1), copy(match, STEP_BYTES)),
    increase(to, length),
  ];
  return [to.set(OUTPUT_AT), doWhile(sequence, isLess(from, end))];
});

const instance = instantiate({ unpack: UNPACK }, OUTPUT_END + 2 * STEP_BYTES);
const memory = new Uint8Array(instance?.memory ?? new ArrayBuffer(0));

/** The block's content, valid until the next call. Absent where the plain code has to unpack it, or refuse it. */
export function unpackUsualBlock(source: Buffer, start: number, end: number): Uint8Array | undefined {
  if (!instance || end - start < LEAST_BLOCK_BYTES || end - start > MOST_BLOCK_BYTES) return undefined;
  source.copy(memory, 0, start, end);
  const outputEnd = instance.calls.unpack(end - start);
  return outputEnd === 0 ? undefined : memory.subarray(OUTPUT_AT, outputEnd);
}
