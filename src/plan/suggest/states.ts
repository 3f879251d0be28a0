import { validName } from '../../formats/fields/field-names';
import type { Verdict } from './counters';
import { countText, type Line } from './lines';
import { areStateValues, isSecretName, isStateName } from './names';
import type { Series } from './series';
import type { Column } from './table';

/** Each is a column of every row. */
const MAX_STATES = 16;
const MAX_STATE_LENGTH = 40;
/** Text that changes more often than this, and is not named like a state, is something else. */
const MOST_SWITCH_SHARE = 0.2;
const WITHOUT_SHARES = ['changes', 'last'];

/** Whether each can be written in a list, and gives a column with a name of its own. */
export function canBeListed(states: readonly string[]): boolean {
  const isPlain = (state: string): boolean =>
    state.length <= MAX_STATE_LENGTH && state === state.trim() && !/[,\ufffd\p{C}]/u.test(state);
  return states.length <= MAX_STATES && states.every(isPlain) && new Set(states.map(validName)).size === states.length;
}

export function seemsState({ words, values, textCount }: Column): boolean {
  return isStateName(words) || (textCount > 0 && areStateValues(values));
}

export function stateVerdictOf(column: Column, series: Series): Verdict | undefined {
  const { values, words, declared } = column;
  if (values.length === 0 || isSecretName(words)) return undefined;
  if (column.booleanCount === values.length) {
    return {
      entry: { kind: 'state' },
      isSure: true,
      why: 'a boolean: rows give the share of the time that it was true',
    };
  }
  const isNamed = seemsState(column);
  if (column.isNumeric && !(isNamed && column.isInteger)) return undefined;
  const { labels, count } = series.labelsOf(column);
  const byRow = Float64Array.from(labels, (label) => label || NaN);
  const switchShare = series.meanOfSteps(byRow, (from, to) => from !== to);
  const symbols = declared?.stateType?.symbols ?? [];
  if (symbols.length > 0 && (isNamed || switchShare > 0)) {
    const entry = { kind: 'state' as const, ...(symbols.length > MAX_STATES && { operations: WITHOUT_SHARES }) };
    return { entry, isSure: true, why: `an enum of ${countText(symbols.length, 'symbol')}` };
  }
  if (count > MAX_STATES || (count > 2 && count > values.length / 2)) return undefined;
  // A `quality` of 97, 98 and 99 is a reading.
  if (column.isNumeric && words.some((word) => ['quality', 'health'].includes(word)) && count > 3) return undefined;
  if (!isNamed && !(switchShare > 0 && switchShare <= MOST_SWITCH_SHARE)) return undefined;

  const states = [...new Set(values.map(String))].filter((state) => state !== '').sort();
  const entry = {
    kind: 'state' as const,
    ...(states.length > 0 && canBeListed(states) ? { states } : { operations: WITHOUT_SHARES }),
  };
  // Text that never goes back to a value is a version or the id of a batch.
  const isSure = isNamed || switchShare * (values.length - series.count) > 1.5 * series.count * (count - 1);
  const sign = isNamed
    ? 'its name or values are those of a state'
    : `it keeps each value for a while${isSure ? '' : ', but seldom returns to one'}`;
  return {
    entry,
    isSure,
    why: `${sign}; the sample has ${countText(count, 'value')}${'states' in entry ? ', so add any other' : ''}`,
  };
}

/** Whether readings of another quality are wanted is for the user to say. */
export function qualityFilterOf({ words, values, spelling }: Column): Line[] {
  const good =
    words.at(-1) === 'quality' ? values.find((value) => /^(?:good|ok|valid)$/i.test(String(value))) : undefined;
  if (typeof good !== 'string' || values.every((value) => value === good)) return [];
  return [
    {
      key: 'where',
      value: { [spelling]: good },
      why: 'this would leave out readings of any other quality',
      isOff: true,
    },
  ];
}
