import { countText, type FieldEntry } from './lines';
import { riseHintOf } from './names';
import type { Series } from './series';
import type { Column } from './table';

/** Steps and rises that make a counter of a field that is named like one, and of any other. */
const [LEAST_NAMED_STEPS, LEAST_NAMED_RISES, LEAST_RISES] = [5, 3, 60];
/** Somewhat under what `plan` takes for a counter, since its sample is a later one. */
const [LONG_RUN_STEPS, LONG_RUN_RISES] = [24, 12];
const MOST_RESET_SHARE = 0.05;
const WRAPS = [2 ** 8, 2 ** 16, 2 ** 24, 2 ** 31, 2 ** 32, 1e4, 1e5, 1e6, 1e7, 1e8];

/** How a field moves within its series. */
export interface Course {
  readonly steps: number;
  readonly rises: readonly number[];
  readonly falls: readonly (readonly [from: number, to: number])[];
  /** Whether a long step tends to follow a short one, as when noise lies on a drift. */
  readonly alternates: boolean;
  readonly hasLongRise: boolean;
  readonly isNegative: boolean;
}

export interface Verdict {
  readonly entry: Omit<FieldEntry, 'match'>;
  readonly why: string;
  readonly isSure: boolean;
}

export function courseOf(byRow: Float64Array, series: Series): Course {
  const rises: number[] = [];
  const falls: [number, number][] = [];
  let [steps, runSteps, runRises] = [0, 0, 0];
  let [hasLongRise, isNegative] = [false, false];
  const lastSteps = new Float64Array(series.count).fill(NaN);
  let [sum, squares, changes] = [0, 0, 0];
  series.forEachStep(byRow, (from, to, id) => {
    const step = Math.max(0, to - from);
    sum += step;
    squares += step ** 2;
    changes += (step - lastSteps[id]) ** 2 || 0;
    lastSteps[id] = step;
    steps++;
    runSteps++;
    if (to > from) rises.push(to - from);
    if (to > from) runRises++;
    if (to < from) falls.push([from, to]);
    if (to < from) runSteps = runRises = 0;
    hasLongRise ||= runSteps >= LONG_RUN_STEPS && runRises >= LONG_RUN_RISES;
    isNegative ||= from < 0 || to < 0;
  });
  // Von Neumann's ratio is 2 for independent steps, and 3 for noise on a drift.
  const alternates = changes > 2.5 * (squares - sum ** 2 / steps);
  return { steps, rises, falls, alternates, hasLongRise, isNegative };
}

/** Whether it never falls, but for a rare new start from near zero. */
export function onlyRises({ steps, falls, isNegative }: Course): boolean {
  return !isNegative && falls.length <= MOST_RESET_SHARE * steps && falls.every(([from, to]) => to < from / 4);
}

/** Events come unevenly. What drifts without ever falling does so in even steps. */
function isUneven(rises: readonly number[]): boolean {
  let [change, sum] = [0, 0];
  rises.forEach((rise, index) => {
    change += Math.abs(rise - rises[Math.max(0, index - 1)]);
    sum += rise;
  });
  return change > 0.3 * sum && new Set(rises.map((rise) => rise.toPrecision(3))).size >= 4;
}

/** The size of a register that each fall has passed with a step like the others. */
function wrapOf({ rises, falls }: Course): number | undefined {
  const widest = rises.reduce((most, rise) => Math.max(most, rise), 0);
  const fits = (wrap: number): boolean =>
    widest < wrap / 10 && falls.every(([from, to]) => from < wrap && to + wrap - from <= 1.5 * widest);
  return falls.length > 0 ? WRAPS.find(fits) : undefined;
}

/** A meter that reports 0 when it can't be read would seem to start again, and count its whole total twice. */
function dropsOut(course: Course, withoutZeros: Course): boolean {
  return course.falls.length > 0 && withoutZeros.falls.length === 0 && course.falls.every(([, to]) => to === 0);
}

export function counterVerdictOf(
  column: Column,
  course: Course,
  courseWithout: (code: number) => Course,
): Verdict | undefined {
  const hint = riseHintOf(column.words, column.declared?.units);
  if (hint === 'gauge' || course.falls.length > 0.25 * course.steps) return undefined;
  const code = course.isNegative ? -1 : 0;
  const cleaned = course.falls.length > 0 || course.isNegative ? courseWithout(code) : course;
  const hasCode = code < 0 ? onlyRises(cleaned) : dropsOut(course, cleaned);
  const judged = hasCode ? cleaned : course;
  const { steps, rises, falls } = judged;
  if (!onlyRises(judged) || rises.length < (hint ? 2 : LONG_RUN_RISES)) return undefined;

  const wrap = wrapOf(judged);
  const entry = {
    kind: 'counter' as const,
    ...(wrap && { wraps_at: wrap }),
    ...(hasCode && { missing_values: [code] }),
  };
  const resets = falls.length > 0 ? `, but for ${countText(falls.length, wrap ? 'wrap' : 'reset')}` : '';
  const seen = `it never fell in ${countText(steps, 'step')}${resets}${hasCode ? `, apart from stray readings of ${code}` : ''}`;
  if (hint === 'counter') {
    const isSure = steps >= LEAST_NAMED_STEPS && rises.length >= LEAST_NAMED_RISES;
    return { entry, isSure, why: `${seen}, and is named like a counter${isSure ? '' : ', but the sample is short'}` };
  }
  const isSure = rises.length >= LEAST_RISES && isUneven(rises) && !judged.alternates;
  return {
    entry,
    isSure,
    why: isSure ? `${seen}, and rises unevenly, as counts do` : `${seen}, but a gauge may drift so too`,
  };
}
