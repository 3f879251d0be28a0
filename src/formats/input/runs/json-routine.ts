import {
  type Code,
  doWhile,
  f64,
  F64,
  I32,
  i32,
  I64,
  i64,
  increase,
  repeatWhile,
  select,
  when,
} from '../../../core/wasm/instructions';
import { MOST_EXACT_DIGITS } from '../decimal-scaling';
import { POWERS_OF_TEN_AT } from './memory-layout';
import { recordLoop, type RecordStep } from './record-loop';

const [QUOTE, MINUS, POINT, ZERO, BACKSLASH, SMALL_A, SMALL_E, SMALL_I, SMALL_N] = Buffer.from('"-.0\\aein');
const NULL = Buffer.from('null').readInt32LE();
const [CASE_BIT, SPACE, LETTER_COUNT] = [0x20, 0x20, 26];

const { add, and, isBelow, isEqual, isGreater, isLess, isUnequal, loadByte, or, subtract } = i32;

/** The same numbers as `JsonScanner.takesShortNumber` takes, by the same arithmetic. */
function takeNumber({ at, declare, put, stopIf }: RecordStep): Code {
  const [isNegative, firstDigit, point, digit] = declare(I32, 4);
  const [digits] = declare(I64, 1);
  const [size] = declare(F64, 1);
  const peekDigit = digit.set(subtract(loadByte(at), ZERO));
  const takeDigits = [
    peekDigit,
    stopIf(isEqual(isBelow(digit, 10), 0)),
    doWhile(
      [digits.set(i64.add(i64.multiply(digits, i64.of(10n)), i64.ofInt(digit))), increase(at, 1), peekDigit],
      isBelow(digit, 10),
    ),
  ];
  const decimals = select(subtract(subtract(at, point), 1), 0, isGreater(at, point));
  return [
    isNegative.set(isEqual(loadByte(at), MINUS)),
    increase(at, isNegative),
    firstDigit.set(at),
    digits.set(i64.of(0n)),
    takeDigits,
    point.set(at),
    when(isEqual(loadByte(firstDigit), ZERO), stopIf(isGreater(point, add(firstDigit, 1)))),
    when(isEqual(digit, POINT - ZERO), [increase(at, 1), takeDigits]),
    stopIf(isGreater(subtract(at, firstDigit), MOST_EXACT_DIGITS)),
    stopIf(isEqual(or(loadByte(at), CASE_BIT), SMALL_E)),
    size.set(f64.divide(f64.ofLong(digits), f64.load(i32.multiply(decimals, 8), POWERS_OF_TEN_AT))),
    when(isNegative, size.set(f64.negate(size))),
    put(size),
  ];
}

/** Text without escapes. */
function passText({ at, parameters: [, , mayCount], declare, stopIf }: RecordStep): Code {
  const [byte] = declare(I32, 1);
  const initial = or(loadByte(at), CASE_BIT);
  const isWord = and(
    isBelow(subtract(initial, SMALL_A), LETTER_COUNT),
    and(isUnequal(initial, SMALL_N), isUnequal(initial, SMALL_I)),
  );
  return [
    increase(at, 1),
    when(mayCount, stopIf(isEqual(isWord, 0))),
    byte.set(loadByte(at)),
    repeatWhile(
      isUnequal(byte, QUOTE),
      stopIf(or(isLess(byte, SPACE), isEqual(byte, BACKSLASH))),
      increase(at, 1),
      byte.set(loadByte(at)),
    ),
    increase(at, 1),
  ];
}

/**
 * Reads null, a short number or plain text. Its parameters say whether it takes numbers, whether it takes text, and
 * whether it must stop at text that may be a quoted number. The zero byte that follows the run's bytes ends every loop.
 */
export const JSON_VALUE = recordLoop(3, (step) => {
  const { at, put, stopIf } = step;
  const [takesNumbers, takesText] = step.parameters;
  const takeOther = [
    when(isEqual(i32.load(at), NULL), increase(at, 4), [stopIf(isEqual(takesText, 0)), passText(step)]),
    put(f64.of(NaN)),
  ];
  return when(or(isEqual(loadByte(at), QUOTE), isEqual(i32.load(at), NULL)), takeOther, [
    stopIf(isEqual(takesNumbers, 0)),
    takeNumber(step),
  ]);
});
