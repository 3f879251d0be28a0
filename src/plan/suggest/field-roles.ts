import { angleVerdictOf } from './angles';
import { counterVerdictOf, type Course, courseOf, onlyRises, type Verdict } from './counters';
import { fieldLine, type Line } from './lines';
import { isCodeName, isIdName, isPrivateName, isSequenceName, isStampName, isStateName, maySequence } from './names';
import { sentinelsOf } from './sentinels';
import { extentOf, meanOf, type Series } from './series';
import { seemsState, stateVerdictOf } from './states';
import type { Column } from './table';

const LEAST_POOLED_LENGTH = 16;
const ONCE_ROSE = 'it rose for a long while, but is no counter';

export interface Role {
  readonly lines: readonly Line[];
  /** Why it gets no statistics. */
  readonly exclusion?: string;
  /** Whether it alone would make the topic worth aggregating. */
  readonly isReading: boolean;
  readonly hasFallen?: boolean;
}

/** Why a numeric field is no reading, as far as its name and its type tell. */
export function exclusionByName(column: Column): string | undefined {
  const { words, path } = column;
  if (isPrivateName(path)) return "the sender's bookkeeping";
  if (isStampName(words)) return 'a time';
  if (!column.isInteger) return undefined;
  if (isSequenceName(words)) return 'a sequence number';
  if (isIdName(words)) return 'an id';
  return isCodeName(words) && !isStateName(words) ? 'a code, not a quantity' : undefined;
}

function countsByOne({ steps, rises }: Course): boolean {
  return steps >= 10 && rises.filter((rise) => rise === 1).length >= 0.9 * steps;
}

/** Whether the elements differ no more by their place than over time, as successive samples of one signal do. */
function looksPooled({ arrays }: Column): boolean {
  const [shortest] = extentOf(arrays.map(({ length }) => length));
  if (arrays.length < 8 || shortest < LEAST_POOLED_LENGTH) return false;
  const spreadOf = (values: readonly number[]): number => {
    const mean = meanOf(values);
    return meanOf(values.map((value) => (value - mean) ** 2));
  };
  const places = Array.from({ length: shortest }, (_, at) => arrays.map((array) => array[at]));
  return spreadOf(places.map(meanOf)) < 0.3 * meanOf(places.map(spreadOf));
}

function linesOf(column: Column, verdict: Verdict | undefined): Line[] {
  return verdict ? [fieldLine({ match: column.spelling, ...verdict.entry }, verdict.why, !verdict.isSure)] : [];
}

/** Why a worker would pass over its numbers unless a setting names it. */
function reasonToName({ bareCount, arrays, declared }: Column): string | undefined {
  if (declared)
    return declared.shape === undefined
      ? 'a union of numbers and other types, which counts once it is named'
      : undefined;
  return bareCount === 0 && arrays.length === 0 ? 'its numbers are quoted, and count once it is named' : undefined;
}

function isQuotedId({ bareCount, values, isInteger }: Column): boolean {
  const isIdLike = (value: unknown): boolean => typeof value === 'string' && /^(?:0\d+|\+?\d{9,})$/.test(value);
  return bareCount === 0 && isInteger && values.some(isIdLike);
}

function numericRoleOf(column: Column, series: Series, whole: Series): Role {
  const sentinels = sentinelsOf(column);
  const missing = sentinels?.isSure ? sentinels.values : [];
  const byRow = series.numbersOf(column, missing);
  const course = courseOf(byRow, series);
  if (maySequence(column.words) && (countsByOne(course) || countsByOne(courseOf(byRow, whole)))) {
    return { lines: [], exclusion: 'a sequence number', isReading: false };
  }
  const angle = angleVerdictOf(column, byRow, series, missing);
  const without = (code: number): Course => courseOf(series.numbersOf(column, [...missing, code]), series);
  const verdict = angle ?? counterVerdictOf(column, course, without);
  if (isQuotedId(column) && !verdict?.isSure)
    return { lines: [], exclusion: 'digits in quotes, like a serial number', isReading: false };

  const reasons: string[] = [];
  let entry: Verdict['entry'] = {};
  const gaugeReason = reasonToName(column) ?? (course.hasLongRise ? ONCE_ROSE : undefined);
  if (verdict?.isSure) {
    entry = verdict.entry;
    reasons.push(verdict.why);
  } else if (gaugeReason) {
    entry = { kind: 'gauge' };
    reasons.push(verdict && !angle && gaugeReason === ONCE_ROSE ? 'taken as a gauge until you decide' : gaugeReason);
  }
  if (sentinels?.isSure) {
    entry = { ...entry, missing_values: [...sentinels.written, ...(entry.missing_values ?? [])] };
    reasons.push(sentinels.why);
  }
  // The first entry that fits applies, so those in doubt come first, and are whole.
  const lines = [
    ...linesOf(column, verdict?.isSure === false ? { ...verdict, entry: { ...entry, ...verdict.entry } } : undefined),
    ...linesOf(
      column,
      sentinels?.isSure === false
        ? { ...sentinels, entry: { ...entry, missing_values: sentinels.written } }
        : undefined,
    ),
    ...linesOf(column, reasons.length > 0 ? { entry, why: reasons.join('; '), isSure: true } : undefined),
  ];
  if (looksPooled(column)) {
    const why = 'its elements look alike. Pool them if they are successive samples, and not channels';
    lines.push({ key: 'pooled_field_names', value: column.spelling, why, isOff: true });
  }
  return { lines, isReading: true, hasFallen: !verdict?.isSure && !onlyRises(course) };
}

/** What to do with a field that is neither a time nor the label of a group. `whole` is all series as one. */
export function roleOf(column: Column, series: Series, whole: Series): Role {
  const exclusion = column.isNumeric ? exclusionByName(column) : undefined;
  if (exclusion || isPrivateName(column.path)) return { lines: [], exclusion, isReading: false };
  const state = isIdName(column.words) ? undefined : stateVerdictOf(column, series);
  if (column.isNumeric && !state) return numericRoleOf(column, series, whole);
  const varies = column.values.some((value) => value !== column.values[0]);
  const isTelling = column.isNumeric || (varies && (column.textCount === 0 || seemsState(column)));
  return { lines: linesOf(column, state), isReading: state?.isSure === true && isTelling };
}
