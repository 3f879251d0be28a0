import { MOMENT_CELLS } from '../moments';
import { type Routine, routine } from '../../wasm/assembler';
import {
  type Code,
  giveBack,
  I32,
  i32,
  increase,
  type Operand,
  pair,
  type quad,
  repeatWhile,
  V128,
  type Variable,
  vector,
  when,
} from '../../wasm/instructions';

export const PAIR_BYTES = 16;

const addTo = (sum: Variable, term: Operand): Code => sum.set(pair.add(sum, term));

/**
 * `Moments.measure` for two neighbouring columns: the same operations in the same order, so the same bits. It writes
 * their cells as `Moments.store` would, and copies the values to `copyAt` with NaN as infinity, which sorts last.
 * All parameters are in bytes.
 */
export const MEASURE: Routine = routine(6, ([start, end, stride, cellsAt, copyAt, copyStride], declare) => {
  const [at] = declare(I32, 1);
  const [value, isValid, term, next, taken] = declare(V128, 5);
  const [count, min, max, total, error, centre, deviations, squares] = declare(V128, 8);
  const eachRow = (...body: Code[]): Code => [
    at.set(start),
    repeatWhile(
      i32.isLess(at, end),
      value.set(vector.load(at)),
      isValid.set(pair.isEqual(value, value)),
      body,
      increase(at, stride),
    ),
  ];
  const [one, infinity] = declare(V128, 2);
  const centreError = pair.divide(deviations, count);
  const cells = [
    ...[count, min, max, one, total, error, centre, centreError],
    pair.subtract(squares, pair.multiply(deviations, centreError)),
  ];
  const mean = pair.divide(pair.add(total, error), count);
  return [
    one.set(pair.of(1)),
    infinity.set(pair.of(Infinity)),
    min.set(infinity),
    max.set(pair.of(-Infinity)),
    eachRow(
      vector.store(copyAt, 0, pair.lesser(infinity, value)),
      increase(copyAt, copyStride),
      addTo(count, pair.and(one, isValid)),
      min.set(pair.lesser(min, value)),
      max.set(pair.greater(max, value)),
      term.set(pair.and(value, isValid)),
      next.set(pair.add(total, term)),
      taken.set(pair.subtract(next, total)),
      addTo(error, pair.add(pair.subtract(total, pair.subtract(next, taken)), pair.subtract(term, taken))),
      total.set(next),
    ),
    centre.set(pair.choose(min, mean, pair.isEqual(min, max))),
    eachRow(
      term.set(pair.and(pair.subtract(value, centre), isValid)),
      addTo(deviations, term),
      addTo(squares, pair.multiply(term, term)),
    ),
    cells.map((cell, index) =>
      [0, 1].map((lane) => pair.storeOne(cellsAt, 8 * (lane * MOMENT_CELLS + index), cell, lane)),
    ),
  ];
});

/**
 * One round of a sorting network over rows of `vectors` vectors, from the address `start`: each row below `limit` whose number has
 * `wanted` in its bit `bit` is put in order with the row `distance` further on, in every column.
 */
export function exchangeRoutine(vectors: number, { lesser, greater }: typeof quad): Routine {
  return routine(5, ([start, limit, distance, bit, wanted], declare) => {
    const [row, lowAt, highAt, gap, otherBits] = declare(I32, 5);
    const [low, high] = declare(V128, 2);
    const rowBytes = vectors * PAIR_BYTES;
    const exchanges = Array.from({ length: vectors }, (_, index) => [
      low.set(vector.load(lowAt, index * PAIR_BYTES)),
      high.set(vector.load(highAt, index * PAIR_BYTES)),
      vector.store(lowAt, index * PAIR_BYTES, lesser(low, high)),
      vector.store(highAt, index * PAIR_BYTES, greater(high, low)),
    ]);
    // With the bit set, adding one carries over it.
    const following = i32.and(i32.add(i32.or(row, bit), 1), otherBits);
    return [
      gap.set(i32.multiply(distance, rowBytes)),
      otherBits.set(i32.xor(bit, -1)),
      row.set(wanted),
      repeatWhile(
        i32.isLess(row, limit),
        lowAt.set(i32.add(start, i32.multiply(row, rowBytes))),
        highAt.set(i32.add(lowAt, gap)),
        exchanges,
        row.set(i32.or(following, wanted)),
      ),
    ];
  });
}

/**
 * Copies the strip from address 0 to `to` as floats, which sort twice as fast, and gives 1 if that has changed no value.
 * `end` is that of the strip, and both widths are of a row in bytes.
 */
export const NARROW: Routine = routine(4, ([end, width, to, narrowWidth], declare) => {
  const [from, done] = declare(I32, 2);
  const [doubles, floats] = declare(V128, 2);
  const copyPair = [
    doubles.set(vector.load(i32.add(from, done))),
    floats.set(pair.toFloats(doubles)),
    when(vector.differences(doubles, pair.ofFloats(floats)), giveBack(0)),
    pair.storeFloats(i32.add(to, i32.shiftRight(done, 1)), floats),
    increase(done, PAIR_BYTES),
  ];
  const copyRow = [done.set(0), repeatWhile(i32.isLess(done, width), copyPair)];
  return [repeatWhile(i32.isLess(from, end), copyRow, increase(from, width), increase(to, narrowWidth)), giveBack(1)];
});
