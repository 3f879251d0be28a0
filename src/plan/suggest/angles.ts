import type { Verdict } from './counters';
import { angleHintOf } from './names';
import { extentOf, type Series } from './series';
import type { Column } from './table';

/** A step over this share of a turn has crossed the wrap. */
const WRAP_SHARE = 0.75;
const TURN_OF_RADIANS = 2 * Math.PI;

function turnOfUnits(units: string): number | undefined {
  if (/^(?:deg|degs|degrees?|°)$/i.test(units)) return 360;
  return /^(?:rad|radians?)$/i.test(units) ? TURN_OF_RADIANS : undefined;
}

function widestStepOf(column: Column, byRow: Float64Array, series: Series, missing: readonly number[]): number {
  let widest = 0;
  const note = (from: number, to: number): void => {
    if (Math.abs(to - from) > widest && !missing.includes(from) && !missing.includes(to)) widest = Math.abs(to - from);
  };
  series.forEachStep(byRow, note);
  // Successive arrays may be of different series, so theirs are compared only where there is one.
  if (series.count === 1)
    column.arrays.slice(1).forEach((array, index) => array.forEach((to, at) => note(column.arrays[index][at], to)));
  return widest;
}

export function angleVerdictOf(
  column: Column,
  byRow: Float64Array,
  series: Series,
  missing: readonly number[],
): Verdict | undefined {
  const units = column.declared?.units?.trim().replace(/^(?:unitless|none)$/i, '') ?? '';
  const named = angleHintOf(column.words);
  // A schema that says `unitless` of an azimuth means encoder counts.
  const hint = named === 'angle' && units === '' && column.declared?.units ? undefined : named;
  if (units === '' ? !hint : !turnOfUnits(units)) return undefined;
  const values = [...byRow, ...column.arrays.flat()].filter((value) => !missing.includes(value));
  const [lowest, highest] = extentOf(values);
  const isSmall = Math.max(-lowest, highest) <= TURN_OF_RADIANS * 1.0001;
  // Small whole numbers are codes, as for forwards and backwards.
  if (!(highest >= lowest) || (units === '' && isSmall && column.isInteger)) return undefined;
  const turn = turnOfUnits(units) ?? (isSmall ? TURN_OF_RADIANS : 360);
  const range = lowest < 0 ? [-turn / 2, turn / 2] : [0, turn];
  if (lowest < range[0] * 1.0001 || highest > range[1] * 1.0001) return undefined;

  const entry = { kind: 'angle' as const, ...((lowest < 0 || turn !== 360) && { range }) };
  const sign = units === '' ? 'named like an angle' : `in ${units}`;
  if (widestStepOf(column, byRow, series, missing) > WRAP_SHARE * turn) {
    return { entry, isSure: true, why: `${sign}, with values on both sides of the wrap, where a plain mean is wrong` };
  }
  // Without units, the turn shows only in values that no other scale has: 16 may be a point of the compass.
  if (hint === 'direction' && (units !== '' || highest - Math.min(0, lowest) > 36)) {
    return { entry, isSure: true, why: 'a direction, whose plain mean is wrong once it passes north' };
  }
  return hint && (units !== '' || !isSmall)
    ? { entry, isSure: false, why: `${sign}, but it never wrapped in the sample` }
    : undefined;
}
