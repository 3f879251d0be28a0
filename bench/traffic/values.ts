const WALK_LENGTH = 1 << 16;
const WALK_REACH = 400;
const NULL_ONE_IN = 20;

export function mix(seed: number): number {
  let hash = Math.imul(seed ^ (seed >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

/** A column of a series is a run of these, so any value can be found again without being stored. */
const walk = new Int32Array(WALK_LENGTH);
const climb = new Int32Array(WALK_LENGTH);
for (let at = 1; at < WALK_LENGTH; at++) {
  const step = [-2, -1, -1, 0, 0, 1, 1, 2][mix(at) % 8];
  walk[at] = walk[at - 1] + (Math.abs(walk[at - 1] + step) > WALK_REACH ? -step : step);
  climb[at] = climb[at - 1] + (mix(at) % 5);
}

function placeOf(series: number, index: number, column: number): number {
  return (mix(64 * series + column + 1) + index) & (WALK_LENGTH - 1);
}

/** The most that `stepsOf` gives. */
export const MOST_STEPS = 2000 + WALK_REACH;

/** A random walk in whole steps around 2,000, as a sensor's converter gives it. A window is full of equal values. */
export function stepsOf(series: number, index: number, column: number): number {
  return 2000 + walk[placeOf(series, index, column)];
}

export function isNull(series: number, index: number, column: number): boolean {
  return mix(placeOf(series, index, column)) % NULL_ONE_IN === 0;
}

/** A meter's reading, in quarters. It starts again from 0 once in 65,536 readings. */
export function counterOf(series: number, index: number, column: number): number {
  return climb[placeOf(series, index, column)] / 4;
}
