import {
  closesByGroup,
  operationsOf,
  PLAIN_GAUGE,
  type FieldSettings,
  type SignalSettings,
} from '../core/signals/signal-settings';
import { needsOrder } from '../core/statistics/operations';
import { fitsAnyGlob } from '../core/text/glob';
import { DAY_MS, followsZone, type Calendar } from '../core/time/calendar';
import type { Rule } from '../plan/rule';
import type { WindowSize } from './value-formats/calendar';
import { misfitOfOperations } from './value-formats/field-entries';
import type { Values } from './values';

/** The epoch was a Thursday. */
const FIRST_MONDAY_MS = 4 * DAY_MS;

/** Only what is set is kept, so settings that a rule doesn't use change nothing that is stored. */
function unlessEmpty<T extends object>(settings: T): T | undefined {
  const entries = Object.entries(settings).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? (Object.fromEntries(entries) as T) : undefined;
}

export function calendarOf(values: Values, { ms, months, isInWeeks }: WindowSize): Calendar | undefined {
  const timeZone = values.get('time_zone');
  if (timeZone !== undefined && !followsZone(ms) && ms > DAY_MS / 24) {
    const doubt = 'Windows of this size fit no local day, so they ignore it. Choose whole days, or a divisor of one.';
    values.doubts.set('time_zone', `${values.describe('time_zone')}: ${doubt}`);
  }
  return unlessEmpty<Calendar>({
    timeZone: followsZone(ms) ? timeZone : undefined,
    months,
    offsetMs: values.get('window_offset') + (isInWeeks ? FIRST_MONDAY_MS : 0) || undefined,
    includesEnd: values.get('window_includes') === 'end' || undefined,
  });
}

export function signalsOf(values: Values, fieldsBefore: readonly FieldSettings[]): SignalSettings | undefined {
  const fields = [...fieldsBefore, ...(values.get('fields') ?? [])];
  const [where, emptyWindows] = [values.get('where'), values.get('empty_windows')];
  return unlessEmpty<SignalSettings>({
    fields: fields.length > 0 ? fields : undefined,
    where: where?.length ? where : undefined,
    readsBooleans: values.get('booleans') === 'numeric' || undefined,
    maxGapMs: values.get('max_gap'),
    emptyWindows: emptyWindows === 'skip' ? undefined : emptyWindows,
    maxLatenessMs: values.get('close_by') === 'group' ? values.get('max_lateness') : undefined,
  });
}

/** Refuses the combinations that make no sense. `whose` names the rule, as in ` of rules[1]`. */
export function checkSignals(rule: Rule, values: Values, whose: string): void {
  const { signals, calendar } = rule;
  const misfit = misfitOfOperations(rule.operations, 'gauge');
  if (misfit) values.refuse('operations', misfit);
  if ((calendar?.months ?? calendar?.timeZone) && rule.windowStepMs !== rule.windowSizeMs) {
    const cure = calendar.months ? 'give window_size in days' : 'time_zone';
    values.refuse(
      'window_step',
      `The calendar windows${whose} differ in length, and can't hop. Take it out, or ${cure}.`,
    );
  }
  if (signals?.emptyWindows && rule.minSampleAction === 'skip') {
    values.refuse(
      'empty_windows',
      `min_sample_action${whose} is skip, which would drop every such row. Change one of them.`,
    );
  }
  if (closesByGroup(rule) && rule.groupBy.length === 0 && values.areSound('group_by')) {
    values.refuse('close_by', `There is no group_by${whose}. Name the field that tells the devices apart there.`);
  }
  if (
    values.isSet('max_lateness') &&
    values.rankOf('max_lateness') >= values.rankOf('topic_regex') &&
    !closesByGroup(rule)
  ) {
    values.doubts.set('max_lateness', `${values.describe('max_lateness')}: It has no effect without close_by: group.`);
  }
  for (const name of values.areSound('fields') ? rule.pooledFieldNames : []) {
    const entry = signals?.fields?.find(({ match }) => fitsAnyGlob(match, name)) ?? PLAIN_GAUGE;
    const ordered = operationsOf(entry, rule).filter((operation) => entry.kind === 'state' || needsOrder(operation));
    if (ordered.length === 0) continue;
    values.refuse(
      'pooled_field_names',
      `The pooled elements of ${name} have no order in time, which ${ordered.join(', ')}${whose} would need. ` +
        'Give it an entry in fields with other operations.',
    );
  }
}
